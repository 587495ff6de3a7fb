/* Digests of a few hundred bytes, as text. They take no lock and allocate nothing. */
#pragma once

#include "node/parse/writer.h"

/* Each returns what it wrote, in lower-case hex. */
Bytes write_md5(Writer *writer, Bytes bytes);
Bytes write_sha1_with_colons(Writer *writer, Bytes bytes);
Bytes write_sha256_prefix(Writer *writer, Bytes bytes, size_t prefix_size);
