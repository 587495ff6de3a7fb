/* An invitation as a person carries it: one word that is safe in a shell, a URL and an e-mail. */
#pragma once

#include "proto/messages.h"

typedef struct {
    PublicKey inviter;
    TokenSecret secret;
    char address[ADDRESS_SIZE];
} Token;

char *token_format(const Token *token);
/* Takes no notice of white space and of a byte order mark, which pasting and editors add. */
bool token_parse(const char *text, Token *token, GError **error);
/* Whether a text has what looks like a token in it, be that mistyped. */
bool token_is_in(const char *text);
/* The hash of its secret, which names it and admits nobody. */
Hash token_id(const Token *token);
