/*
 * The compiled rules: one read-only block linked by offsets, read as it is by host and device.
 *
 * A rule is a header and a list of sections. A section is a list of operations on one buffer, after its
 * transforms. The rule matches a unit if the header does, each section matches some span of its buffer, and
 * one of those buffers has a fresh span. Sections run in order, and variables carry over from one to the
 * next. Whatever needs the state of a flow or a field of the packet's header is left to the origin.
 */
#pragma once

#include "proto/batch.h"
#include "proto/comparison.h"

/* A run of elements in one of the program's tables. */
typedef struct {
    uint32_t first, count;
} Run;

/* Sorted and disjoint. The words are in host order, most significant first. */
typedef struct {
    uint32_t low, high;
} Range32;

typedef struct {
    uint32_t low[4], high[4];
} Range128;

typedef struct {
    Run v4; /* of Range32 */
    Run v6; /* of Range128 */
} AddressSet;

/* Set 0 of addresses and of ports is `any`, which also matches a packet that has none. */
enum { SET_ANY = 0 };

enum {
    RULE_EITHER_WAY = 1 << 0, /* `<>`: also with source and destination swapped */
    RULE_ONLY_ICMP = 1 << 1,  /* `icmp`, which is ICMP and ICMPv6; `ip_proto` is then 0 */
};

typedef struct {
    BufferSet needs;                          /* the buffers of its sections, less the raw ones */
    uint64_t app_protos;                      /* a bit for each AppProto that it may match */
    uint32_t source, destination;             /* in TABLE_ADDRESS_SETS */
    uint32_t source_ports, destination_ports; /* in TABLE_PORT_SETS */
    Run sections;                      /* a rule with none is the origin's alone, and is in no report */
    uint16_t required;                 /* the UNIT_* flags that a unit must have */
    uint16_t min_payload, max_payload; /* bounds on Unit.payload_size that follow from `dsize` */
    uint8_t ip_proto;                  /* 0 for any */
    uint8_t flags;                     /* RULE_* */
} Rule;

enum {
    SECTION_IF_ABSENT = 1 << 0,   /* also matches a SPAN_ABSENT span, without running its operations */
    SECTION_ONLY_ABSENT = 1 << 1, /* matches no other span */
};

/* Raw contents, which are one section, read some of BUF_SEGMENT to BUF_STREAM. Any other reads one buffer. */
typedef struct {
    Run transforms, ops;
    uint8_t first_buffer, last_buffer;
    uint8_t flags; /* SECTION_* */
} Section;

typedef enum {
    TRANSFORM_DOTPREFIX,
    TRANSFORM_LOWERCASE,
    TRANSFORM_UPPERCASE,
    TRANSFORM_HEADER_LOWERCASE,
    TRANSFORM_STRIP_PSEUDO_HEADERS,
    TRANSFORM_STRIP_WHITESPACE,
    TRANSFORM_COMPRESS_WHITESPACE,
    TRANSFORM_MD5,
    TRANSFORM_SHA1,
    TRANSFORM_SHA256,
    TRANSFORM_URL_DECODE,
    TRANSFORM_XOR,          /* `argument` is the key */
    TRANSFORM_PCREXFORM,    /* `regex` */
    TRANSFORM_FROM_BASE64,  /* `offset`, `bytes` (0 for all) and `mode` */
    TRANSFORM_GUNZIP,       /* `bytes` caps the output */
    TRANSFORM_ZLIB_INFLATE, /* `bytes` caps the output */
    TRANSFORM_DOMAIN,
    TRANSFORM_TLD,
    TRANSFORM_MAGIC, /* libmagic's description; the first transform of every section on BUF_FILE_HEAD */
} TransformCode;

typedef enum { BASE64_RFC4648, BASE64_RFC2045, BASE64_STRICT } Base64Mode;

typedef struct {
    uint8_t code; /* TransformCode */
    uint8_t mode; /* Base64Mode */
    uint32_t regex, offset, bytes;
    Run argument; /* of TABLE_BYTES */
} Transform;

typedef enum {
    OP_CONTENT,
    OP_PCRE,
    OP_BYTE_TEST,
    OP_BYTE_JUMP,
    OP_BYTE_EXTRACT,
    OP_BYTE_MATH,
    OP_ISDATAAT,
    OP_SIZE,   /* `comparison` holds for the buffer's length: bsize, urilen */
    OP_NUMBER, /* `comparison` holds for the number that the buffer is */
    OP_ENTROPY,
    OP_ASN1,
    OP_BASE64_DECODE, /* the rest of the section reads the decoded bytes */
    OP_LIST,          /* dataset, datarep */
} OpCode;

enum {
    OP_NEGATED = 1 << 0,
    OP_RELATIVE = 1 << 1, /* counts from the end of the previous match */
    OP_NOCASE = 1 << 2,
    OP_ENDS_WITH = 1 << 3,
    OP_FAST_PATTERN = 1 << 4, /* a hint */
    OP_LITTLE_ENDIAN = 1 << 5,
    OP_ALIGN = 1 << 6,
    OP_FROM_BEGINNING = 1 << 7,
    OP_FROM_END = 1 << 8,
    OP_HAS_LIMIT = 1 << 9, /* a content has `depth` or `within` */
};

enum { MAX_VARIABLES = 8 }; /* of one rule */

/* A number that a rule states, or the variable that holds it. */
typedef struct {
    int32_t value;
    uint8_t variable; /* 1 to MAX_VARIABLES, or 0 for `value` */
} Operand;

/* Where and how an operation reads a number. */
typedef struct {
    Operand offset, width;
    uint32_t bitmask; /* 0 for none */
    uint8_t base;     /* 0 for binary; 8, 10 or 16 for text; BASE_FROM_PREFIX for text such as 0x1f */
} NumberField;

enum { BASE_FROM_PREFIX = 1 };

typedef enum { TEST_LT, TEST_LE, TEST_EQ, TEST_GE, TEST_GT, TEST_AND, TEST_XOR } TestOperator;
typedef enum { MATH_ADD, MATH_SUBTRACT, MATH_MULTIPLY, MATH_DIVIDE, MATH_LEFT, MATH_RIGHT } MathOperator;

/* `start` and `limit` are `offset` and `depth` as written, or with OP_RELATIVE `distance` and `within`. */
typedef struct {
    Run pattern; /* of TABLE_BYTES; in lower case with OP_NOCASE */
    Operand start, limit;
} ContentOp;

/* byte_test, byte_jump, byte_extract and byte_math. */
typedef struct {
    NumberField field;
    uint8_t operation;      /* TestOperator or MathOperator */
    uint8_t result;         /* the variable that is set */
    uint8_t value_variable; /* if not 0, stands for `value` */
    uint8_t alignment;      /* byte_extract */
    uint16_t multiplier;    /* 1 for none */
    int32_t post_offset;    /* byte_jump */
    uint64_t value;         /* the right side of the test or the sum */
} ByteOp;

typedef struct {
    uint32_t offset, bytes; /* `bytes` is 0 for all */
    Comparison comparison;  /* OP_ENTROPY: in millionths of a bit */
} RangeOp;

typedef struct {
    int32_t offset;
    uint32_t oversize_length;
    bool has_oversize_length, bitstring_overflow, double_overflow;
} Asn1Op;

typedef struct {
    uint32_t list;       /* in TABLE_LISTS */
    bool has_reputation; /* datarep: `comparison` must hold for the entry's value */
    Comparison comparison;
} ListOp;

typedef struct {
    uint8_t code;   /* OpCode */
    uint16_t flags; /* OP_NEGATED and so on */
    union {
        ContentOp content;
        uint32_t regex; /* in TABLE_REGEXES */
        ByteOp byte;
        Operand position; /* OP_ISDATAAT */
        Comparison comparison;
        RangeOp range; /* OP_ENTROPY, OP_BASE64_DECODE */
        Asn1Op asn1;
        ListOp list;
    };
} Op;

typedef struct {
    Run pattern;      /* of TABLE_BYTES */
    uint32_t options; /* PCRE2's compile options */
} Regex;

/* A read-only set of byte strings: open addressing with linear probing, by list_hash(). */
typedef struct {
    Run slots; /* of TABLE_LIST_SLOTS; a power of two, at least one of them empty */
} List;

typedef struct {
    uint32_t offset; /* in TABLE_BYTES */
    uint16_t length; /* 0 for an empty slot */
    uint16_t reputation;
} ListSlot;

/* FNV-1a. */
PORTABLE uint32_t list_hash(const uint8_t *bytes, size_t length)
{
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ bytes[i]) * 16777619U;
    return hash ^ hash >> 15;
}

/* clang-format off */
#define PROGRAM_TABLES(ROW) \
    ROW(TABLE_RULES, Rule, rules) \
    ROW(TABLE_SECTIONS, Section, sections) \
    ROW(TABLE_TRANSFORMS, Transform, transforms) \
    ROW(TABLE_OPS, Op, ops) \
    ROW(TABLE_REGEXES, Regex, regexes) \
    ROW(TABLE_ADDRESS_SETS, AddressSet, address_sets) \
    ROW(TABLE_PORT_SETS, Run, port_sets) /* each of TABLE_RANGES32 */ \
    ROW(TABLE_RANGES32, Range32, ranges32) \
    ROW(TABLE_RANGES128, Range128, ranges128) \
    ROW(TABLE_LISTS, List, lists) \
    ROW(TABLE_LIST_SLOTS, ListSlot, list_slots) \
    ROW(TABLE_BYTES, uint8_t, bytes) /* followed by BATCH_PADDING readable bytes */
/* clang-format on */

#define AS_ENUMERATOR(id, Type, name) id,
typedef enum { PROGRAM_TABLES(AS_ENUMERATOR) TABLE_COUNT } Table;
#undef AS_ENUMERATOR

/* Padding inside the block is zero, so equal rules give equal bytes. */
typedef struct {
    uint32_t size;           /* of the whole block */
    Run tables[TABLE_COUNT]; /* here `first` is an offset in bytes, aligned to 16 */
} Program;

/* Defines program_rules(), program_sections() and so on. */
#define AS_ACCESSOR(id, Type, name)                                                  \
    PORTABLE const Type *program_##name(const Program *program)                      \
    {                                                                                \
        return (const Type *)((const uint8_t *)program + program->tables[id].first); \
    }
PROGRAM_TABLES(AS_ACCESSOR)
#undef AS_ACCESSOR

PORTABLE uint32_t program_rule_count(const Program *program)
{
    return program->tables[TABLE_RULES].count;
}
