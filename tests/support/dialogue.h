/* Plays a dialogue to a parser, and writes down the fresh buffers of its steps. */
#pragma once

#include "node/session/session.h"

enum { MAX_TURNS = 16, MAX_BUFFERS = 8, PLAYER_MEMORY_CAP = 4 << 20 };

/*
 * A turn starts with > for the client's bytes or < for the server's. In it, `#0a ff#` is hex, and `2(…)` puts
 * a length of two bytes before what it encloses. `3-6(…)` is a frame of HTTP/2, whose length
 * leaves out six bytes. A turn that starts with } or { is that side's, and is lost.
 * A turn that is only a dot closes both sides.
 */
typedef struct {
    const char *name;
    AppProto proto;
    const char *turns[MAX_TURNS];
    Buffer buffers[MAX_BUFFERS]; /* ends with BUF_SEGMENT */
    const char *transcript;
    const char *eve;   /* part of the last step's record, with ' for " */
    const char *uncut; /* why the result depends on where the bytes are cut, if it does */
} Dialogue;

/* What a turn sends. */
GByteArray *dialogue_bytes(const char *turn);

/* A test of one Dialogue, which is played whole, cut at every byte, and with every byte spoilt. */
void dialogue_test(const void *row);
/* Appends turns, which end with NULL, as parts of a seed; see seeds.h. */
void dialogue_add_parts(GByteArray *seed, const char *const *turns);
/* Plays it with the memory running out at each point in turn. */
void dialogue_starve(const Dialogue *row);

typedef struct {
    Counters counters;
    Endpoints ends;
    AppContext context;
    Session session;
    BufferSet wanted_absent;
    GString *transcript, *eve;
} Player;

typedef struct {
    enum { WHOLE, CUT, SPOILT, BYTE_BY_BYTE } kind;
    size_t place; /* counted over all turns */
} Manner;

Player *player_new(const Dialogue *row);
void player_free(Player *player);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Player, player_free)

/* Returns the number of bytes in all turns. */
size_t player_play(Player *player, const Dialogue *row, Manner manner);

void dialogue_feed(Session *session, Direction direction, Bytes bytes);
void player_take_steps(Player *player, Session *session, Direction direction);
