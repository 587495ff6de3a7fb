/* The keywords that test a field of a packet's headers. */
#include "node/decode/packet.h"
#include "node/rules/options.h"

enum { FRAGMENT_RESERVED = 0x8000, FRAGMENT_DONT = 0x4000, FRAGMENT_MORE = 0x2000 };

static bool test_fact(Draft *draft, Comparison comparison)
{
    draft_add_fact(draft, draft->keyword->fact, draft->keyword->sides, comparison);
    return true;
}

bool compile_fact(Draft *draft, char *value)
{
    Comparison comparison;
    return parse_comparison(value, read_quantity, draft->keyword->max, &comparison) &&
           test_fact(draft, comparison);
}

bool compile_dsize(Draft *draft, char *value)
{
    for (unsigned i = 0; i < draft->facts->len; i++)
        if (g_array_index(draft->facts, FactTest, i).fact == FACT_PAYLOAD_SIZE)
            return draft_refuse(draft, "is given twice");
    Comparison size;
    if (!parse_comparison(value, read_quantity, UINT16_MAX, &size))
        return false;
    if (!size.inverted && size.mask == UINT64_MAX) {
        draft->parsed.rule.min_payload = size.low;
        draft->parsed.rule.max_payload = MIN(size.high, UINT16_MAX);
    }
    return test_fact(draft, size);
}

/* A letter for each bit, and perhaps one of + * ! anywhere among them. */
static bool parse_letters(const char *text, const Name *letters, uint32_t *bits, char *modifier)
{
    *bits = 0;
    for (const char *at = text; *at; at++) {
        uint32_t bit;
        if (modifier && !*modifier && strchr("+*!", *at))
            *modifier = *at;
        else if (parse_name((char[]){ *at, '\0' }, letters, &bit))
            *bits |= bit;
        else if (!g_ascii_isspace(*at))
            return false;
    }
    return text[strspn(text, "+*! ")] != '\0';
}

/*
 * With + all of `bits` are set, with * any is, with ! not all are. Else they are all that is set of
 * `watched`.
 */
static bool test_bits(Draft *draft, uint32_t bits, char modifier, uint32_t watched)
{
    uint32_t mask = modifier ? bits & watched : watched;
    return test_fact(
        draft, comparison_of_bits(mask, modifier == '*' ? 0 : bits, modifier == '*' || modifier == '!'));
}

bool compile_tcp_flags(Draft *draft, char *value)
{
    static const Name letters[] = {
        { "F", TCP_FIN }, { "S", TCP_SYN }, { "R", TCP_RST }, { "P", TCP_PSH },
        { "A", TCP_ACK }, { "U", TCP_URG }, { "E", TCP_ECE }, { "C", TCP_CWR },
        { "2", TCP_ECE }, { "1", TCP_CWR }, { "0", 0 },       { NULL },
    };
    uint32_t flags, ignored = 0;
    char modifier = '\0';
    return parse_letters(next_item(&value, ","), letters, &flags, &modifier) &&
           (!value || parse_letters(value, letters, &ignored, NULL)) &&
           test_bits(draft, flags, modifier, UINT8_MAX & ~ignored);
}

bool compile_fragbits(Draft *draft, char *value)
{
    static const Name letters[] = {
        { "M", FRAGMENT_MORE }, { "D", FRAGMENT_DONT }, { "R", FRAGMENT_RESERVED }, { NULL }
    };
    uint32_t bits;
    char modifier = '\0';
    return parse_letters(value, letters, &bits, &modifier) &&
           test_bits(draft, bits, modifier, FRAGMENT_MORE | FRAGMENT_DONT | FRAGMENT_RESERVED);
}

bool compile_ipopts(Draft *draft, char *value)
{
    static const Name options[] = {
        { "rr", IP_OPTION_RR },
        { "eol", IP_OPTION_EOL },
        { "nop", IP_OPTION_NOP },
        { "ts", IP_OPTION_TS },
        { "sec", IP_OPTION_SEC },
        { "esec", IP_OPTION_ESEC },
        { "lsrr", IP_OPTION_LSRR },
        { "ssrr", IP_OPTION_SSRR },
        { "satid", IP_OPTION_SATID },
        { "any", UINT16_MAX },
        { NULL },
    };
    uint32_t option;
    return parse_name(value, options, &option) && test_fact(draft, comparison_of_bits(option, 0, true));
}

bool compile_tos(Draft *draft, char *value)
{
    bool negated = skip_prefix(&value, "!");
    bool hex = skip_prefix(&value, "x") || skip_prefix(&value, "X");
    uint32_t tos;
    return parse_u32(value, hex ? 16 : 10, UINT8_MAX, &tos) &&
           test_fact(draft, comparison_within(tos, tos, negated));
}

bool compile_sameip(Draft *draft, G_GNUC_UNUSED char *value)
{
    return test_fact(draft, comparison_within(1, 1, false));
}

/* clang-format off */
static const Name ip_protos[] = {
    { "ip", 0 }, { "hopopt", 0 }, { "icmp", 1 }, { "igmp", 2 }, { "ggp", 3 }, { "ipencap", 4 },
    { "ip-encap", 4 }, { "st", 5 }, { "tcp", 6 }, { "egp", 8 }, { "igp", 9 }, { "pup", 12 }, { "udp", 17 },
    { "hmp", 20 }, { "xns-idp", 22 }, { "rdp", 27 }, { "iso-tp4", 29 }, { "dccp", 33 }, { "xtp", 36 },
    { "ddp", 37 }, { "idpr-cmtp", 38 }, { "ipv6", 41 }, { "ipv6-route", 43 }, { "ipv6-frag", 44 },
    { "idrp", 45 }, { "rsvp", 46 }, { "gre", 47 }, { "esp", 50 }, { "ah", 51 }, { "skip", 57 },
    { "ipv6-icmp", 58 }, { "ipv6-nonxt", 59 }, { "ipv6-opts", 60 }, { "rspf", 73 }, { "vmtp", 81 },
    { "eigrp", 88 }, { "ospf", 89 }, { "ax.25", 93 }, { "ipip", 94 }, { "etherip", 97 }, { "encap", 98 },
    { "pim", 103 }, { "ipcomp", 108 }, { "vrrp", 112 }, { "l2tp", 115 }, { "isis", 124 }, { "sctp", 132 },
    { "fc", 133 }, { "mobility-header", 135 }, { "udplite", 136 }, { "mpls-in-ip", 137 }, { "manet", 138 },
    { "hip", 139 }, { "shim6", 140 }, { "wesp", 141 }, { "rohc", 142 }, { NULL },
};
/* clang-format on */

/* A number, or IANA's name for it in lower or upper case. */
static bool read_ip_proto(const char *word, uint64_t *value)
{
    uint32_t number;
    bool mixed_case =
        strpbrk(word, G_CSET_a_2_z) && strpbrk(word, G_CSET_A_2_Z) && !g_str_has_prefix(word, "IPv6");
    if (!parse_u32(word, 10, UINT8_MAX, &number) && (mixed_case || !parse_name(word, ip_protos, &number)))
        return false;
    *value = number;
    return true;
}

bool compile_ip_proto(Draft *draft, char *value)
{
    Rule *rule = &draft->parsed.rule;
    Comparison comparison;
    if (!parse_comparison(value, read_ip_proto, UINT8_MAX, &comparison))
        return false;
    if (rule->ip_proto || rule->flags & RULE_ONLY_ICMP)
        return draft_refuse(draft, "the rule has its IP protocol already; this keyword is for 'ip' rules");
    if (!comparison.inverted && comparison.mask == UINT64_MAX && comparison.low == comparison.high)
        rule->ip_proto = comparison.low;
    return test_fact(draft, comparison);
}

bool compile_l3_proto(Draft *draft, char *value)
{
    static const Name families[] = {
        { "ipv4", UNIT_IPV4 }, { "ip4", UNIT_IPV4 }, { "ipv6", UNIT_IPV6 }, { "ip6", UNIT_IPV6 }, { NULL },
    };
    uint32_t family;
    if (!parse_name(value, families, &family))
        return false;
    if (draft->parsed.rule.required & (UNIT_IPV4 | UNIT_IPV6) & ~family)
        return draft_refuse(draft, "the rule is for the other version of IP");
    draft->parsed.rule.required |= family;
    return true;
}

bool compile_checksum(Draft *draft, char *value)
{
    uint8_t ip_proto = draft->keyword->ip_proto;
    uint32_t bad = ip_proto ? PACKET_WRONG_SUM : PACKET_WRONG_IP_SUM,
             whole = ip_proto ? PACKET_HAS_TRANSPORT : 0;
    bool valid = is_word(value, "valid");
    if (ip_proto)
        draft_add_fact(draft, FACT_IP_PROTO, 0, comparison_within(ip_proto, ip_proto, false));
    return (valid || is_word(value, "invalid")) &&
           test_fact(draft, comparison_of_bits(whole | bad, whole | (valid ? 0 : bad), false));
}

bool compile_vlan_id(Draft *draft, char *value)
{
    char *id = next_item(&value, ",");
    if (value && !is_word(trim(value), "any"))
        return draft_lack(draft, "vlan.id", "vlan.id on a chosen layer");
    return compile_fact(draft, id);
}
