/*
 * A file with no name, for output that cannot go to its place yet. It only grows, so one thread may read it
 * while another appends.
 */
#pragma once

#include <glib.h>

#include "proto/bytes.h"

typedef struct Spool Spool;

Spool *spool_new(const char *folder, GError **error);
void spool_free(Spool *spool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spool, spool_free)

/* A stretch of a file. */
typedef struct {
    int fd;
    uint64_t at, end;
} FileExtent;

/* All that it holds now. Writing to the descriptor appends, but wakes no reader. */
FileExtent spool_extent(const Spool *spool);
/* For messages. */
const char *spool_name(const Spool *spool);

bool spool_append(Spool *spool, Bytes bytes, GError **error);
/* Nothing more will be appended. */
void spool_seal(Spool *spool);

/* Waits until it holds more than `offset` bytes, or is sealed, and returns its size. */
uint64_t spool_await(Spool *spool, uint64_t offset);
/* The bytes before `offset` will not be read again, so their room on the disk is given back. */
void spool_discard(const Spool *spool, uint64_t offset);

/* Each appends to a file, which `name` names in an error. */
bool file_append(int fd, const char *name, Bytes bytes, GError **error);
bool file_append_extent(int fd, const char *name, FileExtent extent, GError **error);
/* 0 for what is no regular file. */
uint64_t file_size(int fd);
