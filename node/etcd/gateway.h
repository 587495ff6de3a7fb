/*
 * etcd's v3 JSON gateway, as a state machine sees it. An exchange is opened, and looked at again at each
 * step, so nothing is ever called back. client.h has the real gateway, and a test may bring its own.
 */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

/* The status codes of gRPC that matter here. */
typedef enum {
    CODE_OK = 0,
    CODE_CANCELLED = 1,
    CODE_UNKNOWN = 2,
    CODE_DEADLINE_EXCEEDED = 4,
    CODE_NOT_FOUND = 5,
    CODE_FAILED_PRECONDITION = 9,
    CODE_OUT_OF_RANGE = 11,
    CODE_UNAVAILABLE = 14,
    CODE_UNAUTHENTICATED = 16,
} StatusCode;

enum { ETCD_FAILURE_SIZE = 384 };

typedef struct {
    json_t
        *replies; /* an array. A watch adds to it until it ends; any other exchange that succeeds has one */
    bool has_ended;
    StatusCode code;
    char failure[ETCD_FAILURE_SIZE]; /* names etcd, and is safe to print. Empty if `code` is CODE_OK */
} Exchange;

#define METHOD_WATCH "watch"

typedef struct Gateway Gateway;

struct Gateway {
    /* Takes over `request`. It may reach etcd more than once, and even if the exchange fails. */
    Exchange *(*open)(Gateway *gateway, const char *method, json_t *request);
    void (*close)(Gateway *gateway, Exchange *exchange);
};

/* Frees an exchange, ended or not, if there is one. */
static inline void exchange_close(Gateway *gateway, Exchange **exchange)
{
    if (*exchange)
        gateway->close(gateway, g_steal_pointer(exchange));
}

/* When to try again what keeps failing. It starts zeroed, and is zeroed again by a success. */
typedef struct {
    char failure[ETCD_FAILURE_SIZE];
    int64_t since_ms, due_ms, wait_ms;
} Retry;

/* The low bits of each node's own clock serve as jitter. */
static inline void retry_later(Retry *retry, int64_t now_ms, const char *failure)
{
    enum { FIRST_WAIT_MS = 100, LONGEST_WAIT_MS = 3000 };
    if (!retry->failure[0])
        retry->since_ms = now_ms;
    g_strlcpy(retry->failure, failure, sizeof retry->failure);
    retry->wait_ms = CLAMP(2 * retry->wait_ms, FIRST_WAIT_MS, LONGEST_WAIT_MS);
    retry->due_ms = now_ms + retry->wait_ms - now_ms % (retry->wait_ms / 2);
}
