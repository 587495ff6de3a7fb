/* Rules and flows as the test makes them up. picket is given only their text and their packets. */
#pragma once

#include "tests/properties/property.h"

typedef enum { PAYLOAD, URI, USER_AGENT, REQUEST_BODY, SOURCES } Source;
typedef enum { OVER_UDP, OVER_TCP, OVER_HTTP } Carrier;

enum { MAX_MESSAGES = 4, MAX_CLAUSES = 2, MAX_TESTS = 4, MAX_CHANGES = 2, MAX_PATTERN = 40, FLOWBITS = 4 };

/* A flow's end, and a set of them as a rule writes it. */
typedef enum { HOST_A, HOST_B, HOST_C, HOST_D, HOST6_A, HOST6_B } Host;

typedef struct {
    Host host;
    int port;
} Party;

typedef struct {
    const char *text;
    unsigned hosts; /* a bit for each */
} HostSet;

typedef struct {
    const char *text;
    int low, high;
    bool negated;
} PortSet;

typedef struct {
    bool from_client;
    GString *texts[SOURCES]; /* NULL for those that it lacks */
} Message;

/* A TCP flow has at most one message each way, and an HTTP flow one request. */
typedef struct {
    Message messages[MAX_MESSAGES];
    int count;
    Carrier carrier;
    Party client, server;
} FlowSketch;

typedef enum { CONTENT, PCRE, ISDATAAT, BSIZE, BYTE_TEST, BYTE_JUMP, BYTE_EXTRACT, BYTE_MATH } TestKind;

/* A variable is the result of the latest byte_extract or byte_math. */
typedef struct {
    enum { ABSENT, LITERAL, VARIABLE } form;
    int value;
} Amount;

typedef struct {
    TestKind kind;
    bool negated, relative, nocase;
    Amount start; /* offset, distance, or the place of isdataat */

    uint8_t pattern[MAX_PATTERN]; /* the rest of this group is for a content */
    int length;
    Amount limit; /* depth or within */
    bool starts, ends, is_fast_pattern;

    char regex[MAX_PATTERN];

    int width, base; /* of the number that a byte_ keyword reads; the base is 0 if it is binary */
    bool little_endian, from_beginning;
    int multiplier, post_offset, bitmask;
    char sign; /* of a comparison or a sum. L and R are shifts */
    Amount operand;
} Test;

typedef enum {
    UNCHANGED,
    TO_LOWERCASE,
    TO_UPPERCASE,
    STRIP_WHITESPACE,
    COMPRESS_WHITESPACE,
    DOTPREFIX
} Change;

/* What a rule asks of one buffer. */
typedef struct {
    Source source;
    Change changes[MAX_CHANGES];
    Test tests[MAX_TESTS];
    int count;
} Clause;

typedef enum { ANY_FLOW, TO_THE_SERVER, TO_THE_CLIENT, ESTABLISHED, NOT_ESTABLISHED } FlowOption;

typedef struct {
    int sid;
    enum { FOR_IP, FOR_UDP, FOR_TCP, FOR_HTTP } protocol;
    const HostSet *hosts[2]; /* the source's, and the destination's */
    const PortSet *ports[2];
    bool either_way;
    FlowOption flow;
    char dsize_sign; /* 0 for no dsize */
    int dsize;
    int tests_bit, sets_bit; /* flowbits from 1 on; 0 for none */
    bool wants_bit_unset;
    Clause clauses[MAX_CLAUSES];
    int count;
} RuleSketch;

/* flows.c */
FlowSketch flow_invent(int client_port);
void flow_clear(FlowSketch *flow);
/* Adds its packets, and gives the number of the frame that carries each message. */
void flow_send(const FlowSketch *flow, Traffic *traffic, unsigned frames[MAX_MESSAGES]);

/* rules.c. The rule comes close to matching the message, and may do so. */
RuleSketch rule_invent(int sid, const FlowSketch *flow, const Message *message);

/* spelling.c */
void rule_spell(const RuleSketch *rule, GString *out);

/* naive.c */
GString *changed_text(const Clause *clause, const GString *text);
/* Sets `matches[m * count + r]` to whether rule r matches message m. */
void naive_scan(const FlowSketch *flow, const RuleSketch *rules, int count, bool *matches);
