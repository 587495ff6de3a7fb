/* A request's target, and the normal form that rules see of it. */
#pragma once

#include "node/app/http/text.h"

/* Each part lies within the target, and may be empty. */
typedef struct {
    Bytes authority; /* without the user's name */
    Bytes path;
    Bytes query; /* from the `?` on, with the fragment */
} Uri;

typedef struct {
    Bytes host;
    uint16_t port; /* 0 if there is none */
    bool valid;
} Authority;

Uri uri_split(Bytes target);
Authority authority_split(Bytes text);

/* Whether the target is a path, with or without a query, that normalising would not change. */
bool uri_is_normal(Bytes target);

/* Each of these rewrites `text` in place, and returns the new length, which is never more. */
size_t uri_decode(uint8_t *text, size_t length);
size_t uri_normalise_path(uint8_t *text, size_t length);
