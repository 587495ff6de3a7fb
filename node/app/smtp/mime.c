#include "node/app/smtp/mime.h"

enum { LONGEST_HEADER = 8192, MAX_NESTING = 32, LONGEST_NAME = 255 };

typedef struct {
    Bytes name;
    Bytes value; /* without its quotes, but with the backslashes that were between them */
    bool quoted;
} Parameter;

/* The length of the text before the first `stop` that is neither quoted nor escaped. */
static size_t unquoted_span(Bytes text, uint8_t stop)
{
    size_t end = 0;
    for (bool quoted = false; end < text.length && (quoted || text.at[end] != stop); end++) {
        quoted ^= text.at[end] == '"';
        end += text.at[end] == '\\' && end + 1 < text.length && text.at[end + 1] == '"';
    }
    return end;
}

/* RFC 2045, section 5.1: takes the next `name=value;` or `name="value";` */
static Parameter next_parameter(Bytes *field)
{
    Bytes value = bytes_head(*field, unquoted_span(*field, ';'));
    *field = bytes_after(*field, value.length + 1);
    Bytes name = text_trim(text_split(&value, '='));
    value = text_trim(value);
    if (!bytes_start_with(value, BYTES("\"")))
        return (Parameter){ name, value, false };
    value = bytes_after(value, 1);
    return (Parameter){ name, bytes_head(value, unquoted_span(value, '"')), true };
}

static Bytes find_boundary(Bytes field)
{
    while (field.length > 0) {
        Parameter parameter = next_parameter(&field);
        if (bytes_equal_nocase(parameter.name, BYTES("boundary")))
            return parameter.value;
    }
    return field;
}

/*
 * RFC 2231: a value may come as `key*0`, `key*1` and so on, and a star at the end adds `charset'language'`.
 */
static void write_name_part(Writer *writer, Parameter parameter)
{
    Bytes value = parameter.value;
    if (writer->length == 0 && parameter.name.at[parameter.name.length - 1] == '*') {
        text_split(&value, '\'');
        text_split(&value, '\'');
        value = value.length > 0 ? value : parameter.value;
    }
    for (size_t i = 0; i < value.length; i++)
        if (!parameter.quoted || !bytes_start_with(bytes_after(value, i), BYTES("\\\"")))
            write_byte(writer, value.at[i]);
}

/* The first header that names a part holds. */
static void read_name(Mime *mime, Conversation *conversation, Bytes field, Bytes key)
{
    uint8_t name[LONGEST_NAME + 1];
    Writer writer = WRITER_OVER(name);
    while (mime->name.length == 0 && field.length > 0) {
        Parameter parameter = next_parameter(&field);
        Bytes suffix = parameter.name;
        if (bytes_equal_nocase(text_split(&suffix, '*'), key))
            write_name_part(&writer, parameter);
    }
    app_count(conversation->context, COUNT_FIELD_LIMIT, writer.length > LONGEST_NAME);
    conversation_keep(conversation, &mime->name, bytes_head(written_since(&writer, 0), LONGEST_NAME));
}

static unsigned nesting(const Mime *mime)
{
    unsigned depth = 0;
    for (Bytes list = store_bytes(&mime->boundaries); list.length > 0; depth++)
        text_split(&list, '\n');
    return depth;
}

static void read_content_type(Mime *mime, Conversation *conversation, Bytes value)
{
    Bytes boundary = find_boundary(value);
    if (boundary.length > 0 && nesting(mime) < MAX_NESTING)
        conversation_keep_item(conversation, &mime->boundaries, boundary);
    else if (boundary.length > 0)
        counters_raise(conversation->context->counters, COUNT_MAIL_LIMIT, 1);
    read_name(mime, conversation, value, BYTES("name"));
    mime->is_message = text_starts_with(value, BYTES("message/rfc822"));
}

static TransferEncoding encoding_named(Bytes name)
{
    if (bytes_equal_nocase(name, BYTES("base64")))
        return ENCODING_BASE64;
    return bytes_equal_nocase(name, BYTES("quoted-printable")) ? ENCODING_QUOTED_PRINTABLE : ENCODING_NONE;
}

static void end_header(Mime *mime, Conversation *conversation, Mail *mail)
{
    static const char *const field_names[FIELD_COUNT] = { "from", "to", "cc" };
    Bytes value = store_bytes(&mime->header), name = text_split(&value, ':');
    value = text_trim(value);
    mime->header.length = 0;

    if (bytes_equal_nocase(name, BYTES("content-type")))
        read_content_type(mime, conversation, value);
    else if (bytes_equal_nocase(name, BYTES("content-disposition")))
        read_name(mime, conversation, value, BYTES("filename"));
    else if (bytes_equal_nocase(name, BYTES("content-transfer-encoding")))
        mime->encoding = encoding_named(value);
    for (MailField field = 0; !mime->past_first_headers && field < FIELD_COUNT; field++)
        if (mail->fields[field].length == 0 && bytes_equal_nocase(name, bytes_of_text(field_names[field])))
            conversation_keep(conversation, &mail->fields[field], value);
}

static void open_file(Mime *mime, Conversation *conversation, Mail *mail)
{
    if (mail->attachment_count == MAIL_MAX_ATTACHMENTS) {
        counters_raise(conversation->context->counters, COUNT_MAIL_LIMIT, 1);
        return;
    }
    Attachment *attachment = pool_alloc0(conversation->context->pool, sizeof *attachment);
    if (!attachment) {
        conversation_give_up(conversation, COUNT_APP_MEMCAP);
        return;
    }
    attachment->transfer.name = mime->name;
    mime->name = (Store){ 0 };
    mime->file = &attachment->transfer;
    *(mail->last_attachment ? &mail->last_attachment->next : &mail->first_attachment) = attachment;
    mail->last_attachment = attachment;
    mail->attachment_count++;
}

/* RFC 2045, section 6.7. A malformed escape gives nothing. */
static void write_quoted_printable(Writer *writer, Line line)
{
    for (Cursor text = cursor_over(line.text); text.left > 0;) {
        uint8_t byte = cursor_u8(&text);
        if (byte != '=') {
            write_byte(writer, byte);
            continue;
        }
        if (text.left == 0)
            return;
        int high = g_ascii_xdigit_value((char)cursor_u8(&text));
        int low = g_ascii_xdigit_value((char)cursor_u8(&text));
        if (high >= 0 && low >= 0)
            write_byte(writer, (uint8_t)(high << 4 | low));
    }
    write_bytes(writer, line.ending);
}

static void read_file_line(Mime *mime, Conversation *conversation, Line line)
{
    uint8_t decoded[LINE_LIMIT + 2];
    Writer writer = WRITER_OVER(decoded);
    write_bytes(&writer, bytes_after(BYTES("\r\n"), 2 - mime->held_break));
    mime->held_break = 0;
    if (mime->encoding == ENCODING_BASE64) {
        writer.length = g_base64_decode_step((const char *)line.text.at, line.text.length, decoded,
                                             &mime->base64_state, &mime->base64_bits);
    } else if (mime->encoding == ENCODING_QUOTED_PRINTABLE && line.text.length > 0) {
        write_quoted_printable(&writer, line);
    } else {
        write_bytes(&writer, line.text);
        mime->held_break = (uint8_t)line.ending.length;
    }
    transfer_append(mime->file, conversation, written_since(&writer, 0));
}

static void begin_part(Mime *mime, Conversation *conversation)
{
    if (mime->file) {
        if (mime->encoding == ENCODING_BASE64) /* its last group may lack the padding */
            read_file_line(mime, conversation, (Line){ .text = BYTES("==") });
        mime->file->closed = true;
        conversation->flush_stream[TO_SERVER] = true;
    }
    mime->file = NULL;
    mime->in_body = mime->is_message = false;
    mime->encoding = ENCODING_NONE;
    mime->name.length = mime->header.length = 0;
    mime->held_break = 0;
    mime->base64_state = 0;
}

static void begin_body(Mime *mime, Conversation *conversation, Mail *mail)
{
    mime->in_body = mime->past_first_headers = true;
    if (mime->is_message && mime->encoding == ENCODING_NONE)
        begin_part(mime, conversation);
    else if (mime->name.length > 0)
        open_file(mime, conversation, mail);
}

/* RFC 5322, section 2.2.3: a line that starts with white space continues the header. */
static void read_header_line(Mime *mime, Conversation *conversation, Mail *mail, Line line)
{
    bool empty = line.text.length == 0;
    if (line.first && (empty || (line.text.at[0] != ' ' && line.text.at[0] != '\t')))
        end_header(mime, conversation, mail);
    Bytes text = line.first ? text_trim(line.text) : line.text;
    size_t room = LONGEST_HEADER - mime->header.length;
    app_count(conversation->context, COUNT_FIELD_LIMIT, text.length > room);
    if (line.first && empty)
        begin_body(mime, conversation, mail);
    else
        conversation_keep(conversation, &mime->header, bytes_head(text, room));
}

/* RFC 2046, section 5.1.1. The boundary of an outer part also ends the inner ones. */
static bool read_boundary(Mime *mime, Conversation *conversation, Bytes line)
{
    if (!bytes_start_with(line, BYTES("--")))
        return false;
    line = bytes_after(line, 2);
    Bytes list = store_bytes(&mime->boundaries), found = { 0 };
    while (list.length > 0) {
        Bytes boundary = text_split(&list, '\n');
        if (boundary.length >= found.length && bytes_start_with(line, boundary))
            found = boundary;
    }
    if (found.length == 0)
        return false;

    begin_part(mime, conversation);
    mime->in_body = bytes_start_with(bytes_after(line, found.length), BYTES("--"));
    mime->boundaries.length =
        (uint32_t)(found.at - mime->boundaries.at + (mime->in_body ? 0 : found.length + 1));
    return true;
}

void mime_read_line(Mime *mime, Conversation *conversation, Mail *mail, Line line)
{
    if (line.first && read_boundary(mime, conversation, line.text))
        return;
    if (!mime->in_body)
        read_header_line(mime, conversation, mail, line);
    else if (mime->file)
        read_file_line(mime, conversation, line);
}

void mime_finish(Mime *mime, Conversation *conversation)
{
    begin_part(mime, conversation);
    mime_clear(mime, conversation->context->pool);
}

void mime_clear(Mime *mime, Pool *pool)
{
    store_clear(&mime->header, pool);
    store_clear(&mime->name, pool);
    store_clear(&mime->boundaries, pool);
    *mime = (Mime){ 0 };
}
