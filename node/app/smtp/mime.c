#include "node/app/smtp/mime.h"

enum { LONGEST_HEADER = 8192, LONGEST_BOUNDARIES = 4096, LONGEST_NAME = 255 };

/* RFC 2045, section 5.1: the value of `; name=value` or `; name="value"`, or no bytes. */
static Bytes find_parameter(Bytes field, Bytes name)
{
    while (field.length > 0) {
        size_t end = 0;
        for (bool quoted = false; end < field.length && (quoted || field.at[end] != ';'); end++)
            quoted ^= field.at[end] == '"';
        Bytes value = bytes_head(field, end);
        field = bytes_after(field, end + 1);
        if (!bytes_equal_nocase(text_trim(text_split(&value, '=')), name))
            continue;
        value = text_trim(value);
        if (!bytes_start_with(value, BYTES("\"")))
            return value;
        value = bytes_after(value, 1);
        return text_split(&value, '"');
    }
    return field;
}

static void set_name(Mime *mime, Conversation *conversation, Bytes name)
{
    if (name.length == 0)
        return;
    mime->name.length = 0;
    conversation_keep(conversation, &mime->name, bytes_head(name, LONGEST_NAME));
}

static void read_content_type(Mime *mime, Conversation *conversation, Bytes value)
{
    Bytes boundary = find_parameter(value, BYTES("boundary"));
    if (boundary.length > 0 && mime->boundaries.length + boundary.length < LONGEST_BOUNDARIES)
        conversation_keep_item(conversation, &mime->boundaries, boundary);
    else if (boundary.length > 0)
        conversation->context->counters->of[COUNT_MAIL_LIMIT]++;
    if (mime->name.length == 0)
        set_name(mime, conversation, find_parameter(value, BYTES("name")));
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
        set_name(mime, conversation, find_parameter(value, BYTES("filename")));
    else if (bytes_equal_nocase(name, BYTES("content-transfer-encoding")))
        mime->encoding = encoding_named(value);
    for (MailField field = 0; !mime->past_first_headers && field < FIELD_COUNT; field++)
        if (mail->fields[field].length == 0 && bytes_equal_nocase(name, bytes_of_text(field_names[field])))
            conversation_keep(conversation, &mail->fields[field], value);
}

static void open_file(Mime *mime, Conversation *conversation, Mail *mail)
{
    if (mail->attachment_count == MAIL_MAX_ATTACHMENTS) {
        conversation->context->counters->of[COUNT_MAIL_LIMIT]++;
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

static void begin_part(Mime *mime, Conversation *conversation)
{
    if (mime->file) {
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
    if (mime->name.length > 0)
        open_file(mime, conversation, mail);
    else if (mime->is_message)
        begin_part(mime, conversation);
}

/* RFC 5322, section 2.2.3: a line that starts with white space continues the header. */
static void read_header_line(Mime *mime, Conversation *conversation, Mail *mail, Line line)
{
    bool empty = line.text.length == 0;
    if (line.first && (empty || (line.text.at[0] != ' ' && line.text.at[0] != '\t')))
        end_header(mime, conversation, mail);
    if (line.first && empty)
        begin_body(mime, conversation, mail);
    else
        conversation_keep(conversation, &mime->header,
                          bytes_head(line.text, LONGEST_HEADER - mime->header.length));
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

/* RFC 2045, section 6.7. */
static void write_quoted_printable(Writer *writer, Line line)
{
    for (size_t i = 0; i < line.text.length; i++) {
        const char *at = (const char *)line.text.at + i;
        if (*at == '=' && i + 1 == line.text.length)
            return;
        if (*at == '=' && i + 2 < line.text.length && g_ascii_isxdigit(at[1]) && g_ascii_isxdigit(at[2])) {
            write_byte(writer, (uint8_t)(g_ascii_xdigit_value(at[1]) << 4 | g_ascii_xdigit_value(at[2])));
            i += 2;
        } else {
            write_byte(writer, (uint8_t)*at);
        }
    }
    write_bytes(writer, line.ending);
}

static void read_file_line(Mime *mime, Conversation *conversation, Line line)
{
    uint8_t decoded[LINE_LIMIT + 2];
    Writer writer = WRITER_OVER(decoded);
    switch (mime->encoding) {
    case ENCODING_BASE64:
        writer.length = g_base64_decode_step((const char *)line.text.at, line.text.length, decoded,
                                             &mime->base64_state, &mime->base64_bits);
        break;
    case ENCODING_QUOTED_PRINTABLE:
        write_quoted_printable(&writer, line);
        break;
    case ENCODING_NONE:
        write_bytes(&writer, bytes_after(BYTES("\r\n"), 2 - mime->held_break));
        write_bytes(&writer, line.text);
        mime->held_break = (uint8_t)line.ending.length;
        break;
    }
    transfer_append(mime->file, conversation, written_since(&writer, 0));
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
