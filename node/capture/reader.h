/*
 * Cuts one input into chunks. A pipe or a compressed file is read here, in order. A plain file is until its
 * first packet, to learn the layout; the later chunks are left for their threads to read at the same time.
 */
#pragma once

#include "node/capture/chunk.h"

typedef struct Reader Reader;

/*
 * Borrows the input. Fails, with its name and the cause, if it is no capture. For `stop_fd` see source_new().
 */
Reader *reader_open(const Input *input, int stop_fd, GError **error);
void reader_free(Reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reader, reader_free)

/* The size of its file, or 0 for a pipe. */
uint64_t reader_file_size(const Reader *reader);
/* The time of the first packet that was cut, or END_OF_TIME. */
Instant reader_first_time(const Reader *reader);

bool reader_is_done(const Reader *reader);
/* Whether the next cut takes no reading. */
bool reader_is_quick(const Reader *reader);
/* Whether the next cut would not have to wait for a pipe. */
bool reader_is_ready(const Reader *reader);

/* Makes `chunk` the next `size` bytes or so. Its progress counts this file alone. */
void reader_cut(Reader *reader, Chunk *chunk, size_t size);
/* Improves the next guesses by a chunk that the sequencer has accepted. */
void reader_learn(Reader *reader, const Chunk *chunk);
