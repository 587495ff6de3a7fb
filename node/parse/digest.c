/* OpenSSL 3's EVP interface looks the algorithm up under a lock, and allocates, for each digest. */
#define OPENSSL_API_COMPAT 10101

#include "node/parse/digest.h"

#include <openssl/md5.h>
#include <openssl/sha.h>

static Bytes write_digest(Writer *writer, const uint8_t *digest, size_t size, unsigned style)
{
    size_t start = writer->length;
    write_hex(writer, (Bytes){ digest, size }, style);
    return written_since(writer, start);
}

Bytes write_md5(Writer *writer, Bytes bytes)
{
    uint8_t digest[MD5_DIGEST_LENGTH];
    MD5_CTX context;
    MD5_Init(&context);
    MD5_Update(&context, bytes.at, bytes.length);
    MD5_Final(digest, &context);
    return write_digest(writer, digest, sizeof digest, HEX_LOWER);
}

Bytes write_sha1_with_colons(Writer *writer, Bytes bytes)
{
    uint8_t digest[SHA_DIGEST_LENGTH];
    SHA_CTX context;
    SHA1_Init(&context);
    SHA1_Update(&context, bytes.at, bytes.length);
    SHA1_Final(digest, &context);
    return write_digest(writer, digest, sizeof digest, HEX_COLONS);
}

Bytes write_sha256_prefix(Writer *writer, Bytes bytes, size_t prefix_size)
{
    uint8_t digest[SHA256_DIGEST_LENGTH];
    SHA256_CTX context;
    SHA256_Init(&context);
    SHA256_Update(&context, bytes.at, bytes.length);
    SHA256_Final(digest, &context);
    return write_digest(writer, digest, MIN(prefix_size, sizeof digest), HEX_LOWER);
}
