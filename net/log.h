/*
 * The one way out for messages to the operator. They go to standard error until a writer is set.
 * A message is one sentence with no label and no newline. These are safe from any thread.
 */
#pragma once

#include <glib.h>

/* A notice is shown by default, and information only with -v. */
typedef enum { LEVEL_NONE, LEVEL_ERROR, LEVEL_WARNING, LEVEL_NOTICE, LEVEL_INFO } LogLevel;

G_GNUC_PRINTF(2, 3) void log_at(LogLevel level, const char *format, ...);

#define log_error(...) log_at(LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_at(LEVEL_WARNING, __VA_ARGS__)
#define log_notice(...) log_at(LEVEL_NOTICE, __VA_ARGS__)
#define log_info(...) log_at(LEVEL_INFO, __VA_ARGS__)

/* A warning that another node can cause at will. After a burst, one a second is written. */
G_GNUC_PRINTF(1, 2) void log_refusal(const char *format, ...);

/* Each line of a report, as a message. */
void log_lines(LogLevel level, const char *lines);

/* `text` is valid UTF-8 with no control character. Calls never overlap. */
typedef void LogWriter(void *context, LogLevel level, const char *text);

/* NULL brings back the default. Once this returns, the former writer is not called again. */
void log_set_writer(LogWriter *writer, void *context);

/* Writes to standard error, whatever the level. */
void log_to_console(LogLevel level, const char *text);
