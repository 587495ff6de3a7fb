#include "node/cluster/record.h"

#include "proto/error.h"

static const struct {
    const char *name;
    unsigned rights;
} roles[] = {
    [0] = { "unknown", 0 },
    [ROLE_SENSOR] = { "sensor", 0 },
    [ROLE_WORKER] = { "worker", RIGHT_SERVE },
    [ROLE_ADMIN] = { "admin", RIGHT_SERVE | RIGHT_PUSH | RIGHT_GOVERN },
    [ROLE_PUBLISHER] = { "publisher", RIGHT_PUSH },
};

static const Field claim_fields[] = {
    FIELD(1, NUMBER, Claim, kind),
    FIELD(2, FIXED, Claim, cluster),
    FIELD(3, FIXED, Claim, signer),
    FIELD(4, FIXED, Claim, warrant),
    FIELD(5, NUMBER, Claim, time),
    FIELD(6, NUMBER, Claim, serial),
    FIELD(7, FIXED, Claim, subject),
    FIELD(8, TEXT, Claim, name),
    FIELD(9, NUMBER, Claim, role),
    FIELD(10, BYTES, Claim, kept),
    FIELD(11, FIXED, Claim, successor),
    FIELD(12, FIXED, Claim, nonce),
    FIELD(13, TEXT, Claim, address),
    FIELD(14, NUMBER, Claim, standing),
    FIELD(15, FIXED, Claim, rules),
    FIELD(16, FIXED, Claim, parent),
    FIELD(17, NUMBER, Claim, rule_count),
    FIELD(18, NUMBER, Claim, topic),
    FIELD(19, FIXED, Claim, matter),
    FIELD(20, BYTES, Claim, body),
    FIELD(21, NUMBER, Claim, is_for_recovery),
    FIELD(24, TEXT, Claim, zone),
    FIELD(25, FIXED, Claim, token),
    FIELD(26, NUMBER, Claim, is_pruned),
    { 0 },
};

bool role_has(uint64_t role, Right right)
{
    return role < G_N_ELEMENTS(roles) && (roles[role].rights & right) == right;
}

const char *role_name(uint64_t role)
{
    return roles[role < G_N_ELEMENTS(roles) ? role : 0].name;
}

bool role_parse(const char *name, Role *role, GError **error)
{
    for (*role = ROLE_SENSOR; *role < G_N_ELEMENTS(roles); ++*role)
        if (g_ascii_strcasecmp(name, roles[*role].name) == 0)
            return true;
    g_set_error(error, PICKET_ERROR, ERROR_USAGE,
                "'%s' is not a role: use sensor, worker, publisher or admin", name);
    return false;
}

bool name_is_valid(const char *name, GError **error)
{
    size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.");
    if (g_ascii_isalnum(name[0]) && !name[length] && length < NAME_SIZE)
        return true;
    g_set_error(error, PICKET_ERROR, ERROR_USAGE,
                "'%s' cannot name a node: use up to %d letters, digits, '-', '_' and '.', and begin with a "
                "letter or digit",
                name, NAME_SIZE - 1);
    return false;
}

/* The label keeps a record's signature from passing for anything else that the same key signs. */
static GByteArray *message_to_sign(const Hash *id)
{
    static const char label[] = "picket record";
    GByteArray *message = g_byte_array_append(g_byte_array_new(), (const uint8_t *)label, sizeof label);
    return g_byte_array_append(message, id->bytes, sizeof id->bytes);
}

Record *record_sign(const Claim *claim, SignFunction *sign, void *context)
{
    g_autoptr(GByteArray) encoded = g_byte_array_new();
    fields_append(encoded, claim_fields, claim);
    Hash id = hash_of(encoded->data, encoded->len);
    g_autoptr(GByteArray) message = message_to_sign(&id);
    Signature signature = sign(context, bytes_of_array(message));
    g_byte_array_append(encoded, signature.bytes, sizeof signature.bytes);
    return record_decode(bytes_of_array(encoded));
}

Record *record_decode(Bytes encoded)
{
    if (encoded.length <= sizeof(Signature))
        return NULL;
    g_autoptr(Record) record = g_rc_box_new0(Record);
    record->encoded = g_bytes_new(encoded.at, encoded.length);
    Bytes claim = bytes_head(bytes_of_block(record->encoded), encoded.length - sizeof(Signature));
    record->id = hash_of(claim.at, claim.length);
    if (!fields_decode(claim_fields, claim, &record->says) || record->says.kept.length % sizeof(Hash) != 0)
        return NULL;
    return g_steal_pointer(&record);
}

bool record_is_genuine(const Record *record, VerifyFunction *verify)
{
    Bytes encoded = bytes_of_block(record->encoded);
    Signature signature;
    memcpy(signature.bytes, encoded.at + encoded.length - sizeof signature, sizeof signature);
    g_autoptr(GByteArray) message = message_to_sign(&record->id);
    return verify(&record->says.signer, bytes_of_array(message), &signature);
}

Record *record_ref(const Record *record)
{
    return g_rc_box_acquire((Record *)record);
}

static void record_clear(void *record)
{
    g_bytes_unref(((Record *)record)->encoded);
}

void record_unref(Record *record)
{
    g_rc_box_release_full(record, record_clear);
}

bool record_outranks(const Record *a, const Record *b)
{
    if (a->says.serial != b->says.serial)
        return a->says.serial > b->says.serial;
    int order = memcmp(&a->says.rules, &b->says.rules, sizeof(Hash));
    return (order ? order : memcmp(&a->id, &b->id, sizeof(Hash))) > 0;
}

bool record_keeps(const Record *record, const Hash *id)
{
    for (Bytes rest = record->says.kept; rest.length > 0; rest = bytes_after(rest, sizeof *id))
        if (bytes_start_with(rest, BYTES_OF(id)))
            return true;
    return false;
}
