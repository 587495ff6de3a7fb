/* What `picket` can be asked to do. The code of a command's error is the exit status. */
#pragma once

#include "node/cli/options.h"

typedef struct {
    const Options *options;
    const Config *config;
    GTimer *timer; /* runs since the program started */
} Invocation;

typedef bool Command(const Invocation *invocation, GError **error);

Command command_check;   /* -T */
Command command_explain; /* explain SID */
Command command_node;    /* --state */
Command command_scan;    /* -r */
