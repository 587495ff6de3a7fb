#include "node/output/recent.h"

#include "node/base/json.h"
#include "node/output/redaction.h"
#include "proto/eve_line.h"

enum { MOST_BYTES = 16 << 20, HEAD_SIZE = 256 /* of a record, which holds its type */ };

typedef struct {
    uint64_t serial;
    size_t length;
    bool has_host;
    uint8_t text[];
} Alert;

typedef struct {
    GQueue alerts; /* the oldest first */
    size_t bytes;
    Alert *dropped; /* the last that had to make room, or NULL */
} Shelf;

struct Recent {
    unsigned most;
    GMutex lock;
    Shelf shelves[RECENT_KIND_COUNT];
    uint64_t last_serial;
};

/* Serials start at the time in microseconds, so they go on rising after a restart. */
Recent *recent_new(unsigned most)
{
    Recent *recent = g_new(Recent, 1);
    *recent = (Recent){ .most = most, .last_serial = (uint64_t)g_get_real_time() };
    g_mutex_init(&recent->lock);
    return recent;
}

void recent_free(Recent *recent)
{
    for (RecentKind kind = 0; kind < RECENT_KIND_COUNT; kind++) {
        g_queue_clear_full(&recent->shelves[kind].alerts, g_atomic_rc_box_release);
        g_clear_pointer(&recent->shelves[kind].dropped, g_atomic_rc_box_release);
    }
    g_mutex_clear(&recent->lock);
    g_free(recent);
}

/* A quote within a text is escaped, so no traffic can pass for a key. */
static bool contains(Bytes line, Bytes member)
{
    return memmem(line.at, line.length, member.at, member.length) != NULL;
}

void recent_offer(Recent *recent, RecentKind kind, Bytes line, bool has_host)
{
    if (recent->most == 0 || !contains(bytes_head(line, HEAD_SIZE), BYTES("\"event_type\":\"alert\"")))
        return;
    Alert *alert = g_atomic_rc_box_alloc(sizeof *alert + line.length);
    alert->length = line.length;
    alert->has_host = has_host;
    memcpy(alert->text, line.at, line.length);

    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&recent->lock);
    Shelf *shelf = &recent->shelves[kind];
    alert->serial = ++recent->last_serial;
    g_queue_push_tail(&shelf->alerts, alert);
    shelf->bytes += alert->length;
    while (shelf->alerts.length > recent->most || shelf->bytes > MOST_BYTES) {
        g_clear_pointer(&shelf->dropped, g_atomic_rc_box_release);
        shelf->dropped = g_queue_pop_head(&shelf->alerts);
        shelf->bytes -= shelf->dropped->length;
    }
}

static int compare_serials(const void *a, const void *b)
{
    uint64_t left = (*(Alert *const *)a)->serial, right = (*(Alert *const *)b)->serial;
    return (left > right) - (left < right);
}

static Bytes line_of(const Alert *alert)
{
    return (Bytes){ alert->text, alert->length };
}

static bool is_since(const Alert *alert, int64_t since_us)
{
    int64_t time_us;
    return since_us == 0 || !eve_line_time(line_of(alert), &time_us) || time_us >= since_us;
}

/* One who names neither a cursor nor a time asks only for what is there. */
static bool has_lost_some(const Shelf *shelf, uint64_t cursor, int64_t since_us)
{
    return shelf->dropped && (cursor > 0 || since_us != 0) && shelf->dropped->serial > cursor &&
           is_since(shelf->dropped, since_us);
}

/* A cursor from the future is of a process whose clock was ahead. */
static GPtrArray *alerts_after(Recent *recent, const RecentQuery *query, RecentPage *page)
{
    GPtrArray *alerts = g_ptr_array_new_with_free_func(g_atomic_rc_box_release);
    g_mutex_lock(&recent->lock);
    uint64_t cursor = query->cursor <= recent->last_serial ? query->cursor : 0;
    for (const Shelf *shelf = recent->shelves; shelf < recent->shelves + RECENT_KIND_COUNT; shelf++) {
        for (GList *item = shelf->alerts.tail; item && ((Alert *)item->data)->serial > cursor;
             item = item->prev)
            g_ptr_array_add(alerts, g_atomic_rc_box_acquire(item->data));
        page->has_gap |= has_lost_some(shelf, cursor, query->since_us);
    }
    page->cursor = recent->last_serial;
    g_mutex_unlock(&recent->lock);
    g_ptr_array_sort(alerts, compare_serials);
    return alerts;
}

static bool is_asked_for(const Alert *alert, const RecentQuery *query, const char *sid_member)
{
    return (query->sid == 0 || contains(line_of(alert), bytes_of_text(sid_member))) &&
           is_since(alert, query->since_us);
}

static void append_alert(GString *lines, const Alert *alert, const RecentQuery *query)
{
    Bytes text = line_of(alert);
    g_autofree char *redacted = query->redacts ? record_redact(text) : NULL;
    text = redacted ? bytes_of_text(redacted) : text;
    g_string_append_len(lines, (const char *)text.at, (gssize)text.length - 1);
    if (!alert->has_host) {
        g_string_append(lines, ",\"host\":");
        append_string(lines, bytes_of_text(query->host));
    }
    g_string_append(lines, "}\n");
}

RecentPage recent_read(Recent *recent, const RecentQuery *query)
{
    RecentPage page = { g_string_new(NULL) };
    g_autoptr(GPtrArray) alerts = alerts_after(recent, query, &page);
    g_autofree char *sid_member = g_strdup_printf("\"signature_id\":%u,", query->sid);
    for (guint i = 0; i < alerts->len && !page.has_more; i++) {
        const Alert *alert = alerts->pdata[i];
        size_t before = page.lines->len;
        if (is_asked_for(alert, query, sid_member))
            append_alert(page.lines, alert, query);
        if (page.lines->len <= query->most_bytes)
            continue;
        g_string_truncate(page.lines, before);
        page.has_gap |= before == 0;
        page.has_more = true;
        page.cursor = alert->serial - (before > 0);
    }
    return page;
}
