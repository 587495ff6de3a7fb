#include "node/cluster/state.h"

#include "proto/error.h"

/* The file is these fields, then their SHA-256. */
typedef struct {
    Hash cluster, active;
    Bytes records, invitations; /* lists */
} StateFile;

static const Field file_fields[] = {
    FIELD(1, FIXED, StateFile, cluster),
    FIELD(2, FIXED, StateFile, active),
    FIELD(3, BYTES, StateFile, records),
    FIELD(4, BYTES, StateFile, invitations),
    { 0 },
};

static const Field invitation_fields[] = {
    FIELD(1, FIXED, Invitation, secret),
    FIELD(2, NUMBER, Invitation, role),
    FIELD(3, NUMBER, Invitation, expires),
    FIELD(4, FIXED, Invitation, redeemer),
    FIELD(5, NUMBER, Invitation, more_uses),
    FIELD(6, NUMBER, Invitation, is_revoked),
    { 0 },
};

State *state_new(const Hash *cluster)
{
    State *state = g_new(State, 1);
    *state = (State){ ledger_new(cluster), g_array_new(false, false, sizeof(Invitation)) };
    return state;
}

State *state_copy(const State *state)
{
    State *copy = g_new(State, 1);
    *copy = (State){ ledger_copy(state->ledger), g_array_copy(state->invitations), state->active };
    return copy;
}

void state_free(State *state)
{
    if (!state)
        return;
    ledger_free(state->ledger);
    g_array_unref(state->invitations);
    g_free(state);
}

GBytes *state_encode(const State *state)
{
    g_autoptr(GByteArray) records = g_byte_array_new();
    g_autoptr(GByteArray) invitations = g_byte_array_new();
    ledger_append_all(state->ledger, records);
    for (guint i = 0; i < state->invitations->len; i++) {
        g_autoptr(GBytes) item =
            fields_encode(invitation_fields, &g_array_index(state->invitations, Invitation, i));
        list_append(invitations, bytes_of_block(item));
    }

    StateFile file = { state->ledger->cluster, state->active, bytes_of_array(records),
                       bytes_of_array(invitations) };
    GByteArray *out = g_byte_array_new();
    fields_append(out, file_fields, &file);
    Hash checksum = hash_of(out->data, out->len);
    return g_byte_array_free_to_bytes(g_byte_array_append(out, checksum.bytes, sizeof checksum));
}

static bool read_records(Ledger *ledger, Bytes list)
{
    for (Cursor cursor = cursor_over(list); cursor.left > 0;) {
        g_autoptr(Record) record = record_decode(cursor_counted(&cursor, 4));
        if (!record)
            return false;
        if (ledger_accepts(ledger, record))
            ledger_add(ledger, record);
    }
    return true;
}

static bool read_invitations(GArray *invitations, Bytes list)
{
    for (Cursor cursor = cursor_over(list); cursor.left > 0;) {
        Invitation invitation = { 0 };
        if (!fields_decode(invitation_fields, cursor_counted(&cursor, 4), &invitation) || cursor.overrun)
            return false;
        g_array_append_val(invitations, invitation);
    }
    return true;
}

static bool read_file(Bytes encoded, StateFile *file)
{
    if (encoded.length < sizeof(Hash))
        return false;
    Bytes content = bytes_head(encoded, encoded.length - sizeof(Hash));
    Hash checksum = hash_of(content.at, content.length);
    return bytes_equal(bytes_after(encoded, content.length), BYTES_OF(&checksum)) &&
           fields_decode(file_fields, content, file);
}

State *state_decode(Bytes encoded, GError **error)
{
    StateFile file = { 0 };
    bool is_whole = read_file(encoded, &file);
    g_autoptr(State) state = state_new(&file.cluster);
    state->active = file.active;
    if (is_whole && read_records(state->ledger, file.records) &&
        read_invitations(state->invitations, file.invitations))
        return g_steal_pointer(&state);
    g_set_error(error, PICKET_ERROR, ERROR_FAILED, "its checksum or layout is wrong");
    return NULL;
}
