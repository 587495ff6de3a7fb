#include "tests/support/dialogue.h"

#include <jansson.h>

#include "tests/support/seeds.h"

static const char *expand(GByteArray *out, const char *text)
{
    while (*text && *text != ')') {
        if (*text == '#') {
            for (text++; *text != '#'; text += *text == ' ' ? 1 : 2) {
                uint8_t byte = g_ascii_xdigit_value(text[0]) * 16 + g_ascii_xdigit_value(text[1]);
                g_byte_array_append(out, &byte, *text != ' ');
            }
        } else if (g_ascii_isdigit(text[0]) && (text[1] == '(' || g_str_has_prefix(text, "3-6("))) {
            unsigned width = text[0] - '0', start = out->len + width, uncounted = text[1] == '-' ? 6 : 0;
            g_byte_array_set_size(out, start);
            text = expand(out, strchr(text, '(') + 1);
            for (unsigned i = 0; i < width; i++)
                out->data[start - 1 - i] = (out->len - start - uncounted) >> 8 * i;
        } else {
            g_byte_array_append(out, (const uint8_t *)text, 1);
        }
        text++;
    }
    return text;
}

GByteArray *dialogue_bytes(const char *turn)
{
    GByteArray *bytes = g_byte_array_new();
    expand(bytes, turn + 1);
    return bytes;
}

/* One for all, since a new pool costs more than a dialogue. */
static Pool *pool;

static bool holds_number(Buffer buffer)
{
    return buffer == BUF_DNS_RRTYPE || buffer == BUF_DNS_RCODE || buffer == BUF_TLS_VERSION ||
           buffer == BUF_TLS_CERT_NOT_AFTER || buffer == BUF_TLS_CERT_VALID || buffer == BUF_FILE_SIZE ||
           buffer == BUF_FTP_BOUNCE;
}

static void note_part(GString *transcript, const StepPart *part)
{
    Cursor cursor = cursor_over(part->bytes);
    g_string_append_printf(transcript, "%s=", buffer_name(part->buffer));
    if (part->flags & SPAN_ABSENT)
        g_string_append(transcript, "absent");
    else if (part->buffer == BUF_APP_EVENT)
        g_string_append(transcript, event_info(cursor_le(&cursor, 8))->name);
    else if (holds_number(part->buffer))
        g_string_append_printf(transcript, "%" G_GUINT64_FORMAT, cursor_le(&cursor, 8));
    else
        g_string_append_printf(transcript, "%.*s", (int)part->bytes.length, (const char *)part->bytes.at);
    g_string_append_c(transcript, '|');
}

void player_take_steps(Player *player, Session *session, Direction direction)
{
    Step step;
    step.wanted = &player->context.wanted;
    step.wanted_absent = &player->wanted_absent;
    if (!session_find_steps(session, direction))
        return;
    while (session_next_step(session, direction, &step)) {
        for (unsigned i = 0; i < step.count; i++)
            if (step.parts[i].flags & SPAN_FRESH)
                note_part(player->transcript, &step.parts[i]);
        g_string_assign(player->eve, "{");
        if (step.transaction->parser->describe)
            step.transaction->parser->describe(step.transaction, direction, step.progress, player->eve);
        g_string_append_c(player->eve, '}');
    }
}

Player *player_new(const Dialogue *row)
{
    if (!pool)
        pool = pool_new(PLAYER_MEMORY_CAP);
    Player *player = g_new0(Player, 1);
    player->ends = (Endpoints){ .source.bytes = { 10, 0, 0, 1 }, .ip_proto = IPPROTO_TCP };
    player->context = (AppContext){ &app_defaults, pool, &player->counters };
    for (const Buffer *buffer = row->buffers; *buffer != BUF_SEGMENT; buffer++)
        buffer_set_add(&player->context.wanted, *buffer);
    player->transcript = g_string_new("");
    player->eve = g_string_new("{}");
    session_init(&player->session, &player->context, &player->ends);
    session_start(&player->session, row->proto);
    return player;
}

void player_free(Player *player)
{
    session_stop(&player->session);
    app_context_clear(&player->context);
    g_assert_cmpuint(pool_used(pool), ==, 0);
    g_string_free(player->transcript, true);
    g_string_free(player->eve, true);
    g_free(player);
}

/* Each piece has a block of its own, so that AddressSanitizer sees a read past its end. */
void dialogue_feed(Session *session, Direction direction, Bytes bytes)
{
    g_autofree uint8_t *copy = g_memdup2(bytes.at, bytes.length);
    if (bytes.length > 0)
        session_parse(session, direction, (Bytes){ copy, bytes.length });
}

size_t player_play(Player *player, const Dialogue *row, Manner manner)
{
    size_t played = 0;
    for (const char *const *turn = row->turns; *turn; turn++) {
        Direction direction = **turn == '>' || **turn == '}' ? TO_SERVER : TO_CLIENT;
        g_autoptr(GByteArray) array = dialogue_bytes(*turn);
        size_t place = manner.place - played, first = manner.kind == CUT ? place : 0;
        if (manner.kind == SPOILT && place < array->len)
            array->data[place] ^= place % 2 ? 0xff : 0x03;

        Bytes bytes = { array->data, array->len };
        if (**turn == '}' || **turn == '{') {
            session_gap(&player->session, direction, bytes.length);
            bytes.length = 0;
        } else if (**turn == '.') {
            session_close(&player->session, TO_SERVER);
            session_close(&player->session, TO_CLIENT);
        }
        for (; manner.kind == BYTE_BY_BYTE && bytes.length > 0; bytes = bytes_after(bytes, 1))
            dialogue_feed(&player->session, direction, bytes_head(bytes, 1));
        dialogue_feed(&player->session, direction, bytes_head(bytes, first));
        dialogue_feed(&player->session, direction, bytes_after(bytes, first));
        player_take_steps(player, &player->session, TO_SERVER);
        player_take_steps(player, &player->session, TO_CLIENT);
        played += array->len;
    }
    const Conversation *conversation = &player->session.conversation;
    g_string_append(player->transcript, conversation->upgrade     ? "upgrade"
                                        : conversation->encrypted ? "encrypted"
                                                                  : "");
    return played;
}

static size_t check(const Dialogue *row, Manner manner)
{
    g_autoptr(Player) player = player_new(row);
    size_t size = player_play(player, row, manner);
    json_t *record = json_loadb(player->eve->str, player->eve->len, JSON_ALLOW_NUL, NULL);
    g_assert_nonnull(record);
    json_decref(record);
    if (manner.kind == SPOILT || (row->uncut && manner.kind != WHOLE))
        return size;

    g_assert_cmpstr(player->transcript->str, ==, row->transcript);
    if (row->eve && !strstr(g_strdelimit(player->eve->str, "\"", '\''), row->eve))
        g_assert_cmpstr(player->eve->str, ==, row->eve);
    return size;
}

void dialogue_add_parts(GByteArray *seed, const char *const *turns)
{
    for (; *turns; turns++) {
        seed_add_part(seed, BYTES(""));
        expand(seed, *turns);
    }
}

/* One for the parser's own target, and one with the server's port in front for a whole scan. */
static void keep_seeds(const Dialogue *row)
{
    g_autoptr(GByteArray) turns = g_byte_array_new(), connection = g_byte_array_new();
    dialogue_add_parts(turns, row->turns);
    seed_keep(app_proto_name(row->proto), bytes_of_array(turns));
    array_append_be(connection, app_defaults.ports[row->proto].of[0], 2);
    seed_add_part(connection, bytes_of_array(turns));
    seed_keep("streams", bytes_of_array(connection));
}

void dialogue_test(const void *row)
{
    if (seeds_are_wanted()) {
        keep_seeds(row);
        return;
    }
    size_t size = check(row, (Manner){ WHOLE });
    check(row, (Manner){ BYTE_BY_BYTE });
    for (size_t place = 0; place < size; place++) {
        check(row, (Manner){ CUT, place });
        check(row, (Manner){ SPOILT, place });
    }
}

void dialogue_starve(const Dialogue *row)
{
    for (size_t cap = 0; cap < 6000; cap += 32) {
        g_autoptr(Player) player = player_new(row);
        size_t size = PLAYER_MEMORY_CAP - pool_used(pool) - cap;
        void *ballast = pool_alloc(pool, size);
        player_play(player, row, (Manner){ WHOLE });
        pool_release(pool, ballast, size);
    }
}
