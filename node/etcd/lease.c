#include "node/etcd/lease.h"

#include "node/etcd/messages.h"

enum { RENEWALS_PER_LIFETIME = 3 };

typedef enum { ASKED_GRANT, ASKED_RENEWAL, ASKED_WRITE, ASKED_REVOCATION } Asked;

struct Lease {
    Gateway *gateway;
    unsigned lifetime_s;
    GHashTable *values; /* from a key to its GBytes, or to NULL. Empty while no lease is wanted */
    bool is_written;
    int64_t id; /* 0 while there is none */
    int64_t renewal_due_ms;
    Exchange *exchange;
    Asked asked;
    Retry retry;
};

static void ask(Lease *lease, Asked asked, const char *method, json_t *request)
{
    lease->asked = asked;
    lease->exchange = lease->gateway->open(lease->gateway, method, request);
}

static json_t *own_id(const Lease *lease)
{
    return json_pack("{so}", "ID", etcd_number(lease->id));
}

static void write_keys(Lease *lease)
{
    json_t *operations = json_array();
    GHashTableIter iterator;
    void *key, *value;
    for (g_hash_table_iter_init(&iterator, lease->values); g_hash_table_iter_next(&iterator, &key, &value);)
        json_array_append_new(operations, value ? etcd_put(key, value, lease->id) : etcd_delete(key));
    lease->is_written = true;
    ask(lease, ASKED_WRITE, "kv/txn", json_pack("{so}", "success", operations));
}

static void ask_what_is_due(Lease *lease, int64_t now_ms)
{
    bool is_wanted = g_hash_table_size(lease->values) > 0;
    if (!is_wanted && lease->id)
        ask(lease, ASKED_REVOCATION, "lease/revoke", own_id(lease));
    else if (!is_wanted || now_ms < lease->retry.due_ms)
        return;
    else if (!lease->id)
        ask(lease, ASKED_GRANT, "lease/grant", json_pack("{so}", "TTL", etcd_number(lease->lifetime_s)));
    else if (now_ms >= lease->renewal_due_ms)
        ask(lease, ASKED_RENEWAL, "lease/keepalive", own_id(lease));
    else if (!lease->is_written)
        write_keys(lease);
}

/* A lease that has run out is no error to a renewal, which only leaves out the TTL. To a write it is one. */
static bool is_gone(const Lease *lease, const json_t *reply)
{
    return lease->asked == ASKED_REVOCATION || lease->exchange->code == CODE_NOT_FOUND ||
           (lease->asked == ASKED_RENEWAL && reply && etcd_read_number(reply, "TTL") <= 0);
}

static void take_answer(Lease *lease, int64_t now_ms)
{
    const json_t *reply = json_array_get(lease->exchange->replies, 0);
    if (is_gone(lease, reply)) {
        lease->id = 0;
        retry_later(&lease->retry, now_ms, "etcd no longer has this node's lease");
    } else if (lease->exchange->code != CODE_OK) {
        lease->is_written &= lease->asked != ASKED_WRITE;
        retry_later(&lease->retry, now_ms, lease->exchange->failure);
    } else if (lease->asked == ASKED_GRANT && !etcd_read_number(reply, "ID")) {
        retry_later(&lease->retry, now_ms, "etcd granted a lease that has no id");
    } else {
        if (lease->asked == ASKED_GRANT) {
            lease->id = etcd_read_number(reply, "ID");
            lease->is_written = false;
        }
        if (lease->asked != ASKED_WRITE)
            lease->renewal_due_ms = now_ms + (int64_t)lease->lifetime_s * 1000 / RENEWALS_PER_LIFETIME;
        if (lease->asked == ASKED_WRITE || lease->is_written)
            lease->retry = (Retry){ 0 };
    }
    exchange_close(lease->gateway, &lease->exchange);
}

void lease_step(Lease *lease, int64_t now_ms)
{
    if (lease->exchange && lease->exchange->has_ended)
        take_answer(lease, now_ms);
    if (!lease->exchange)
        ask_what_is_due(lease, now_ms);
}

void lease_set(Lease *lease, const char *key, GBytes *value)
{
    g_hash_table_insert(lease->values, g_strdup(key), value ? g_bytes_ref(value) : NULL);
    lease->is_written = false;
}

void lease_write_again(Lease *lease)
{
    lease->is_written = false;
}

bool lease_give_up(Lease *lease)
{
    g_hash_table_remove_all(lease->values);
    return !lease->id;
}

const char *lease_failure(const Lease *lease)
{
    return lease->retry.failure[0] && g_hash_table_size(lease->values) > 0 ? lease->retry.failure : NULL;
}

Lease *lease_new(Gateway *gateway, unsigned lifetime_s)
{
    Lease *lease = g_new(Lease, 1);
    *lease = (Lease){
        .gateway = gateway,
        .lifetime_s = lifetime_s,
        .values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref),
    };
    return lease;
}

void lease_free(Lease *lease)
{
    exchange_close(lease->gateway, &lease->exchange);
    g_hash_table_unref(lease->values);
    g_free(lease);
}
