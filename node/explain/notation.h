/* Compiled rules and traffic as text. Each function appends only what is safe for a terminal. */
#pragma once

#include "node/rules/ruleset.h"
#include "proto/bytes.h"

/* Control characters and invalid UTF-8 become \xNN. */
void put_safe_text(GString *out, Bytes text);

/* Much as a rule has it: content:"GET"; depth:3 */
void put_op(GString *out, const Program *program, const Op *op);
/* A content's bytes alone, without quotes. */
void put_pattern(GString *out, const Program *program, const Op *content);
void put_mark_test(GString *out, const Ruleset *ruleset, const MarkOp *test);
const char *fact_keyword(Fact fact);

void put_address(GString *out, const Unit *unit, const Address *address);
/* Such as "TCP 10.0.0.1:1024 -> 10.0.0.2:80". */
void put_unit_ends(GString *out, const Unit *unit);

/* Lines of 16 bytes, in hex and as text, numbered from `offset`. */
void put_hex_dump(GString *out, const char *indent, Bytes bytes, uint64_t offset);
