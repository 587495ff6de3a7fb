/*
 * A file that SMTP or FTP carries. Its first window waits for `minimal_size` bytes or the end, and after
 * that each step has what has come since the last.
 */
#pragma once

#include "node/parse/parser.h"

/* All zeros is a file with no bytes yet. */
typedef struct {
    Store name;
    Store head;        /* what libmagic is given */
    Store window;      /* it ends at `size` */
    uint64_t size;     /* so far */
    bool window_shown; /* a step had it, so the next bytes replace it */
    bool closed;
    bool name_shown, head_shown, end_shown;
} Transfer;

void transfer_append(Transfer *transfer, Conversation *conversation, Bytes bytes);

/* Whether a step would have something fresh. */
bool transfer_is_due(const Transfer *transfer, const Conversation *conversation);

/* Adds the file's buffers, as Parser.take_step does. */
void transfer_take_step(Transfer *transfer, Conversation *conversation, bool recall, Step *step);

/* An element of EVE's "files". */
void transfer_put_eve(GString *out, const Transfer *transfer, uint64_t size, bool closed, uint64_t tx_id);
/* The last members of a "fileinfo" record, for a file that will grow no more. */
void transfer_put_record(GString *out, const Transfer *transfer, AppProto proto, uint64_t tx_id);

void transfer_clear(Transfer *transfer, Pool *pool);
