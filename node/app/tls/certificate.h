/* The few fields of an X.509 certificate (RFC 5280, section 4.1) that rules read, in Suricata's notation. */
#pragma once

#include "node/parse/writer.h"

typedef enum {
    CERTIFICATE_SOUND,
    CERTIFICATE_BAD_STRUCTURE,
    CERTIFICATE_BAD_SERIAL,
    CERTIFICATE_BAD_ALGORITHM,
    CERTIFICATE_BAD_NAME,
    CERTIFICATE_BAD_DATE,
    CERTIFICATE_BAD_EXTENSIONS,
} CertificateFault;

/* Borrows the encoding. Each field but `whole` is the content of its element. */
typedef struct {
    Bytes whole, serial, issuer, subject;
    Bytes alternative_names;       /* empty without that extension */
    int64_t not_before, not_after; /* seconds since 1970 */
} Certificate;

CertificateFault certificate_read(Certificate *certificate, Bytes encoding);

/* Each returns what it wrote. A name reads "C=NL, O=Example, CN=example.org". */
Bytes certificate_write_name(Bytes name, Writer *writer);
Bytes certificate_write_serial(const Certificate *certificate, Writer *writer);
/* Takes the next from a cursor over `alternative_names`. */
Bytes certificate_write_alternative_name(Cursor *names, Writer *writer);
