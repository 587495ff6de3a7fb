/* What `picket` can be asked to do. The code of a command's error is the exit status. */
#pragma once

#include "node/cli/options.h"
#include "node/service/service.h"

typedef struct {
    const Options *options;
    const Config *config; /* this and the next are NULL for -V, --build-info and --list-keywords */
    Service *service;
    const Input *keylog; /* opened before root is given up; NULL if there is none, or none yet */
    GTimer *timer;       /* runs since the program started */
} Invocation;

typedef bool Command(const Invocation *invocation, GError **error);

Command command_check;   /* -T */
Command command_decrypt; /* decrypt */
Command command_explain; /* explain SID */
Command command_live;    /* -i, and -r for a folder that is watched */
Command command_node;    /* --state */
Command command_scan;    /* -r */
Command command_serve;   /* --unix-socket, with no input */

Command command_build_info, command_dump_config, command_list_keywords, command_list_protocols,
    command_version;
