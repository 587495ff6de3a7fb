/* The ciphers' part of the benchmark: opening full TLS records, each under its own key. */
#pragma once

#include "gpu/cipher/cipher.h"

enum { RECORD_COUNT = 4096, RECORD_SIZE = 16384, RECORD_HEADER_SIZE = 5 };

typedef struct {
    uint8_t header[RECORD_HEADER_SIZE], text[RECORD_SIZE], tag[CIPHER_TAG_SIZE];
    uint8_t clear[RECORD_SIZE];
    CipherKey *key;
    CipherMessage message;
} SealedRecord;

void time_ciphers(void);

/* Prints a row of the table, for so many passes over all records. */
void print_cipher_rate(CipherKind kind, const char *how, unsigned rounds, double seconds);

/* Ends the program unless a record's tag held and, if `text` is given, that is its clear text. */
void check_opened(const SealedRecord *record, bool is_good, const void *text);

/* On the first GPU, with all the records in its memory. */
void time_cipher_kernel(CipherKind kind, const SealedRecord *records);
