/*
 * A fuzz target hands one input to a parser, and whatever that accepts to the code that relies on it. It
 * fails by a sanitizer's report or an assertion. A sow_ function makes the seeds that no test does.
 */
#pragma once

#include "tests/support/seeds.h"

/* capture.c */
void fuzz_capture(Bytes input), sow_capture(void);
void fuzz_decode(Bytes input);
void fuzz_packets(Bytes input);
void fuzz_rewrite(Bytes input), sow_rewrite(void);

/* connections.c */
void fuzz_streams(Bytes input);
void fuzz_decrypt(Bytes input), sow_decrypt(void);

/* protocols.c */
void fuzz_parser(Bytes input, unsigned proto);
void fuzz_recognition(Bytes input), sow_recognition(void);

/* rules.c */
void fuzz_rules(Bytes input);
void fuzz_bundle(Bytes input), sow_bundle(void);

/* texts.c */
void fuzz_config(Bytes input), sow_config(void);
void fuzz_keylog(Bytes input), sow_keylog(void);
void fuzz_eve_line(Bytes input), sow_eve_line(void);

/* frames.c */
void fuzz_frame(Bytes input), sow_frame(void);

/* work.c */
void fuzz_batch(Bytes input), sow_batch(void);
void fuzz_report(Bytes input), sow_report(void);

/* shards.c */
void fuzz_shard(Bytes input), sow_shard(void);
void fuzz_result(Bytes input), sow_result(void);

/* cluster.c */
void fuzz_records(Bytes input), sow_records(void);
void fuzz_token(Bytes input), sow_token(void);

/* stores.c */
void fuzz_state(Bytes input), sow_state(void);

/* etcd.c */
void fuzz_etcd(Bytes input), sow_etcd(void);

/* gateway.c */
void fuzz_gateway(Bytes input), sow_gateway(void);

/* requests.c */
void fuzz_requests(Bytes input), sow_requests(void);
