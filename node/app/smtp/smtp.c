#include "node/app/smtp/smtp.h"

#include "node/app/smtp/mime.h"

enum { READY = 220, START_MAIL_INPUT = 354 };

typedef struct {
    Mail *mail; /* the one that is open, or NULL */
    Partial partial[2];
    Store helo;
    Mime mime;

    bool in_data;
    uint64_t chunk_left; /* of BDAT (RFC 3030) */
    bool last_chunk;
    Partial chunk_line;

    /* Replies come in the order of their commands (RFC 2920), which are numbered from 1. */
    bool greeted;
    uint64_t commands, replies;
    uint64_t data_command, starttls_command;
} SmtpState;

/* Returns NULL, and makes the conversation deaf, if there is no room for a mail. */
static Mail *open_mail(Conversation *conversation)
{
    SmtpState *state = conversation->state;
    if (state->mail)
        return state->mail;
    state->mail = conversation_add(conversation, &smtp_parser, sizeof *state->mail);
    if (state->mail)
        conversation_keep(conversation, &state->mail->helo, store_bytes(&state->helo));
    else
        conversation->deaf = true;
    return state->mail;
}

static void end_mail(Conversation *conversation)
{
    SmtpState *state = conversation->state;
    Mail *mail = g_steal_pointer(&state->mail);
    mime_finish(&state->mime, conversation);
    state->in_data = false;
    if (!mail)
        return;
    mail->has_message = mail->stage == MAIL_DATA;
    mail->stage = MAIL_COMPLETE;
    mail_note_changes(mail, conversation);
    transaction_finish(&mail->base);
}

static void raise_event(Conversation *conversation, Event event)
{
    Mail *mail = open_mail(conversation);
    if (mail)
        transaction_raise_for_both(&mail->base, event);
}

static Bytes first_word(Bytes text)
{
    text = text_trim(text);
    return text_split(&text, ' ');
}

static void read_helo(Conversation *conversation, Mail *mail, Bytes argument)
{
    SmtpState *state = conversation->state;
    if (state->helo.length == 0 && conversation_keep(conversation, &state->helo, first_word(argument)))
        conversation_keep(conversation, &mail->helo, first_word(argument));
}

static void read_mail_from(Conversation *conversation, Mail *mail, Bytes argument)
{
    if (mail->sender.length > 0) {
        end_mail(conversation);
        mail = open_mail(conversation);
    }
    text_split(&argument, ':');
    if (mail)
        conversation_keep(conversation, &mail->sender, first_word(argument));
}

static void read_rcpt_to(Conversation *conversation, Mail *mail, Bytes argument)
{
    text_split(&argument, ':');
    if (mail->recipient_count == MAIL_MAX_RECIPIENTS)
        counters_raise(conversation->context->counters, COUNT_MAIL_LIMIT, 1);
    else if (conversation_keep_item(conversation, &mail->recipients, first_word(argument)))
        mail->recipient_count++;
}

static void read_data(Conversation *conversation, Mail *mail, Bytes argument G_GNUC_UNUSED)
{
    SmtpState *state = conversation->state;
    state->in_data = true;
    state->data_command = state->commands;
    mail->stage = MAIL_DATA;
}

static void read_bdat(Conversation *conversation, Mail *mail, Bytes argument)
{
    enum { MAX_DIGITS = 18 };
    SmtpState *state = conversation->state;
    argument = text_trim(argument);
    Bytes size = bytes_head(text_split(&argument, ' '), MAX_DIGITS);
    for (size_t i = 0; i < size.length && g_ascii_isdigit(size.at[i]); i++)
        state->chunk_left = state->chunk_left * 10 + (size.at[i] - '0');
    state->last_chunk = text_starts_with(text_trim(argument), BYTES("LAST"));
    mail->stage = MAIL_DATA;
}

static void read_rset(Conversation *conversation, Mail *mail G_GNUC_UNUSED, Bytes argument G_GNUC_UNUSED)
{
    end_mail(conversation);
}

static void read_starttls(Conversation *conversation, Mail *mail G_GNUC_UNUSED, Bytes argument G_GNUC_UNUSED)
{
    SmtpState *state = conversation->state;
    state->starttls_command = state->commands;
}

static void read_command(Conversation *conversation, Bytes line)
{
    static const struct {
        const char *name;
        void (*read)(Conversation *conversation, Mail *mail, Bytes argument);
    } commands[] = {
        { "EHLO", read_helo },       { "HELO", read_helo },         { "MAIL FROM", read_mail_from },
        { "RCPT TO", read_rcpt_to }, { "DATA", read_data },         { "BDAT", read_bdat },
        { "RSET", read_rset },       { "STARTTLS", read_starttls },
    };
    SmtpState *state = conversation->state;
    state->commands++;
    conversation->flush_stream[TO_SERVER] = true;
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        Bytes name = bytes_of_text(commands[i].name);
        if (text_starts_with(line, name) && open_mail(conversation))
            commands[i].read(conversation, state->mail, bytes_after(line, name.length));
    }
}

static void read_client_line(Conversation *conversation, Line line)
{
    SmtpState *state = conversation->state;
    if (!state->in_data) {
        line_count_if_cut(conversation, line);
        if (line.first)
            read_command(conversation, line.text);
    } else if (line.first && bytes_equal(line.text, BYTES("."))) {
        state->commands++;
        end_mail(conversation);
    } else {
        mime_read_line(&state->mime, conversation, state->mail, line);
    }
}

/* A line may go on in the next chunk. */
static void read_chunk(Conversation *conversation, Bytes *bytes)
{
    SmtpState *state = conversation->state;
    Bytes chunk = bytes_head(*bytes, state->chunk_left);
    *bytes = bytes_after(*bytes, chunk.length);
    state->chunk_left -= chunk.length;

    Line line;
    while (partial_next_line(&state->chunk_line, conversation, &chunk, &line))
        mime_read_line(&state->mime, conversation, state->mail, line);
    if (state->chunk_left > 0 || !state->last_chunk)
        return;
    line = (Line){ .text = store_bytes(&state->chunk_line.held), .first = !state->chunk_line.in_line };
    if (line.text.length > 0)
        mime_read_line(&state->mime, conversation, state->mail, line);
    partial_clear(&state->chunk_line, conversation->context->pool);
    state->last_chunk = false;
    end_mail(conversation);
}

static void read_client(Conversation *conversation, Bytes bytes)
{
    SmtpState *state = conversation->state;
    Line line;
    while (!conversation->deaf) {
        if (state->chunk_left > 0 || state->last_chunk)
            read_chunk(conversation, &bytes);
        if (!partial_next_line(&state->partial[TO_SERVER], conversation, &bytes, &line))
            break;
        read_client_line(conversation, line);
    }
    if (state->mail)
        mail_note_changes(state->mail, conversation);
}

static void read_answer(Conversation *conversation, uint64_t command, unsigned code)
{
    SmtpState *state = conversation->state;
    if (command == state->starttls_command && code == READY) {
        end_mail(conversation);
        conversation->upgrade = true;
        conversation->upgrade_to = APP_TLS;
    } else if (command == state->starttls_command) {
        raise_event(conversation, EVENT_SMTP_TLS_REJECTED);
    } else if (command == state->data_command) {
        state->in_data = false;
        raise_event(conversation, EVENT_SMTP_DATA_COMMAND_REJECTED);
    }
}

/* Section 4.2: a hyphen after the code means that a further line follows. */
static void read_reply(Conversation *conversation, Bytes line)
{
    SmtpState *state = conversation->state;
    unsigned code = text_reply_code(line);
    if (code == 0) {
        raise_event(conversation, EVENT_SMTP_INVALID_REPLY);
        conversation_give_up(conversation, COUNT_APP_MALFORMED);
        return;
    }
    if (bytes_start_with(bytes_after(line, 3), BYTES("-")))
        return;
    bool greeting = !state->greeted && code == READY;
    state->greeted = true;
    if (greeting)
        return;
    conversation->flush_stream[TO_CLIENT] = true;
    if (code == START_MAIL_INPUT) /* only DATA gets it, so a count that went wrong is put right */
        state->replies = state->data_command;
    else if (state->replies < state->commands)
        read_answer(conversation, ++state->replies, code);
}

static size_t parse(Conversation *conversation, Direction direction, Bytes bytes)
{
    SmtpState *state = conversation->state;
    if (direction == TO_SERVER) {
        read_client(conversation, bytes);
        return bytes.length;
    }
    Bytes rest = bytes;
    Line line;
    while (!conversation->deaf && !conversation->upgrade &&
           partial_next_line(&state->partial[TO_CLIENT], conversation, &rest, &line))
        if (line.first)
            read_reply(conversation, line.text);
    return bytes.length - (conversation->upgrade ? rest.length : 0);
}

static void close_side(Conversation *conversation, Direction direction)
{
    if (direction == TO_SERVER)
        end_mail(conversation);
}

static void free_state(Conversation *conversation)
{
    SmtpState *state = conversation->state;
    Pool *pool = conversation->context->pool;
    partial_clear(&state->partial[TO_SERVER], pool);
    partial_clear(&state->partial[TO_CLIENT], pool);
    partial_clear(&state->chunk_line, pool);
    store_clear(&state->helo, pool);
    mime_clear(&state->mime, pool);
}

const Parser smtp_parser = {
    .state_size = sizeof(SmtpState),
    .parse = parse,
    .close = close_side,
    .take_step = mail_take_step,
    .describe = mail_describe,
    .record = mail_record,
    .free_transaction = mail_free,
    .free_state = free_state,
};
