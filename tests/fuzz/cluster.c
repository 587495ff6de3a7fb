/* The frames of a control link with the signed records in them, and tokens. */
#include "node/cluster/governance.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/members.h"
#include "tests/fuzz/targets.h"

static void receive(Cluster *cluster, const PublicKey *peer, FrameType type, Bytes body)
{
    Purpose purpose;
    if (type == FRAME_HELLO) {
        cluster_admit(cluster, peer, body, &purpose, NULL);
    } else if (type == FRAME_JOIN) {
        g_bytes_unref(cluster_redeem(cluster, &(PublicKey){ { 7 } }, body, NULL));
    } else if (type == FRAME_WELCOME) {
        Cluster *stranger = member_start(NEWCOMER, state_new(&(Hash){ 0 }));
        cluster_enter(stranger, body, NULL);
        member_stop(stranger);
    } else if (type == FRAME_RECORDS) {
        g_autoptr(GByteArray) list = g_byte_array_new();
        list_append(list, body);
        cluster_receive(cluster, peer, type, bytes_of_array(list));
    } else {
        cluster_receive(cluster, peer, type, body);
    }
}

/* Each part is a frame's type and its body. FRAME_RECORDS has one record, with no length before it. */
void fuzz_records(Bytes input)
{
    Cluster *cluster = member_start(NEWCOMER, NULL);
    PublicKey peer = key_of_member(FOUNDER);
    cluster_link_up(cluster, &peer);
    for (Parts parts = { input }; parts_next(&parts);) {
        receive(cluster, &peer, parts.kind, parts.body);
        member_tick(cluster);
    }
    member_stop(cluster);
}

static void add_frame(GByteArray *seed, uint8_t type, GBytes *body)
{
    seed_add_part(seed, (Bytes){ &type, 1 });
    g_byte_array_append(seed, g_bytes_get_data(body, NULL), g_bytes_get_size(body));
    g_bytes_unref(body);
}

static void sow_welcome(void)
{
    Cluster *member = member_start(NEWCOMER, NULL);
    g_autoptr(GPtrArray) records = ledger_records(cluster_ledger(member));
    g_autoptr(GByteArray) list = g_byte_array_new(), seed = g_byte_array_new();
    for (unsigned i = 0; i < records->len; i++)
        list_append(list, bytes_of_block(((Record *)records->pdata[i])->encoded));
    add_frame(
        seed, FRAME_WELCOME,
        fields_encode(welcome_fields, &(Welcome){ cluster_ledger(member)->cluster, bytes_of_array(list) }));
    seed_keep("records", bytes_of_array(seed));
    cluster_free(member);
}

void sow_records(void)
{
    Cluster *founder = member_with_history();
    g_autoptr(GPtrArray) records = ledger_records(cluster_ledger(founder));
    g_autoptr(GByteArray) all = g_byte_array_new(), others = g_byte_array_new();
    for (unsigned i = 0; i < records->len; i++) {
        g_autoptr(GByteArray) alone = g_byte_array_new();
        add_frame(alone, FRAME_RECORDS, g_bytes_ref(((Record *)records->pdata[i])->encoded));
        seed_keep("records", bytes_of_array(alone));
        seed_add_part(all, bytes_of_array(alone));
    }
    seed_keep("records", bytes_of_array(all));

    Hash set = hash_of("set", 3);
    add_frame(others, FRAME_HELLO, cluster_hello(founder, PURPOSE_CONTROL));
    add_frame(others, FRAME_JOIN, fields_encode(join_fields, &(Join){ { { 1 } }, "c" }));
    add_frame(others, FRAME_HEARTBEAT, fields_encode(heartbeat_fields, &(Heartbeat){ .proposal = set, 1 }));
    add_frame(others, FRAME_FETCH, fields_encode(chunk_fields, &(SetChunk){ set, 1 }));
    add_frame(others, FRAME_CHUNK, fields_encode(chunk_fields, &(SetChunk){ set, 0, 3, BYTES("set") }));
    seed_keep("records", bytes_of_array(others));
    sow_welcome();
    cluster_free(founder);
}

void fuzz_token(Bytes input)
{
    g_autofree char *text = text_of(input);
    Token token;
    if (token_parse(text, &token, NULL))
        g_assert_true(g_utf8_validate(token.address, -1, NULL));
}

void sow_token(void)
{
    g_autofree char *text = token_format(&(Token){ { { 1 } }, { { 2 } }, "192.0.2.1:7000" });
    seed_keep("token", bytes_of_text(text));
}
