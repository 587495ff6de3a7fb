/* One capture with TLS in it, and the ways to decrypt it. */
#pragma once

#include "node/base/counters.h"
#include "tests/support/scanning.h"
#include "tests/support/tls.h"

#define REQUEST(path) "GET " path " HTTP/1.1\r\nHost: " TLS_SERVER_NAME "\r\n\r\n"
#define RESPONSE(four_bytes) "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\n" four_bytes

#define URI_RULE(sid, text) "alert http any any -> any any (http.uri; content:\"" text "\"; sid:" #sid ";)\n"
#define BODY_RULE(sid, text) \
    "alert http any any -> any any (file.data; content:\"" text "\"; sid:" #sid ";)\n"
#define SNI_RULE(sid) \
    "alert tls any any -> any any (tls.sni; content:\"" TLS_SERVER_NAME "\"; sid:" #sid ";)\n"
#define SUBJECT_RULE(sid, name) \
    "alert tls any any -> any any (tls.cert_subject; content:\"CN=" name "\"; sid:" #sid ";)\n"

#define TLS12_SUITE "ECDHE-ECDSA-AES128-GCM-SHA256"
#define TLS13_SUITE "TLS_AES_128_GCM_SHA256"

typedef struct {
    TlsSite *site;
    Traffic *traffic;
    unsigned connection_count;
} Trial;

Trial *trial_new(void);
void trial_free(Trial *trial);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trial, trial_free)

/* A connection from a client of its own. The second goes through the handshake of TLS too. */
TrafficTcp *trial_dial(Trial *trial);
Tls *trial_connect(Trial *trial, TlsOptions options);

#define HTTP_RULES URI_RULE(1, "/hidden") BODY_RULE(2, "loot")

/* A request and a response on which those alert. It closes the connection, and frees it. */
void tls_exchange(Tls *tls);

/* Runs `picket`, with a key log of that text unless it is NULL. */
Scanned *trial_scan(const Trial *trial, const char *keylog, Scanning scanning);

/* The sids of the alerts that are marked as decrypted, and of the others: sorted, as in "1 2 2". */
void assert_sids(const Scanned *scanned, const char *inside, const char *outside);

/* Texts to put into a pcapng, each before the frame of that index. The list ends with a NULL text. */
typedef struct {
    unsigned before;
    const char *text;
} Embedding;

GBytes *trial_pcapng(const Trial *trial, const Embedding *embeddings);

typedef struct {
    GByteArray *text[2]; /* of all connections, by Direction, and without the gaps */
    size_t revealed;     /* bytes of the messages for the TLS parser */
    Counters counters;
} Decrypted;

/* Runs the decryptor alone. */
Decrypted *trial_decrypt(const Trial *trial, const char *keylog, size_t memcap);
void decrypted_free(Decrypted *decrypted);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Decrypted, decrypted_free)

enum { AMPLE_MEMORY = 64 << 20 };
