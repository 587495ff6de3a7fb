/* How each kind of result is shown to people, on standard output. */
#pragma once

#include <jansson.h>

typedef void View(const json_t *result);

View view_nothing, view_token, view_tokens, view_members, view_status, view_load, view_jobs, view_scan;
View view_push, view_diff, view_rollout, view_history, view_overrides;
