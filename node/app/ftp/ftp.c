#include "node/app/ftp/ftp.h"

#include "node/app/ftp/data.h"
#include "node/base/json.h"
#include "node/parse/pieces.h"

enum { ENTERING_PASSIVE = 227, ENTERING_EXTENDED_PASSIVE = 229, SECURITY_ACCEPTED = 234, FIRST_FINAL = 200 };
enum { CODE_SIZE = 4, LONGEST_REPLIES = 16 << 10 };

typedef enum { PLAIN, ACTIVE, EXTENDED_ACTIVE, PASSIVE, MOVES_FILE, LISTS } CommandKind;

typedef struct {
    const char *name;
    CommandKind kind;
} Command;

/* clang-format off */
static const Command commands[] = {
    { "PORT", ACTIVE }, { "EPRT", EXTENDED_ACTIVE }, { "PASV", PASSIVE }, { "EPSV", PASSIVE },
    { "RETR", MOVES_FILE }, { "STOR", MOVES_FILE }, { "STOU", MOVES_FILE }, { "APPE", MOVES_FILE },
    { "LIST", LISTS }, { "NLST", LISTS }, { "MLSD", LISTS },
    { "USER" }, { "PASS" }, { "ABOR" }, { "ACCT" }, { "ALLO" }, { "CDUP" }, { "CHMOD" }, { "CWD" }, { "DELE" },
    { "HELP" }, { "IDLE" }, { "MAIL" }, { "MDTM" }, { "MKD" }, { "MLFL" }, { "MODE" }, { "MRCP" }, { "MRSQ" },
    { "MSAM" }, { "MSND" }, { "MSOM" }, { "NOOP" }, { "PWD" }, { "QUIT" }, { "REIN" }, { "REST" }, { "RMD" },
    { "RNFR" }, { "RNTO" }, { "SITE" }, { "SIZE" }, { "SMNT" }, { "STAT" }, { "STRU" }, { "SYST" }, { "TYPE" },
    { "UMASK" },
};
/* clang-format on */

typedef struct {
    Transaction base;
    const Command *command; /* NULL for a greeting, or a command that Suricata does not know */
    Store argument;         /* ends with a 0, which rules see too, as they do in Suricata */
    Store replies;          /* a list of lines */
    uint16_t port;          /* of the data connection that it sets up */
    bool bounce;            /* that is to another host than the client */
    bool starts_tls;
    bool command_cut, answered;
} Exchange;

/* Step.progress is the length of `replies`, and these. */
enum {
    PROGRESS_ANSWERED = 1 << 16,
    PROGRESS_HAS_PORT = 1 << 17,
    PROGRESS_REPLY_CUT = 1 << 18,
    PROGRESS_LENGTH = PROGRESS_ANSWERED - 1
};

typedef struct {
    Partial partial[2];
    uint16_t port; /* that the next transfer will use, or 0 */
    Announcement announcement;
} FtpState;

/* RFC 775 puts an X before some. */
static const Command *find_command(Bytes word)
{
    word = bytes_after(word, text_starts_with(word, BYTES("X")));
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (text_starts_with(word, bytes_of_text(commands[i].name)))
            return &commands[i];
    return NULL;
}

/* Skips to the next number and takes it. 0 if there is none. */
static unsigned take_number(Bytes *text)
{
    size_t end = 0;
    while (end < text->length && !g_ascii_isdigit(text->at[end]))
        end++;
    unsigned number = 0;
    for (; end < text->length && g_ascii_isdigit(text->at[end]); end++)
        number = MIN(number * 10 + (unsigned)(text->at[end] - '0'), UINT16_MAX + 1);
    *text = bytes_after(*text, end);
    return number;
}

/* RFC 959, section 4.1.2: "h1,h2,h3,h4,p1,p2". Returns the port. */
static uint16_t read_host_port(Bytes text, Address *host)
{
    for (size_t i = 0; i < sizeof host->words[0]; i++)
        host->bytes[i] = (uint8_t)take_number(&text);
    unsigned high = take_number(&text);
    return (uint16_t)(high << 8 | take_number(&text));
}

/* RFC 2428, sections 2 and 3: "|family|address|port|" */
static uint16_t read_extended_port(Bytes text)
{
    for (int i = 0; i < 3; i++)
        text_split(&text, '|');
    return (uint16_t)take_number(&text);
}

static void announce(Conversation *conversation, const Command *command, Bytes name)
{
    FtpState *state = conversation->state;
    Announcement *announcement = &state->announcement;
    if (state->port == 0)
        return;
    announcement_withdraw(announcement, conversation->context->pool);
    announcement->port = state->port;
    announcement->command = command->name;
    announcement->has_file = command->kind == MOVES_FILE;
    state->port = 0;
    if (conversation_keep(conversation, &announcement->name, name))
        announcement_publish(announcement, conversation);
}

static void obey(Conversation *conversation, Exchange *exchange, Bytes argument)
{
    FtpState *state = conversation->state;
    Address host = { 0 };
    switch (exchange->command->kind) {
    case ACTIVE:
        state->port = exchange->port = read_host_port(argument, &host);
        exchange->bounce = exchange->port != 0 && host.words[0] != conversation->ends->source.words[0];
        break;
    case EXTENDED_ACTIVE:
        state->port = exchange->port = read_extended_port(argument);
        break;
    case MOVES_FILE:
    case LISTS:
        announce(conversation, exchange->command, argument);
        break;
    default:
        break;
    }
}

static Exchange *add_exchange(Conversation *conversation)
{
    Exchange *exchange = conversation_add(conversation, &ftp_parser, sizeof *exchange);
    conversation->deaf |= !exchange;
    return exchange;
}

static void read_command(Conversation *conversation, Line line)
{
    Exchange *exchange = add_exchange(conversation);
    if (!exchange)
        return;
    line_count_if_cut(conversation, line);
    Bytes argument = line.text;
    exchange->command = find_command(text_split(&argument, ' '));
    exchange->starts_tls =
        text_starts_with(line.text, BYTES("AUTH TLS")) || text_starts_with(line.text, BYTES("AUTH SSL"));
    exchange->command_cut = line.ending.length == 0;
    exchange->base.due[TO_SERVER] = true;
    if (exchange->command_cut)
        transaction_raise(&exchange->base, TO_SERVER, EVENT_FTP_REQUEST_TOO_LONG);
    if (!exchange->command)
        return;
    if (argument.length > 0 && conversation_keep(conversation, &exchange->argument, argument))
        conversation_keep(conversation, &exchange->argument, BYTES("\0"));
    obey(conversation, exchange, argument);
}

/* The oldest command that has no final reply, or else the latest. A greeting answers none. */
static Exchange *awaiting_reply(Conversation *conversation)
{
    for (Transaction *transaction = conversation->first; transaction; transaction = transaction->next)
        if (!((Exchange *)transaction)->answered)
            return (Exchange *)transaction;
    Transaction *last = conversation->last;
    return last && last->due[TO_CLIENT] ? (Exchange *)last : add_exchange(conversation);
}

static void conclude(Conversation *conversation, Exchange *exchange, unsigned code, Bytes text)
{
    FtpState *state = conversation->state;
    if (code == ENTERING_PASSIVE)
        state->port = exchange->port = read_host_port(text, &(Address){ 0 });
    if (code == ENTERING_EXTENDED_PASSIVE)
        state->port = exchange->port = read_extended_port(text);
    if (code == SECURITY_ACCEPTED && exchange->starts_tls &&
        conversation->context->settings->ftp_follow_auth_tls) {
        conversation->upgrade = true;
        conversation->upgrade_to = APP_TLS;
    }
    exchange->answered = exchange->base.due[TO_CLIENT] = true;
    transaction_finish(&exchange->base);
}

/* RFC 959, section 4.2: the last line of a reply has a space after its code. 0 for another line. */
static unsigned last_line_code(Bytes line)
{
    return line.length < CODE_SIZE || line.at[CODE_SIZE - 1] == ' ' ? text_reply_code(line) : 0;
}

static void read_reply(Conversation *conversation, Line line)
{
    Exchange *exchange = awaiting_reply(conversation);
    if (!exchange)
        return;
    line_count_if_cut(conversation, line);
    if (exchange->replies.length < LONGEST_REPLIES)
        conversation_keep_item(conversation, &exchange->replies, line.text);
    else
        app_count(conversation->context, COUNT_FIELD_LIMIT, true);
    if (line.ending.length == 0)
        transaction_raise(&exchange->base, TO_CLIENT, EVENT_FTP_RESPONSE_TOO_LONG);
    unsigned code = text_reply_code(line.text);
    if (code == 0 || code >= FIRST_FINAL)
        conclude(conversation, exchange, last_line_code(line.text), bytes_after(line.text, CODE_SIZE));
}

static size_t parse(Conversation *conversation, Direction direction, Bytes bytes)
{
    FtpState *state = conversation->state;
    Bytes rest = bytes;
    Line line;
    while (!conversation->deaf && !conversation->upgrade &&
           partial_next_line(&state->partial[direction], conversation, &rest, &line))
        if (line.first)
            (direction == TO_SERVER ? read_command : read_reply)(conversation, line);
    return bytes.length - (conversation->upgrade ? rest.length : 0);
}

static Bytes reply_text(Bytes line)
{
    return bytes_after(line, last_line_code(line) ? CODE_SIZE : 0);
}

static void take_step(Conversation *conversation G_GNUC_UNUSED, Direction direction,
                      bool recall G_GNUC_UNUSED, Step *step)
{
    const Exchange *exchange = (const Exchange *)step->transaction;
    step->progress =
        exchange->replies.length | (exchange->answered ? PROGRESS_ANSWERED : 0) |
        (exchange->port ? PROGRESS_HAS_PORT : 0) |
        (event_list_has(&exchange->base.events, EVENT_FTP_RESPONSE_TOO_LONG) ? PROGRESS_REPLY_CUT : 0);
    if (!exchange->command)
        return;
    if (direction == TO_SERVER) {
        step_add(step, BUF_FTP_COMMAND, bytes_of_text(exchange->command->name), SPAN_FRESH);
        step_add_unless_empty(step, BUF_FTP_COMMAND_DATA, store_bytes(&exchange->argument), SPAN_FRESH);
        if (exchange->command->kind == ACTIVE)
            step_add_number(step, BUF_FTP_BOUNCE, exchange->bounce, SPAN_FRESH);
    } else {
        for (Bytes lines = store_bytes(&exchange->replies); lines.length > 0;)
            step_add(step, BUF_FTP_REPLY, reply_text(text_split(&lines, '\n')), SPAN_FRESH);
    }
}

static void put_codes(GString *out, Bytes replies)
{
    bool opened = false;
    while (replies.length > 0) {
        Bytes line = text_split(&replies, '\n');
        if (last_line_code(line) == 0)
            continue;
        if (!opened)
            json_open_array(out, "completion_code");
        opened = true;
        json_put_bytes(out, NULL, bytes_head(line, CODE_SIZE - 1));
    }
    if (opened)
        json_close_array(out);
}

static void put_replies(GString *out, Bytes replies)
{
    put_codes(out, replies);
    json_open_array(out, "reply");
    for (Bytes lines = replies; lines.length > 0;)
        json_put_bytes(out, NULL, reply_text(text_split(&lines, '\n')));
    json_close_array(out);
}

static void describe(const Transaction *transaction, Direction direction G_GNUC_UNUSED, uint32_t progress,
                     GString *out)
{
    const Exchange *exchange = (const Exchange *)transaction;
    CommandKind kind = exchange->command ? exchange->command->kind : PLAIN;
    json_open_object(out, "ftp");
    if (exchange->command) {
        json_put_text(out, "command", exchange->command->name);
        if (exchange->argument.length > 0) {
            json_put_bytes(out, "command_data",
                           (Bytes){ exchange->argument.at, exchange->argument.length - 1 });
            json_put_bool(out, "command_truncated", exchange->command_cut);
        }
    }
    if (progress & PROGRESS_LENGTH)
        put_replies(out, bytes_head(store_bytes(&exchange->replies), progress & PROGRESS_LENGTH));
    if (progress & PROGRESS_HAS_PORT)
        json_put_number(out, "dynamic_port", exchange->port);
    if (kind == ACTIVE || kind == EXTENDED_ACTIVE || kind == PASSIVE)
        json_put_text(out, "mode", kind == PASSIVE ? "passive" : "active");
    json_put_text(out, "reply_received", progress & PROGRESS_ANSWERED ? "yes" : "no");
    json_put_bool(out, "reply_truncated", progress & PROGRESS_REPLY_CUT);
    json_close_object(out);
}

static void free_transaction(Transaction *transaction, Pool *pool)
{
    Exchange *exchange = (Exchange *)transaction;
    store_clear(&exchange->argument, pool);
    store_clear(&exchange->replies, pool);
    pool_release(pool, exchange, sizeof *exchange);
}

static void free_state(Conversation *conversation)
{
    FtpState *state = conversation->state;
    partial_clear(&state->partial[TO_SERVER], conversation->context->pool);
    partial_clear(&state->partial[TO_CLIENT], conversation->context->pool);
    announcement_withdraw(&state->announcement, conversation->context->pool);
}

const Parser ftp_parser = {
    .state_size = sizeof(FtpState),
    .parse = parse,
    .take_step = take_step,
    .describe = describe,
    .free_transaction = free_transaction,
    .free_state = free_state,
};
