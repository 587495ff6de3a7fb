/* Takes requests, from the control socket and from other members, and sees each one answered. */
#pragma once

#include "net/link.h"
#include "node/base/json_text.h"
#include "node/control/etcd_gate.h"
#include "proto/commands.h"

typedef struct Request Request;

/*
 * Serves a command, or goes on with it. It may set the request's `result` and add notes. Unless it calls
 * request_wait(), request_work() or request_forward(), the request is then answered, with `error` if it
 * failed.
 */
typedef bool Answerer(Request *request, GError **error);

/* The subfolders define these. */
#define AS_DECLARATION(id, ...) Answerer serve_##id;
COMMANDS(AS_DECLARATION)
#undef AS_DECLARATION
Answerer serve_errand, serve_recent_alerts; /* asked only by an admin, of a member */
Answerer serve_replace_key;                 /* asked only by a member, of an admin */

/* What `picketctl` sent ahead of a request. */
typedef struct {
    GBytes *bundle;   /* or NULL */
    GArray *captures; /* of Input */
    GArray *logs;     /* of Input */
    GArray *keylogs;  /* of Input */
} Attachments;

Attachments attachments_new(void);
void attachments_clear(Attachments *attached);

/* A list of them ends with no name. */
typedef struct {
    const char *name;
    Answerer *serve;
    size_t fewest_arguments;
    Right right;    /* that another member must have to ask it */
    bool is_change; /* then another member too is answered only once etcd has it */
} RequestKind;

/* `local` is what `picketctl` may ask, and `remote` what another member may. */
Requests *requests_new(Node *node, const RequestKind *local, const RequestKind *remote);
/* Fails those that are still open. */
void requests_free(Requests *requests);
void requests_step(Requests *requests);

/* A request, reply or refusal from a member's control link. */
void requests_receive(Requests *requests, const PublicKey *peer, const FrameHeader *header, Bytes body);
/* A request on the control socket. Takes over the attachments. */
void requests_take_local(Requests *requests, Link *caller, uint64_t id, Bytes body, Attachments attached);
/* The caller's requests are no longer wanted. If it `is_gone`, nothing more is sent to it. */
void requests_interrupt(Requests *requests, const Link *caller, bool is_gone);

/* It outlives a caller that goes away, so whatever works on it need not care. */
struct Request {
    Node *node;
    json_t *body;
    GBytes *enclosed; /* what followed the body; see calls.h */
    Attachments attached;
    bool is_remote;
    PublicKey asker;     /* if it is remote */
    bool is_interrupted; /* by Ctrl-C, or because the caller is gone */
    int64_t received_ms;
    EtcdGate gate;

    json_t *result, *notes;
    GBytes *enclosure; /* of the reply to a member; may be NULL */
    json_t *progress;  /* sent to the caller now and then while it waits; may be NULL */
    void *data;        /* a service's own, freed with the request by `free_data` */
    GDestroyNotify free_data;
};

/* Each gives NULL if there is no such text. A local request has the arguments that its command must have. */
const char *request_argument(const Request *request, size_t index);
const char *request_option(const Request *request, const char *name);

/* Whether the answer may show what was inside TLS. */
bool request_may_see_clear_text(const Request *request);

G_GNUC_PRINTF(2, 3) void request_note(Request *request, const char *format, ...);

/* A note for each line of a report. */
void request_note_lines(Request *request, const char *lines);

/* Goes on with `next` at the node's next step. Returns true. */
bool request_wait(Request *request, Answerer *next);
/*
 * Runs `work` on another thread, where it must leave the node's parts alone, and then goes on. Returns true.
 */
bool request_work(Request *request, Answerer *work, Answerer *next);
/* Passes the request to a member, whose answer becomes its own. Without one it goes on with `unanswered`. */
bool request_forward(Request *request, const Member *member, Answerer *unanswered);
/* Fails a forwarded request, and says why it had no answer. */
Answerer request_unanswered;

/*
 * A new request by the same asker, for work that outlasts this one. It begins with `serve` at the node's next
 * step, and its answer goes nowhere.
 */
Request *request_detach(const Request *request, Answerer *serve);
/* The reply that the request would get now. `error` may be NULL. The caller owns it. */
json_t *request_reply(const Request *request, const GError *error);
