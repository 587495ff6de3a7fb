#include "node/cli/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum { BAR_WIDTH = 24 };

#define WIPE_LINE "\r\033[K"

bool progress_is_shown(void)
{
    return isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

static void append_bar(GString *line, double fraction)
{
    g_string_append_c(line, '[');
    for (int i = 0; i < BAR_WIDTH; i++)
        g_string_append_c(line, i < fraction * BAR_WIDTH ? '#' : '.');
    g_string_append_printf(line, "] %3.0f%%  ", 100 * fraction);
}

void progress_draw(ScanProgress progress, double seconds)
{
    g_autofree char *size = g_format_size(progress.bytes_read);
    g_autofree char *rate = g_format_size((uint64_t)((double)progress.bytes_read / seconds));
    g_autoptr(GString) line = g_string_new(WIPE_LINE);
    if (progress.bytes_total)
        append_bar(line, MIN(1, (double)progress.bytes_read / (double)progress.bytes_total));
    g_string_append_printf(line, "%s  %s/s  %" PRIu64 " alerts", size, rate, progress.alerts);
    fputs(line->str, stderr);
}

void progress_wipe(void)
{
    fputs(WIPE_LINE, stderr);
}
