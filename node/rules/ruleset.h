/*
 * A rule set bound to one site's variables: the program for the matcher, and for each rule what the origin
 * needs to finish its verdict and to write its alert. Read-only, shared between threads.
 */
#pragma once

#include "proto/bundle.h"
#include "proto/bytes.h"
#include "proto/program.h"

typedef enum { ACTION_PASS, ACTION_DROP, ACTION_REJECT, ACTION_ALERT } Action;

/* A number that a packet or its flow has, or lacks. A test on a fact that is lacking fails. */
typedef enum {
    FACT_IP_PROTO,
    FACT_TTL,
    FACT_TOS,
    FACT_IP_ID,
    FACT_IP_OPTIONS,      /* IP_OPTION_* bits */
    FACT_FRAGMENT,        /* PacketHeader.fragment */
    FACT_FRAGMENT_OFFSET, /* as in Suricata: in units of 8 bytes for IPv4, and in bytes for IPv6 */
    FACT_SAME_IP,         /* 0 or 1 */
    FACT_PACKET_FLAGS,    /* PACKET_* bits */
    FACT_PAYLOAD_SIZE,
    FACT_VLAN_ID, /* any layer's may pass */
    FACT_VLAN_LAYERS,
    FACT_EVENT, /* any of the packet's may pass */
    FACT_TCP_FLAGS,
    FACT_TCP_SEQUENCE,
    FACT_TCP_ACKNOWLEDGEMENT,
    FACT_TCP_WINDOW,
    FACT_TCP_MSS,
    FACT_TCP_WINDOW_SCALE,
    FACT_ICMP_TYPE,
    FACT_ICMP_CODE,
    FACT_ICMP_ID,
    FACT_ICMP_SEQUENCE,
    FACT_ICMPV6_MTU,
    FACT_STREAM_SIZE, /* this and the next three are of the `sides` that the test names */
    FACT_FLOW_PACKETS,
    FACT_FLOW_BYTES,
    FACT_SIDE_PROTO,     /* AppProto */
    FACT_APP_PROTO,      /* AppProto; lacking until it is known or has failed */
    FACT_ORIGINAL_PROTO, /* AppProto */
    FACT_FLOW_AGE,       /* seconds */
} Fact;

typedef enum { SIDE_CLIENT, SIDE_SERVER, SIDE_EITHER, SIDE_SUM, SIDE_SENDER } Sides;

typedef struct {
    Fact fact;
    Sides sides;
    Comparison comparison;
} FactTest;

/* A mark is a named bit or number that rules leave for each other: flowbits, flowint, xbits and hostbits. */
typedef enum {
    MARK_FLOWBIT,
    MARK_FLOWINT,
    MARK_SOURCE,
    MARK_DESTINATION,
    MARK_PAIR,
    MARK_TRANSACTION
} MarkScope;

typedef enum {
    MARK_IS_SET, /* the first three are tests */
    MARK_IS_NOT_SET,
    MARK_COMPARE,
    MARK_SET, /* the rest take effect once the whole rule has matched */
    MARK_UNSET,
    MARK_TOGGLE,
    MARK_ADD,
    MARK_SUBTRACT,
} MarkVerb;

enum { NO_MARK = UINT32_MAX };

typedef struct {
    MarkScope scope;
    MarkVerb verb;
    uint32_t name;           /* in Ruleset.mark_names */
    bool or_next;            /* `isset,a|b`: this test and the next are alternatives */
    uint8_t relation;        /* MARK_COMPARE: a TestOperator */
    bool negated;            /* MARK_COMPARE: `!=` */
    uint32_t value;          /* a flowint's operand */
    uint32_t value_name;     /* the flowint that stands for `value`, or NO_MARK */
    uint32_t expire_seconds; /* xbits */
} MarkOp;

typedef enum {
    THRESHOLD_LIMIT,
    THRESHOLD_EVERY, /* `type threshold` */
    THRESHOLD_BOTH,
    THRESHOLD_BACKOFF,
    THRESHOLD_DETECTION_FILTER,
    THRESHOLD_RATE_FILTER,
    THRESHOLD_SUPPRESS,
} ThresholdType;

typedef enum { TRACK_SOURCE, TRACK_DESTINATION, TRACK_EITHER, TRACK_BOTH, TRACK_RULE, TRACK_FLOW } Track;

typedef struct {
    ThresholdType type;
    Track track;
    uint32_t count, seconds, multiplier;
    uint32_t addresses; /* suppress: an address set of the program */
    Action new_action;  /* rate_filter */
    uint32_t timeout_seconds;
} Threshold;

typedef enum { TARGET_NONE, TARGET_SOURCE, TARGET_DESTINATION } Target;

typedef struct {
    uint32_t gid, sid, rev, priority;
    uint32_t
        rank; /* the rules of one packet are applied by rising rank: `pass` first, setters before testers */
    Action action;
    Target target;
    bool silent;           /* noalert */
    bool ip_only;          /* tried only on a flow's first packet each way, and on packets with no flow */
    bool detection_only;   /* tried only on the packet with which its side's protocol becomes known */
    bool events_only;      /* tests only decoder events, and so is also tried on a packet that is not IP */
    bool passes_flow;      /* as a `pass`, `drop` or `reject`, it ends the inspection of its whole flow */
    bool passes_stream;    /* the same, but only where it matches a window of the stream */
    bool is_transactional; /* it reads a transaction's buffers, and so alerts once for each */
    Run fact_tests, mark_ops, thresholds;
    const char *message, *category; /* the category is "" without a classtype */
    Bytes text;                     /* the rule as written, on one line */
    const char *metadata;           /* "key value, key value", from all its `metadata` options; or NULL */
    const char *file;
    uint32_t line;
} RuleInfo;

typedef struct {
    GBytes *program;
    uint32_t count;
    const RuleInfo *rules; /* in the program's order */
    const FactTest *fact_tests;
    const MarkOp *mark_ops;
    const Threshold
        *thresholds; /* a rule's own and those of threshold.config, in the order that they apply */
    const char *const *mark_names;
    uint32_t mark_count;
    bool tests_checksums;
    uint32_t invalid, unsupported; /* rules; malformed lines of the other files count as invalid too */
    Hash hash;                     /* that names it: of the source, less what a node lays over that */
    Hash source_hash;              /* of all the source */
    Hash digest;                   /* of the program: equal wherever source and variables compile alike */
} Ruleset;

/* Site settings that change what a source compiles to. A variable that is not given has its usual value. */
typedef struct {
    GHashTable *address_groups, *port_groups; /* from a name to its text, as under `vars:`; or NULL */
    uint64_t disabled_protocols;              /* a bit for each AppProto; a rule for one is invalid */
} RuleSettings;

/* Adds copies of the usual variables that are not given. Both tables must exist. */
void variables_add_usual(RuleSettings *settings);

typedef enum { PROBLEM_WARNING, PROBLEM_UNSUPPORTED, PROBLEM_INVALID } ProblemKind;

typedef struct {
    ProblemKind kind;
    char *message; /* one line, safe for a terminal, with file, line, sid and cause */
} Problem;

/* An array of Problem that frees their messages. */
GArray *problems_new(void);

/*
 * Opens no file. A rule that is invalid or unsupported is skipped
 * and added to `problems`, as is a
 * malformed line of the classification, reference or threshold file. Fails if a variable is beyond use.
 */
Ruleset *ruleset_bind(const Bundle *source, const RuleSettings *settings, GArray *problems, GError **error);
Ruleset *ruleset_ref(Ruleset *ruleset);
void ruleset_unref(Ruleset *ruleset);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ruleset, ruleset_unref)

static inline const Program *ruleset_program(const Ruleset *ruleset)
{
    return g_bytes_get_data(ruleset->program, NULL);
}
