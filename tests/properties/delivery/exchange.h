/* A random HTTP conversation, as the bytes that each side sends in turn. */
#pragma once

#include "tests/properties/property.h"

/* Every body has this, at a random place. */
#define NEEDLE "needle"
/* The type of a body that is inspected in one window, and has no damaged piece that is kept as it came. */
#define STEADY_TYPE "text/steady"

enum { MAX_REQUESTS = 4 };

typedef struct {
    Direction direction;
    GString *bytes;
} Turn;

typedef struct {
    Turn turns[2 * MAX_REQUESTS];
    int turn_count;
    int requests;
    int bodies[2]; /* by Direction */
} Exchange;

Exchange exchange_invent(void);
void exchange_clear(Exchange *exchange);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Exchange, exchange_clear)
