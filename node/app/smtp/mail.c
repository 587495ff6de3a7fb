#include "node/app/smtp/mail.h"

#include "node/base/json.h"
#include "node/parse/pieces.h"

static MailProgress progress_now(const Mail *mail)
{
    const Attachment *last = mail->last_attachment;
    MailProgress progress = {
        .last_size = last ? last->transfer.size : 0,
        .last_closed = last && last->transfer.closed,
        .recipients = mail->recipient_count,
        .attachments = mail->attachment_count,
        .stage = mail->stage,
        .has_helo = mail->helo.length > 0,
        .has_sender = mail->sender.length > 0,
    };
    for (MailField field = 0; field < FIELD_COUNT; field++)
        progress.fields |= (mail->fields[field].length > 0) << field;
    return progress;
}

static uint32_t step_count(const Mail *mail)
{
    return mail->history.length / sizeof(MailProgress);
}

/* Step 0 is the mail's start. */
static MailProgress progress_at(const Mail *mail, uint32_t step)
{
    MailProgress progress = { 0 };
    if (step > 0)
        memcpy(&progress, mail->history.at + (step - 1) * sizeof progress, sizeof progress);
    return progress;
}

static Attachment *first_due(const Mail *mail, const Conversation *conversation, uint32_t *index)
{
    Attachment *attachment = mail->first_attachment;
    for (*index = 0; attachment && !transfer_is_due(&attachment->transfer, conversation); ++*index)
        attachment = attachment->next;
    return attachment;
}

void mail_note_changes(Mail *mail, const Conversation *conversation)
{
    MailProgress shown = progress_at(mail, step_count(mail)), now = progress_now(mail);
    uint32_t index;
    mail->base.due[TO_SERVER] |= now.has_helo != shown.has_helo || now.has_sender != shown.has_sender ||
                                 now.recipients != shown.recipients ||
                                 (now.stage == MAIL_COMPLETE && shown.stage != MAIL_COMPLETE) ||
                                 first_due(mail, conversation, &index);
}

static void add_envelope(const Mail *mail, MailProgress shown, Step *step)
{
    if (mail->helo.length > 0)
        step_add(step, BUF_SMTP_HELO, store_bytes(&mail->helo), fresh_if(!shown.has_helo));
    if (mail->sender.length > 0)
        step_add(step, BUF_SMTP_MAIL_FROM, store_bytes(&mail->sender), fresh_if(!shown.has_sender));
    Bytes recipients = store_bytes(&mail->recipients);
    for (unsigned i = 0; step_wants(step, BUF_SMTP_RCPT_TO) && i < mail->recipient_count; i++)
        step_add(step, BUF_SMTP_RCPT_TO, text_split(&recipients, '\n'), fresh_if(i >= shown.recipients));
    if (mail->stage == MAIL_COMPLETE && !mail->first_attachment) {
        step_add_absent(step, BUF_FILE_DATA, SPAN_FRESH);
        step_add_absent(step, BUF_FILE_NAME, SPAN_FRESH);
    }
}

/* The bytes of attachments that are over need not last as long as the mail. */
static void drop_old_windows(Mail *mail, const Attachment *current, Pool *pool)
{
    for (Attachment *old = mail->first_attachment; old != current; old = old->next)
        store_clear(&old->transfer.window, pool);
}

void mail_take_step(Conversation *conversation, Direction direction, bool recall, Step *step)
{
    Mail *mail = (Mail *)step->transaction;
    if (direction == TO_SERVER) {
        add_envelope(mail, progress_at(mail, step_count(mail)), step);
        Attachment *attachment = recall ? NULL : first_due(mail, conversation, &step->file);
        if (attachment) {
            drop_old_windows(mail, attachment, conversation->context->pool);
            transfer_take_step(&attachment->transfer, conversation, recall, step);
            mail->base.due[TO_SERVER] =
                attachment->next && transfer_is_due(&attachment->next->transfer, conversation);
        }
        MailProgress now = progress_now(mail);
        if (!recall)
            conversation_keep(conversation, &mail->history, (Bytes){ (const uint8_t *)&now, sizeof now });
    }
    step->progress = step_count(mail);
}

static void put_envelope(GString *out, const Mail *mail, MailProgress then)
{
    json_open_object(out, "smtp");
    if (then.has_helo)
        json_put_bytes(out, "helo", store_bytes(&mail->helo));
    if (then.has_sender)
        json_put_bytes(out, "mail_from", store_bytes(&mail->sender));
    if (then.recipients > 0) {
        Bytes recipients = store_bytes(&mail->recipients);
        json_open_array(out, "rcpt_to");
        for (unsigned i = 0; i < then.recipients; i++)
            json_put_bytes(out, NULL, text_split(&recipients, '\n'));
        json_close_array(out);
    }
    json_close_object(out);
}

/* RFC 5322, section 3.4: a comma between quotes separates nothing. */
static void put_addresses(GString *out, const char *key, Bytes list)
{
    json_open_array(out, key);
    while (list.length > 0) {
        size_t end = 0;
        for (bool quoted = false; end < list.length && (quoted || list.at[end] != ','); end++)
            quoted ^= list.at[end] == '"';
        json_put_bytes(out, NULL, text_trim(bytes_head(list, end)));
        list = bytes_after(list, end + 1);
    }
    json_close_array(out);
}

static void put_email(GString *out, const Mail *mail, MailProgress then)
{
    json_open_object(out, "email");
    if (then.fields & 1 << FIELD_FROM)
        json_put_bytes(out, "from", store_bytes(&mail->fields[FIELD_FROM]));
    if (then.fields & 1 << FIELD_TO)
        put_addresses(out, "to", store_bytes(&mail->fields[FIELD_TO]));
    if (then.fields & 1 << FIELD_CC)
        put_addresses(out, "cc", store_bytes(&mail->fields[FIELD_CC]));
    json_put_text(out, "status", "PARSE_DONE");
    if (then.attachments > 0) {
        const Attachment *attachment = mail->first_attachment;
        json_open_array(out, "attachment");
        for (unsigned i = 0; i < then.attachments; i++, attachment = attachment->next)
            json_put_bytes(out, NULL, store_bytes(&attachment->transfer.name));
        json_close_array(out);
    }
    json_close_object(out);
}

static void put_files(GString *out, const Mail *mail, MailProgress then)
{
    const Attachment *attachment = mail->first_attachment;
    json_open_array(out, "files");
    for (unsigned i = 1; i < then.attachments; i++, attachment = attachment->next)
        transfer_put_eve(out, &attachment->transfer, attachment->transfer.size, true, mail->base.id);
    transfer_put_eve(out, &attachment->transfer, then.last_size, then.last_closed, mail->base.id);
    json_close_array(out);
}

void mail_describe(const Transaction *transaction, Direction direction, uint32_t progress, GString *out)
{
    static const char *const request_stages[] = { "request_started", "request_data", "request_complete" };
    static const char *const response_stages[] = { "response_started", "response_data", "response_complete" };
    const Mail *mail = (const Mail *)transaction;
    MailProgress then = progress_at(mail, progress);

    json_put_text(out, "ts_progress", request_stages[then.stage]);
    json_put_text(out, "tc_progress", response_stages[then.stage]);
    put_envelope(out, mail, then);
    if (then.stage > MAIL_ENVELOPE)
        put_email(out, mail, then);
    if (then.attachments > 0 && direction == TO_SERVER)
        put_files(out, mail, then);
}

static bool write_record(const AppRecord *record, const RecordOptions *options G_GNUC_UNUSED, GString *out)
{
    const Mail *mail = (const Mail *)record->transaction;
    MailProgress now = progress_now(mail);
    if (record->type == RECORD_SMTP)
        json_put_number(out, "tx_id", mail->base.id);
    put_envelope(out, mail, now);
    if (mail->has_message)
        put_email(out, mail, now);
    if (record->type == RECORD_FILE)
        transfer_put_record(out, record->part, APP_SMTP, mail->base.id);
    return true;
}

void mail_record(Transaction *transaction, bool is_over, Scribe *scribe)
{
    const Mail *mail = (const Mail *)transaction;
    if (!is_over || !transaction_records_once(transaction))
        return;
    for (const Attachment *each = mail->first_attachment; each; each = each->next)
        scribe->take(scribe,
                     (AppRecord){ RECORD_FILE, TO_SERVER, transaction, &each->transfer, write_record });
    scribe->take(scribe, (AppRecord){ RECORD_SMTP, TO_SERVER, transaction, .write = write_record });
}

void mail_free(Transaction *transaction, Pool *pool)
{
    Mail *mail = (Mail *)transaction;
    while (mail->first_attachment) {
        Attachment *attachment = mail->first_attachment;
        mail->first_attachment = attachment->next;
        transfer_clear(&attachment->transfer, pool);
        pool_release(pool, attachment, sizeof *attachment);
    }
    for (MailField field = 0; field < FIELD_COUNT; field++)
        store_clear(&mail->fields[field], pool);
    store_clear(&mail->helo, pool);
    store_clear(&mail->sender, pool);
    store_clear(&mail->recipients, pool);
    store_clear(&mail->history, pool);
    pool_release(pool, mail, sizeof *mail);
}
