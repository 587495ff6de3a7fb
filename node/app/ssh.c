#include "node/app/ssh.h"

#include "node/base/json.h"
#include "node/parse/digest.h"
#include "node/parse/pieces.h"

enum { KEXINIT = 20, NEWKEYS = 21 };
enum { LONGEST_BANNER = 255, PACKET_HEADER_SIZE = 6, LONGEST_KEXINIT = 35000, MD5_TEXT_SIZE = 32 };

/* A side's byte of Step.progress. */
enum { HAS_BANNER = 1 << 0, HAS_HASSH = 1 << 1, HAS_NEW_KEYS = 1 << 2 };

typedef struct {
    Store version, software, hassh;
    uint8_t has, shown;
} SshSide;

typedef struct {
    Transaction base;
    SshSide sides[2];
    bool with_hassh; /* records show it only if some rule reads it */
} SshTransaction;

typedef struct {
    Partial partial;
    bool in_packets; /* the banner's line has ended */
    size_t skip;     /* of a packet that is not held */
} SshStream;

typedef struct {
    SshTransaction *transaction;
    SshStream streams[2];
} SshState;

/* By Direction. */
static const Buffer hassh_hashes[] = { BUF_SSH_HASSH, BUF_SSH_HASSH_SERVER };
static const Buffer hassh_strings[] = { BUF_SSH_HASSH_STRING, BUF_SSH_HASSH_SERVER_STRING };

static void fail(Conversation *conversation, Event event)
{
    SshState *state = conversation->state;
    transaction_raise_for_both(&state->transaction->base, event);
    conversation_give_up(conversation, COUNT_APP_MALFORMED);
}

/* Section 4.2: "SSH-protoversion-softwareversion SP comments" */
static void read_banner(Conversation *conversation, Direction direction, Bytes line)
{
    SshTransaction *transaction = ((SshState *)conversation->state)->transaction;
    SshSide *side = &transaction->sides[direction];
    Bytes rest = bytes_after(text_split(&line, '\r'), strlen("SSH-"));
    size_t length = rest.length;
    Bytes version = text_split(&rest, '-');
    if (version.length == 0 || rest.length == 0) {
        fail(conversation, EVENT_SSH_INVALID_BANNER);
        return;
    }
    if (length + strlen("SSH-") > LONGEST_BANNER)
        transaction_raise_for_both(&transaction->base, EVENT_SSH_LONG_BANNER);
    if (conversation_keep(conversation, &side->version, version) &&
        conversation_keep(conversation, &side->software, text_split(&rest, ' ')))
        side->has |= HAS_BANNER;
    conversation->flush_stream[direction] = true;
}

static bool read_line(Conversation *conversation, Direction direction, Bytes *bytes)
{
    SshState *state = conversation->state;
    SshStream *stream = &state->streams[direction];
    Line line;
    if (!partial_next_line(&stream->partial, conversation, bytes, &line))
        return false;
    line_count_if_cut(conversation, line);
    if (line.first && bytes_start_with(line.text, BYTES("SSH-")))
        read_banner(conversation, direction, line.text);
    else if (line.first)
        fail(conversation, EVENT_SSH_INVALID_BANNER);
    stream->in_packets = line.ending.length > 0;
    return true;
}

/* Section 7.1. HASSH joins the key exchanges with one direction's ciphers, MACs and compressions. */
static void read_key_exchange(Conversation *conversation, Direction direction, Bytes payload)
{
    enum { COOKIE_SIZE = 16, EXCHANGES = 0, CIPHERS = 2, MACS = 4, COMPRESSIONS = 6, LIST_COUNT = 10 };
    SshSide *side = &((SshState *)conversation->state)->transaction->sides[direction];
    Cursor cursor = cursor_over(bytes_after(payload, COOKIE_SIZE));
    Bytes lists[LIST_COUNT];
    for (size_t i = 0; i < LIST_COUNT; i++)
        lists[i] = cursor_counted(&cursor, 4);
    if (cursor.overrun || side->has & HAS_HASSH)
        return;

    const Bytes parts[] = { lists[EXCHANGES],        BYTES(";"), lists[CIPHERS + direction],     BYTES(";"),
                            lists[MACS + direction], BYTES(";"), lists[COMPRESSIONS + direction] };
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (!conversation_keep(conversation, &side->hassh, parts[i]))
            return;
    side->has |= HAS_HASSH;
}

static size_t whole_size(Bytes header)
{
    Cursor cursor = cursor_over(header);
    return sizeof(uint32_t) + cursor_be(&cursor, sizeof(uint32_t));
}

/* Of other packets than KEXINIT, only the header is wanted. */
static size_t held_size(Bytes header)
{
    size_t size = whole_size(header);
    return header.at[PACKET_HEADER_SIZE - 1] == KEXINIT && size <= LONGEST_KEXINIT ? size
                                                                                   : PACKET_HEADER_SIZE;
}

static bool wants_hassh(const Conversation *conversation)
{
    bool wanted = false;
    for (Buffer buffer = BUF_SSH_HASSH; buffer <= BUF_SSH_HASSH_SERVER_STRING; buffer++)
        wanted |= conversation_wants(conversation, buffer);
    return wanted;
}

/* Section 6. */
static bool read_packet(Conversation *conversation, Direction direction, Bytes *bytes)
{
    static const Framing framing = { PACKET_HEADER_SIZE, held_size };
    SshState *state = conversation->state;
    SshStream *stream = &state->streams[direction];
    size_t skipped = MIN(stream->skip, bytes->length);
    stream->skip -= skipped;
    *bytes = bytes_after(*bytes, skipped);

    Bytes packet = partial_next_message(&stream->partial, conversation, &framing, bytes);
    if (packet.length == 0)
        return false;
    if (whole_size(packet) < PACKET_HEADER_SIZE) {
        fail(conversation, EVENT_SSH_INVALID_RECORD);
        return false;
    }
    stream->skip = whole_size(packet) - packet.length;
    uint8_t type = packet.at[PACKET_HEADER_SIZE - 1];
    app_count(conversation->context, COUNT_FIELD_LIMIT, type == KEXINIT && stream->skip > 0);
    if (type == NEWKEYS)
        state->transaction->sides[direction].has |= HAS_NEW_KEYS;
    else if (type == KEXINIT && wants_hassh(conversation))
        read_key_exchange(conversation, direction, bytes_after(packet, PACKET_HEADER_SIZE));
    return true;
}

static size_t parse(Conversation *conversation, Direction direction, Bytes bytes)
{
    SshState *state = conversation->state;
    if (!state->transaction)
        state->transaction = conversation_add(conversation, &ssh_parser, sizeof *state->transaction);
    SshTransaction *transaction = state->transaction;
    if (!transaction) {
        conversation->deaf = true;
        return bytes.length;
    }

    SshSide *side = &transaction->sides[direction];
    transaction->with_hassh = wants_hassh(conversation);
    for (Bytes rest = bytes; !conversation->deaf && !(side->has & HAS_NEW_KEYS);)
        if (!(state->streams[direction].in_packets ? read_packet : read_line)(conversation, direction, &rest))
            break;
    transaction->base.due[direction] |= (side->has & ~side->shown & (HAS_BANNER | HAS_HASSH)) != 0;
    if (transaction->sides[TO_SERVER].has & transaction->sides[TO_CLIENT].has & HAS_NEW_KEYS)
        conversation->encrypted = conversation->deaf = true;
    if (conversation->deaf) {
        transaction_finish(&transaction->base);
        state->transaction = NULL;
    }
    return bytes.length;
}

static void close_side(Conversation *conversation, Direction direction)
{
    SshState *state = conversation->state;
    if (state->transaction)
        state->transaction->base.finished[direction] = true;
}

static void take_step(Conversation *conversation, Direction direction, bool recall, Step *step)
{
    SshTransaction *transaction = (SshTransaction *)step->transaction;
    SshSide *side = &transaction->sides[direction];
    step->progress = transaction->sides[TO_SERVER].has | (uint32_t)transaction->sides[TO_CLIENT].has << 8;
    if (side->has & HAS_BANNER) {
        uint8_t flags = fresh_if(!(side->shown & HAS_BANNER));
        step_add(step, BUF_SSH_PROTO, store_bytes(&side->version), flags);
        step_add(step, BUF_SSH_SOFTWARE, store_bytes(&side->software), flags);
    }
    if (side->has & HAS_HASSH) {
        uint8_t flags = fresh_if(!(side->shown & HAS_HASSH));
        Writer writer = conversation_scratch(conversation);
        step_add(step, hassh_strings[direction], store_bytes(&side->hassh), flags);
        if (step_wants(step, hassh_hashes[direction]))
            step_add(step, hassh_hashes[direction], write_md5(&writer, store_bytes(&side->hassh)), flags);
    }
    if (!recall)
        side->shown = side->has;
}

static void put_side(GString *out, const char *key, const SshSide *side, uint8_t had)
{
    if (!(had & HAS_BANNER))
        return;
    json_open_object(out, key);
    json_put_bytes(out, "proto_version", store_bytes(&side->version));
    json_put_bytes(out, "software_version", store_bytes(&side->software));
    if (had & HAS_HASSH) {
        uint8_t hash[MD5_TEXT_SIZE];
        json_open_object(out, "hassh");
        json_put_bytes(out, "hash", write_md5(&WRITER_OVER(hash), store_bytes(&side->hassh)));
        json_put_bytes(out, "string", store_bytes(&side->hassh));
        json_close_object(out);
    }
    json_close_object(out);
}

static bool put_ssh(GString *out, const SshTransaction *transaction, uint8_t client, uint8_t server)
{
    if (!((client | server) & HAS_BANNER))
        return false;
    json_open_object(out, "ssh");
    put_side(out, "client", &transaction->sides[TO_SERVER], client);
    put_side(out, "server", &transaction->sides[TO_CLIENT], server);
    json_close_object(out);
    return true;
}

static void put_progress(GString *out, const char *key, const char *prefix, uint8_t had)
{
    const char *stage = had & HAS_NEW_KEYS ? "finished" : had & HAS_BANNER ? "banner_done" : "in_progress";
    char text[32];
    g_snprintf(text, sizeof text, "%s_%s", prefix, stage);
    json_put_text(out, key, text);
}

static void describe(const Transaction *base, Direction direction G_GNUC_UNUSED, uint32_t progress,
                     GString *out)
{
    const SshTransaction *transaction = (const SshTransaction *)base;
    uint8_t client = progress & 0xff, server = progress >> 8 & 0xff;
    put_progress(out, "ts_progress", "request", client);
    put_progress(out, "tc_progress", "response", server);
    put_ssh(out, transaction, client, server);
}

static bool write_record(const AppRecord *record, const RecordOptions *options G_GNUC_UNUSED, GString *out)
{
    const SshTransaction *transaction = (const SshTransaction *)record->transaction;
    return put_ssh(out, transaction, transaction->sides[TO_SERVER].has, transaction->sides[TO_CLIENT].has);
}

static void record(Transaction *base, bool is_over, Scribe *scribe)
{
    const SshTransaction *transaction = (const SshTransaction *)base;
    unsigned awaited = transaction->with_hassh ? HAS_HASSH : HAS_BANNER;
    if ((is_over || transaction->sides[TO_SERVER].has & transaction->sides[TO_CLIENT].has & awaited) &&
        transaction_records_once(base))
        scribe->take(scribe, (AppRecord){ RECORD_SSH, TO_SERVER, base, .write = write_record });
}

static void free_transaction(Transaction *base, Pool *pool)
{
    SshTransaction *transaction = (SshTransaction *)base;
    for (Direction direction = TO_SERVER; direction <= TO_CLIENT; direction++) {
        store_clear(&transaction->sides[direction].version, pool);
        store_clear(&transaction->sides[direction].software, pool);
        store_clear(&transaction->sides[direction].hassh, pool);
    }
    pool_release(pool, transaction, sizeof *transaction);
}

static void free_state(Conversation *conversation)
{
    SshState *state = conversation->state;
    partial_clear(&state->streams[TO_SERVER].partial, conversation->context->pool);
    partial_clear(&state->streams[TO_CLIENT].partial, conversation->context->pool);
}

const Parser ssh_parser = {
    .state_size = sizeof(SshState),
    .parse = parse,
    .close = close_side,
    .take_step = take_step,
    .describe = describe,
    .record = record,
    .free_transaction = free_transaction,
    .free_state = free_state,
};
