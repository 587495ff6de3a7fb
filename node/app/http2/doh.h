/* DNS over HTTP/2 (RFC 8484). A side of a stream that holds a DNS message has its buffers as well. */
#pragma once

#include "node/app/http/transaction.h"

/* The fields of a header have been added. */
void doh_read_header(InHand hand);
void doh_add_data(InHand hand, Bytes bytes);
/* The side ends. */
void doh_end_body(InHand hand);

/* What doh_add_buffers() needs of the scratch. */
size_t doh_scratch_size(const HttpSide *side);
void doh_add_buffers(InHand hand, Step *step, Writer *scratch);
/* Appends the "dns" member, if the side had its message at that step. */
void doh_describe(const HttpTransaction *transaction, Direction direction, uint32_t progress, GString *out);
