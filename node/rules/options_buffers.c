/* Sticky buffers, their transforms, and the tests on a buffer as a whole. */
#include "node/rules/options.h"

enum { USUAL_INFLATED_SIZE = 1024, MAX_INFLATED_SIZE = 16 << 20 };

bool compile_sticky(Draft *draft, char *value)
{
    static const Name directions[] = { { "to_server", UNIT_TO_SERVER },
                                       { "to_client", UNIT_TO_CLIENT },
                                       { NULL } };
    uint32_t direction = 0;
    if (value && !parse_name(value, directions, &direction))
        return false;
    draft->parsed.buffer_directions |= direction;
    return draft_stick(draft, draft->keyword) && draft_use_buffer(draft, draft->keyword);
}

/* It is file.data for responses. As in Suricata, it overrides an earlier flow:to_server. */
bool compile_response_body(Draft *draft, char *value)
{
    draft->parsed.rule.required &= ~UNIT_TO_SERVER;
    draft->parsed.buffer_directions |= UNIT_TO_CLIENT;
    return compile_sticky(draft, value);
}

bool compile_pkt_data(Draft *draft, G_GNUC_UNUSED char *value)
{
    return draft_stick(draft, NULL);
}

static bool needs_sticky(Draft *draft)
{
    return draft->parsed.sticky || draft_refuse(draft, "needs a sticky buffer before it, such as http.uri");
}

static bool follows_sticky(Draft *draft)
{
    return draft->parsed.sticky_is_new || draft_refuse(draft, "must come right after a sticky buffer");
}

bool compile_absent(Draft *draft, char *value)
{
    if ((value && !is_word(value, "or_else")) || !follows_sticky(draft))
        return false;
    unsigned section = draft_current_section(draft);
    draft_section(draft, section)->flags = SECTION_IF_ABSENT | (value ? 0 : SECTION_ONLY_ABSENT);
    return true;
}

static bool add_size(Draft *draft, unsigned section, char *text, uint64_t max)
{
    return parse_comparison(text, read_quantity, max, &draft_add_op(draft, section, OP_SIZE)->op.comparison);
}

bool compile_bsize(Draft *draft, char *value)
{
    return needs_sticky(draft) && add_size(draft, draft_current_section(draft), value, UINT64_MAX);
}

bool compile_urilen(Draft *draft, char *value)
{
    char *size = next_item(&value, ",");
    const char *form = trim(value);
    if (form && !is_word(form, "raw") && !is_word(form, "norm"))
        return false;
    const Keyword *uri = keyword_find(is_word(form, "raw") ? "http.uri.raw" : "http.uri")->keyword;
    return draft_use_buffer(draft, uri) &&
           add_size(draft, draft_shared_section(draft, uri), size, UINT16_MAX);
}

static bool parse_list_setting(Draft *draft, const char *name, const char *value, ListRequest *list)
{
    static const Name types[] = {
        { "string", LIST_STRING },
        { "md5", LIST_MD5 },
        { "sha256", LIST_SHA256 },
        { "ipv4", LIST_IPV4 },
        { "ipv6", LIST_IP },
        { "ip", LIST_IP },
        { NULL },
    };
    uint32_t type;
    uint64_t size;
    if (is_word(name, "type") && parse_name(value, types, &type)) {
        list->type = type;
        return true;
    }
    if (is_word(name, "load")) {
        list->path = value;
        return *value;
    }
    if (is_word(name, "save") || is_word(name, "state"))
        return draft_lack(draft, draft->keyword->name, "a list that is saved");
    if (is_word(name, "format") && !is_word(value, "csv"))
        return draft_lack(draft, draft->keyword->name, "a list in the format '%s'", value);
    if (is_word(name, "context_key") || is_word(name, "value_key") || is_word(name, "array_key") ||
        is_word(name, "remove_key"))
        return draft_lack(draft, draft->keyword->name, "a list in JSON");
    /* A list's table is as large as its file needs. */
    return is_word(name, "format") ||
           ((is_word(name, "memcap") || is_word(name, "hashsize")) && read_quantity(value, &size));
}

static DraftOp *add_list(Draft *draft, const char *name, char *settings)
{
    if (!name || !*name || !needs_sticky(draft))
        return NULL;
    DraftOp *op = draft_add_op(draft, draft_current_section(draft), OP_LIST);
    op->list.name = name;
    while (settings) {
        char *value = next_item(&settings, ",");
        const char *setting = next_word(&value);
        if (!parse_list_setting(draft, setting, value, &op->list))
            return NULL;
    }
    return op;
}

bool compile_dataset(Draft *draft, char *value)
{
    const char *command = next_item(&value, ","), *name = next_item(&value, ",");
    if (is_word(command, "set") || is_word(command, "unset"))
        return draft_lack(draft, "dataset", "dataset:%s, which changes a list,", command);
    draft->negated = is_word(command, "isnotset");
    return (draft->negated || is_word(command, "isset")) && add_list(draft, name, value);
}

bool compile_datarep(Draft *draft, char *value)
{
    const char *name = next_item(&value, ","), *operator= next_item(&value, ",");
    uint32_t bound;
    if (!parse_u32(next_item(&value, ","), 10, UINT16_MAX, &bound))
        return false;
    bool above = is_word(operator, ">"), below = is_word(operator, "<");
    DraftOp *op = above || below || is_word(operator, "==") ? add_list(draft, name, value) : NULL;
    if (!op)
        return false;
    op->op.list.has_reputation = true;
    comparison_assign(&op->op.list.comparison,
                      comparison_within(above ? 0 : bound, below ? UINT64_MAX : bound, above || below));
    return true;
}

bool compile_transform(Draft *draft, G_GNUC_UNUSED char *value)
{
    /* One set of transforms may also follow contents: the rest then reads the transformed buffer. */
    Parsed *parsed = &draft->parsed;
    if (!needs_sticky(draft))
        return false;
    if (parsed->sticky->compile == compile_base64_data)
        return draft_refuse(draft, "cannot be used in base64_data");
    if (!parsed->sticky_is_new && parsed->sticky_transforms.count > 0)
        return follows_sticky(draft);
    if (!parsed->sticky_is_new)
        draft_stick(draft, parsed->sticky);
    draft_add_transform(draft);
    return true;
}

static DraftTransform *add_transform(Draft *draft)
{
    return compile_transform(draft, NULL) ? draft_transform(draft, draft->transforms->len - 1) : NULL;
}

bool compile_xor(Draft *draft, char *value)
{
    size_t length = 0;
    for (const char *at = value; *at; at += 2) {
        if (!g_ascii_isxdigit(at[0]) || !g_ascii_isxdigit(at[1]))
            return false;
        value[length++] = (char)(g_ascii_xdigit_value(at[0]) << 4 | g_ascii_xdigit_value(at[1]));
    }
    DraftTransform *transform = length > 0 && length <= UINT8_MAX ? add_transform(draft) : NULL;
    if (transform)
        transform->argument = (Bytes){ (const uint8_t *)value, length };
    return transform;
}

static bool parse_base64_setting(char *text, Transform *transform)
{
    static const Name modes[] = {
        { "rfc4648", BASE64_RFC4648 },
        { "rfc2045", BASE64_RFC2045 },
        { "strict", BASE64_STRICT },
        { NULL },
    };
    const char *name = next_word(&text);
    uint32_t mode;
    if (is_word(name, "mode") && parse_name(text, modes, &mode)) {
        transform->mode = mode;
        return true;
    }
    return (is_word(name, "bytes") && parse_u32(text, 10, UINT16_MAX, &transform->bytes)) ||
           (is_word(name, "offset") && parse_u32(text, 10, UINT16_MAX, &transform->offset));
}

bool compile_from_base64(Draft *draft, char *value)
{
    DraftTransform *transform = add_transform(draft);
    while (transform && value)
        if (!parse_base64_setting(next_item(&value, ","), &transform->transform))
            return false;
    return transform;
}

bool compile_inflate(Draft *draft, char *value)
{
    uint64_t size = USUAL_INFLATED_SIZE;
    if (value && !(skip_prefix(&value, "max-size") && read_quantity(value, &size) && size > 0 &&
                   size <= MAX_INFLATED_SIZE))
        return false;
    DraftTransform *transform = add_transform(draft);
    if (transform)
        transform->transform.bytes = (uint32_t)size;
    return transform;
}
