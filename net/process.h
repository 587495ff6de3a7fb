/* What both programs arrange first, so that no fault of the host ends them without a word. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/*
 * Call it before anything else. From then on:
 * - A lack of memory or threads that the caller does not handle, and any other g_error(), is told on standard
 *   error and ends the process with ERROR_FAILED. Jansson, libevent and OpenSSL never see a lack of memory.
 * - A reader that has left, or a limit on the size of files, makes a write fail, as a full disk does.
 * - exit() gives ERROR_FAILED if standard output has failed and nobody was told.
 * - No file that is opened takes the place of a standard stream that was closed.
 */
void process_prepare(void);

/* Such an end is also told on this descriptor, which is borrowed; or on none if it is -1. */
void process_tell_end_to(int fd);

/* Prints and flushes. Fails if anything that was printed since the last call could not be written. */
bool standard_output_finish(const char *last_text, GError **error);
