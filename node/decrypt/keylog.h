/* Reads the SSLKEYLOGFILE format (draft-ietf-tls-keylogfile), cut anywhere, into a keyring. No I/O. */
#pragma once

#include "node/decrypt/keyring.h"

/* Says why a line is skipped, in words that repeat nothing of it. */
typedef void KeyLogComplaint(void *context, uint64_t line_number, const char *reason);

enum { KEYLOG_LONGEST_LINE = 1024 }; /* a longer one holds no secret that is of use here */

/* The first four members are the caller's to set. The rest starts as zeros. */
typedef struct {
    Keyring *ring;
    Position since; /* see keyring_add() */
    KeyLogComplaint *complain;
    void *context;

    uint64_t line_count, secret_count;
    bool ended_with_cr; /* the latest line did */
    size_t held;        /* of a line whose end has not come */
    uint8_t line[KEYLOG_LONGEST_LINE];
} KeyLog;

void keylog_read(KeyLog *log, Bytes text);

/* Takes a last line that has no line feed, unless it is only half written, and wipes what was held. */
void keylog_end(KeyLog *log);
/* Wipes such a line unread. What follows is counted from line 1. */
void keylog_restart(KeyLog *log);
