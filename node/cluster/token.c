#include "node/cluster/token.h"

#include "proto/byte_order_mark.h"
#include "proto/error.h"

#define PREFIX "picket1-"

/* Tells a slip in copying from a wrong token before anything is dialled. */
enum { CHECKSUM_SIZE = 4 };

static const Field token_fields[] = {
    FIELD(1, FIXED, Token, inviter),
    FIELD(2, FIXED, Token, secret),
    FIELD(3, TEXT, Token, address),
    { 0 },
};

/* The alphabet is base64url, without padding (RFC 4648, 5). */
char *token_format(const Token *token)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    fields_append(bytes, token_fields, token);
    Hash checksum = hash_of(bytes->data, bytes->len);
    g_byte_array_append(bytes, checksum.bytes, CHECKSUM_SIZE);
    g_autofree char *text = g_base64_encode(bytes->data, bytes->len);
    g_strdelimit(g_strdelimit(g_strdelimit(text, "+", '-'), "/", '_'), "=", '\0');
    return g_strconcat(PREFIX, text, NULL);
}

static bool decode(const char *word, Token *token)
{
    g_autofree char *text = g_strconcat(word + strlen(PREFIX), "===", NULL);
    size_t length;
    g_autofree uint8_t *bytes =
        g_base64_decode(g_strdelimit(g_strdelimit(text, "-", '+'), "_", '/'), &length);
    *token = (Token){ 0 };
    if (length < CHECKSUM_SIZE ||
        !fields_decode(token_fields, (Bytes){ bytes, length - CHECKSUM_SIZE }, token))
        return false;
    g_autofree char *again = token_format(token);
    return g_str_equal(again, word);
}

bool token_parse(const char *text, Token *token, GError **error)
{
    g_autoptr(GString) word = g_string_new(NULL);
    for (text = text_after_order_mark(text); *text; text++)
        if (!g_ascii_isspace(*text))
            g_string_append_c(word, *text);
    if (!g_str_has_prefix(word->str, PREFIX))
        return FAIL(error, "that is not a token: `picketctl invite` prints one, which begins with " PREFIX);
    return decode(word->str, token) ||
           FAIL(error, "the token is cut short or mistyped: copy all of it again");
}

bool token_is_in(const char *text)
{
    return g_regex_match_simple(PREFIX "[\\w-]{48}", text, 0, 0);
}

Hash token_id(const Token *token)
{
    return hash_of(&token->secret, sizeof token->secret);
}
