#include "node/app/ftp/data.h"

#include "node/base/json.h"
#include "node/parse/pieces.h"
#include "node/parse/transfer.h"

enum { BUCKET_BITS = 10, PROGRESS_CLOSED = 1 };

/* AppContext.shared. */
typedef struct {
    uint64_t seed;
    Announcement *buckets[1 << BUCKET_BITS];
} AnnouncementTable;

/* The order of the hosts plays no part, since either may open the data connection. */
static Announcement **bucket_of(AnnouncementTable *table, const Endpoints *ends, uint16_t port)
{
    uint64_t hash = port;
    for (size_t i = 0; i < G_N_ELEMENTS(ends->source.words); i++)
        hash = (hash + ends->source.words[i] + ends->destination.words[i]) * table->seed;
    return &table->buckets[hash >> (64 - BUCKET_BITS)];
}

static bool same_hosts(const Endpoints *a, const Endpoints *b)
{
    return a->ipv6 == b->ipv6 &&
           ((address_equal(&a->source, &b->source) && address_equal(&a->destination, &b->destination)) ||
            (address_equal(&a->source, &b->destination) && address_equal(&a->destination, &b->source)));
}

static Announcement *find(AppContext *context, const Endpoints *ends)
{
    AnnouncementTable *table = context->shared[APP_FTP_DATA];
    Announcement *announcement = table ? *bucket_of(table, ends, ends->destination_port) : NULL;
    while (announcement &&
           (announcement->port != ends->destination_port || !same_hosts(announcement->control, ends)))
        announcement = announcement->next;
    return announcement;
}

bool ftp_data_is_announced(AppContext *context, const Endpoints *ends)
{
    return find(context, ends) != NULL;
}

static AnnouncementTable *table_of(AppContext *context)
{
    AnnouncementTable *table = context->shared[APP_FTP_DATA];
    if (!table) {
        table = context->shared[APP_FTP_DATA] = g_new0(AnnouncementTable, 1);
        table->seed = (uint64_t)g_random_int() << 32 | g_random_int() | 1;
    }
    return table;
}

void announcement_publish(Announcement *announcement, Conversation *control)
{
    announcement->control = control->ends;
    announcement->control_id = control->flow_id;
    announcement->link = bucket_of(table_of(control->context), control->ends, announcement->port);
    announcement->next = *announcement->link;
    if (announcement->next)
        announcement->next->link = &announcement->next;
    *announcement->link = announcement;
}

void announcement_withdraw(Announcement *announcement, Pool *pool)
{
    if (announcement->link)
        *announcement->link = announcement->next;
    if (announcement->next)
        announcement->next->link = announcement->link;
    store_clear(&announcement->name, pool);
    *announcement = (Announcement){ 0 };
}

typedef struct {
    Transaction base;
    const char *command;
    Direction direction; /* of the file */
    bool command_shown[2];
    Transfer transfer;
} DataTransaction;

typedef struct {
    DataTransaction *transaction; /* NULL for a listing */
    bool begun;
} DataState;

static void begin(Conversation *conversation, Direction direction)
{
    DataState *state = conversation->state;
    Announcement *announcement = find(conversation->context, conversation->ends);
    state->begun = true;
    if (!announcement)
        return;
    conversation->parent_id = announcement->control_id;
    if (announcement->has_file)
        state->transaction = conversation_add(conversation, &ftp_data_parser, sizeof *state->transaction);
    DataTransaction *transaction = state->transaction;
    if (transaction) {
        transaction->command = announcement->command;
        transaction->direction = direction;
        transaction->transfer.name = announcement->name;
        announcement->name = (Store){ 0 };
        transaction->base.due[TO_SERVER] = transaction->base.due[TO_CLIENT] = true;
    }
    announcement_withdraw(announcement, conversation->context->pool);
}

static size_t parse(Conversation *conversation, Direction direction, Bytes bytes)
{
    DataState *state = conversation->state;
    if (!state->begun)
        begin(conversation, direction);
    DataTransaction *transaction = state->transaction;
    if (transaction && direction == transaction->direction) {
        transfer_append(&transaction->transfer, conversation, bytes);
        transaction->base.due[direction] |= transfer_is_due(&transaction->transfer, conversation);
    }
    return bytes.length;
}

static void close_side(Conversation *conversation, Direction direction)
{
    DataTransaction *transaction = ((DataState *)conversation->state)->transaction;
    if (!transaction)
        return;
    transaction->base.finished[direction] = true;
    if (direction == transaction->direction)
        transaction->transfer.closed = transaction->base.due[direction] = true;
}

static void take_step(Conversation *conversation, Direction direction, bool recall, Step *step)
{
    DataTransaction *transaction = (DataTransaction *)step->transaction;
    Writer writer = conversation_scratch(conversation);
    for (const char *letter = transaction->command; *letter; letter++)
        write_byte(&writer, (uint8_t)g_ascii_tolower(*letter));
    step_add(step, BUF_FTP_DATA_COMMAND, written_since(&writer, 0),
             fresh_if(!transaction->command_shown[direction]));
    if (direction == transaction->direction)
        transfer_take_step(&transaction->transfer, conversation, recall, step);
    transaction->command_shown[direction] |= !recall;
    step->progress = (uint32_t)MIN(transaction->transfer.size, INT32_MAX) << 1 |
                     (transaction->transfer.closed ? PROGRESS_CLOSED : 0);
}

static void put_command(GString *out, const DataTransaction *transaction)
{
    json_open_object(out, "ftp_data");
    json_put_bytes(out, "filename", store_bytes(&transaction->transfer.name));
    json_put_text(out, "command", transaction->command);
    json_close_object(out);
}

static void describe(const Transaction *base, Direction direction, uint32_t progress, GString *out)
{
    const DataTransaction *transaction = (const DataTransaction *)base;
    const Transfer *transfer = &transaction->transfer;
    bool closed = progress & PROGRESS_CLOSED;
    put_command(out, transaction);
    if (direction == transaction->direction) {
        json_open_array(out, "files");
        transfer_put_eve(out, transfer, closed ? transfer->size : progress >> 1, closed, base->id);
        json_close_array(out);
    }
}

static bool write_file(const AppRecord *record, const RecordOptions *options G_GNUC_UNUSED, GString *out)
{
    const DataTransaction *transaction = (const DataTransaction *)record->transaction;
    put_command(out, transaction);
    transfer_put_record(out, &transaction->transfer, APP_FTP_DATA, transaction->base.id);
    return true;
}

static void record(Transaction *base, bool is_over, Scribe *scribe)
{
    const DataTransaction *transaction = (const DataTransaction *)base;
    if ((is_over || transaction->transfer.closed) && transaction_records_once(base))
        scribe->take(scribe, (AppRecord){ RECORD_FILE, transaction->direction, base, .write = write_file });
}

static void free_transaction(Transaction *base, Pool *pool)
{
    transfer_clear(&((DataTransaction *)base)->transfer, pool);
    pool_release(pool, base, sizeof(DataTransaction));
}

static void free_shared(void *shared, Pool *pool G_GNUC_UNUSED)
{
    g_free(shared);
}

const Parser ftp_data_parser = {
    .state_size = sizeof(DataState),
    .parse = parse,
    .close = close_side,
    .take_step = take_step,
    .describe = describe,
    .record = record,
    .free_transaction = free_transaction,
    .free_shared = free_shared,
};
