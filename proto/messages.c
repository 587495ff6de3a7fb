#include "proto/messages.h"

const Field hello_fields[] = {
    FIELD(1, NUMBER, Hello, newest_version),
    FIELD(2, FIXED, Hello, cluster),
    FIELD(3, NUMBER, Hello, purpose),
    FIELD(4, BYTES, Hello, proof),
    { 0 },
};

const Field join_fields[] = {
    FIELD(1, FIXED, Join, secret),
    FIELD(2, TEXT, Join, name),
    FIELD(3, NUMBER, Join, may_rename),
    { 0 },
};

const Field welcome_fields[] = {
    FIELD(1, FIXED, Welcome, cluster),
    FIELD(2, BYTES, Welcome, records),
    { 0 },
};

const Field heartbeat_fields[] = {
    FIELD(1, FIXED, Heartbeat, digest),
    FIELD(2, FIXED, Heartbeat, active),
    FIELD(3, FIXED, Heartbeat, push),
    FIELD(4, TEXT, Heartbeat, version),
    FIELD(5, FIXED, Heartbeat, proposal),
    FIELD(6, NUMBER, Heartbeat, attempt),
    FIELD(7, NUMBER, Heartbeat, answered),
    FIELD(8, TEXT, Heartbeat, objection),
    FIELD(9, FIXED, Heartbeat, decrees),
    FIELD(10, NUMBER, Heartbeat, topics),
    FIELD(11, FIXED, Heartbeat, use.layer),
    FIELD(12, FIXED, Heartbeat, use.overrides),
    FIELD(13, NUMBER, Heartbeat, use.has_own_rules),
    FIELD(14, NUMBER, Heartbeat, mismatches),
    FIELD(16, TEXT, Heartbeat, vitals.engine),
    FIELD(17, NUMBER, Heartbeat, vitals.jobs),
    FIELD(18, NUMBER, Heartbeat, vitals.bytes_scanned),
    FIELD(19, NUMBER, Heartbeat, vitals.alerts),
    FIELD(20, NUMBER, Heartbeat, vitals.batches_served),
    FIELD(21, NUMBER, Heartbeat, vitals.bytes_served),
    FIELD(22, NUMBER, Heartbeat, vitals.batches_queued),
    FIELD(24, NUMBER, Heartbeat, is_link_spare),
    { 0 },
};

const Field chunk_fields[] = {
    FIELD(1, FIXED, SetChunk, set),  FIELD(2, NUMBER, SetChunk, offset),    FIELD(3, NUMBER, SetChunk, total),
    FIELD(4, BYTES, SetChunk, data), FIELD(5, NUMBER, SetChunk, is_coming), { 0 },
};
