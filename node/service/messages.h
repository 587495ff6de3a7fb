/* Sends the process's messages where `logging.outputs` says: to the console, a file or syslog. */
#pragma once

#include "node/config/service_settings.h"

typedef struct Messages Messages;

/*
 * Takes all that is logged until messages_close(). A file's relative name is within `folder`, which may be
 * NULL. With no output enabled, the console is used.
 */
Messages *messages_open(const MessageSettings *settings, const char *folder);
void messages_close(Messages *messages);

/*
 * Opens the file, or opens it again by its name; a failure is a warning. Until the first call its lines are
 * held, so that a process which gives up root makes the file as its new user. Safe from any thread.
 */
void messages_open_file(Messages *messages);

/* Logs why the process ends. It reaches the console even if that is switched off. */
void messages_last_word(Messages *messages, LogLevel level, const char *text);
