/* What rules can ask of encoded data: base64, ASN.1 and entropy. */
#pragma once

#include "proto/bytes.h"
#include "proto/program.h"

/* Writes at most text.length bytes, and returns how many; 0 if the text is not base64 in that mode. */
size_t base64_decode(Bytes text, Base64Mode mode, uint8_t *out);

/* Whether the BER objects at the start of `data` have one of the faults that the operation names. */
bool asn1_has_fault(const Asn1Op *op, Bytes data);

/* Shannon entropy, in millionths of a bit per byte. */
uint64_t entropy_millionths(Bytes data);
