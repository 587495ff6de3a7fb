/* The keywords that test a number of a transaction. */
#include "node/rules/options.h"

const Name dns_rcodes[] = {
    { "NOERROR", 0 },  { "FORMERR", 1 },  { "SERVFAIL", 2 }, { "NXDOMAIN", 3 },  { "NOTIMP", 4 },
    { "REFUSED", 5 },  { "YXDOMAIN", 6 }, { "YXRRSET", 7 },  { "NXRRSET", 8 },   { "NOTAUTH", 9 },
    { "NOTZONE", 10 }, { "BADVERS", 16 }, { "BADSIG", 16 },  { "BADKEY", 17 },   { "BADTIME", 18 },
    { "BADMODE", 19 }, { "BADNAME", 20 }, { "BADALG", 21 },  { "BADTRUNC", 22 }, { NULL },
};

const Name dns_rrtypes[] = {
    { "A", 1 },      { "NS", 2 },        { "MD", 3 },          { "MF", 4 },     { "CNAME", 5 },
    { "SOA", 6 },    { "MB", 7 },        { "MG", 8 },          { "MR", 9 },     { "NULL", 10 },
    { "WKS", 11 },   { "PTR", 12 },      { "HINFO", 13 },      { "MINFO", 14 }, { "MX", 15 },
    { "TXT", 16 },   { "RP", 17 },       { "AFSDB", 18 },      { "X25", 19 },   { "ISDN", 20 },
    { "RT", 21 },    { "NSAP", 22 },     { "NSAPPTR", 23 },    { "SIG", 24 },   { "KEY", 25 },
    { "PX", 26 },    { "GPOS", 27 },     { "AAAA", 28 },       { "LOC", 29 },   { "NXT", 30 },
    { "SRV", 33 },   { "ATMA", 34 },     { "NAPTR", 35 },      { "KX", 36 },    { "CERT", 37 },
    { "A6", 38 },    { "DNAME", 39 },    { "OPT", 41 },        { "APL", 42 },   { "DS", 43 },
    { "SSHFP", 44 }, { "IPSECKEY", 45 }, { "RRSIG", 46 },      { "NSEC", 47 },  { "DNSKEY", 48 },
    { "DHCID", 49 }, { "NSEC3", 50 },    { "NSEC3PARAM", 51 }, { "TLSA", 52 },  { "HIP", 55 },
    { "CDS", 59 },   { "CDNSKEY", 60 },  { "HTTPS", 65 },      { "SPF", 99 },   { "TKEY", 249 },
    { "TSIG", 250 }, { "MAILA", 254 },   { "ANY", 255 },       { "URI", 256 },  { NULL },
};

/* In rising order. SSL 2 is 0x0002 on the wire, and the drafts of TLS 1.3 lie above 0x0304. */
static const struct {
    const char *name;
    uint16_t low, high;
} versions[] = {
    { "sslv2", 0x0002, 0x0200 },  { "sslv3", 0x0300, 0x0300 },  { "tls1.0", 0x0301, 0x0301 },
    { "tls1.1", 0x0302, 0x0302 }, { "tls1.2", 0x0303, 0x0303 }, { "tls1.3", 0x0304, 0xffff },
};

static void add_test(Draft *draft, unsigned section, Comparison comparison)
{
    comparison_assign(&draft_add_op(draft, section, OP_NUMBER)->op.comparison, comparison);
}

static bool test_number(Draft *draft, Comparison comparison)
{
    add_test(draft, draft_new_section(draft, draft->keyword), comparison);
    return draft_use_buffer(draft, draft->keyword);
}

bool compile_number(Draft *draft, char *value)
{
    char *name = value;
    bool negated = skip_prefix(&name, "!");
    uint32_t named;
    if (draft->keyword->names && parse_name(name, draft->keyword->names, &named))
        return test_number(draft, comparison_within(named, named, negated));
    Comparison comparison;
    return parse_comparison(value, read_quantity, draft->keyword->max, &comparison) &&
           test_number(draft, comparison);
}

bool compile_is_true(Draft *draft, G_GNUC_UNUSED char *value)
{
    return test_number(draft, comparison_within(1, 1, false));
}

bool compile_is_false(Draft *draft, G_GNUC_UNUSED char *value)
{
    return test_number(draft, comparison_within(0, 0, false));
}

/* Seconds since 1970, or in UTC a year and month, and as many of day, hour, minute and second as follow. */
static bool read_date(const char *word, uint64_t *seconds)
{
    if (parse_u64(word, 10, INT64_MAX, seconds))
        return true;
    g_autofree char *copy = g_strdup(word);
    char *rest = copy;
    uint32_t parts[6] = { 0, 1, 1 };
    for (size_t i = 0; rest && i < G_N_ELEMENTS(parts); i++)
        if (!parse_u32(next_item(&rest, "-:T "), 10, UINT16_MAX, &parts[i]))
            return false;
    g_autoptr(GDateTime) time =
        g_date_time_new_utc(parts[0], parts[1], parts[2], parts[3], parts[4], parts[5]);
    if (rest || !time)
        return false;
    *seconds = MAX(g_date_time_to_unix(time), 0);
    return true;
}

bool compile_date(Draft *draft, char *value)
{
    Comparison comparison;
    return parse_comparison(value, read_date, INT64_MAX, &comparison) && test_number(draft, comparison);
}

/* The place in `versions` of the name that is `prefix` and `word` together, or -1. */
static int find_version(const char *prefix, const char *word)
{
    for (int i = 0; i < (int)G_N_ELEMENTS(versions); i++)
        if (g_str_has_prefix(versions[i].name, prefix) && is_word(word, versions[i].name + strlen(prefix)))
            return i;
    return -1;
}

bool compile_tls_version(Draft *draft, char *value)
{
    int version = find_version("tls", value);
    uint32_t raw;
    if (version >= 0)
        return test_number(draft, comparison_within(versions[version].low, versions[version].high, false));
    return g_str_has_prefix(value, "0x") && parse_u32(value, 16, UINT16_MAX, &raw) &&
           test_number(draft, comparison_within(raw, raw, false));
}

/* The version is one of those listed, or with `!` any other. So it is known, and is none of the rest. */
bool compile_ssl_version(Draft *draft, char *value)
{
    unsigned listed = 0, excluded = 0;
    while (value) {
        char *word = next_item(&value, ",");
        bool negated = skip_prefix(&word, "!");
        int version = find_version("", word);
        if (version < 0 || (listed | excluded) >> version & 1)
            return false;
        *(negated ? &excluded : &listed) |= 1U << version;
    }
    if (listed && excluded)
        return draft_lack(draft, "ssl_version", "an ssl_version that negates only some versions");

    unsigned section = draft_new_section(draft, draft->keyword);
    add_test(draft, section, comparison_within(0, 0, true));
    for (size_t i = 0; i < G_N_ELEMENTS(versions); i++)
        if ((listed ? ~listed : excluded) >> i & 1)
            add_test(draft, section, comparison_within(versions[i].low, versions[i].high, true));
    return draft_use_buffer(draft, draft->keyword);
}

/* One of the states must hold, so the test fails only if each is the opposite of what is listed. */
bool compile_ssl_state(Draft *draft, char *value)
{
    static const Name states[] = {
        { "client_hello", TLS_STATE_CLIENT_HELLO }, { "server_hello", TLS_STATE_SERVER_HELLO },
        { "client_keyx", TLS_STATE_CLIENT_KEYX },   { "server_keyx", TLS_STATE_SERVER_KEYX },
        { "unknown", TLS_STATE_UNKNOWN },           { NULL },
    };
    uint32_t listed = 0, negated = 0;
    while (value) {
        char *word = next_item(&value, ",|");
        bool negates = skip_prefix(&word, "!");
        uint32_t state;
        if (!parse_name(word, states, &state))
            return false;
        listed |= state;
        negated |= negates ? state : 0;
    }
    return test_number(draft, comparison_of_bits(listed, negated, true));
}
