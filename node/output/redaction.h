/* Records that leave this host tell nothing of what was inside TLS, unless `decryption.send-to-peers` is set.
 */
#pragma once

#include <glib.h>

#include "proto/bytes.h"

/*
 * For a record about decrypted traffic, one with only the members that say which rule alerted on which flow.
 * The caller frees it. NULL for any other record, which may go as it is.
 */
char *record_redact(Bytes line);
