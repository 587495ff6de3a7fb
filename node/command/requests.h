/* The commands of Suricata's Unix socket, from a request to its reply. */
#pragma once

#include <jansson.h>

#include "node/command/target.h"

/* What a command leaves for after its reply. */
typedef enum { SEQUEL_NONE, SEQUEL_RELOAD, SEQUEL_SHUTDOWN } Sequel;

/* From any thread, which a reload holds up. The caller owns the reply. */
json_t *request_answer(const CommandTarget *target, const json_t *request, Sequel *sequel);
