/* `picketctl alerts`: a page of each member's recent alerts, from where the caller has got to. */
#include "node/control/calls.h"
#include "node/control/requests.h"
#include "proto/eve_line.h"
#include "proto/fields.h"

enum { MAX_PAGES_SIZE = 6 << 20 }; /* as JSON strings they may take twice that */

static const char *own_name(const Node *node)
{
    const Member *me = cluster_me(node->cluster);
    return member_is_current(me) ? member_name(me) : node->self.name;
}

/* A sensor forgets what it saw before it last started. */
static bool was_restarted_since(const Node *node, const RecentQuery *query)
{
    int64_t started_us = g_get_real_time() - (steady_ms() - node->started_ms) * 1000;
    return node->node_sensor && query->cursor == 0 && query->since_us != 0 && query->since_us < started_us;
}

bool serve_recent_alerts(Request *request, G_GNUC_UNUSED GError **error)
{
    const Node *node = request->node;
    const char *sensor_name = node->config->scan.output.sensor_name;
    RecentQuery query = {
        .cursor = (uint64_t)json_integer_value(json_object_get(request->body, "cursor")),
        .since_us = json_integer_value(json_object_get(request->body, "since_us")),
        .sid = (uint32_t)json_integer_value(json_object_get(request->body, "sid")),
        .host = sensor_name ? sensor_name : own_name(node),
        .redacts = !request_may_see_clear_text(request),
        .most_bytes = MAX_REPLY_ENCLOSURE,
    };
    RecentPage page = recent_read(node->recent, &query);
    request->result = json_pack("{sI sb sb}", "cursor", (json_int_t)page.cursor, "more", page.has_more, "gap",
                                page.has_gap || was_restarted_since(node, &query));
    request->enclosure = g_string_free_to_bytes(page.lines);
    return true;
}

/* One member's part in the request. */
typedef struct {
    char name[NAME_SIZE];
    json_int_t cursor;
    Call *call;
} Inquiry;

static void inquiry_clear(void *inquiry)
{
    call_free(((Inquiry *)inquiry)->call);
}

/* Returns false if a line was no record, and is left out. */
static bool add_lines(json_t *alerts, Bytes lines)
{
    bool are_sound = true;
    for (const uint8_t *end; lines.length > 0 && (end = memchr(lines.at, '\n', lines.length));) {
        Bytes line = bytes_head(lines, (size_t)(end - lines.at));
        if (eve_line_is_sound(line))
            json_array_append_new(alerts, json_stringn((const char *)line.at, line.length));
        else
            are_sound = false;
        lines = bytes_after(lines, line.length + 1);
    }
    return are_sound && lines.length == 0;
}

/* A page that finds no `room` is asked for again by the caller's next request. */
static json_t *take_page(const Inquiry *inquiry, json_t *alerts, size_t *room)
{
    g_autoptr(GError) error = NULL;
    const json_t *page = call_result(inquiry->call, &error);
    if (!page)
        return json_pack("{ss so}", "name", inquiry->name, "error", json_text(error->message));
    Bytes lines = bytes_head(bytes_of_block(call_reply(inquiry->call)->enclosure), MAX_REPLY_ENCLOSURE);
    if (lines.length > *room)
        return json_pack("{ss sI sb}", "name", inquiry->name, "cursor", inquiry->cursor, "more", true);
    *room -= lines.length;
    json_int_t cursor = json_integer_value(json_object_get(page, "cursor"));
    bool has_gap = !add_lines(alerts, lines) || json_is_true(json_object_get(page, "gap"));
    return json_pack("{ss sI sb sb}", "name", inquiry->name, "cursor", cursor, "more",
                     json_is_true(json_object_get(page, "more")), "gap", has_gap);
}

static bool await_pages(Request *request, GError **error)
{
    const GArray *inquiries = request->data;
    bool have_ended = true;
    for (guint i = 0; i < inquiries->len; i++)
        have_ended &= call_has_ended(g_array_index(inquiries, Inquiry, i).call);
    if (!have_ended && !request->is_interrupted)
        return request_wait(request, await_pages);
    if (!have_ended)
        return FAIL(error, "interrupted");
    json_t *alerts = json_array(), *nodes = json_array();
    size_t room = MAX_PAGES_SIZE;
    for (guint i = 0; i < inquiries->len; i++)
        json_array_append_new(nodes, take_page(&g_array_index(inquiries, Inquiry, i), alerts, &room));
    request->result = json_pack("{so so}", "alerts", alerts, "nodes", nodes);
    return true;
}

/* What every member is asked. */
static json_t *question_for(const Request *request, GError **error)
{
    const char *since = request_option(request, "since"), *sid = request_option(request, "sid");
    int64_t since_us = 0;
    guint64 number = 0;
    if (since && !time_parse(since, &since_us))
        g_set_error(error, PICKET_ERROR, ERROR_USAGE,
                    "--since takes an age such as 90s, 15m, 8h or 7d, or a time such as 2026-03-01T14:00:00");
    else if (sid && !g_ascii_string_to_unsigned(sid, 10, 1, UINT32_MAX, &number, NULL))
        g_set_error(error, PICKET_ERROR, ERROR_USAGE, "--sid takes a rule's number");
    else
        return json_pack("{ss sI sI}", "command", "recent-alerts", "since_us", (json_int_t)since_us, "sid",
                         (json_int_t)number);
    return NULL;
}

/* A node that is in no cluster may have no Member, and is then listed as NULL. */
static GPtrArray *members_to_ask(Request *request, GError **error)
{
    const Node *node = request->node;
    const char *names = request_option(request, "on");
    if (cluster_may(node->cluster, RIGHT_GOVERN, NULL))
        return members_named(node->cluster, names ? names : "all", error);
    g_autofree char *plain = g_strdelimit(g_strdup(names ? names : ""), ",", ' ');
    if (names && !g_str_equal(g_strstrip(plain), own_name(node))) {
        (void)FAIL(error, "only an admin may ask other nodes for their alerts");
        return NULL;
    }
    if (!names && cluster_may(node->cluster, 0, NULL))
        request_note(request, "These are the alerts of %s alone: only an admin may ask other nodes.",
                     own_name(node));
    GPtrArray *alone = g_ptr_array_new();
    g_ptr_array_add(alone, (Member *)cluster_me(node->cluster));
    return alone;
}

static Inquiry inquire(const Request *request, const Member *member, json_t *question)
{
    Node *node = request->node;
    Inquiry inquiry;
    const PublicKey *key = member ? &member->key : &node->self.key;
    g_strlcpy(inquiry.name, key_equal(key, &node->self.key) ? own_name(node) : member_name(member),
              sizeof inquiry.name);
    inquiry.cursor =
        json_integer_value(json_object_get(json_object_get(request->body, "cursors"), inquiry.name));
    json_auto_t *own_question = json_copy(question);
    json_object_set_new(own_question, "cursor", json_integer(inquiry.cursor));
    inquiry.call = call_new(node, key, own_question, BYTES(""));
    return inquiry;
}

bool serve_alerts(Request *request, GError **error)
{
    json_auto_t *question = question_for(request, error);
    g_autoptr(GPtrArray) members = question ? members_to_ask(request, error) : NULL;
    if (!members)
        return false;
    GArray *inquiries = request->data = g_array_new(false, false, sizeof(Inquiry));
    request->free_data = (GDestroyNotify)g_array_unref;
    g_array_set_clear_func(inquiries, inquiry_clear);
    for (guint i = 0; i < members->len; i++) {
        Inquiry inquiry = inquire(request, members->pdata[i], question);
        g_array_append_val(inquiries, inquiry);
    }
    return await_pages(request, error);
}
