/* The sentences of the audit log. Every node writes one for each record that it accepts. */
#include <inttypes.h>

#include "node/cluster/machine.h"
#include "node/cluster/overrides.h"
#include "proto/duration.h"

void audit(const Cluster *cluster, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sentence = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    cluster->host->audit(cluster->context, sentence);
}

static void audit_grant(const Cluster *cluster, const char *signer, const Claim *says)
{
    if (!hash_is_set(&says->cluster))
        audit(cluster, "%s founded the cluster", signer);
    else if (says->is_for_recovery)
        audit(cluster, "%s made a recovery key", signer);
    else if (says->serial > 0)
        audit(cluster, "%s changed the role of %s to %s", signer, says->name, role_name(says->role));
    else if (hash_is_set(&says->token))
        audit(cluster, "%s admitted %s as %s, with token %.12s", signer, says->name, role_name(says->role),
              hash_text(&says->token).text);
    else
        audit(cluster, "%s admitted %s as %s", signer, says->name, role_name(says->role));
}

static void audit_presence(const Cluster *cluster, const Member *before, const char *signer,
                           const Claim *says)
{
    if (says->standing == STANDING_LEFT)
        audit(cluster, "%s left", signer);
    else if (says->standing != member_standing(before))
        audit(cluster, "%s %s", signer, says->standing == STANDING_DRAINING ? "is drained" : "has resumed");
    else if (says->address[0] && !g_str_equal(says->address, member_address(before)))
        audit(cluster, "%s is at %s", signer, says->address);
}

static char *describe_override(const Override *override)
{
    GString *text = g_string_new(NULL);
    g_autofree char *until = time_text(override->until);
    g_string_printf(text, "%s %" PRIu64 ":%" PRIu64, override_action_name(override), override->gid,
                    override->sid);
    if (override->addresses[0])
        g_string_append_printf(text, " for %s", override->addresses);
    g_string_append_printf(text, " on %s", override->nodes[0] ? override->nodes : "all nodes");
    if (override->until)
        g_string_append_printf(text, " until %s", until);
    if (override->reason[0])
        g_string_append_printf(text, ", because: %s", override->reason);
    return g_string_free(text, false);
}

static void audit_override(const Cluster *cluster, const Ledger *before, const char *signer,
                           const Record *decree)
{
    const Record *earlier = ledger_decree(before, TOPIC_OVERRIDE, &decree->says.matter);
    Override override;
    bool is_set = override_decode(decree, &override);
    bool is_known =
        is_set || (decree->says.body.length == 0 && earlier && override_decode(earlier, &override));
    g_autofree char *text =
        is_known ? describe_override(&override) : g_strdup("one that this node never obeyed");
    audit(cluster, "%s %s an override: %s", signer, decree->says.body.length ? "set" : "ended", text);
}

static void audit_decree(const Cluster *cluster, const Ledger *before, const Ledger *after,
                         const Record *decree)
{
    const char *signer = member_name(ledger_member(after, &decree->says.signer));
    Trial trial;
    if (decree->says.topic == TOPIC_OVERRIDE)
        audit_override(cluster, before, signer, decree);
    else if (decree->says.topic != TOPIC_TRIAL)
        audit(cluster, "%s signed a decree on topic %" PRIu64 ", which this release only passes on", signer,
              decree->says.topic);
    else if (ledger_trial(after, &trial))
        audit(cluster, "%s began a trial of rule set %s on %s", signer, hash_text(&trial.rules).text,
              trial.nodes);
    else
        audit(cluster, "%s ended the trial", signer);
}

static void audit_void_decrees(const Cluster *cluster, const Ledger *before, const Ledger *after)
{
    for (GTreeNode *at = g_tree_node_first(before->decrees); at; at = g_tree_node_next(at)) {
        const Record *decree = g_tree_node_value(at);
        const char *signer = member_name(ledger_member(before, &decree->says.signer));
        Override override;
        if (g_tree_lookup(after->decrees, &decree->says) || decree->says.body.length == 0)
            continue;
        bool is_override = decree->says.topic == TOPIC_OVERRIDE && override_decode(decree, &override);
        g_autofree char *text =
            is_override ? describe_override(&override)
                        : g_strdup(decree->says.topic == TOPIC_TRIAL ? "the trial" : "of another topic");
        audit(cluster, "a decree is void, because %s had lost the right to it: %s", signer, text);
    }
}

static void audit_record(const Cluster *cluster, const Ledger *before, const Ledger *after,
                         const Record *record)
{
    const Claim *says = &record->says;
    const char *signer = member_name(ledger_member(after, &says->signer));
    if (says->kind == RECORD_GRANT)
        audit_grant(cluster, signer, says);
    else if (says->kind == RECORD_PRESENCE && member_is_recovery_key(ledger_member(after, &says->signer)))
        return;
    else if (says->kind == RECORD_PRESENCE)
        audit_presence(cluster, ledger_member(before, &says->signer), signer, says);
    else if (says->kind == RECORD_DECREE)
        audit_decree(cluster, before, after, record);
    else if (says->kind == RECORD_PUSH)
        audit(cluster, "%s pushed rule set %s as generation %" PRIu64, signer, hash_text(&says->rules).text,
              says->serial);
    else if (says->is_pruned)
        audit(cluster, "%s pruned %s, which was dead", signer, says->name);
    else if (bytes_are_zero(BYTES_OF(&says->successor)))
        audit(cluster, "%s removed %s", signer, says->name);
    else
        audit(cluster, "%s removed the old key of %s", signer, says->name);
}

void audit_changes(const Cluster *cluster, const Ledger *before, const Ledger *after)
{
    g_autoptr(GPtrArray) records = ledger_records(after);
    for (guint i = 0; i < records->len; i++) {
        const Record *record = records->pdata[i];
        if (!ledger_record(before, &record->id))
            audit_record(cluster, before, after, record);
    }
    if (!hash_equal(&before->cluster, &after->cluster))
        return;
    audit_void_decrees(cluster, before, after);
    for (guint i = 0; i < before->rulings->len; i++) {
        const Record *ruling = before->rulings->pdata[i];
        if (!ledger_record(after, &ruling->id))
            audit(cluster, "the %s of %s is void, because %s had lost the right to it",
                  ruling->says.kind == RECORD_GRANT ? "admission or role" : "removal", ruling->says.name,
                  member_name(ledger_member(before, &ruling->says.signer)));
    }
}
