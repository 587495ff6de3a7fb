#include "node/explain/notation.h"

#include <arpa/inet.h>
#include <inttypes.h>
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "node/output/ip_protos.h"

void put_safe_text(GString *out, Bytes text)
{
    while (text.length > 0) {
        const char *at = (const char *)text.at;
        gunichar character = g_utf8_get_char_validated(at, (gssize)text.length);
        bool printable = g_unichar_validate(character) && g_unichar_isprint(character);
        if (printable)
            g_string_append_unichar(out, character);
        else
            g_string_append_printf(out, "\\x%02x", text.at[0]);
        text = bytes_after(text, printable ? g_utf8_skip[text.at[0]] : 1);
    }
}

static Bytes program_text(const Program *program, Run run)
{
    return (Bytes){ program_bytes(program) + run.first, run.count };
}

static bool needs_hex(uint8_t byte)
{
    return !g_ascii_isprint(byte) || strchr("\";\\|", byte);
}

void put_pattern(GString *out, const Program *program, const Op *content)
{
    Bytes pattern = program_text(program, content->content.pattern);
    for (size_t i = 0; i < pattern.length; i++) {
        if (!needs_hex(pattern.at[i])) {
            g_string_append_c(out, (char)pattern.at[i]);
            continue;
        }
        bool opens = i == 0 || !needs_hex(pattern.at[i - 1]);
        bool closes = i + 1 == pattern.length || !needs_hex(pattern.at[i + 1]);
        g_string_append_printf(out, "%c%02x%s", opens ? '|' : ' ', pattern.at[i], closes ? "|" : "");
    }
}

static void put_modifier(GString *out, const char *keyword, Operand operand)
{
    if (operand.variable)
        g_string_append_printf(out, "; %s from a variable", keyword);
    else
        g_string_append_printf(out, "; %s:%d", keyword, operand.value);
}

static void put_content(GString *out, const Program *program, const Op *op)
{
    bool relative = op->flags & OP_RELATIVE;
    g_string_append_c(out, '"');
    put_pattern(out, program, op);
    g_string_append(out, op->flags & OP_NOCASE ? "\"; nocase" : "\"");
    if (op->content.start.value || op->content.start.variable || (relative && !(op->flags & OP_HAS_LIMIT)))
        put_modifier(out, relative ? "distance" : "offset", op->content.start);
    if (op->flags & OP_HAS_LIMIT)
        put_modifier(out, relative ? "within" : "depth", op->content.limit);
    if (op->flags & OP_ENDS_WITH)
        g_string_append(out, "; endswith");
}

static void put_regex_flags(GString *out, uint32_t options, bool relative)
{
    static const struct {
        char letter;
        uint32_t option;
    } flags[] = {
        { 'i', PCRE2_CASELESS }, { 'm', PCRE2_MULTILINE }, { 's', PCRE2_DOTALL },
        { 'x', PCRE2_EXTENDED }, { 'A', PCRE2_ANCHORED },  { 'E', PCRE2_DOLLAR_ENDONLY },
        { 'G', PCRE2_UNGREEDY },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
        if (options & flags[i].option)
            g_string_append_c(out, flags[i].letter);
    if (relative)
        g_string_append_c(out, 'R');
}

void put_op(GString *out, const Program *program, const Op *op)
{
    static const char *const keywords[] = {
        [OP_CONTENT] = "content",
        [OP_PCRE] = "pcre",
        [OP_BYTE_TEST] = "byte_test",
        [OP_BYTE_JUMP] = "byte_jump",
        [OP_BYTE_EXTRACT] = "byte_extract",
        [OP_BYTE_MATH] = "byte_math",
        [OP_ISDATAAT] = "isdataat",
        [OP_SIZE] = "the test of the size",
        [OP_NUMBER] = "the test of the value",
        [OP_ENTROPY] = "entropy",
        [OP_ASN1] = "asn1",
        [OP_BASE64_DECODE] = "base64_decode",
        [OP_LIST] = "the look-up in the dataset",
    };
    const char *colon = op->flags & OP_NEGATED ? ":!" : ":";
    g_string_append(out, op->code < G_N_ELEMENTS(keywords) ? keywords[op->code] : "a test");
    if (op->code == OP_CONTENT) {
        g_string_append(out, colon);
        put_content(out, program, op);
    } else if (op->code == OP_PCRE) {
        g_string_append_printf(out, "%s\"/", colon);
        put_safe_text(out, program_text(program, program_regexes(program)[op->regex].pattern));
        g_string_append(out, "/");
        put_regex_flags(out, program_regexes(program)[op->regex].options, op->flags & OP_RELATIVE);
        g_string_append(out, "\"");
    } else if (op->code == OP_ISDATAAT && !op->position.variable) {
        g_string_append_printf(out, "%s%d", colon, op->position.value);
    } else if (op->code >= OP_BYTE_TEST && op->code <= OP_BYTE_MATH && !op->byte.field.offset.variable) {
        g_string_append_printf(out, " with offset %d", op->byte.field.offset.value);
    }
}

void put_mark_test(GString *out, const Ruleset *ruleset, const MarkOp *test)
{
    const char *keyword = test->scope == MARK_FLOWBIT   ? "flowbits"
                          : test->scope == MARK_FLOWINT ? "flowint"
                                                        : "xbits";
    const char *verb = test->verb == MARK_IS_SET       ? "isset,"
                       : test->verb == MARK_IS_NOT_SET ? "isnotset,"
                                                       : "";
    g_string_append_printf(out, "%s:%s", keyword, verb);
    put_safe_text(out, bytes_of_text(ruleset->mark_names[test->name]));
}

const char *fact_keyword(Fact fact)
{
    static const char *const keywords[] = {
        [FACT_IP_PROTO] = "ip_proto",
        [FACT_TTL] = "ttl",
        [FACT_TOS] = "tos",
        [FACT_IP_ID] = "id",
        [FACT_IP_OPTIONS] = "ipopts",
        [FACT_FRAGMENT] = "fragbits",
        [FACT_FRAGMENT_OFFSET] = "fragoffset",
        [FACT_SAME_IP] = "sameip",
        [FACT_PACKET_FLAGS] = "a checksum or of fragmentation",
        [FACT_PAYLOAD_SIZE] = "dsize",
        [FACT_VLAN_ID] = "vlan.id",
        [FACT_VLAN_LAYERS] = "vlan.layers",
        [FACT_EVENT] = "an event",
        [FACT_TCP_FLAGS] = "tcp.flags",
        [FACT_TCP_SEQUENCE] = "seq",
        [FACT_TCP_ACKNOWLEDGEMENT] = "ack",
        [FACT_TCP_WINDOW] = "window",
        [FACT_TCP_MSS] = "tcp.mss",
        [FACT_TCP_WINDOW_SCALE] = "tcp.wscale",
        [FACT_ICMP_TYPE] = "itype",
        [FACT_ICMP_CODE] = "icode",
        [FACT_ICMP_ID] = "icmp_id",
        [FACT_ICMP_SEQUENCE] = "icmp_seq",
        [FACT_ICMPV6_MTU] = "icmpv6.mtu",
        [FACT_STREAM_SIZE] = "stream_size",
        [FACT_FLOW_PACKETS] = "flow.pkts",
        [FACT_FLOW_BYTES] = "flow.bytes",
        [FACT_SIDE_PROTO] = "app-layer-protocol",
        [FACT_APP_PROTO] = "app-layer-protocol",
        [FACT_ORIGINAL_PROTO] = "app-layer-protocol",
        [FACT_FLOW_AGE] = "flow.age",
    };
    return fact < G_N_ELEMENTS(keywords) && keywords[fact] ? keywords[fact] : "the packet's header";
}

void put_address(GString *out, const Unit *unit, const Address *address)
{
    char text[INET6_ADDRSTRLEN];
    g_string_append(out, inet_ntop(unit->flags & UNIT_IPV6 ? AF_INET6 : AF_INET, address, text, sizeof text));
}

static void put_end(GString *out, const Unit *unit, const Address *address, uint16_t port)
{
    bool brackets = unit->flags & UNIT_IPV6 && unit->flags & UNIT_HAS_PORTS;
    g_string_append(out, brackets ? "[" : "");
    put_address(out, unit, address);
    if (unit->flags & UNIT_HAS_PORTS)
        g_string_append_printf(out, "%s:%u", brackets ? "]" : "", port);
}

void put_unit_ends(GString *out, const Unit *unit)
{
    if (!(unit->flags & (UNIT_IPV4 | UNIT_IPV6))) {
        g_string_append(out, "A frame with no IP header");
        return;
    }
    if (ip_proto_name(unit->ip_proto))
        g_string_append_printf(out, "%s ", ip_proto_name(unit->ip_proto));
    else
        g_string_append_printf(out, "IP protocol %u, ", unit->ip_proto);
    put_end(out, unit, &unit->source, unit->source_port);
    g_string_append(out, " -> ");
    put_end(out, unit, &unit->destination, unit->destination_port);
}

void put_hex_dump(GString *out, const char *indent, Bytes bytes, uint64_t offset)
{
    enum { WIDTH = 16 };
    for (; bytes.length > 0; bytes = bytes_after(bytes, WIDTH), offset += WIDTH) {
        Bytes line = bytes_head(bytes, WIDTH);
        g_string_append_printf(out, "%s%6" PRIu64 " ", indent, offset);
        for (size_t i = 0; i < line.length; i++)
            g_string_append_printf(out, " %02x", line.at[i]);
        g_string_append_printf(out, "%*s", (int)(3 * (WIDTH - line.length) + 2), "");
        for (size_t i = 0; i < line.length; i++)
            g_string_append_c(out, g_ascii_isprint(line.at[i]) ? (char)line.at[i] : '.');
        g_string_append_c(out, '\n');
    }
}
