/* `picketctl alerts`: fetches the members' alerts page by page, and prints them in the order of their times.
 */
#include "ctl/invocation.h"
#include "ctl/table.h"
#include "net/process.h"
#include "proto/duration.h"
#include "proto/error.h"
#include "proto/eve_line.h"

enum {
    FOLLOW_MS = 300,
    MAX_PAGES = 512, /* in one round, so that a member that never runs dry cannot keep it from ending */
};

typedef enum { STYLE_TABLE, STYLE_LINES, STYLE_ARRAY } Style;

typedef struct {
    int64_t time_us;
    json_t *line;
} Alert;

typedef struct {
    const Invocation *invocation;
    Style style;
    json_t *request; /* its cursors move on with each page */
    json_t *silent;  /* from the name of each member that does not answer to the reason */
    json_t *notes;   /* of the first reply */
    GArray *alerts;  /* of this round */
    size_t printed;
} Viewer;

static void viewer_clear(Viewer *viewer)
{
    json_decref(viewer->request);
    json_decref(viewer->silent);
    json_decref(viewer->notes);
    g_array_unref(viewer->alerts);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Viewer, viewer_clear)

static void alert_clear(void *alert)
{
    json_decref(((Alert *)alert)->line);
}

static Bytes line_of(const Alert *alert)
{
    return (Bytes){ (const uint8_t *)json_string_value(alert->line), json_string_length(alert->line) };
}

/* Printing */

/* Rows are printed as they come, so the widths are fixed. */
static void print_row(const char *const cells[7])
{
    printf("%-19.19s  %-12s  %-8s  %-5s  %-21s  %-21s  %s\n", cells[0], cells[1], cells[2], cells[3],
           cells[4], cells[5], cells[6]);
}

static char *format_party(const json_t *record, const char *address_key, const char *port_key)
{
    g_autofree char *address = format_value(json_object_get(record, address_key), AS_TEXT);
    const json_t *port = json_object_get(record, port_key);
    if (!json_is_integer(port))
        return g_steal_pointer(&address);
    bool is_ipv6 = strchr(address, ':');
    return g_strdup_printf("%s%s%s:%lld", is_ipv6 ? "[" : "", address, is_ipv6 ? "]" : "",
                           json_integer_value(port));
}

/* In the caller's time zone, since each member writes its own. */
static char *format_time(int64_t time_us)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(time_us / G_USEC_PER_SEC);
    return time ? g_date_time_format(time, "%F %T") : g_strdup("-");
}

static void print_as_row(const Alert *alert)
{
    Bytes line = line_of(alert);
    json_auto_t *record = json_loadb((const char *)line.at, line.length, JSON_ALLOW_NUL, NULL);
    const json_t *rule = json_object_get(record, "alert");
    char *cells[] = {
        format_time(alert->time_us),
        format_value(json_object_get(record, "host"), AS_TEXT),
        format_value(json_object_get(rule, "signature_id"), AS_TEXT),
        format_value(json_object_get(record, "proto"), AS_TEXT),
        format_party(record, "src_ip", "src_port"),
        format_party(record, "dest_ip", "dest_port"),
        format_value(json_object_get(rule, "signature"), AS_TEXT),
    };
    print_row((const char *const *)cells);
    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++)
        g_free(cells[i]);
}

static void print_alert(Viewer *viewer, const Alert *alert)
{
    bool is_first = viewer->printed++ == 0;
    if (viewer->style == STYLE_TABLE && is_first)
        print_row((const char *[]){ "TIME", "HOST", "SID", "PROTO", "SOURCE", "DESTINATION", "SIGNATURE" });
    if (viewer->style == STYLE_TABLE)
        print_as_row(alert);
    else if (viewer->style == STYLE_LINES)
        puts(json_string_value(alert->line));
    else
        printf("%s\n%s", is_first ? "[" : ",", json_string_value(alert->line));
}

static int compare_times(const void *a, const void *b)
{
    int64_t left = ((const Alert *)a)->time_us, right = ((const Alert *)b)->time_us;
    return (left > right) - (left < right);
}

static bool print_round(Viewer *viewer, GError **error)
{
    g_array_sort(viewer->alerts, compare_times);
    for (guint i = 0; i < viewer->alerts->len; i++)
        print_alert(viewer, &g_array_index(viewer->alerts, Alert, i));
    g_array_set_size(viewer->alerts, 0);
    if (viewer->style == STYLE_ARRAY)
        puts(viewer->printed > 0 ? "\n]" : "[]");
    return standard_output_finish("", error);
}

/* Fetching */

static void tell(const char *name, const char *news)
{
    g_autofree char *sentence = g_strjoin(" ", name, news, NULL), *safe = printable(sentence);
    fprintf(stderr, "%s\n", safe);
}

/* A member that is silent is told of when that begins and ends. `unfinished` gets it if it has more. */
static void take_node(Viewer *viewer, json_t *node, GString *unfinished)
{
    const char *name = json_string_value(json_object_get(node, "name"));
    json_t *failure = json_object_get(node, "error");
    if (failure && !json_object_get(viewer->silent, name))
        tell(name, json_string_value(failure));
    if (failure) {
        json_object_set(viewer->silent, name, failure);
        return;
    }
    if (json_object_del(viewer->silent, name) == 0)
        tell(name, "answers again");
    if (json_is_true(json_object_get(node, "gap")))
        tell(name, "may have had more alerts than it still holds: its own log has them all");
    json_object_set(json_object_get(viewer->request, "cursors"), name, json_object_get(node, "cursor"));
    if (json_is_true(json_object_get(node, "more")))
        g_string_append_printf(unfinished, "%s,", name);
}

static void take_pages(Viewer *viewer, const json_t *result, GString *unfinished)
{
    const json_t *lines = json_object_get(result, "alerts"), *nodes = json_object_get(result, "nodes");
    for (size_t i = 0; i < json_array_size(lines); i++) {
        Alert alert = { .line = json_incref(json_array_get(lines, i)) };
        eve_line_time(line_of(&alert), &alert.time_us);
        g_array_append_val(viewer->alerts, alert);
    }
    for (size_t i = 0; i < json_array_size(nodes); i++)
        take_node(viewer, json_array_get(nodes, i), unfinished);
}

static bool pass_on_failure(const json_t *reply, GError **error)
{
    g_autofree char *message = format_value(json_object_get(reply, "error"), AS_TEXT);
    g_set_error_literal(error, PICKET_ERROR, (int)json_integer_value(json_object_get(reply, "status")),
                        message);
    return false;
}

/* The first request goes to all that were named, and the others to those that have more. */
static bool fetch_round(Viewer *viewer, GError **error)
{
    json_auto_t *request = json_copy(viewer->request);
    json_t *options = json_copy(json_object_get(request, "options"));
    json_object_set_new(request, "options", options);
    for (int page = 0; page < MAX_PAGES; page++) {
        json_auto_t *reply = client_ask(viewer->invocation->client, request, NULL, error);
        if (!reply_is_success(reply))
            return reply && pass_on_failure(reply, error);
        if (!viewer->notes)
            viewer->notes = json_incref(json_object_get(reply, "notes"));
        g_autoptr(GString) unfinished = g_string_new(NULL);
        take_pages(viewer, json_object_get(reply, "result"), unfinished);
        if (unfinished->len == 0)
            break;
        json_object_set_new(options, "on", json_string(unfinished->str));
    }
    return true;
}

/* Fills in what a person leaves out: today's date, midnight, or the seconds. */
static json_t *whole_time(const char *text, GDateTime *now)
{
    g_autofree char *today = g_date_time_format(now, "%FT");
    bool lacks_date = g_regex_match_simple("^\\d\\d:", text, 0, 0);
    bool lacks_time = !lacks_date && !strpbrk(text, "T ");
    bool lacks_seconds = g_regex_match_simple("(^|[T ])\\d\\d:\\d\\d$", text, 0, 0);
    return json_sprintf("%s%s%s", lacks_date ? today : "", text,
                        lacks_time      ? "T00:00:00"
                        : lacks_seconds ? ":00"
                                        : "");
}

/* An age is counted from now, and stays there however long the command follows. */
static void settle_since(json_t *options)
{
    const char *since = json_string_value(json_object_get(options, "since"));
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    uint64_t age_s;
    if (since && duration_parse("--since", since, &age_s, NULL)) {
        g_autoptr(GDateTime) then = g_date_time_add_seconds(now, -(double)age_s);
        g_autofree char *text = g_date_time_format_iso8601(then);
        json_object_set_new(options, "since", json_string(text));
    } else if (since) {
        json_object_set_new(options, "since", whole_time(since, now));
    }
}

static json_t *conclude(const Viewer *viewer)
{
    g_autoptr(GString) names = g_string_new(NULL);
    const char *name;
    const json_t *reason;
    json_object_foreach (viewer->silent, name, reason)
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", name);
    json_t *failure =
        names->len ? json_sprintf("done in part: the alerts of %s are missing", names->str) : NULL;
    return json_pack("{si sb sO* so*}", "status", failure ? ERROR_PARTIAL : 0, "is_printed", true, "notes",
                     viewer->notes, "error", failure);
}

static Style style_for(const Options *options)
{
    if (options->flags[FLAG_EVE] || (options->json && options->flags[FLAG_FOLLOW]))
        return STYLE_LINES;
    return options->json ? STYLE_ARRAY : STYLE_TABLE;
}

json_t *run_alerts(const Invocation *invocation, GError **error)
{
    g_auto(Viewer) viewer = { invocation, style_for(invocation->options), request_new(invocation, NULL, 0),
                              json_object(), .alerts = g_array_new(false, false, sizeof(Alert)) };
    g_array_set_clear_func(viewer.alerts, alert_clear);
    json_object_set_new(viewer.request, "cursors", json_object());
    settle_since(json_object_get(viewer.request, "options"));
    bool follows = invocation->options->flags[FLAG_FOLLOW], is_good;
    do
        is_good = fetch_round(&viewer, error) && print_round(&viewer, error);
    while (is_good && follows && client_pause(invocation->client, FOLLOW_MS));
    if (follows && client_was_interrupted(invocation->client))
        g_clear_error(error);
    return *error ? NULL : conclude(&viewer);
}
