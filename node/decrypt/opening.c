#include "node/decrypt/opening.h"

/* A record's header, a message's header, and the first byte of the hello's version. */
enum { VERSION_AT = RECORD_HEADER_SIZE + MESSAGE_HEADER_SIZE, MAJOR_VERSION = 3, LAST_MINOR_VERSION = 4 };

static bool may_be_hello(Bytes bytes)
{
    return bytes.at[0] == HANDSHAKE &&
           (bytes.length < OPENING_SIZE || bytes.at[RECORD_HEADER_SIZE] == CLIENT_HELLO ||
            bytes.at[RECORD_HEADER_SIZE] == SERVER_HELLO);
}

/* RFC 6066, section 3: a server that does not know the name may warn of that, and go on. */
static bool may_be_alert(Bytes bytes)
{
    return bytes.at[0] == ALERT && (bytes.length < RECORD_HEADER_SIZE || record_header(bytes).length == 2);
}

bool opening_may_be(Bytes bytes, bool is_answer)
{
    return bytes.length > 0 && (may_be_hello(bytes) || (is_answer && may_be_alert(bytes))) &&
           (bytes.length < 2 || bytes.at[1] == MAJOR_VERSION) &&
           (bytes.length < 3 || bytes.at[2] <= LAST_MINOR_VERSION);
}

/* Any byte may be tried here, so more of the hello has to fit than at a segment's start. */
static bool is_hello(Bytes bytes)
{
    return bytes.length > VERSION_AT && opening_may_be(bytes, false) && bytes.at[OPENING_SIZE] == 0 &&
           bytes.at[VERSION_AT] == MAJOR_VERSION;
}

size_t opening_preamble(Bytes segment)
{
    const uint8_t *end = segment.at + segment.length;
    for (const uint8_t *at = segment.at; (at = memchr(at, HANDSHAKE, (size_t)(end - at))); at++)
        if (is_hello((Bytes){ at, (size_t)(end - at) }))
            return (size_t)(at - segment.at);
    return 0;
}
