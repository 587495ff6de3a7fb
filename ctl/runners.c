#include "ctl/invocation.h"

#include <unistd.h>

#include "net/gather.h"

#define CLEAR_SCREEN "\033[H\033[J"

enum { MAX_TOKEN_INPUT = 4096, MAX_ARGUMENTS_SENT = 2 };

json_t *text_or_null(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return valid ? json_string(valid) : NULL;
}

static json_t *options_given(const Options *options)
{
    json_t *given = json_object();
    for (Flag flag = 0; flag < FLAG_COUNT; flag++)
        if (options->flags[flag])
            json_object_set_new(given, flag_name(flag), text_or_null(options->flags[flag]));
    return given;
}

json_t *request_new(const Invocation *invocation, const char *const *arguments, size_t most)
{
    json_t *list = json_array();
    for (size_t i = 0; i < most && arguments[i]; i++)
        json_array_append_new(list, text_or_null(arguments[i]));
    return json_pack("{ss so so}", "command", invocation->command, "arguments", list, "options",
                     options_given(invocation->options));
}

/* No command reads more than two arguments; further ones are files, which are attached. */
static json_t *ask(const Invocation *invocation, const char *const *arguments, GError **error)
{
    json_auto_t *request = request_new(invocation, arguments, MAX_ARGUMENTS_SENT);
    return client_ask(invocation->client, request, NULL, error);
}

json_t *run_ask(const Invocation *invocation, GError **error)
{
    return ask(invocation, invocation->arguments, error);
}

json_t *run_join(const Invocation *invocation, GError **error)
{
    if (!g_str_equal(invocation->arguments[0], "-"))
        return run_ask(invocation, error);
    char token[MAX_TOKEN_INPUT] = "";
    if (isatty(STDIN_FILENO)) {
        fputs("Token: ", stderr);
        if (!fgets(token, sizeof token, stdin))
            token[0] = '\0';
    } else {
        token[fread(token, 1, sizeof token - 1, stdin)] = '\0';
    }
    return ask(invocation, (const char *[]){ token, NULL }, error);
}

bool attach_rules(const Invocation *invocation, const char *const *paths, GError **error)
{
    g_autoptr(Bundle) bundle = bundle_gather(&(RulePaths){ .paths = paths }, error);
    if (bundle)
        client_attach_bundle(invocation->client, bundle->encoded);
    return bundle != NULL;
}

json_t *run_send_rules(const Invocation *invocation, GError **error)
{
    return attach_rules(invocation, invocation->arguments, error) ? run_ask(invocation, error) : NULL;
}

json_t *run_compare_rules(const Invocation *invocation, GError **error)
{
    const char *first = invocation->arguments[0];
    bool are_hashes = !first || (!first[strspn(first, G_CSET_DIGITS "abcdefABCDEF")] &&
                                 !g_file_test(first, G_FILE_TEST_EXISTS));
    return (are_hashes ? run_ask : run_send_rules)(invocation, error);
}

static void add_rate(json_t *now, const json_t *before, const char *key, double seconds)
{
    g_autofree char *rate_key = g_strconcat(key, "_per_second", NULL);
    double gain =
        json_number_value(json_object_get(now, key)) - json_number_value(json_object_get(before, key));
    json_object_set_new(now, rate_key, json_real(MAX(gain, 0) / seconds));
}

static void add_rates(const json_t *members, const json_t *earlier, double seconds)
{
    for (size_t i = 0; i < json_array_size(members); i++) {
        for (size_t j = 0; j < json_array_size(earlier); j++) {
            json_t *now = json_array_get(members, i), *before = json_array_get(earlier, j);
            if (json_equal(json_object_get(now, "key"), json_object_get(before, "key"))) {
                add_rate(now, before, "bytes_scanned", seconds);
                add_rate(now, before, "bytes_served", seconds);
            }
        }
    }
}

/* Redraws every second on a terminal. Anywhere else it gives one sample, taken over a second. */
json_t *run_watch(const Invocation *invocation, GError **error)
{
    bool is_live = isatty(STDOUT_FILENO) && !invocation->options->json;
    json_t *reply = run_ask(invocation, error);
    g_autoptr(GTimer) timer = g_timer_new();
    for (bool goes_on = true; reply && goes_on; goes_on = is_live) {
        json_auto_t *earlier = reply;
        if (is_live) {
            fputs(CLEAR_SCREEN, stdout);
            invocation->view(json_object_get(earlier, "result"));
            fflush(stdout);
        }
        g_usleep(G_USEC_PER_SEC);
        reply = run_ask(invocation, error);
        add_rates(json_object_get(reply, "result"), json_object_get(earlier, "result"),
                  g_timer_elapsed(timer, NULL));
        g_timer_start(timer);
    }
    return reply;
}
