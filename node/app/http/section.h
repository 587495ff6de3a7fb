/* Collects a header or a trailer (RFC 9112 5, 7.1.2), and acts on it once it has ended. */
#pragma once

#include "node/app/http/reader.h"

void section_begin(const HttpReader *reader, Section section);
void section_read(HttpReader *reader);
/* Takes what has come for all of it. */
void section_end(const HttpReader *reader);
