/* One run of `picketctl`, and the ways in which its commands are carried out. */
#pragma once

#include "ctl/client.h"
#include "ctl/views.h"
#include "proto/commands.h"

/* A text or a list is NULL if its flag was not given. */
typedef struct {
    char *state_folder, *flags[FLAG_COUNT];
    GStrv rules, words;
    gboolean json, version;
} Options;

typedef struct {
    const Options *options;
    const char *command;
    const char *const *arguments; /* ends with NULL */
    View *view;
    Client *client;
} Invocation;

/* Returns the node's reply, or NULL if there was none. */
typedef json_t *Runner(const Invocation *invocation, GError **error);

Runner run_ask;           /* sends the arguments and options as they are */
Runner run_join;          /* may read the token from standard input */
Runner run_send_rules;    /* gathers the arguments into a bundle */
Runner run_compare_rules; /* the same, unless they are hashes */
Runner run_export;
Runner run_init;
Runner run_make_recovery_key;
Runner run_recover;
Runner run_scan;
Runner run_alerts; /* prints by itself, and says so with "is_printed" in its reply */
Runner run_watch;

/* The command with its flags, and with up to `most` of `arguments`. The caller owns it. */
json_t *request_new(const Invocation *invocation, const char *const *arguments, size_t most);
/* Gathers the files into a bundle, which goes with the next request. */
bool attach_rules(const Invocation *invocation, const char *const *paths, GError **error);
/* A file's name need not be UTF-8. */
json_t *text_or_null(const char *text);

/* False for NULL. */
static inline bool reply_is_success(const json_t *reply)
{
    return reply && json_integer_value(json_object_get(reply, "status")) == 0;
}
