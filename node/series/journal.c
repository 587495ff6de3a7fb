#include "node/series/journal.h"

#include <errno.h>
#include <sys/file.h>
#include <unistd.h>

#include "net/log.h"
#include "node/base/json_text.h"
#include "node/capture/source.h"
#include "node/output/sink.h"
#include "node/series/time_merge.h"
#include "proto/error.h"

enum { FORMAT = 1, LOCK_TRIES = 100, LOCK_PAUSE_US = 100000, KEY_DIGITS = 2 * sizeof(Hash) };

typedef struct {
    json_t *line;
    const char *host, *key, *file, *fault; /* of the line */
    json_int_t at, end;
    guint place;
    bool is_logged;
} Entry;

struct Journal {
    Keeper keeper;
    const Input *log, *steps, *pending;
    GPtrArray *entries;
    unsigned unlogged;     /* of them */
    GHashTable *by_name;   /* from name_of() to an Entry */
    GPtrArray *logging;    /* the entries that are on their way into the log, or NULL */
    json_int_t logging_at; /* where they begin there */
    json_int_t log_size;   /* after the last that were logged */
};

static char *name_of(const char *host, const char *key)
{
    return g_strconcat(key, host, NULL);
}

static void entry_free(void *entry)
{
    json_decref(((Entry *)entry)->line);
    g_free(entry);
}

static Entry *find(const Journal *journal, const char *host, const Hash *key)
{
    g_autofree char *name = name_of(host, hash_text(key).text);
    return g_hash_table_lookup(journal->by_name, name);
}

/* What each line means. A step takes effect in this way whether it was just written or is read back. */

static bool apply_part(Journal *journal, json_t *line)
{
    Entry entry = { .place = journal->entries->len };
    if (json_unpack(line, "{ss ss ss s?s sI sI}", "part", &entry.key, "host", &entry.host, "file",
                    &entry.file, "fault", &entry.fault, "at", &entry.at, "end", &entry.end) != 0 ||
        strlen(entry.key) != KEY_DIGITS || entry.at < 0 || entry.end < entry.at)
        return false;
    entry.line = json_incref(line);
    entry.is_logged = entry.at == entry.end;
    journal->unlogged += !entry.is_logged;
    Entry *kept = g_memdup2(&entry, sizeof entry);
    g_ptr_array_add(journal->entries, kept);
    g_hash_table_insert(journal->by_name, name_of(entry.host, entry.key), kept);
    return true;
}

static bool apply_logging(Journal *journal, json_t *line)
{
    json_t *places;
    if (journal->logging || json_unpack(line, "{so sI}", "logging", &places, "at", &journal->logging_at) != 0)
        return false;
    journal->logging = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(places); i++) {
        uint64_t place = (uint64_t)json_integer_value(json_array_get(places, i));
        if (place >= journal->entries->len)
            return false;
        g_ptr_array_add(journal->logging, journal->entries->pdata[place]);
    }
    return journal->logging_at >= 0;
}

static bool apply_logged(Journal *journal, json_t *line)
{
    g_autoptr(GPtrArray) logged = g_steal_pointer(&journal->logging);
    for (guint i = 0; logged && i < logged->len; i++) {
        Entry *entry = logged->pdata[i];
        journal->unlogged -= !entry->is_logged;
        entry->is_logged = true;
    }
    return logged && json_unpack(line, "{sI}", "logged", &journal->log_size) == 0;
}

static bool apply(Journal *journal, json_t *line)
{
    if (json_object_get(line, "part"))
        return apply_part(journal, line);
    return json_object_get(line, "logging") ? apply_logging(journal, line) : apply_logged(journal, line);
}

/* Writing */

/* A log may be a device, which has nothing to sync. */
static bool sync_file(const Input *file, GError **error)
{
    return fdatasync(file->fd) == 0 || errno == EINVAL ||
           FAIL(error, "cannot write %s: %s", file->name, g_strerror(errno));
}

static bool cut_file(const Input *file, uint64_t size, GError **error)
{
    return ftruncate(file->fd, (off_t)size) == 0 ||
           FAIL(error, "cannot write %s: %s", file->name, g_strerror(errno));
}

/* Whole or not at all, since room on the disk may come back for the next. */
static bool write_line(const Journal *journal, const json_t *line, GError **error)
{
    g_autofree char *text = json_dumps(line, JSON_COMPACT), *whole = g_strconcat(text, "\n", NULL);
    uint64_t size = file_size(journal->steps->fd);
    if (file_append(journal->steps->fd, journal->steps->name, bytes_of_text(whole), error))
        return true;
    cut_file(journal->steps, size, NULL);
    return false;
}

static bool take_step(Journal *journal, json_t *taken, GError **error)
{
    json_auto_t *line = taken;
    return write_line(journal, line, error) && apply(journal, line);
}

bool journal_keep(Journal *journal, const char *host, const Part *part, GError **error)
{
    const Input *pending = journal->pending;
    json_int_t at = (json_int_t)file_size(pending->fd),
               length = (json_int_t)(part->records.end - part->records.at);
    if (length > 0 && !(file_append_extent(pending->fd, pending->name, part->records, error) &&
                        sync_file(pending, error))) {
        cut_file(pending, (uint64_t)at, NULL);
        return false;
    }
    return take_step(journal,
                     json_pack("{ss ss so so* sI sI}", "part", hash_text(&part->key).text, "host", host,
                               "file", json_text(part->name), "fault",
                               part->fault ? json_text(part->fault) : NULL, "at", at, "end", at + length),
                     error);
}

typedef struct {
    Sink *sink;
    FileExtent written; /* what the log holds beyond the place where these records begin */
} Appender;

/* Whether an earlier run got that far. A line that it left unfinished is taken back. */
static bool is_written(FileExtent *written, Bytes line)
{
    g_autofree uint8_t *there = g_malloc(line.length + 1);
    size_t length = file_read_at(written->fd, written->at, there, line.length + 1, NULL);
    bool is_same = bytes_start_with(line, (Bytes){ there, MIN(length, line.length) });
    if (is_same && length > line.length) {
        written->at += length;
        return true;
    }
    if (is_same && written->at + length == written->end && ftruncate(written->fd, (off_t)written->at) != 0)
        log_warning("a record that was cut short stays in the log: %s", g_strerror(errno));
    written->at = written->end;
    return false;
}

static bool append_line(void *context, Bytes line)
{
    Appender *appender = context;
    if (appender->written.at >= appender->written.end || !is_written(&appender->written, line))
        sink_put(appender->sink, line);
    return sink_tally(appender->sink).error == 0;
}

static bool merge_into_log(const Journal *journal, MergeInput *inputs, GError **error)
{
    static const atomic_bool waits = true;
    const Input *log = journal->log;
    Appender appender = { sink_on_descriptor(&output_defaults.logs[0].destination, log->fd, log->name,
                                             &waits),
                          { log->fd, (uint64_t)journal->logging_at, file_size(log->fd) } };
    bool is_read = merge_by_time(inputs, journal->logging->len, append_line, &appender, error);
    sink_flush(appender.sink);
    int cause = sink_tally(appender.sink).error;
    sink_free(appender.sink);
    return is_read &&
           (cause ? FAIL(error, "cannot write %s: %s", log->name, g_strerror(cause)) : sync_file(log, error));
}

static bool finish_logging(Journal *journal, GError **error)
{
    const GPtrArray *entries = journal->logging;
    g_autofree MergeInput *inputs = g_new(MergeInput, entries->len);
    for (guint i = 0; i < entries->len; i++) {
        const Entry *entry = entries->pdata[i];
        inputs[i] = (MergeInput){ { journal->pending->fd, (uint64_t)entry->at, (uint64_t)entry->end } };
    }
    if (!sync_file(journal->steps, error) || !merge_into_log(journal, inputs, error))
        return false;
    g_autofree char *damaged = NULL;
    for (guint i = 0; i < entries->len && !damaged; i++) {
        const Entry *entry = entries->pdata[i];
        if (inputs[i].bad_lines > 0)
            damaged = g_strjoin(*entry->host ? ":" : "", entry->host, entry->file, NULL);
    }
    return take_step(journal, json_pack("{sI}", "logged", (json_int_t)file_size(journal->log->fd)), error) &&
           (!damaged ||
            FAIL(error, "records of %s were damaged, and are missing from %s", damaged, journal->log->name));
}

/* The room of the pending file is given back whenever all of it is logged. */
static bool tidy_pending(const Journal *journal, GError **error)
{
    return journal->unlogged > 0 ||
           (sync_file(journal->steps, error) && cut_file(journal->pending, 0, error));
}

static bool log_entries(Journal *journal, Entry *const *entries, size_t count, GError **error)
{
    if (journal->logging)
        return FAIL(error, "cannot write %s", journal->log->name);
    json_auto_t *places = json_array();
    for (size_t i = 0; i < count; i++)
        if (!entries[i]->is_logged)
            json_array_append_new(places, json_integer(entries[i]->place));
    json_int_t at = (json_int_t)file_size(journal->log->fd);
    return json_array_size(places) == 0 ||
           (take_step(journal, json_pack("{sO sI}", "logging", places, "at", at), error) &&
            finish_logging(journal, error) && tidy_pending(journal, error));
}

static int compare_entries(const void *a, const void *b)
{
    const Entry *left = *(Entry *const *)a, *right = *(Entry *const *)b;
    int order = strcmp(left->host, right->host);
    return order ? order : strcmp(left->file, right->file);
}

bool journal_log_pending(Journal *journal, GError **error)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    g_ptr_array_extend(entries, journal->entries, NULL, NULL);
    g_ptr_array_sort(entries, compare_entries);
    return log_entries(journal, (Entry **)entries->pdata, entries->len, error) &&
           tidy_pending(journal, error);
}

/* Looking up */

bool journal_has(const Journal *journal, const char *host, Part *part)
{
    const Entry *entry = find(journal, host, &part->key);
    if (entry)
        part->fault = entry->fault;
    return entry != NULL;
}

GBytes *journal_keys(const Journal *journal, const char *host)
{
    GByteArray *keys = g_byte_array_new();
    for (guint i = 0; i < journal->entries->len; i++) {
        const Entry *entry = journal->entries->pdata[i];
        Hash key;
        if (g_str_equal(entry->host, host) && hash_parse(entry->key, &key))
            g_byte_array_append(keys, key.bytes, sizeof key);
    }
    return g_byte_array_free_to_bytes(keys);
}

/* As a keeper */

static bool has_own(Keeper *journal, Part *part)
{
    return journal_has((Journal *)journal, "", part);
}

static bool keep_own(Keeper *journal, const Part *part, GError **error)
{
    return journal_keep((Journal *)journal, "", part, error);
}

static bool release_own(Keeper *keeper, const Hash *key, GError **error)
{
    Journal *journal = (Journal *)keeper;
    return key ? log_entries(journal, (Entry *[]){ find(journal, "", key) }, 1, error)
               : journal_log_pending(journal, error);
}

Keeper *journal_keeper(Journal *journal)
{
    return &journal->keeper;
}

/* Opening */

/* A job whose caller was killed takes a moment to let go. */
static bool lock(const Input *steps, const atomic_bool *cancelled, GError **error)
{
    for (int tries = 0; flock(steps->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; tries++) {
        if (tries == LOCK_TRIES || (cancelled && *cancelled))
            return FAIL(error, "another job is using %s: let it finish, or give another folder with -l",
                        steps->name);
        g_usleep(LOCK_PAUSE_US);
    }
    return true;
}

static bool read_line(Journal *journal, Bytes text, bool is_first, GError **error)
{
    json_auto_t *line = json_loadb((const char *)text.at, text.length, 0, NULL);
    json_int_t format = json_integer_value(json_object_get(line, "format"));
    if (is_first && format > FORMAT)
        return FAIL(error, "%s is of a later release than picket " PICKET_VERSION, journal->steps->name);
    return (is_first ? format == FORMAT : apply(journal, line)) ||
           FAIL(error, "%s is damaged: delete it to scan all files again", journal->steps->name);
}

/* A last line that lacks its end was never acted on. `length` gets the size of the others. */
static bool read_steps(Journal *journal, uint64_t *length, GError **error)
{
    uint64_t size = file_size(journal->steps->fd);
    g_autofree uint8_t *text = g_malloc(size);
    g_autoptr(GError) cause = NULL;
    Bytes rest = { text, file_read_at(journal->steps->fd, 0, text, size, &cause) };
    if (cause)
        return FAIL(error, "cannot read %s: %s", journal->steps->name, cause->message);
    for (const uint8_t *end; rest.length > 0 && (end = memchr(rest.at, '\n', rest.length));) {
        Bytes line = bytes_head(rest, (size_t)(end - rest.at) + 1);
        if (!read_line(journal, line, *length == 0, error))
            return false;
        *length += line.length;
        rest = bytes_after(rest, line.length);
    }
    return true;
}

static bool files_have_shrunk(const Journal *journal)
{
    json_int_t pending_size = 0;
    for (guint i = 0; i < journal->entries->len; i++) {
        const Entry *entry = journal->entries->pdata[i];
        pending_size = MAX(pending_size, entry->is_logged ? 0 : entry->end);
    }
    return (json_int_t)file_size(journal->log->fd) < journal->log_size ||
           (json_int_t)file_size(journal->pending->fd) < pending_size;
}

static bool start_anew(Journal *journal, GError **error)
{
    g_clear_pointer(&journal->logging, g_ptr_array_unref);
    g_hash_table_remove_all(journal->by_name);
    g_ptr_array_set_size(journal->entries, 0);
    journal->unlogged = 0;
    json_auto_t *header = json_pack("{si}", "format", FORMAT);
    return cut_file(journal->steps, 0, error) && cut_file(journal->pending, 0, error) &&
           write_line(journal, header, error);
}

static bool take_up(Journal *journal, GError **error)
{
    uint64_t length = 0;
    if (!read_steps(journal, &length, error))
        return false;
    if (length == 0 || files_have_shrunk(journal))
        return start_anew(journal, error);
    return cut_file(journal->steps, length, error) && (!journal->logging || finish_logging(journal, error));
}

Journal *journal_open(const GArray *files, const atomic_bool *cancelled, GError **error)
{
    g_autoptr(Journal) journal = g_new(Journal, 1);
    *journal = (Journal){
        .keeper = { has_own, keep_own, release_own },
        .log = &g_array_index(files, Input, JOURNAL_LOG),
        .steps = &g_array_index(files, Input, JOURNAL_STEPS),
        .pending = &g_array_index(files, Input, JOURNAL_PENDING),
        .entries = g_ptr_array_new_with_free_func(entry_free),
        .by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return lock(journal->steps, cancelled, error) && take_up(journal, error) ? g_steal_pointer(&journal)
                                                                             : NULL;
}

void journal_close(Journal *journal)
{
    if (!journal)
        return;
    flock(journal->steps->fd, LOCK_UN);
    g_clear_pointer(&journal->logging, g_ptr_array_unref);
    g_hash_table_unref(journal->by_name);
    g_ptr_array_unref(journal->entries);
    g_free(journal);
}
