/* `picketctl scan`: opens the files, shows the progress, and writes the summary. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "ctl/invocation.h"
#include "ctl/table.h"
#include "net/inputs.h"
#include "proto/error.h"

#define CLEAR_LINE "\r\033[K"

static void show_progress(const json_t *progress)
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

/* With --on, the paths are those of other hosts. */
static bool open_files(const Invocation *invocation, GArray *captures, GArray *logs, GError **error)
{
    const Options *options = invocation->options;
    const char *folder = options->flags[FLAG_LOG_DIR];
    for (const char *const *path = invocation->arguments; *path && !options->flags[FLAG_ON]; path++)
        if (!inputs_open(captures, *path, error))
            return false;
    if (options->rules && !attach_rules(invocation, (const char *const *)options->rules, error))
        return false;
    return options->flags[FLAG_INDEPENDENT] ? journal_files_open(logs, folder, error)
                                            : log_open(logs, folder, "eve.json", error);
}

static void attach_files(Client *client, char purpose, const GArray *files)
{
    for (guint i = 0; i < files->len; i++)
        client_attach_file(client, purpose, g_array_index(files, Input, i).name,
                           g_array_index(files, Input, i).fd);
}

/* Only the descriptor goes to the node, so no key passes through this program or the socket. */
static bool open_keylog(const Invocation *invocation, GArray *keylogs, GError **error)
{
    const char *path = invocation->options->flags[FLAG_KEYLOG];
    if (!path)
        return true;
    if (invocation->options->flags[FLAG_ON]) {
        g_set_error(error, PICKET_ERROR, ERROR_USAGE,
                    "keys do not leave this host, so --tls-keylog cannot go with --on; set decryption.keylog "
                    "on those members");
        return false;
    }
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return FAIL(error, "cannot read the key log %s: %s", path, g_strerror(errno));
    Input keylog = { g_strdup(path), fd };
    g_array_append_val(keylogs, keylog);
    return true;
}

static bool write_summary(const json_t *summary, const char *path, GError **error)
{
    g_autofree char *text = json_dumps(summary, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    FILE *file = fopen(path, "we");
    bool is_written = file && fprintf(file, "%s\n", text) > 0;
    return (file && fclose(file) == 0 && is_written) ||
           FAIL(error, "cannot write %s: %s", path, g_strerror(errno));
}

static json_t *ask_for_scan(const Invocation *invocation, GError **error)
{
    size_t paths_sent = invocation->options->flags[FLAG_ON] ? SIZE_MAX : 1;
    json_auto_t *request = request_new(invocation, invocation->arguments, paths_sent);
    bool is_attended = isatty(STDERR_FILENO);
    json_t *reply = client_ask(invocation->client, request, is_attended ? show_progress : NULL, error);
    if (is_attended)
        fputs(CLEAR_LINE, stderr);
    return reply;
}

json_t *run_scan(const Invocation *invocation, GError **error)
{
    g_autoptr(GArray) captures = inputs_new(), logs = inputs_new(), keylogs = inputs_new();
    if (!open_keylog(invocation, keylogs, error) || !open_files(invocation, captures, logs, error))
        return NULL;
    attach_files(invocation->client, DESCRIPTOR_CAPTURE, captures);
    attach_files(invocation->client, DESCRIPTOR_LOG, logs);
    attach_files(invocation->client, DESCRIPTOR_KEYLOG, keylogs);
    json_t *reply = ask_for_scan(invocation, error);
    const json_t *summary = json_object_get(reply, "result");
    const char *path = invocation->options->flags[FLAG_SUMMARY];
    g_autoptr(GError) failure = NULL;
    if (summary && path && !write_summary(summary, path, &failure)) {
        json_object_set_new(reply, "status", json_integer(ERROR_FAILED));
        json_object_set_new(reply, "error", text_or_null(failure->message));
    }
    return reply;
}
