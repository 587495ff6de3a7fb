/*
 * The table of rule keywords. Parsing, the hint for a misspelt keyword and the manual's list all come from
 * it.
 */
#pragma once

#include "node/rules/ruleset.h"
#include "node/rules/words.h"

typedef struct Draft Draft;

/* Sets of AppProto. */
#define ON(protocol) (UINT64_C(1) << APP_##protocol)
#define ANY_PROTOCOL UINT64_MAX

/*
 * Adds the option in hand to the draft. `value` is trimmed, freed of its quotes, and may be written over; it
 * is NULL if the option has none. To fail with no verdict says that the value does not fit the keyword's
 * syntax.
 */
typedef bool Compile(Draft *draft, char *value);

/* Why a buffer can never hold this pattern, or NULL if it can. It may adapt the letter case. */
typedef const char *PatternCheck(uint8_t *pattern, size_t length, bool nocase);

enum {
    KEYWORD_OPTIONAL = 1 << 0,  /* the value may be left out */
    KEYWORD_QUOTED = 1 << 1,    /* the value must be in quotes */
    KEYWORD_QUOTABLE = 1 << 2,  /* it may be */
    KEYWORD_NEGATABLE = 1 << 3, /* a `!` before the value sets Draft.negated */
    KEYWORD_PACKET = 1 << 4,    /* the rule is then about single packets */
    KEYWORD_MANY = 1 << 5,      /* a buffer with many values: each use of the keyword may match another */
    KEYWORD_ALWAYS = 1 << 6,    /* compiled even after the rule has failed */
};

typedef struct {
    const char *name;
    Compile *compile;
    const char *syntax; /* of its value, or NULL if it takes none */
    const char *summary;
    uint8_t traits; /* KEYWORD_* */

    /* For a keyword that reads a buffer. */
    char pcre_flag;     /* the flag of `pcre` that stands for it */
    uint16_t direction; /* UNIT_TO_SERVER or UNIT_TO_CLIENT, if only one side has it */
    Buffer buffer;
    const char *modifier; /* the older spelling, which follows a content */
    uint64_t protocols;   /* those that have it; 0 for all */
    PatternCheck *check;  /* also of a transform */

    /* For a keyword that reads a number. */
    Fact fact;
    Sides sides;
    uint64_t max;
    const Name *names; /* words that stand for numbers */
    uint16_t family;   /* UNIT_IPV4 or UNIT_IPV6, if only one has it */
    uint8_t ip_proto;  /* likewise; also of a buffer */

    bool is_of_files; /* in place of `protocols`: those with TRAIT_FILES have it */
    TransformCode transform;
    const char *alias; /* another name for the keyword */
} Keyword;

typedef struct {
    const char *name;
    const Keyword *keyword; /* NULL for one that Suricata has and picket lacks */
    bool is_modifier;
} Spelling;

/* `name` is in lower case. NULL if Suricata does not know it either. */
const Spelling *keyword_find(const char *name);
const Keyword *keyword_of_pcre_flag(char flag);
/* The known name that `name` is most likely a slip for, or NULL. */
const char *keyword_nearest(const char *name);

/* Appends the keywords as a table for a terminal. */
void keywords_print(GString *out);
/* Appends the whole of docs/keywords.md. */
void keywords_markdown(GString *out);
