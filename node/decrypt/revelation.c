#include "node/decrypt/revelation.h"

#include <brotli/decode.h>
#include <glib.h>
#include <zlib.h>
#include <zstd.h>

#include "node/app/tls/messages.h"

enum { LENGTH_SIZE = 3 };

/* `size` counts the header, which is written here. */
static Bytes message_in(uint8_t *out, uint8_t type, size_t size)
{
    out[0] = type;
    bytes_put_be(out + 1, size - MESSAGE_HEADER_SIZE, LENGTH_SIZE);
    return (Bytes){ out, size };
}

/* RFC 8446, section 4.4.2: without its context and each certificate's extensions, it is as in TLS 1.2. */
static Bytes certificates_of(Bytes body, uint8_t *out)
{
    enum { LIST_START = MESSAGE_HEADER_SIZE + LENGTH_SIZE };
    Cursor message = cursor_over(body);
    cursor_counted(&message, 1);
    size_t size = LIST_START;
    for (Cursor list = cursor_over(cursor_counted(&message, LENGTH_SIZE)); list.left > 0;) {
        Bytes certificate = cursor_counted(&list, LENGTH_SIZE);
        cursor_counted(&list, 2);
        if (list.overrun || size + LENGTH_SIZE + certificate.length > REVELATION_MAX_SIZE)
            break;
        bytes_put_be(out + size, certificate.length, LENGTH_SIZE);
        memcpy(out + size + LENGTH_SIZE, certificate.at, certificate.length);
        size += LENGTH_SIZE + certificate.length;
    }
    bytes_put_be(out + MESSAGE_HEADER_SIZE, size - LIST_START, LENGTH_SIZE);
    return message_in(out, CERTIFICATE, size);
}

/* Returns how many bytes it wrote, or 0. */
static size_t decompress(unsigned algorithm, Bytes packed, uint8_t *out, size_t size)
{
    enum { ZLIB = 1, BROTLI, ZSTD };
    uLongf zlib_size = size;
    switch (algorithm) {
    case ZLIB:
        return uncompress(out, &zlib_size, packed.at, packed.length) == Z_OK ? zlib_size : 0;
    case BROTLI:
        return BrotliDecoderDecompress(packed.length, packed.at, &size, out) == BROTLI_DECODER_RESULT_SUCCESS
                   ? size
                   : 0;
    case ZSTD:
        size = ZSTD_decompress(out, size, packed.at, packed.length);
        return ZSTD_isError(size) ? 0 : size;
    default:
        return 0;
    }
}

/* RFC 8879, section 4. */
static Bytes compressed_certificates_of(Bytes body, uint8_t *out)
{
    Cursor message = cursor_over(body);
    unsigned algorithm = (unsigned)cursor_be(&message, 2);
    size_t size = cursor_be(&message, LENGTH_SIZE);
    Bytes packed = cursor_counted(&message, LENGTH_SIZE);
    g_autofree uint8_t *whole = size <= LONGEST_MESSAGE ? g_try_malloc(size) : NULL;
    if (!whole || decompress(algorithm, packed, whole, size) != size)
        return BYTES("");
    return certificates_of((Bytes){ whole, size }, out);
}

Bytes revelation_of(uint8_t type, Bytes body, uint8_t out[REVELATION_MAX_SIZE])
{
    switch (type) {
    case CERTIFICATE:
        return certificates_of(body, out);
    case COMPRESSED_CERTIFICATE:
        return compressed_certificates_of(body, out);
    case SERVER_HELLO:
    case CERTIFICATE_REQUEST:
    case FINISHED:
        return message_in(out, type, MESSAGE_HEADER_SIZE);
    default:
        return BYTES("");
    }
}
