/* The keywords that read numbers and ranges out of a buffer. */
#include <netinet/in.h>

#include "node/rules/options.h"

enum { MAX_BINARY_WIDTH = 8, MAX_TEXT_WIDTH = 23, ENTROPY_UNIT = 1000000 };

/* The words that follow the fixed arguments of these keywords. Those from WORD_ALIGNMENT on take a value. */
typedef enum {
    WORD_RELATIVE,
    WORD_RAWBYTES,
    WORD_BIG,
    WORD_LITTLE,
    WORD_DCE,
    WORD_STRING,
    WORD_HEX,
    WORD_DEC,
    WORD_OCT,
    WORD_ALIGN,
    WORD_FROM_BEGINNING,
    WORD_FROM_END,
    WORD_ALIGNMENT,
    WORD_MULTIPLIER,
    WORD_POST_OFFSET,
    WORD_BITMASK,
    WORD_BYTES,
    WORD_OFFSET,
    WORD_OPER,
    WORD_RVALUE,
    WORD_RESULT,
    WORD_ENDIAN,
    WORD_BASE,
    WORD_VALUE,
    WORDS,
} Word;

static const char *const word_names[WORDS] = {
    [WORD_RELATIVE] = "relative",
    [WORD_RAWBYTES] = "rawbytes",
    [WORD_BIG] = "big",
    [WORD_LITTLE] = "little",
    [WORD_DCE] = "dce",
    [WORD_STRING] = "string",
    [WORD_HEX] = "hex",
    [WORD_DEC] = "dec",
    [WORD_OCT] = "oct",
    [WORD_ALIGN] = "align",
    [WORD_FROM_BEGINNING] = "from_beginning",
    [WORD_FROM_END] = "from_end",
    [WORD_ALIGNMENT] = "align",
    [WORD_MULTIPLIER] = "multiplier",
    [WORD_POST_OFFSET] = "post_offset",
    [WORD_BITMASK] = "bitmask",
    [WORD_BYTES] = "bytes",
    [WORD_OFFSET] = "offset",
    [WORD_OPER] = "oper",
    [WORD_RVALUE] = "rvalue",
    [WORD_RESULT] = "result",
    [WORD_ENDIAN] = "endian",
    [WORD_BASE] = "string",
    [WORD_VALUE] = "value",
};

#define A(word) (1U << WORD_##word)
#define NUMBER_WORDS (A(RELATIVE) | A(BIG) | A(LITTLE) | A(DCE) | A(STRING) | A(HEX) | A(DEC) | A(OCT))

/* The value of each word that is there, which is "" if it takes none. */
typedef struct {
    char *of[WORDS];
} Words;

static bool parse_words(char *text, uint32_t allowed, Words *words)
{
    *words = (Words){ 0 };
    while (text) {
        char *value = next_item(&text, ",");
        const char *name = next_word(&value);
        Word word = 0;
        while (word < WORDS && !(allowed >> word & 1 && is_word(name, word_names[word])))
            word++;
        if (word == WORDS || (word >= WORD_ALIGNMENT) != (*value != '\0'))
            return false;
        words->of[word] = value;
    }
    return true;
}

/* With no sticky buffer, what is relative continues in the buffer of the last match. */
static DraftOp *add_op(Draft *draft, OpCode code, const Words *words)
{
    enum {
        MATCHES = 1 << OP_CONTENT | 1 << OP_PCRE | 1 << OP_BYTE_TEST | 1 << OP_BYTE_JUMP |
                  1 << OP_BYTE_EXTRACT | 1 << OP_BYTE_MATH | 1 << OP_ISDATAAT
    };
    bool relative = words->of[WORD_RELATIVE];
    bool follows = !draft->parsed.sticky && (relative || code == OP_BASE64_DECODE);
    const DraftOp *previous = follows ? draft_find_op(draft, draft->ops->len, NO_SECTION, MATCHES) : NULL;
    DraftOp *op = draft_add_op(draft, previous ? previous->section : draft_current_section(draft), code);
    op->op.flags |= relative ? OP_RELATIVE : 0;
    return op;
}

static bool parse_base(const Words *words, uint8_t usual, uint8_t *base)
{
    static const Name bases[] = { { "hex", 16 }, { "dec", 10 }, { "oct", 8 }, { NULL } };
    uint32_t named = words->of[WORD_HEX] ? 16 : words->of[WORD_DEC] ? 10 : words->of[WORD_OCT] ? 8 : 0;
    if (words->of[WORD_BASE] ? !parse_name(words->of[WORD_BASE], bases, &named)
                             : named && !words->of[WORD_STRING])
        return false;
    *base = named ? named : words->of[WORD_STRING] ? usual : 0;
    return true;
}

/* Adds an operation that reads a number. `usual_base` is that of a `string` which names none. */
static Op *add_reader(Draft *draft, OpCode code, const char *width, const char *offset, const Words *words,
                      uint8_t usual_base)
{
    if (words->of[WORD_DCE] || is_word(words->of[WORD_ENDIAN], "dce")) {
        draft_lack(draft, "dce", "the byte order 'dce'");
        return NULL;
    }
    Op *op = &add_op(draft, code, words)->op;
    NumberField *field = &op->byte.field;
    bool little = words->of[WORD_LITTLE] || is_word(words->of[WORD_ENDIAN], "little");
    op->flags |= little ? OP_LITTLE_ENDIAN : 0;
    uint32_t multiplier = 1;
    bool valid =
        parse_base(words, usual_base, &field->base) &&
        (!words->of[WORD_ENDIAN] || little || is_word(words->of[WORD_ENDIAN], "big")) &&
        draft_operand(draft, width, 0, field->base ? MAX_TEXT_WIDTH : MAX_BINARY_WIDTH, &field->width) &&
        draft_operand(draft, offset, INT32_MIN, INT32_MAX, &field->offset) &&
        (!words->of[WORD_BITMASK] || parse_u32(words->of[WORD_BITMASK], 0, UINT32_MAX, &field->bitmask)) &&
        (!words->of[WORD_MULTIPLIER] || parse_u32(words->of[WORD_MULTIPLIER], 10, UINT16_MAX, &multiplier)) &&
        multiplier > 0;
    op->byte.multiplier = (uint16_t)multiplier;
    return valid ? op : NULL;
}

static bool parse_right_side(Draft *draft, const char *word, ByteOp *op)
{
    if (word && g_ascii_isalpha(*word)) {
        op->value_variable = draft_variable(draft, word);
        return op->value_variable != 0;
    }
    bool negative = word && *word == '-';
    if (!parse_u64(negative ? word + 1 : word, 0, UINT64_MAX, &op->value))
        return false;
    op->value = negative ? -op->value : op->value;
    return true;
}

static bool parse_result(Draft *draft, const char *name, ByteOp *op)
{
    op->result = name && *name ? draft_define_variable(draft, name) : 0;
    return op->result != 0;
}

bool compile_byte_test(Draft *draft, char *value)
{
    static const Name operators[] = {
        { "<", TEST_LT }, { "<=", TEST_LE }, { "=", TEST_EQ },  { ">=", TEST_GE },
        { ">", TEST_GT }, { "&", TEST_AND }, { "^", TEST_XOR }, { NULL },
    };
    char *width = next_item(&value, ","), *operator= next_item(&value, ",");
    char *right = next_item(&value, ","), *offset = next_item(&value, ",");
    draft->negated = skip_prefix(&operator, "!");
    uint32_t test = TEST_EQ;
    Words words;
    if (!parse_words(value, NUMBER_WORDS | A(BITMASK), &words) ||
        !((draft->negated && !*operator) || parse_name(operator, operators, &test)))
        return false;

    Op *op = add_reader(draft, OP_BYTE_TEST, width, offset, &words, BASE_FROM_PREFIX);
    if (!op)
        return false;
    op->byte.operation = test;
    return parse_right_side(draft, right, &op->byte);
}

bool compile_byte_jump(Draft *draft, char *value)
{
    enum { JUMP_WORDS = A(ALIGN) | A(FROM_BEGINNING) | A(FROM_END) | A(MULTIPLIER) | A(POST_OFFSET) };
    char *width = next_item(&value, ","), *offset = next_item(&value, ",");
    Words words;
    if (!parse_words(value, NUMBER_WORDS | JUMP_WORDS, &words) ||
        (words.of[WORD_FROM_BEGINNING] && words.of[WORD_FROM_END]))
        return false;

    Op *op = add_reader(draft, OP_BYTE_JUMP, width, offset, &words, BASE_FROM_PREFIX);
    if (!op)
        return false;
    op->flags |= (words.of[WORD_ALIGN] ? OP_ALIGN : 0) |
                 (words.of[WORD_FROM_BEGINNING] ? OP_FROM_BEGINNING : 0) |
                 (words.of[WORD_FROM_END] ? OP_FROM_END : 0);
    return !words.of[WORD_POST_OFFSET] ||
           parse_i32(words.of[WORD_POST_OFFSET], INT32_MIN, INT32_MAX, &op->byte.post_offset);
}

bool compile_byte_extract(Draft *draft, char *value)
{
    char *width = next_item(&value, ","), *offset = next_item(&value, ","), *name = next_item(&value, ",");
    Words words;
    uint32_t alignment = 0;
    if (!parse_words(value, NUMBER_WORDS | A(ALIGNMENT) | A(MULTIPLIER), &words) ||
        (words.of[WORD_ALIGNMENT] &&
         !(parse_u32(words.of[WORD_ALIGNMENT], 10, 4, &alignment) && (alignment == 2 || alignment == 4))))
        return false;

    Op *op = add_reader(draft, OP_BYTE_EXTRACT, width, offset, &words, 10);
    if (!op)
        return false;
    op->flags |= alignment ? OP_ALIGN : 0;
    op->byte.alignment = alignment;
    return parse_result(draft, name, &op->byte);
}

bool compile_byte_math(Draft *draft, char *value)
{
    enum {
        MATH_WORDS = A(BYTES) | A(OFFSET) | A(OPER) | A(RVALUE) | A(RESULT) | A(RELATIVE) | A(ENDIAN) |
                     A(BASE) | A(DCE) | A(BITMASK)
    };
    static const Name operators[] = {
        { "+", MATH_ADD },
        { "-", MATH_SUBTRACT },
        { "*", MATH_MULTIPLY },
        { "/", MATH_DIVIDE },
        { "<<", MATH_LEFT },
        { ">>", MATH_RIGHT },
        { NULL },
    };
    Words words;
    uint32_t operation;
    if (!parse_words(value, MATH_WORDS, &words) || !parse_name(words.of[WORD_OPER], operators, &operation))
        return false;

    Op *op = add_reader(draft, OP_BYTE_MATH, words.of[WORD_BYTES], words.of[WORD_OFFSET], &words, 10);
    if (!op)
        return false;
    op->byte.operation = operation;
    return parse_right_side(draft, words.of[WORD_RVALUE], &op->byte) &&
           parse_result(draft, words.of[WORD_RESULT], &op->byte);
}

/* "No byte follows the content" is `endswith`, on which the matcher can key. */
static void fold_into_content(Draft *draft)
{
    const DraftOp *op = draft_op(draft, draft->ops->len - 1);
    DraftOp *previous = draft_find_op(draft, draft->ops->len - 1, op->section, UINT32_MAX);
    if (op->op.flags != (OP_NEGATED | OP_RELATIVE) || op->op.position.value != 1 || !previous ||
        previous->op.code != OP_CONTENT)
        return;
    previous->op.flags |= OP_ENDS_WITH;
    draft_section(draft, op->section)->op_count--;
    g_array_set_size(draft->ops, draft->ops->len - 1);
}

bool compile_isdataat(Draft *draft, char *value)
{
    const char *position = next_item(&value, ",");
    Words words;
    if (!parse_words(value, A(RELATIVE) | A(RAWBYTES), &words) ||
        !draft_operand(draft, position, 0, UINT16_MAX, &add_op(draft, OP_ISDATAAT, &words)->op.position))
        return false;
    fold_into_content(draft);
    return true;
}

static bool parse_range(const Words *words, RangeOp *range)
{
    return (!words->of[WORD_BYTES] || parse_u32(words->of[WORD_BYTES], 10, INT32_MAX, &range->bytes)) &&
           (!words->of[WORD_OFFSET] || parse_u32(words->of[WORD_OFFSET], 10, INT32_MAX, &range->offset));
}

bool compile_base64_decode(Draft *draft, char *value)
{
    Words words;
    if (!parse_words(value, A(BYTES) | A(OFFSET) | A(RELATIVE), &words))
        return false;
    DraftOp *op = add_op(draft, OP_BASE64_DECODE, &words);
    draft_section(draft, op->section)->decodes = true;
    if (!draft->parsed.sticky || draft->parsed.sticky->compile != compile_base64_data)
        draft->parsed.section = NO_SECTION;
    return parse_range(&words, &op->op.range);
}

bool compile_base64_data(Draft *draft, G_GNUC_UNUSED char *value)
{
    const DraftOp *decode = draft_find_op(draft, draft->ops->len, NO_SECTION, 1 << OP_BASE64_DECODE);
    if (!decode)
        return draft_refuse(draft, "needs a base64_decode before it");
    if (!draft_stick(draft, draft->keyword))
        return false;
    draft->parsed.section = decode->section;
    draft->parsed.sticky_is_new = false;
    return true;
}

static bool read_entropy(const char *word, uint64_t *value)
{
    char *end;
    double bits = g_ascii_strtod(word, &end);
    if (!g_ascii_isdigit(*word) || *end || bits > UINT16_MAX)
        return false;
    *value = (uint64_t)(bits * ENTROPY_UNIT + 0.5);
    return true;
}

bool compile_entropy(Draft *draft, char *value)
{
    Words words;
    if (!parse_words(value, A(BYTES) | A(OFFSET) | A(VALUE), &words))
        return false;
    RangeOp *range = &add_op(draft, OP_ENTROPY, &words)->op.range;
    return parse_range(&words, range) &&
           parse_comparison(words.of[WORD_VALUE], read_entropy, UINT64_MAX, &range->comparison);
}

bool compile_asn1(Draft *draft, char *value)
{
    Op *op = &draft_add_op(draft, draft_shared_section(draft, NULL), OP_ASN1)->op;
    g_strdelimit(value, ",", ' ');
    for (const char *word; (word = next_word(&value));) {
        bool relative = is_word(word, "relative_offset");
        if (is_word(word, "bitstring_overflow")) {
            op->asn1.bitstring_overflow = true;
        } else if (is_word(word, "double_overflow")) {
            op->asn1.double_overflow = true;
        } else if (is_word(word, "oversize_length") &&
                   parse_u32(next_word(&value), 10, UINT32_MAX, &op->asn1.oversize_length)) {
            op->asn1.has_oversize_length = true;
        } else if ((relative || is_word(word, "absolute_offset")) &&
                   parse_i32(next_word(&value), relative ? INT32_MIN : 0, INT32_MAX, &op->asn1.offset)) {
            op->flags = relative ? OP_RELATIVE : 0;
        } else {
            return false;
        }
    }
    return true;
}

static void test_rpc_word(Draft *draft, int32_t offset, uint8_t test, uint32_t value)
{
    enum { WORD_SIZE = 4 }; /* TCP has one more in front, the record's mark (RFC 5531 11) */
    ByteOp *op = &draft_add_op(draft, draft_shared_section(draft, NULL), OP_BYTE_TEST)->op.byte;
    op->field.width.value = WORD_SIZE;
    op->field.offset.value = offset + (draft->parsed.rule.ip_proto == IPPROTO_TCP ? WORD_SIZE : 0);
    op->multiplier = 1;
    op->operation = test;
    op->value = value;
}

/* RFC 5531 9. A word that may have any value must still be there. */
bool compile_rpc(Draft *draft, char *value)
{
    enum { TYPE_AT = 4, CALL = 0, PROGRAM_AT = 12, VERSION_AT = 16, PROCEDURE_AT = 20 };
    static const int32_t places[] = { PROGRAM_AT, VERSION_AT, PROCEDURE_AT };
    test_rpc_word(draft, TYPE_AT, TEST_EQ, CALL);
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        const char *word = next_item(&value, ",");
        bool any = places[i] != PROGRAM_AT && (!word || is_word(word, "*"));
        uint32_t number = 0;
        if (!any && !parse_u32(word, 10, UINT32_MAX, &number))
            return false;
        test_rpc_word(draft, places[i], any ? TEST_GE : TEST_EQ, number);
    }
    if (value)
        return false;
    uint8_t ip_proto = draft->parsed.rule.ip_proto;
    return ip_proto == IPPROTO_TCP || ip_proto == IPPROTO_UDP ||
           draft_lack(draft, "rpc", "'rpc' in a rule that is not for tcp or udp");
}
