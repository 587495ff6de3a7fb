/* Reads a message (RFC 2045 and 2046) line by line, and makes an attachment of each part that has a name. */
#pragma once

#include "node/app/smtp/mail.h"
#include "node/parse/pieces.h"

typedef enum { ENCODING_NONE, ENCODING_BASE64, ENCODING_QUOTED_PRINTABLE } TransferEncoding;

/* All zeros stands before the first header. */
typedef struct {
    bool in_body;
    bool past_first_headers;
    bool is_message; /* the body of this part is a message of its own */
    TransferEncoding encoding;
    Store header;       /* the one that is being unfolded */
    Store name;         /* of this part */
    Store boundaries;   /* a list of texts, the outermost first */
    Transfer *file;     /* what this part's body goes to, or NULL */
    uint8_t held_break; /* the length of a line break that belongs to the boundary, if one follows */
    int base64_state;
    unsigned base64_bits;
} Mime;

void mime_read_line(Mime *mime, Conversation *conversation, Mail *mail, Line line);

/* Closes the attachment that is open, and makes `mime` ready for another message. */
void mime_finish(Mime *mime, Conversation *conversation);

/* Only gives the memory back. */
void mime_clear(Mime *mime, Pool *pool);
