/* The files in a multipart/form-data body (RFC 7578). */
#pragma once

#include "node/app/http/transaction.h"

/* Reads on in the request's body as far as it can, opening, growing and closing files. */
void form_read(InHand hand);
