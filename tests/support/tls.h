/*
 * Real TLS connections between two ends of OpenSSL, whose bytes become a test's traffic.
 *
 *     g_autoptr(TlsSite) site = tls_site_new();
 *     g_autoptr(Tls) tls = tls_connect(site, traffic_connect(traffic, client, server), (TlsOptions){ 0 });
 *     tls_say(tls, TO_SERVER, BYTES("GET / HTTP/1.0\r\n\r\n"));
 */
#pragma once

#include <openssl/ssl.h>

#include "tests/support/traffic.h"

#define TLS_SERVER_NAME "secret.example" /* the SNI, and the common name of the server's certificate */
#define TLS_CLIENT_NAME "visitor.example"

/* A server and its client, across connections. */
typedef struct {
    SSL_CTX *contexts[2]; /* by the Direction in which each sends */
    SSL_SESSION *session; /* the latest that may be resumed */
    GString *keylog;      /* as the client writes it */
} TlsSite;

TlsSite *tls_site_new(void);
void tls_site_free(TlsSite *site);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlsSite, tls_site_free)

typedef void TlsSender(TrafficTcp *tcp, Direction direction, Bytes bytes);

/* The test fails unless what is asked for really happens. */
typedef struct {
    const char *suite;      /* as OpenSSL names it, which also sets the version; TLS 1.3 by default */
    bool resumes;           /* the site's latest session */
    bool without_ticket;    /* TLS 1.2 then resumes by the session's id */
    bool retries;           /* the server answers with a HelloRetryRequest */
    const char *early_data; /* with `resumes` */
    bool refuses_early_data;
    bool has_client_certificate;
    unsigned padding;  /* records are padded to multiples of this */
    unsigned fragment; /* and carry at most so many bytes, from 512 on */
    TlsSender *send;   /* traffic_say() by default */
} TlsOptions;

typedef struct {
    SSL *ends[2];            /* by Direction, as the next */
    GByteArray *received[2]; /* the clear text that went that way */
    GByteArray *wire;
    TrafficTcp *tcp;
    TlsSender *send;
} Tls;

/* Goes through the handshake. */
Tls *tls_connect(TlsSite *site, TrafficTcp *tcp, TlsOptions options);
void tls_free(Tls *tls);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tls, tls_free)

void tls_say(Tls *tls, Direction direction, Bytes text);
/* The peer gets the text, but the records are left for the caller to send. They last until the next call. */
Bytes tls_seal(Tls *tls, Direction direction, Bytes text);

/* Has that side change its key, and the other too. For TLS 1.2 that is a renegotiation. */
void tls_change_keys(Tls *tls, Direction direction);

/* Both sides' close_notify, and then traffic_close(). */
void tls_close(Tls *tls);
