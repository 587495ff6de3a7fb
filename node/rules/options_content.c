/* `content` with its modifiers, and the older keywords that amount to a content. */
#include "node/rules/options.h"

enum { MAX_DISTANCE = 1 << 20 };

/* Decodes the digits between two bars. `*at` is on the first bar, and ends on the second. */
static bool decode_hex(Draft *draft, const char **at, uint8_t **out)
{
    int high = -1;
    for ((*at)++; **at != '|'; (*at)++) {
        int digit = g_ascii_xdigit_value(**at);
        if (**at == '\0')
            return draft_refuse(draft, "a | opens hex bytes that none closes; a bar itself is written |7c|");
        if (digit < 0 && !strchr(" \t,", **at))
            return draft_refuse(draft, "'%c' is not a hex digit", **at);
        if (digit >= 0 && high >= 0) {
            *(*out)++ = (uint8_t)(high << 4 | digit);
            high = -1;
        } else if (digit >= 0) {
            high = digit;
        }
    }
    return high < 0 || draft_refuse(draft, "the number of hex digits is odd");
}

/* Decodes in place. */
static bool decode_pattern(Draft *draft, char *text, DraftOp *content)
{
    uint8_t *out = (uint8_t *)text;
    for (const char *at = text; *at; at++) {
        if (*at == '|') {
            if (!decode_hex(draft, &at, &out))
                return false;
            continue;
        }
        if (*at == '"')
            return draft_refuse(draft, "a quote inside the pattern must be written \\\" or |22|");
        if (*at == '\\' && (!*++at || !strchr("\\\";:", *at)))
            return draft_refuse(draft, "a backslash itself must be written \\\\ or |5c|");
        *out++ = (uint8_t)*at;
    }
    content->pattern = (uint8_t *)text;
    content->length = (uint32_t)(out - content->pattern);
    return content->length > 0 || draft_refuse(draft, "the pattern is empty");
}

bool compile_content(Draft *draft, char *value)
{
    return decode_pattern(draft, value, draft_add_op(draft, draft_current_section(draft), OP_CONTENT));
}

bool is_written_content(const DraftOp *op)
{
    return op->keyword->compile == compile_content || op->keyword->compile == compile_uricontent;
}

/* The content that a modifier is for: the last of the sticky buffer, or of the whole rule if none is set. */
static DraftOp *last_content(Draft *draft)
{
    unsigned section = draft->parsed.sticky ? draft_current_section(draft) : NO_SECTION;
    DraftOp *content = draft_find_op(draft, draft->ops->len, section, 1 << OP_CONTENT);
    while (content && !is_written_content(content))
        content = draft_find_op(draft, content - draft_op(draft, 0), section, 1 << OP_CONTENT);
    if (!content)
        draft_refuse(draft, "needs a content before it");
    return content;
}

static bool move_last_content(Draft *draft, const Keyword *buffer)
{
    if (draft->parsed.sticky)
        return draft_refuse(draft,
                            "%s cannot be used while %s is set; write %s before the content, or pkt_data",
                            buffer->modifier, draft->parsed.sticky->name, buffer->name);
    unsigned raw = draft_current_section(draft);
    DraftOp *content = draft_find_op(draft, draft->ops->len, raw, 1 << OP_CONTENT);
    if (!content)
        return draft_refuse(draft, "%s needs a content before it", buffer->modifier);
    if (content->modifiers & HAS_RAWBYTES)
        return draft_refuse(draft, "%s does not go with rawbytes", buffer->modifier);

    content->section = draft_shared_section(draft, buffer);
    draft_section(draft, raw)->op_count--;
    draft_section(draft, content->section)->op_count++;
    return draft_use_buffer(draft, buffer);
}

bool compile_modifier(Draft *draft, G_GNUC_UNUSED char *value)
{
    return move_last_content(draft, draft->keyword);
}

bool compile_uricontent(Draft *draft, char *value)
{
    return compile_content(draft, value) && move_last_content(draft, keyword_find("http.uri")->keyword);
}

static bool add_flag(Draft *draft, DraftOp *content, uint16_t flag)
{
    if (content->op.flags & flag)
        return draft_refuse(draft, "is given twice for one content");
    content->op.flags |= flag;
    return true;
}

bool compile_nocase(Draft *draft, G_GNUC_UNUSED char *value)
{
    DraftOp *content = last_content(draft);
    return content && add_flag(draft, content, OP_NOCASE);
}

bool compile_rawbytes(Draft *draft, G_GNUC_UNUSED char *value)
{
    if (draft->parsed.sticky)
        return draft_refuse(draft, "does not go with %s", draft->parsed.sticky->name);
    DraftOp *content = draft_find_op(draft, draft->ops->len, draft_current_section(draft), 1 << OP_CONTENT);
    if (!content)
        return draft_refuse(draft, "needs a content before it");
    if (content->modifiers & HAS_RAWBYTES)
        return draft_refuse(draft, "is given twice for one content");
    content->modifiers |= HAS_RAWBYTES;
    return true;
}

static bool may_be_placed(Draft *draft, const DraftOp *content)
{
    if (content->modifiers & HAS_FAST_PATTERN_ONLY)
        return draft_refuse(draft, "a content with fast_pattern:only cannot have a position");
    if (content->op.flags & OP_NEGATED && content->op.flags & OP_FAST_PATTERN)
        return draft_refuse(draft, "a negated content with fast_pattern cannot have a position");
    return true;
}

/* Gives the last content one of HAS_POSITION. */
static DraftOp *place_content(Draft *draft, uint8_t modifier)
{
    enum { ABSOLUTE = HAS_OFFSET | HAS_DEPTH, RELATIVE = HAS_DISTANCE | HAS_WITHIN };
    DraftOp *content = last_content(draft);
    if (!content || !may_be_placed(draft, content))
        return NULL;
    const DraftOp *previous =
        draft_find_op(draft, content - draft_op(draft, 0), content->section, 1 << OP_CONTENT | 1 << OP_PCRE);
    uint8_t all = content->modifiers | modifier;
    if (content->modifiers & modifier)
        draft_refuse(draft, "is given twice for one content");
    else if (all & HAS_STARTSWITH && all & (ABSOLUTE | RELATIVE))
        draft_refuse(draft, "a content with startswith can have no other position");
    else if (all & ABSOLUTE && all & RELATIVE)
        draft_refuse(draft, "a content has either offset and depth, or distance and within");
    else if (all & RELATIVE && previous && previous->modifiers & HAS_FAST_PATTERN_ONLY)
        draft_refuse(draft, "cannot count from a content with fast_pattern:only");
    if (draft->parsed.verdict != VERDICT_GOOD)
        return NULL;
    content->modifiers = all;
    content->op.flags |= all & RELATIVE ? OP_RELATIVE : 0;
    return content;
}

bool compile_offset(Draft *draft, char *value)
{
    DraftOp *content = place_content(draft, HAS_OFFSET);
    return content && draft_operand(draft, value, 0, UINT16_MAX, &content->op.content.start);
}

bool compile_distance(Draft *draft, char *value)
{
    DraftOp *content = place_content(draft, HAS_DISTANCE);
    return content && draft_operand(draft, value, -MAX_DISTANCE, MAX_DISTANCE, &content->op.content.start);
}

static bool compile_limit(Draft *draft, const char *value, uint8_t modifier, int32_t max)
{
    DraftOp *content = place_content(draft, modifier);
    if (!content || !draft_operand(draft, value, 0, max, &content->op.content.limit))
        return false;
    Operand limit = content->op.content.limit;
    content->op.flags |= OP_HAS_LIMIT;
    return limit.variable || (uint32_t)limit.value >= content->length ||
           draft_refuse(draft, "%d is less than the content's %u bytes", limit.value, content->length);
}

bool compile_depth(Draft *draft, char *value)
{
    return compile_limit(draft, value, HAS_DEPTH, UINT16_MAX);
}

bool compile_within(Draft *draft, char *value)
{
    return compile_limit(draft, value, HAS_WITHIN, MAX_DISTANCE);
}

bool compile_startswith(Draft *draft, G_GNUC_UNUSED char *value)
{
    DraftOp *content = place_content(draft, HAS_STARTSWITH);
    if (!content)
        return false;
    content->op.flags |= OP_HAS_LIMIT;
    content->op.content.limit.value = (int32_t)content->length;
    return true;
}

bool compile_endswith(Draft *draft, G_GNUC_UNUSED char *value)
{
    DraftOp *content = last_content(draft);
    if (content)
        content->op.flags |= OP_ENDS_WITH;
    return content;
}

/* "OFFSET,LENGTH" names a part of the content. Like the whole keyword it is only a hint. */
static bool check_part(Draft *draft, char *value, const DraftOp *content)
{
    uint32_t offset, length;
    if (!parse_u32(next_item(&value, ","), 10, UINT16_MAX, &offset) ||
        !parse_u32(trim(value), 10, UINT16_MAX, &length))
        return false;
    return offset + length <= content->length ||
           draft_refuse(draft, "the part ends after the content's %u bytes", content->length);
}

bool compile_fast_pattern(Draft *draft, char *value)
{
    DraftOp *content = last_content(draft);
    if (!content)
        return false;
    if (draft->parsed.sticky && draft->parsed.sticky->compile == compile_base64_data)
        return draft_refuse(draft, "cannot be used in base64_data");
    for (unsigned i = 0; i < draft->ops->len; i++)
        if (draft_op(draft, i)->op.flags & OP_FAST_PATTERN)
            return draft_refuse(draft, "a rule may have only one");
    content->op.flags |= OP_FAST_PATTERN;

    if (is_word(value, "only")) {
        if (content->op.flags & OP_NEGATED)
            return draft_refuse(draft, "'only' does not go with a negated content");
        content->modifiers |= HAS_FAST_PATTERN_ONLY;
    } else if (value && !check_part(draft, value, content)) {
        return false;
    }
    return !(content->modifiers & HAS_POSITION) || may_be_placed(draft, content);
}

/* A content in a section of its own, on the keyword's buffer. */
static DraftOp *add_own_content(Draft *draft)
{
    return draft_add_op(draft, draft_new_section(draft, draft->keyword), OP_CONTENT);
}

static bool add_literal(Draft *draft, char *text, uint16_t flags)
{
    DraftOp *content = add_own_content(draft);
    content->op.flags |= flags;
    content->pattern = (uint8_t *)text;
    content->length = (uint32_t)strlen(text);
    return content->length > 0 && draft_use_buffer(draft, draft->keyword);
}

bool compile_substring(Draft *draft, char *value)
{
    return add_literal(draft, value, 0);
}

bool compile_substring_nocase(Draft *draft, char *value)
{
    DraftOp *content = add_own_content(draft);
    content->op.flags |= OP_NOCASE;
    return decode_pattern(draft, value, content) && draft_use_buffer(draft, draft->keyword);
}

bool compile_fileext(Draft *draft, char *value)
{
    /* The byte before a value is a quote, a blank or the colon, and has served. */
    value[-1] = '.';
    return add_literal(draft, value - 1, OP_NOCASE | OP_ENDS_WITH);
}

bool compile_ftpdata_command(Draft *draft, char *value)
{
    return (is_word(value, "stor") || is_word(value, "retr")) && add_literal(draft, value, OP_NOCASE);
}
