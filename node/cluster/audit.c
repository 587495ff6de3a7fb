/* The sentences of the audit log. Every node writes one for each record that it accepts. */
#include <inttypes.h>

#include "node/cluster/machine.h"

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
    else if (says->serial > 0)
        audit(cluster, "%s changed the role of %s to %s", signer, says->name, role_name(says->role));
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

static void audit_decree(const Cluster *cluster, const char *signer, const Claim *says)
{
    audit(cluster, "%s signed a decree on topic %" PRIu64 ", which this release only passes on", signer,
          says->topic);
}

static void audit_record(const Cluster *cluster, const Ledger *before, const Ledger *after, const Claim *says)
{
    const char *signer = member_name(ledger_member(after, &says->signer));
    if (says->kind == RECORD_GRANT)
        audit_grant(cluster, signer, says);
    else if (says->kind == RECORD_PRESENCE)
        audit_presence(cluster, ledger_member(before, &says->signer), signer, says);
    else if (says->kind == RECORD_DECREE)
        audit_decree(cluster, signer, says);
    else if (says->kind == RECORD_PUSH)
        audit(cluster, "%s pushed rule set %s as generation %" PRIu64, signer, hash_text(&says->rules).text,
              says->serial);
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
            audit_record(cluster, before, after, &record->says);
    }
    for (guint i = 0; i < before->rulings->len && hash_equal(&before->cluster, &after->cluster); i++) {
        const Record *ruling = before->rulings->pdata[i];
        if (!ledger_record(after, &ruling->id))
            audit(cluster, "the %s of %s is void, because %s had lost the right to it",
                  ruling->says.kind == RECORD_GRANT ? "admission or role" : "removal", ruling->says.name,
                  member_name(ledger_member(before, &ruling->says.signer)));
    }
}
