/* A protocol's parser by itself, which is many times as fast as a scan. */
#include "node/session/protocols.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/targets.h"
#include "tests/support/dialogue.h"

static void take_steps(Player *player, Direction direction)
{
    player_take_steps(player, &player->session, direction);
    assert_json_lines((Bytes){ (const uint8_t *)player->eve->str, player->eve->len });
}

/* The input is the turns of a Dialogue. */
void fuzz_parser(Bytes input, unsigned proto)
{
    g_autoptr(Player) player = player_new(&(Dialogue){ .proto = proto });
    Session *session = &player->session;
    for (Buffer buffer = 0; buffer < BUFFER_COUNT; buffer++)
        buffer_set_add(&player->context.wanted, buffer);
    player->context.event_protos = UINT64_MAX;
    for (Parts parts = { input }; parts_next(&parts);) {
        Direction direction = parts.kind == '>' || parts.kind == '}' ? TO_SERVER : TO_CLIENT;
        if (parts.kind == '.') {
            session_close(session, TO_SERVER);
            session_close(session, TO_CLIENT);
        } else if (parts.body.length == 0 || session->closed[direction]) {
            continue;
        } else if (parts.kind == '}' || parts.kind == '{') {
            session_gap(session, direction, parts.body.length);
        } else {
            session_parse(session, direction, parts.body);
        }
        take_steps(player, TO_SERVER);
        take_steps(player, TO_CLIENT);
    }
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
