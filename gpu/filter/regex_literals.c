/* The syntax is that of pcre2pattern(3). A cursor that has overrun stands for syntax that is not known here.
 */
#include "gpu/filter/regex_literals.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* Those that leave the meaning of each literal as it is, but for its case. */
#define HARMLESS_OPTIONS                                                                       \
    (PCRE2_ANCHORED | PCRE2_CASELESS | PCRE2_DOLLAR_ENDONLY | PCRE2_DOTALL | PCRE2_MULTILINE | \
     PCRE2_NO_AUTO_CAPTURE | PCRE2_NO_AUTO_POSSESS | PCRE2_NO_START_OPTIMIZE | PCRE2_UNGREEDY)

/* What a piece of a pattern is, unless it is one byte, 0 to 255, that must be there. */
enum { TOKEN_OTHER = 256, TOKEN_OPTIONAL, TOKEN_OPEN, TOKEN_CLOSE, TOKEN_OR };

static int give_up(Cursor *cursor)
{
    *cursor = (Cursor){ .overrun = true };
    return TOKEN_OTHER;
}

static bool is_among(uint8_t byte, const char *set)
{
    return byte != 0 && strchr(set, byte);
}

static bool take_one_of(Cursor *cursor, const char *set)
{
    if (cursor->left == 0 || !is_among(*cursor->at, set))
        return false;
    cursor_take(cursor, 1);
    return true;
}

static void take_all_of(Cursor *cursor, const char *set)
{
    while (take_one_of(cursor, set))
        continue;
}

static int read_hex(Cursor *cursor)
{
    int high = g_ascii_xdigit_value((char)cursor_u8(cursor));
    int low = g_ascii_xdigit_value((char)cursor_u8(cursor));
    return high < 0 || low < 0 ? give_up(cursor) : 16 * high + low;
}

static int read_escape(Cursor *cursor)
{
    uint8_t letter = cursor_u8(cursor);
    if (!g_ascii_isalnum(letter))
        return letter;
    if (letter == 'x')
        return read_hex(cursor);
    if (is_among(letter, "nrt"))
        return letter == 'n' ? '\n' : letter == 'r' ? '\r' : '\t';
    return is_among(letter, "AbBdDhHRsSvVwWzZ") ? TOKEN_OTHER : give_up(cursor);
}

/* A `]` at the start of a class is a member. */
static int read_class(Cursor *cursor)
{
    take_one_of(cursor, "^");
    take_one_of(cursor, "]");
    while (!cursor->overrun && !take_one_of(cursor, "]")) {
        uint8_t byte = cursor_u8(cursor);
        if (byte == '\\')
            read_escape(cursor);
        else if (byte == '[' && take_one_of(cursor, ":.="))
            give_up(cursor);
    }
    return TOKEN_OTHER;
}

/* Verbs, comments, callouts and other options change how the rest is read, or whether it must match. */
static int read_opening(Cursor *cursor)
{
    if (take_one_of(cursor, "*"))
        return give_up(cursor);
    if (!take_one_of(cursor, "?") || take_one_of(cursor, "=!<>P"))
        return TOKEN_OPEN;
    take_all_of(cursor, "ims-");
    return take_one_of(cursor, ":") ? TOKEN_OPEN : take_one_of(cursor, ")") ? TOKEN_OTHER : give_up(cursor);
}

/* Braces that turn out to be no quantifier only cost some bytes of a literal. */
static int read_braces(Cursor *cursor)
{
    take_all_of(cursor, "0123456789, \t");
    take_one_of(cursor, "}");
    return TOKEN_OPTIONAL;
}

static int read_token(Cursor *cursor)
{
    uint8_t byte = cursor_u8(cursor);
    switch (byte) {
    case '\\':
        return read_escape(cursor);
    case '[':
        return read_class(cursor);
    case '(':
        return read_opening(cursor);
    case '{':
        return read_braces(cursor);
    case ')':
        return TOKEN_CLOSE;
    case '|':
        return TOKEN_OR;
    default:
        return is_among(byte, "?*") ? TOKEN_OPTIONAL : is_among(byte, "+.^$") ? TOKEN_OTHER : byte;
    }
}

/* A quantifier belongs to the last byte of the run before it. */
static void end_run(GString *run, int token, GStringChunk *store, GArray *literals)
{
    size_t length = run->len - (token == TOKEN_OPTIONAL && run->len > 0);
    if (length > 0) {
        Bytes literal = { (const uint8_t *)g_string_chunk_insert_len(store, run->str, (gssize)length),
                          length };
        g_array_append_val(literals, literal);
    }
    g_string_truncate(run, 0);
}

GArray *regex_literals(Bytes pattern, uint32_t pcre2_options, GStringChunk *store)
{
    GArray *literals = g_array_new(false, false, sizeof(Bytes));
    g_autoptr(GString) run = g_string_new(NULL);
    Cursor cursor = cursor_over(pattern);
    for (int depth = 0; cursor.left > 0;) {
        int token = read_token(&cursor);
        depth += (token == TOKEN_OPEN) - (token == TOKEN_CLOSE);
        if (depth == 0 && token == TOKEN_OR)
            give_up(&cursor);
        if (depth == 0 && token <= UINT8_MAX)
            g_string_append_c(run, (char)token);
        else
            end_run(run, token, store, literals);
    }
    end_run(run, TOKEN_OTHER, store, literals);
    if (cursor.overrun || (pcre2_options & ~HARMLESS_OPTIONS))
        g_array_set_size(literals, 0);
    return literals;
}
