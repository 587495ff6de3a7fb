/* The settings of the process itself: its folder, its messages and its command socket. */
#pragma once

#include <stdbool.h>

#include "net/log.h"

typedef enum { TO_CONSOLE, TO_FILE, TO_SYSLOG, MESSAGE_OUTPUT_COUNT } MessageMedium;

/* One element of `logging.outputs`. */
typedef struct {
    bool enabled;
    bool json;
    LogLevel level;       /* LEVEL_DEFAULT, unless it is set */
    const char *format;   /* or NULL */
    const char *filename; /* for TO_FILE */
    int facility;         /* for TO_SYSLOG */
} MessageOutput;

#define LEVEL_DEFAULT (LEVEL_INFO + 1)

typedef struct {
    LogLevel level;
    const char *format; /* or NULL */
    bool verbose;       /* every output takes information too */
    MessageOutput outputs[MESSAGE_OUTPUT_COUNT];
} MessageSettings;

typedef struct {
    MessageSettings messages;
    const char *pid_file; /* or NULL */
    const char *runmode;  /* only told to those who ask */
    bool takes_commands;
    const char *command_socket;
} ServiceSettings;

extern const ServiceSettings service_defaults;
