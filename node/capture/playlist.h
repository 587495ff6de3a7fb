/* The inputs of a scan that are captures, in the order of their first packets, cut into chunks one by one. */
#pragma once

#include "node/capture/chunk.h"

/* What a scan has to say about its inputs: see feed_faults() and feed_notices(). */
typedef struct {
    GPtrArray *faults, *notices;
} Remarks;

typedef struct Playlist Playlist;

/* Borrows `inputs`, and remarks on those that it skips. Fails if it skips all. */
Playlist *playlist_new(GArray *inputs, size_t chunk_size, Remarks remarks, GError **error);
void playlist_free(Playlist *playlist);

/* Of all its files, or 0 if one is a pipe. */
uint64_t playlist_size(const Playlist *playlist);

/* Ends a wait for a pipe, now and from now on. Safe from any thread; the other functions are not. */
void playlist_stop(Playlist *playlist);

/* These four are the reader's, across all the inputs. After the last comes one chunk that has no input. */
bool playlist_is_quick(const Playlist *playlist);
bool playlist_is_ready(const Playlist *playlist);
void playlist_cut(Playlist *playlist, Chunk *chunk);
void playlist_learn(Playlist *playlist, const Chunk *chunk);
