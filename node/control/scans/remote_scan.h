/* One member's share of a hunt, as the admin sees it: the brief goes out, and the records come into a spool.
 */
#pragma once

#include "node/control/calls.h"
#include "node/series/series.h"

typedef struct {
    Node *node;
    PublicKey key;
    char name[NAME_SIZE];
    Spool *spool; /* sealed when the remote scan ends */
    ScanProgress progress;
    bool has_ended;
    json_t *outcome; /* once it has ended: a reply as to `scan`, or NULL */
    char *failure;   /* without one: why, in words that follow its name */

    /* The rest is its own. */
    json_int_t id;
    GBytes *brief[2]; /* one after the other */
    Call *call;
    json_int_t given, taken;
    json_t *parts;
    size_t parts_size, parts_handed_on;
    json_int_t part_at; /* where the records of the next of those begin */
    int64_t heard_ms;   /* 0 until it has answered */
    int64_t cancelled_ms;
} RemoteScan;

/* Takes over `spool`. */
RemoteScan *remote_scan_new(Node *node, const Member *member, Spool *spool);
void remote_scan_free(RemoteScan *remote);

/* The brief is the fields that all remote scans share, and then its own. */
void remote_scan_brief(RemoteScan *remote, GBytes *shared, GBytes *own);
/* Call it at each step, once it is briefed. */
void remote_scan_step(RemoteScan *remote, bool is_cancelled);

/*
 * The next part whose records are all in the spool; false if there is none now. Its texts last as long as the
 * remote scan. `is_resumed` if it was not scanned, since the brief called it finished.
 */
bool remote_scan_next_part(RemoteScan *remote, Part *part, bool *is_resumed);
