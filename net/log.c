#include "net/log.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>

#include "proto/allowance.h"

enum { REFUSAL_PERIOD_MS = 1000, REFUSAL_BURST = 20 };

static struct {
    GMutex lock;
    LogWriter *write;
    void *context;
    Allowance refusals;
} destination;

void log_set_writer(LogWriter *writer, void *context)
{
    g_mutex_lock(&destination.lock);
    destination.write = writer;
    destination.context = context;
    g_mutex_unlock(&destination.lock);
}

void log_to_console(LogLevel level, const char *text)
{
    if (level > LEVEL_WARNING)
        fprintf(stderr, "%s\n", text);
    else
        fprintf(stderr, "%s: %s: %s\n", program_invocation_short_name,
                level == LEVEL_ERROR ? "error" : "warning", text);
}

/* Names and rules come from outside, and must neither forge a line nor steer a terminal. */
static char *printable(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *out = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (g_unichar_iscntrl(character))
            g_string_append_printf(out, "\\x%02x", character);
        else
            g_string_append_unichar(out, character);
    }
    return g_string_free(out, false);
}

void log_at(LogLevel level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *text = printable(raw);

    g_mutex_lock(&destination.lock);
    if (destination.write)
        destination.write(destination.context, level, text);
    else if (level <= LEVEL_NOTICE)
        log_to_console(level, text);
    g_mutex_unlock(&destination.lock);
}

static bool refusal_is_due(void)
{
    int64_t now_ms = g_get_monotonic_time() / 1000;
    g_mutex_lock(&destination.lock);
    bool is_due =
        allowance_remains(&destination.refusals, now_ms, (int64_t)REFUSAL_BURST * REFUSAL_PERIOD_MS);
    if (is_due)
        allowance_spend(&destination.refusals, now_ms, REFUSAL_PERIOD_MS);
    g_mutex_unlock(&destination.lock);
    return is_due;
}

void log_refusal(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (refusal_is_due())
        log_warning("%s", text);
}

void log_lines(LogLevel level, const char *lines)
{
    g_auto(GStrv) all = g_strsplit(lines, "\n", -1);
    for (char **line = all; *line; line++)
        if (**line)
            log_at(level, "%s", *line);
}
