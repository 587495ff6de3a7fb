/*
 * A protocol's parser by itself, which is many times as fast as a scan. The input is the turns of a Dialogue,
 * with these kinds beside `>`, `<`, `}`, `{` and `.`. Of each pair, the first is the client's.
 *
 *     ) (      that side alone closes
 *     R r      a message of its handshake that was decrypted
 */
#include "node/session/protocols.h"
#include "node/app/ftp/data.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/targets.h"
#include "tests/support/dialogue.h"

/* As in a scan, where a batch is out meanwhile, an alert is written only after the parser has gone on. */
typedef struct {
    const Transaction *transaction; /* or NULL */
    uint32_t progress;
} LateAlert;

static void take_turn(Session *session, uint8_t kind, Bytes body)
{
    Direction side = kind && strchr(">})R", kind) ? TO_SERVER : TO_CLIENT;
    if (kind == '.') {
        session_close(session, TO_SERVER);
        session_close(session, TO_CLIENT);
    } else if (kind == ')' || kind == '(') {
        session_close(session, side);
    } else if (body.length == 0) {
        return;
    } else if (kind == '}' || kind == '{') {
        session_gap(session, side, body.length);
    } else if (kind == 'R' || kind == 'r') {
        session_reveal(session, side, body);
    } else {
        session_parse(session, side, body);
    }
}

/* A part lies in one block, so AddressSanitizer has something to say at one of its ends if anywhere. */
static void touch_parts(const Step *step)
{
    for (const StepPart *part = step->parts; part < step->parts + step->count; part++) {
        const volatile uint8_t *bytes = part->bytes.at;
        if (part->bytes.length > 0)
            (void)(bytes[0] + bytes[part->bytes.length - 1]);
    }
}

static LateAlert take_steps(Session *session, Direction side)
{
    Step step;
    step.wanted = step.wanted_absent = &session->conversation.context->wanted;
    LateAlert last = { 0 };
    for (bool is_due = session_find_steps(session, side);
         is_due && session_next_step(session, side, &step);) {
        touch_parts(&step);
        last = (LateAlert){ step.transaction, step.progress };
    }
    if (last.transaction && session_recall_step(session, side, &step))
        touch_parts(&step);
    return last;
}

static void assert_json_members(GString *members)
{
    g_string_append_c(members, '}');
    assert_json_lines((Bytes){ (const uint8_t *)members->str, members->len });
}

static void write_alert(LateAlert alert, Direction side)
{
    if (!alert.transaction || !alert.transaction->parser->describe)
        return;
    g_autoptr(GString) members = g_string_new("{");
    alert.transaction->parser->describe(alert.transaction, side, alert.progress, members);
    assert_json_members(members);
}

static void write_record(G_GNUC_UNUSED Scribe *scribe, AppRecord record)
{
    static const RecordOptions everything = {
        true, UINT8_MAX, NULL, true, true, true, true, NULL, true, true
    };
    g_autoptr(GString) members = g_string_new("{");
    record.write(&record, &everything, members);
    assert_json_members(members);
}

static void write_records(Transaction *list, bool are_over)
{
    for (Transaction *each = list; each; each = each->next)
        if (each->parser->record)
            each->parser->record(each, are_over, &(Scribe){ write_record });
}

/* Transactions are freed as soon as a scan could, so that a parser's stale pointer to one is seen. */
static void settle(AppContext *context, const LateAlert alerts[2])
{
    write_alert(alerts[TO_SERVER], TO_SERVER);
    write_alert(alerts[TO_CLIENT], TO_CLIENT);
    write_records(context->retired, true);
    transactions_free(g_steal_pointer(&context->retired), context->pool);
}

void fuzz_parser(Bytes input, unsigned proto)
{
    g_autoptr(Player) player = player_new(&(Dialogue){ .proto = proto });
    Session *session = &player->session;
    AppContext *context = &player->context;
    memset(&context->wanted, UINT8_MAX, sizeof context->wanted);
    context->event_protos = UINT64_MAX;
    Announcement transfer = { .command = "RETR", .has_file = true };
    if (proto == APP_FTP_DATA)
        announcement_publish(&transfer, &session->conversation);

    LateAlert alerts[2] = { 0 };
    for (Parts parts = { input }; parts_next(&parts);) {
        take_turn(session, parts.kind, parts.body);
        settle(context, alerts);
        for (Direction side = TO_SERVER; side <= TO_CLIENT; side++)
            alerts[side] = take_steps(session, side);
        write_records(session->conversation.first, false);
    }
    session_stop(session);
    settle(context, alerts);
    announcement_withdraw(&transfer, context->pool);
}

/* The input is the server's port, a byte of flags, and the opening bytes. */
void fuzz_recognition(Bytes input)
{
    Cursor cursor = cursor_over(input);
    Endpoints ends = { .destination_port = cursor_be(&cursor, 2) };
    uint8_t flags = cursor_u8(&cursor);
    ends.ip_proto = flags & 1 ? IPPROTO_UDP : IPPROTO_TCP;
    Opening opening = { &ends, flags & 2 ? TO_CLIENT : TO_SERVER, cursor_rest(&cursor),
                        .midstream = flags & 4 };
    if (opening.bytes.length > 0)
        g_assert_cmpuint(protocol_recognise(&app_defaults, &opening).proto, <, APP_PROTO_COUNT);
}

void sow_recognition(void)
{
    for (AppProto proto = 0; proto < APP_PROTO_COUNT; proto++) {
        uint8_t seed[64] = { 0 };
        bytes_put_be(seed, app_defaults.ports[proto].of[0], 2);
        seed_keep("recognition", (Bytes){ seed, sizeof seed });
    }
}
