/*
 * State folders of other releases. That of 0.1.0 is spelt out here tag by tag, apart from the product's
 * encoders, so that it cannot change with them. With PICKET_BUILD at a build of 0.1.0, the first test checks
 * the spelling.
 */
#include <glib/gstdio.h>

#include "net/identity.h"
#include "node/cluster/token.h"
#include "tests/cluster/operator.h"

#define RULE(sid) "alert udp any any -> any any (content:\"x\"; sid:" #sid ";)\n"

enum { GRANT = 1, REMOVAL, PRESENCE, PUSH, SENSOR = 1, WORKER, ADMIN };

typedef struct {
    TestNode *node;
    Identity *admin;
    Hash cluster;
    GByteArray *records;
} Past;

static GByteArray *put(GByteArray *fields, uint8_t tag, Bytes value)
{
    list_append(g_byte_array_append(fields, &tag, 1), value);
    return fields;
}

static GByteArray *put_byte(GByteArray *fields, uint8_t tag, uint8_t value)
{
    return put(fields, tag, (Bytes){ &value, 1 });
}

static void write_file(TestNode *node, const char *name, Bytes content)
{
    g_autofree char *path = g_build_filename(node->state_folder, name, NULL),
                    *folder = g_path_get_dirname(path);
    g_assert_no_errno(g_mkdir_with_parents(folder, 0700));
    g_assert_true(g_file_set_contents(path, (const char *)content.at, (gssize)content.length, NULL));
}

/* Adds the fields that all records have, signs, and frees `fields`. */
static Hash sign(Past *past, const Identity *signer, uint8_t kind, GByteArray *fields)
{
    put(put_byte(fields, 1, kind), 3, BYTES_OF(identity_key(signer)));
    if (hash_is_set(&past->cluster))
        put(fields, 2, BYTES_OF(&past->cluster));
    if (hash_is_set(&past->cluster) && kind != PRESENCE)
        put(fields, 4, BYTES_OF(&past->cluster));
    Hash id = hash_of(fields->data, fields->len);
    uint8_t message[sizeof "picket record" + sizeof id] = "picket record";
    memcpy(message + sizeof "picket record", &id, sizeof id);
    Signature signature = identity_sign(signer, (Bytes){ message, sizeof message });
    list_append(past->records,
                bytes_of_array(g_byte_array_append(fields, signature.bytes, sizeof signature)));
    g_byte_array_unref(fields);
    return id;
}

static Hash rule_on(Past *past, uint8_t kind, const Identity *subject, const char *name, uint8_t role)
{
    GByteArray *fields = put(g_byte_array_new(), 7, BYTES_OF(identity_key(subject)));
    return sign(past, past->admin, kind, put_byte(put(fields, 8, bytes_of_text(name)), 9, role));
}

static Hash store_and_push(Past *past, const char *rules, uint8_t generation, const Hash *parent)
{
    static const char head[] = "PKRS\0\1\0\0\0\1\0\0\7a.rules";
    g_autoptr(GByteArray) set =
        g_byte_array_append(g_byte_array_new(), (const uint8_t *)head, sizeof head - 1);
    list_append(set, bytes_of_text(rules));
    Hash hash = hash_of(set->data, set->len);
    g_autofree char *name = g_strconcat("rules/", hash_text(&hash).text, NULL);
    write_file(past->node, name, bytes_of_array(set));
    GByteArray *fields = put(put_byte(g_byte_array_new(), 6, generation), 15, BYTES_OF(&hash));
    sign(past, past->admin, PUSH, put_byte(put(fields, 16, BYTES_OF(parent)), 17, 1));
    return hash;
}

static void write_state(Past *past, const Hash *active, const TokenSecret *secret)
{
    Hash secret_hash = hash_of(secret, sizeof *secret);
    g_autoptr(GByteArray) invitation = put(g_byte_array_new(), 1, BYTES_OF(&secret_hash));
    put(put_byte(invitation, 2, WORKER), 3, BYTES("\xf0\0\0\0"));
    g_autoptr(GByteArray) invitations = g_byte_array_new();
    list_append(invitations, bytes_of_array(invitation));
    g_autoptr(GByteArray) file =
        put(put(g_byte_array_new(), 1, BYTES_OF(&past->cluster)), 2, BYTES_OF(active));
    put(put(file, 3, bytes_of_array(past->records)), 4, bytes_of_array(invitations));
    Hash checksum = hash_of(file->data, file->len);
    write_file(past->node, "cluster",
               bytes_of_array(g_byte_array_append(file, checksum.bytes, sizeof checksum)));
    g_autoptr(GBytes) pem = identity_encode(past->admin);
    write_file(past->node, "key.pem", bytes_of_block(pem));
    write_file(past->node, "format", BYTES("picket state 1\n"));
}

/* An admin, a worker that only dials out, a removed sensor, two pushes and an open invitation. */
static Token write_past(TestNode *node, Hash sets[2])
{
    g_autoptr(Identity) admin = identity_generate(), worker = identity_generate(), gone = identity_generate();
    g_autoptr(GByteArray) records = g_byte_array_new();
    Past past = { node, admin, .records = records };
    past.cluster = rule_on(&past, GRANT, admin, "admin", ADMIN);
    rule_on(&past, GRANT, worker, "worker", WORKER);
    rule_on(&past, GRANT, gone, "gone", SENSOR);
    rule_on(&past, REMOVAL, gone, "gone", SENSOR);
    sets[0] = store_and_push(&past, RULE(1), 1, &(Hash){ 0 });
    sets[1] = store_and_push(&past, RULE(2), 2, &sets[0]);
    sign(&past, worker, PRESENCE, put_byte(g_byte_array_new(), 6, 1));
    Token token = { .inviter = *identity_key(admin), .secret = { { 1 } } };
    g_strlcpy(token.address, node->address, sizeof token.address);
    write_state(&past, &sets[1], &token.secret);
    return token;
}

static void test_first_release_opens_whole(void)
{
    g_autoptr(TestNode) admin = test_node_new("admin");
    Hash sets[2];
    Token token = write_past(admin, sets);
    g_assert_true(test_node_start(admin, ""));
    WAIT_UNTIL(test_node_count(admin, "rules_loaded") == 1);
    g_assert_true(test_node_sees(admin, "admin", "rules", hash_text(&sets[1]).text));

    g_autoptr(TestNode) newcomer = test_node_new("newcomer");
    g_autofree char *text = token_format(&token);
    g_assert_true(test_node_start(newcomer, ""));
    ctl_expect(ctl(newcomer, "join %s", text), 0, "with the role worker");
    assert_prints(ctl(newcomer, "members"),
                  "\\ANAME.*\nadmin .* admin .*\nnewcomer .*\nworker .* worker .*\n\\z");
    ctl_expect(ctl(admin, "rules rollback"), 3, "worker (offline)");
    g_assert_true(test_node_sees(newcomer, "newcomer", "rules", hash_text(&sets[0]).text));
    g_assert_cmpstr(test_node_read(admin, "state/format"), ==, "picket state 1\n");
}

static char *describe_folder(const char *folder)
{
    const char *find[] = { "find", folder, "-printf", "%p %m %s %T@ %C@\n", NULL };
    char *listing = NULL;
    g_assert_true(
        g_spawn_sync(NULL, (char **)find, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &listing, NULL, NULL, NULL));
    return listing;
}

static void test_later_format_is_refused_unchanged(void)
{
    g_autoptr(TestNode) node = test_node_new("node");
    write_file(node, "format", BYTES("picket state 2\n"));
    write_file(node, ".unfinished-later", BYTES("?"));
    g_assert_no_errno(g_chmod(node->state_folder, 0750));
    g_autofree char *before = describe_folder(node->state_folder);
    g_assert_false(test_node_start(node, ""));
    g_assert_nonnull(strstr(test_node_read(node, "log"), "has format 2, from a later release"));
    g_autofree char *after = describe_folder(node->state_folder);
    g_assert_cmpstr(after, ==, before);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/formats/first-release-opens-whole", test_first_release_opens_whole);
    g_test_add_func("/formats/later-format-is-refused-unchanged", test_later_format_is_refused_unchanged);
    return g_test_run();
}
