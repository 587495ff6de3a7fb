/* The bytes of a file or a pipe from first to last, decompressed if need be. */
#pragma once

#include <glib.h>

#include "proto/bytes.h"

typedef struct Source Source;

/* Borrows both descriptors. Once `stop_fd` is readable, a wait for a pipe ends as the input would. */
Source *source_new(int fd, uint64_t file_size, bool is_file, int stop_fd);
void source_free(Source *source);

/*
 * Starts over behind a decompressor. `head` is all that was read. Returns false if no decompressor knows it.
 */
bool source_decompress(Source *source, Bytes head);

/*
 * Waits for at least one byte. Returns how many it got, which is 0 at the end. None follow an `error`, which
 * is G_FILE_ERROR_IO unless the bytes were read and are damaged.
 */
size_t source_read(Source *source, uint8_t *to, size_t size, GError **error);
/* Whether a read would return at once. */
bool source_is_ready(const Source *source);
/* How many bytes were taken from the descriptor. */
uint64_t source_position(const Source *source);

/* Reads a file at an offset. Returns fewer bytes than `size` only at its end, or with `error` set. */
size_t file_read_at(int fd, uint64_t offset, uint8_t *to, size_t size, GError **error);
/* The same, where an end before `file_size` is an error too. `error` is not NULL. */
size_t file_read_sized(int fd, uint64_t file_size, uint64_t offset, uint8_t *to, size_t size, GError **error);
