/*
 * One rule on its way from text to program. The parser fills a draft option by option, and it is then checked
 * as a whole. One draft serves rule after rule, so that nothing is allocated for each. Its strings and
 * patterns point into its own copy of the text, and last until the next rule.
 */
#pragma once

#include "node/rules/catalog.h"
#include "node/rules/keywords.h"
#include "node/rules/lists.h"
#include "node/rules/ruleset.h"
#include "proto/bytes.h"

/* A later verdict overrides an earlier one only if it is further down. */
typedef enum {
    VERDICT_GOOD,
    VERDICT_UNSUPPORTED, /* Suricata has something that the rule needs and picket lacks */
    VERDICT_INVALID,
    VERDICT_UNMET, /* its `requires` says that it is not for this engine */
} RuleVerdict;

/* The modifiers that a content has. */
enum {
    HAS_OFFSET = 1 << 0,
    HAS_DEPTH = 1 << 1,
    HAS_DISTANCE = 1 << 2,
    HAS_WITHIN = 1 << 3,
    HAS_STARTSWITH = 1 << 4,
    HAS_RAWBYTES = 1 << 5,
    HAS_FAST_PATTERN_ONLY = 1 << 6,
    HAS_POSITION = HAS_OFFSET | HAS_DEPTH | HAS_DISTANCE | HAS_WITHIN | HAS_STARTSWITH,
};

typedef struct {
    Op op; /* less what refers to the program's tables */
    const Keyword *keyword;
    unsigned section;
    uint8_t modifiers; /* HAS_* */
    uint8_t *pattern;  /* of a content or a regex */
    uint32_t length, regex_options;
    ListRequest list;
} DraftOp;

typedef struct {
    Transform transform; /* less what refers to the program's tables */
    const Keyword *keyword;
    Bytes argument; /* a key or a regex */
} DraftTransform;

typedef struct {
    const Keyword *keyword; /* the one that names its buffer; NULL for raw contents */
    Run transforms;
    unsigned op_count;
    uint8_t flags; /* SECTION_* */
    bool decodes;  /* it has a base64_decode, so only what follows base64_data may join it */
} DraftSection;

typedef struct {
    MarkOp op; /* less its names */
    const char *name, *value_name;
} DraftMark;

enum { NO_SECTION = UINT32_MAX };

/* What the options have said so far. All zeros before the first. */
typedef struct {
    RuleVerdict verdict;
    const char *lacking; /* the keyword or feature for which the rule is unsupported */
    const char *source, *source_ports, *destination, *destination_ports;
    Rule rule;     /* less its sets and sections */
    RuleInfo info; /* less its runs, its place, its text and its metadata */

    uint32_t class_priority;
    bool has_priority, has_flow;

    const char *variables[MAX_VARIABLES];

    bool needs_packet, needs_stream; /* raw contents read only the one or the other */
    bool only_stream;                /* and not even a payload that went into no stream */
    bool tests_state;                /* of the flow, such as `established` */
    uint16_t buffer_directions;      /* UNIT_TO_SERVER and UNIT_TO_CLIENT, as buffers demand them */
    uint8_t first_raw, last_raw;     /* the buffers of its raw contents, once it is checked */

    const Keyword *sticky; /* the buffer that options now refer to, or NULL for raw contents */
    bool sticky_is_new;    /* no operation has followed it yet */
    Run sticky_transforms;
    unsigned section; /* of the sticky buffer, or NO_SECTION until one is needed */
} Parsed;

struct Draft {
    const Catalog *catalog;
    uint64_t disabled_protocols, unrecognised_protocols, parsed_protocols, file_protocols;

    const Keyword *keyword; /* of the option in hand */
    bool negated;           /* its value began with `!` */

    Parsed parsed;
    GString *text, *cause, *metadata;
    GArray *sections, *transforms, *ops, *marks; /* of DraftSection and so on */
    GArray *facts, *thresholds;                  /* of FactTest and Threshold */
    GPtrArray *warnings;                         /* to report if the rule loads */
};

Draft *draft_new(const Catalog *catalog, uint64_t disabled_protocols);
void draft_free(Draft *draft);
/* Forgets the last rule. */
void draft_reset(Draft *draft);

/* These three give a verdict with its cause, and yield false. `feature` must last as long as the rule. */
G_GNUC_PRINTF(2, 3) bool draft_refuse(Draft *draft, const char *format, ...);
G_GNUC_PRINTF(3, 4) bool draft_lack(Draft *draft, const char *feature, const char *format, ...);
bool draft_decline(Draft *draft, const char *cause);

G_GNUC_PRINTF(2, 3) void draft_warn(Draft *draft, const char *format, ...);

static inline DraftOp *draft_op(const Draft *draft, unsigned index)
{
    return &g_array_index(draft->ops, DraftOp, index);
}

static inline DraftSection *draft_section(const Draft *draft, unsigned index)
{
    return &g_array_index(draft->sections, DraftSection, index);
}

static inline DraftTransform *draft_transform(const Draft *draft, unsigned index)
{
    return &g_array_index(draft->transforms, DraftTransform, index);
}

/* Fails if none of the protocols is turned on, or if picket recognises none of them. */
bool draft_may_name(Draft *draft, uint64_t protocols);

/* Narrows the rule to the protocols and the direction in which the keyword's buffer exists. */
bool draft_use_buffer(Draft *draft, const Keyword *keyword);

/*
 * Makes the keyword's buffer, or with NULL the raw contents, the one that the next options refer to. Fails if
 * nothing tests the one before.
 */
bool draft_stick(Draft *draft, const Keyword *keyword);

/* The section of the sticky buffer. */
unsigned draft_current_section(Draft *draft);
/* The section that the untransformed buffer has already, or else a new one. */
unsigned draft_shared_section(Draft *draft, const Keyword *keyword);
unsigned draft_new_section(Draft *draft, const Keyword *keyword);

/* Each appends a zeroed element, which stays where it is until the next of its kind is added. */
DraftOp *draft_add_op(Draft *draft, unsigned section, OpCode code);
DraftTransform *draft_add_transform(Draft *draft);
DraftMark *draft_add_mark(Draft *draft, MarkScope scope, MarkVerb verb, const char *name);
void draft_add_fact(Draft *draft, Fact fact, Sides sides, Comparison comparison);

/* The last operation before `end` whose code is among the bits of `codes`, in `section` unless NO_SECTION. */
DraftOp *draft_find_op(const Draft *draft, unsigned end, unsigned section, uint32_t codes);

/* Reads a number within the bounds, or the name of a variable that an earlier option sets. */
bool draft_operand(Draft *draft, const char *word, int32_t min, int32_t max, Operand *operand);
/* The numbers are 1 to MAX_VARIABLES. Each gives its verdict and 0 on failure. */
uint8_t draft_variable(Draft *draft, const char *name);
uint8_t draft_define_variable(Draft *draft, const char *name);
