/* One EVE record as a line of text, without its line break: what can be told of it with no parse tree. */
#pragma once

#include "proto/bytes.h"

/* Whether it is one JSON object in UTF-8. Building a tree would take ten times as long. */
bool eve_line_is_sound(Bytes line);

/* Its timestamp, in microseconds since 1970. False if it does not begin with one. */
bool eve_line_time(Bytes line, int64_t *time_us);

/* A time in ISO 8601, which is local unless it names a zone. */
bool time_parse(const char *text, int64_t *time_us);
