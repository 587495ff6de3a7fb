#include "node/app/http/uri.h"

#include <arpa/inet.h>

enum { MAX_LABEL = 63, UNKNOWN_CHARACTER = '?' };

Uri uri_split(Bytes target)
{
    Uri uri = { 0 };
    size_t colon = bytes_start_with(target, BYTES("/")) ? target.length : find_byte(target, ':');
    if (colon < target.length) {
        take_bytes(&target, colon + 1);
        if (bytes_start_with(target, BYTES("//")))
            take_bytes(&target, 2);
        uri.authority = take_until(&target, "/?#");
        size_t at_sign = find_byte(uri.authority, '@');
        if (at_sign < uri.authority.length)
            take_bytes(&uri.authority, at_sign + 1);
    }
    uri.path = take_until(&target, "?#");
    uri.query = target;
    return uri;
}

static bool is_ipv6_literal(Bytes host)
{
    char text[INET6_ADDRSTRLEN] = "";
    struct in6_addr address;
    if (host.length < 2 || host.length - 2 >= sizeof text || host.at[host.length - 1] != ']')
        return false;
    memcpy(text, host.at + 1, host.length - 2);
    return inet_pton(AF_INET6, text, &address) == 1;
}

/* Bytes past ASCII pass, for names that were not converted to Punycode. */
static bool is_host_name(Bytes host)
{
    size_t label = 0;
    for (size_t i = 0; i < host.length; i++) {
        uint8_t byte = host.at[i];
        if (byte == '.' && label > 0)
            label = 0;
        else if (++label > MAX_LABEL ||
                 !(g_ascii_isalnum(byte) || byte == '-' || byte == '_' || byte >= 0x80))
            return false;
    }
    return true;
}

Authority authority_split(Bytes text)
{
    bool literal = bytes_start_with(text, BYTES("["));
    Authority authority = {
        .host = literal ? take_bytes(&text, find_byte(text, ']') + 1) : trim(take_until(&text, ":/?#")),
    };
    uint64_t port;
    if (text.length > 0) {
        bool has_colon = take_bytes(&text, 1).at[0] == ':';
        text = trim(text);
        if (!has_colon || !take_number(&text, 10, &port) || text.length > 0 || port == 0 || port > UINT16_MAX)
            return authority;
        authority.port = (uint16_t)port;
    }
    authority.valid = literal ? is_ipv6_literal(authority.host) : is_host_name(authority.host);
    return authority;
}

bool uri_is_normal(Bytes target)
{
    if (!bytes_start_with(target, BYTES("/")) || find_byte(target, '%') < target.length)
        return false;
    for (size_t i = 1; i < target.length && target.at[i] != '?'; i++) {
        uint8_t byte = target.at[i];
        if (byte >= 0x80 || byte == '\\' || ((byte == '/' || byte == '.') && target.at[i - 1] == '/'))
            return false;
    }
    return true;
}

typedef struct {
    uint16_t first;
    const char *fits; /* for `first` and the code points after it; a dot where there is none */
} FitRun;

/* The ASCII characters that Windows takes for others in code page 1252, and so a server on it does. */
static const FitRun best_fits[] = {
    { 0x0100, "AaAaAaCcCcCcCcDd.dEeEeEeEeEeGgGgGgGgHhHhIiIiIiIiIi..JjKk.LlLlLl" },
    { 0x0141, "LlNnNnNn...OoOoOo..RrRrRrSsSsSs..TtTtTtUuUuUuUuUuUuWwYy.Z.Zz...b" },
    { 0x0197, "I..l....OOo.........t..TUu.....z.........|..!.........AaIiOoUuUu" },
    { 0x01d7, "UuUuUu.Aa....GgGgKkOoOo..j" },
    { 0x0261, "g" },
    { 0x02b9, "'\".'.......^...'..`._" },
    { 0x0300, "`.^~..........\"" },
    { 0x0331, "__" },
    { 0x037e, ";" },
    { 0x0393, "G....T..........S..F..O.......a..de..........p..st.f" },
    { 0x04bb, "h" },
    { 0x0589, ":" },
    { 0x066a, "%" },
    { 0x2000, "       .........--.....=" },
    { 0x2032, "'..`............../" },
    { 0x2074, "45678......n0123456789" },
    { 0x20a7, "P" },
    { 0x2102, "C....E..gHHHh.IILl.N..PPQRRR......Z...Z.K.BCeeEF.Mo" },
    { 0x2212, "-../\\*..v...8....|.....n............:.....~" },
    { 0x2261, "=..==" },
    { 0x2303, "^" },
    { 0x2320, "().......<>" },
    { 0x2500, "-...........+...+...+...+...+" },
    { 0x252c, "-.......-.......+" },
    { 0x2550, "-.++++++++++++......------+++" },
    { 0x2584, "_" },
    { 0x2758, "|" },
    { 0x3000, " .......<>" },
    { 0x301a, "[]" },
};

static uint8_t best_fit(uint32_t code_point)
{
    enum { FULL_WIDTH = 0xfee0 };
    if (code_point <= UINT8_MAX)
        return (uint8_t)code_point;
    if (code_point >= FULL_WIDTH + '!' && code_point <= FULL_WIDTH + '~')
        return (uint8_t)(code_point - FULL_WIDTH);
    size_t count = G_N_ELEMENTS(best_fits);
    while (count > 1 && best_fits[count - 1].first > code_point)
        count--;
    const FitRun *run = &best_fits[count - 1];
    size_t place = code_point - run->first;
    return place < strlen(run->fits) && run->fits[place] != '.' ? (uint8_t)run->fits[place]
                                                                : UNKNOWN_CHARACTER;
}

/* The value of exactly `count` hexadecimal digits, or -1. */
static int hexadecimal(Bytes text, size_t count)
{
    Bytes digits = bytes_head(text, count);
    uint64_t value;
    return text.length >= count && take_number(&digits, 16, &value) && digits.length == 0 ? (int)value : -1;
}

/* Takes one byte, %XX or Microsoft's %uXXXX. A percent sign that starts neither stays. */
static uint8_t take_decoded(Bytes *text)
{
    uint8_t byte = take_bytes(text, 1).at[0];
    if (byte != '%')
        return byte;
    bool wide = text_starts_with(*text, BYTES("u"));
    int value = wide ? hexadecimal(bytes_after(*text, 1), 4) : hexadecimal(*text, 2);
    if (value < 0)
        return byte;
    take_bytes(text, wide ? 5 : 2);
    return best_fit((uint32_t)value);
}

size_t uri_decode(uint8_t *text, size_t length)
{
    size_t kept = 0;
    for (Bytes rest = { text, length }; rest.length > 0;)
        text[kept++] = take_decoded(&rest);
    return kept;
}

static size_t merge_separators(uint8_t *text, size_t length)
{
    size_t kept = 0;
    for (size_t i = 0; i < length; i++) {
        uint8_t byte = text[i] == '\\' ? '/' : text[i];
        if (byte != '/' || kept == 0 || text[kept - 1] != '/')
            text[kept++] = byte;
    }
    return kept;
}

/* Takes one character of UTF-8, or as much of one as is well-formed. An overlong form counts. */
static uint8_t take_character(Bytes *text)
{
    uint8_t lead = take_bytes(text, 1).at[0];
    if (lead < 0x80)
        return lead;
    if (lead < 0xc0 || lead > 0xf4)
        return UNKNOWN_CHARACTER;
    unsigned following = lead < 0xe0 ? 1 : lead < 0xf0 ? 2 : 3;
    uint8_t highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    uint32_t code_point = lead & 0x3f >> following;
    for (; following > 0; following--, highest = 0xbf) {
        if (text->length == 0 || text->at[0] < 0x80 || text->at[0] > highest)
            return UNKNOWN_CHARACTER;
        code_point = code_point << 6 | (take_bytes(text, 1).at[0] & 0x3f);
    }
    return best_fit(code_point);
}

/* As in Suricata, a sequence that ends with the path after its first byte is dropped. */
static size_t narrow_characters(uint8_t *text, size_t length)
{
    size_t kept = 0;
    for (Bytes rest = { text, length }; rest.length > 0;) {
        if (rest.length == 1 && rest.at[0] >= 0xc0 && rest.at[0] <= 0xf4)
            break;
        text[kept++] = take_character(&rest);
    }
    return kept;
}

/* RFC 3986 5.2.4, except that a dot segment at the end takes its slashes with it. */
static size_t remove_dot_segments(uint8_t *text, size_t length)
{
    size_t kept = 0;
    bool slash = false, after_dots = false;
    Bytes rest = { text, length };
    for (bool more = true; more;) {
        Bytes segment = take_bytes(&rest, find_byte(rest, '/'));
        more = take_bytes(&rest, 1).length > 0;
        bool up = bytes_equal(segment, BYTES("..")), dots = up || bytes_equal(segment, BYTES("."));
        if (up)
            while (kept > 0 && text[--kept] != '/')
                continue;
        if (!dots && (more || segment.length > 0 || !after_dots)) {
            if (slash)
                text[kept++] = '/';
            memmove(text + kept, segment.at, segment.length);
            kept += segment.length;
        }
        slash |= !dots;
        after_dots = dots;
    }
    return kept;
}

size_t uri_normalise_path(uint8_t *text, size_t length)
{
    length = uri_decode(text, length);
    length = merge_separators(text, length);
    length = narrow_characters(text, length);
    return remove_dot_segments(text, length);
}
