/*
 * The ledger: the records of one cluster that count, and the members and pushes that follow from them.
 *
 * A record counts while its warrant counts and gives the signer the right to it. A removal, or a grant of a
 * lesser role, takes that right away from every record but those that it lists as kept, whenever they claim
 * to have been signed. Nodes that see the same records in any order thus hold the same ledger, unless admins
 * take each other's rights away at once. Then the record that a node sees first prevails there.
 */
#pragma once

#include "node/cluster/record.h"

enum { LEDGER_MAX_PUSHES = 32 };

typedef struct {
    PublicKey key;
    const Record *grant;    /* the one that outranks the others; NULL if only its removal is known */
    const Record *presence; /* may be NULL */
    const Record *removal;  /* NULL unless it was removed */
    GPtrArray *rulings;     /* every grant and removal of which it is the subject */
} Member;

/* Read the members freely. Pointers into a ledger hold until it next changes. */
typedef struct {
    Hash cluster;       /* the id of the founder's grant; not set before `init` or `join` */
    GPtrArray *rulings; /* the grants and removals, each after its warrant */
    GPtrArray *pushes;  /* the winner first */
    GTree *decrees;     /* the latest on each matter, by its claim */
    GPtrArray *members; /* of Member, past ones too */
    GHashTable *records_by_id, *members_by_key;
} Ledger;

Ledger *ledger_new(const Hash *cluster);
Ledger *ledger_copy(const Ledger *ledger);
void ledger_free(Ledger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_free)

/* Whether the record is new and would count, if its signature is genuine. */
bool ledger_accepts(const Ledger *ledger, const Record *record);
/* Keeps a reference to a record that it accepts, and drops whatever that record makes void. */
void ledger_add(Ledger *ledger, const Record *record);

/* Whether the record and one of the ledger's each take the rights of the other's signer away. */
bool ledger_is_contested_by(const Ledger *ledger, const Record *record);

const Record *ledger_record(const Ledger *ledger, const Hash *id);
const Member *ledger_member(const Ledger *ledger, const PublicKey *key);
/* The push that wins, or NULL. */
const Record *ledger_top_push(const Ledger *ledger);
/* The latest decree on a matter, or NULL. */
const Record *ledger_decree(const Ledger *ledger, Topic topic, const Hash *matter);
/* The latest on each matter of a topic, closed ones too, in the same order everywhere. The caller frees it.
 */
GPtrArray *ledger_decrees(const Ledger *ledger, Topic topic);

/* Every record, in an order in which another ledger accepts them. The caller frees the array. */
GPtrArray *ledger_records(const Ledger *ledger);
/* Equal for ledgers with the same records. Decrees are summed up apart, since release 0.1 keeps none. */
Hash ledger_digest(const Ledger *ledger);
Hash ledger_decree_digest(const Ledger *ledger);
void ledger_append_all(const Ledger *ledger, GByteArray *list);
/* Appends the chain of warrants from the founder's grant, and then the record. */
void ledger_append_proof(const Ledger *ledger, const Record *record, GByteArray *list);

/* These take NULL for a key that the ledger does not know. */
bool member_is_current(const Member *member);
bool member_is_recovery_key(const Member *member);
bool member_has(const Member *member, Right right);
Standing member_standing(const Member *member);
const char *member_name(const Member *member);
const char *member_address(const Member *member);
const char *member_zone(const Member *member);

/* For tables whose keys are hashes or public keys. */
GHashTable *digest_table_new(GDestroyNotify free_value);
