#include "ctl/invocation.h"

#include <errno.h>
#include <unistd.h>

#include "ctl/table.h"
#include "net/gather.h"
#include "net/inputs.h"
#include "proto/error.h"

#define CLEAR_LINE "\r\033[K"
#define CLEAR_SCREEN "\033[H\033[J"

enum { MAX_TOKEN_INPUT = 4096, MAX_ARGUMENTS_SENT = 2 };

/* A file's name need not be UTF-8. */
static json_t *text_or_null(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return valid ? json_string(valid) : NULL;
}

static json_t *options_given(const Options *options)
{
#define AS_NAME(id, name, ...) name,
    static const char *const names[] = { FLAGS(AS_NAME) };
    json_t *given = json_object();
    for (Flag flag = 0; flag < FLAG_COUNT; flag++)
        if (options->flags[flag])
            json_object_set_new(given, names[flag], text_or_null(options->flags[flag]));
    return given;
}

/* No command reads more than two arguments; further ones are files, which are attached. */
static json_t *ask(const Invocation *invocation, const char *const *arguments, ProgressFunction *show,
                   GError **error)
{
    json_t *list = json_array();
    for (size_t i = 0; i < MAX_ARGUMENTS_SENT && arguments[i]; i++)
        json_array_append_new(list, text_or_null(arguments[i]));
    json_auto_t *request = json_pack("{ss so so}", "command", invocation->command, "arguments", list,
                                     "options", options_given(invocation->options));
    return client_ask(invocation->client, request, show, error);
}

json_t *run_ask(const Invocation *invocation, GError **error)
{
    return ask(invocation, invocation->arguments, NULL, error);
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
    return ask(invocation, (const char *[]){ token, NULL }, NULL, error);
}

static bool attach_rules(const Invocation *invocation, const char *const *paths, GError **error)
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

/* A node of release 0.1 would pass over --only, and push to all. It does not know this question either. */
json_t *run_push(const Invocation *invocation, GError **error)
{
    if (invocation->options->flags[FLAG_ONLY]) {
        json_auto_t *question = json_pack("{ss}", "command", "rules overrides");
        json_t *reply = client_ask(invocation->client, question, NULL, error);
        if (!reply_is_success(reply))
            return reply;
        json_decref(reply);
    }
    return run_send_rules(invocation, error);
}

json_t *run_compare_rules(const Invocation *invocation, GError **error)
{
    const char *first = invocation->arguments[0];
    bool are_hashes = !first || (!first[strspn(first, G_CSET_DIGITS "abcdefABCDEF")] &&
                                 !g_file_test(first, G_FILE_TEST_EXISTS));
    return (are_hashes ? run_ask : run_send_rules)(invocation, error);
}

static void show_scan(const json_t *progress)
{
    double total = json_number_value(json_object_get(progress, "total_bytes"));
    const json_t *bytes = json_object_get(progress, "bytes");
    g_autofree char *state = format_value(json_object_get(progress, "state"), AS_TEXT);
    g_autofree char *size = format_value(bytes, AS_SIZE);
    g_autofree char *share =
        total > 0 ? g_strdup_printf(" (%.0f%%)", 100 * json_number_value(bytes) / total) : g_strdup("");
    if (bytes)
        fprintf(stderr, CLEAR_LINE "Job %.0f, %s: %s%s, %.0f alerts",
                json_number_value(json_object_get(progress, "id")), state, size, share,
                json_number_value(json_object_get(progress, "alerts")));
}

static bool open_scan_files(const Invocation *invocation, GArray *files, GError **error)
{
    const Options *options = invocation->options;
    for (const char *const *path = invocation->arguments; *path; path++)
        if (!inputs_open(files, *path, error))
            return false;
    return (!options->rules || attach_rules(invocation, (const char *const *)options->rules, error)) &&
           log_open(files, options->flags[FLAG_LOG_DIR], "eve.json", error);
}

static bool write_summary(const json_t *summary, const char *path, GError **error)
{
    g_autofree char *text = json_dumps(summary, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    FILE *file = fopen(path, "we");
    bool is_written = file && fprintf(file, "%s\n", text) > 0;
    return (file && fclose(file) == 0 && is_written) ||
           FAIL(error, "cannot write %s: %s", path, g_strerror(errno));
}

json_t *run_scan(const Invocation *invocation, GError **error)
{
    g_autoptr(GArray) files = inputs_new();
    if (!open_scan_files(invocation, files, error))
        return NULL;
    for (guint i = 0; i < files->len; i++) {
        const Input *file = &g_array_index(files, Input, i);
        client_attach_file(invocation->client, i + 1 < files->len ? DESCRIPTOR_CAPTURE : DESCRIPTOR_LOG,
                           file->name, file->fd);
    }
    bool is_attended = isatty(STDERR_FILENO);
    json_auto_t *reply = ask(invocation, invocation->arguments, is_attended ? show_scan : NULL, error);
    if (is_attended)
        fputs(CLEAR_LINE, stderr);
    const json_t *summary = json_object_get(reply, "result");
    const char *path = invocation->options->flags[FLAG_SUMMARY];
    g_autoptr(GError) failure = NULL;
    if (summary && path && !write_summary(summary, path, &failure)) {
        json_object_set_new(reply, "status", json_integer(ERROR_FAILED));
        json_object_set_new(reply, "error", text_or_null(failure->message));
    }
    return json_incref(reply);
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
