#include "node/service/messages.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <syslog.h>
#include <unistd.h>

#include "net/process.h"
#include "node/base/json.h"

struct Messages {
    MessageOutput outputs[MESSAGE_OUTPUT_COUNT]; /* with their defaults filled in */
    char *folder, *path;                         /* of the file; the first is NULL unless it is to be made */

    GMutex lock; /* over the rest */
    int fd;
    GString *held; /* the file's lines until it is first opened; then NULL */
};

static const struct {
    const char *name, *letter;
    int priority;
} levels[] = {
    [LEVEL_ERROR] = { "Error", "E", LOG_ERR },
    [LEVEL_WARNING] = { "Warning", "W", LOG_WARNING },
    [LEVEL_NOTICE] = { "Notice", "i", LOG_NOTICE },
    [LEVEL_INFO] = { "Info", "I", LOG_INFO },
};

static const char *const usual_formats[MESSAGE_OUTPUT_COUNT] = {
    [TO_FILE] = "[%i - %m] %z %d: %S: %M",
    [TO_SYSLOG] = "%d: %M",
};

static char *local_time(const char *format)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    return g_date_time_format(now, format);
}

static char *thread_name(void)
{
    char name[17] = "";
    prctl(PR_GET_NAME, name);
    return g_strdup(name);
}

/* Suricata's placeholders. Those for a place in its source stand for nothing. */
static char *placeholder(char letter, LogLevel level, const char *text)
{
    switch (letter) {
    case 'd':
        return g_strdup(levels[level].name);
    case 'D':
        return g_strdup(levels[level].letter);
    case 'i':
        return g_strdup_printf("%d", gettid());
    case 'm':
        return thread_name();
    case 'M':
        return g_strdup(text);
    case 'p':
        return g_strdup_printf("%d", getpid());
    case 'S':
        return g_strdup(program_invocation_short_name);
    case 't':
        return local_time("%-d/%-m/%Y -- %T");
    case 'z':
        return local_time("%F %T");
    default:
        return g_strdup("");
    }
}

/* A format with no place for the message is a prefix to it. */
static void put_formatted(GString *line, const char *format, LogLevel level, const char *text)
{
    for (const char *at = format; *at; at++) {
        g_autofree char *part = at[0] == '%' && at[1] ? placeholder(*++at, level, text) : g_strndup(at, 1);
        g_string_append(line, part);
    }
    if (!strstr(format, "%M"))
        g_string_append(line, text);
}

static void put_json(GString *line, LogLevel level, const char *text)
{
    json_open_object(line, NULL);
    json_put_time(line, "timestamp", g_get_real_time());
    json_put_text(line, "log_level", levels[level].name);
    json_put_text(line, "event_type", "engine");
    json_open_object(line, "engine");
    json_put_text(line, "message", text);
    json_put_text(line, "module", program_invocation_short_name);
    json_close_object(line);
    json_close_object(line);
}

static void write_to_file(Messages *messages, const char *line)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&messages->lock);
    if (messages->held)
        g_string_append_printf(messages->held, "%s\n", line);
    else if (messages->fd >= 0)
        dprintf(messages->fd, "%s\n", line);
}

static void write_to(Messages *messages, MessageMedium medium, LogLevel level, const char *text)
{
    const MessageOutput *output = &messages->outputs[medium];
    if (!output->json && !output->format) {
        log_to_console(level, text);
        return;
    }
    g_autoptr(GString) line = g_string_new(NULL);
    if (output->json)
        put_json(line, level, text);
    else
        put_formatted(line, output->format, level, text);
    if (medium == TO_SYSLOG)
        syslog(output->facility | levels[level].priority, "%s", line->str);
    else if (medium == TO_FILE)
        write_to_file(messages, line->str);
    else
        fprintf(stderr, "%s\n", line->str);
}

static bool takes(const MessageOutput *output, LogLevel level)
{
    return output->enabled && level <= output->level;
}

static void write_message(void *context, LogLevel level, const char *text)
{
    Messages *messages = context;
    for (MessageMedium medium = 0; medium < MESSAGE_OUTPUT_COUNT; medium++)
        if (takes(&messages->outputs[medium], level))
            write_to(messages, medium, level, text);
}

static MessageOutput with_defaults(const MessageSettings *settings, MessageMedium medium)
{
    MessageOutput output = settings->outputs[medium];
    if (output.level == LEVEL_DEFAULT)
        output.level = settings->level;
    if (settings->verbose)
        output.level = LEVEL_INFO;
    if (!output.format)
        output.format = settings->format ? settings->format : usual_formats[medium];
    return output;
}

static void place_file(Messages *messages, const char *folder)
{
    MessageOutput *output = &messages->outputs[TO_FILE];
    output->enabled &= output->filename != NULL;
    if (!output->enabled)
        return;
    messages->folder = g_path_is_absolute(output->filename) ? NULL : g_strdup(folder);
    messages->path = g_build_filename(messages->folder ? folder : "", output->filename, NULL);
    messages->held = g_string_new(NULL);
}

Messages *messages_open(const MessageSettings *settings, const char *folder)
{
    Messages *messages = g_new0(Messages, 1);
    messages->fd = -1;
    g_mutex_init(&messages->lock);
    MessageOutput *outputs = messages->outputs;
    for (MessageMedium medium = 0; medium < MESSAGE_OUTPUT_COUNT; medium++)
        outputs[medium] = with_defaults(settings, medium);
    place_file(messages, folder);
    if (outputs[TO_SYSLOG].enabled)
        openlog(program_invocation_short_name, LOG_PID | LOG_NDELAY, outputs[TO_SYSLOG].facility);
    outputs[TO_CONSOLE].enabled |= !outputs[TO_FILE].enabled && !outputs[TO_SYSLOG].enabled;
    log_set_writer(write_message, messages);
    return messages;
}

static void replace_descriptor(Messages *messages, int fd)
{
    process_tell_end_to(fd);
    if (messages->fd >= 0)
        close(messages->fd);
    messages->fd = fd;
}

/* Puts `fd` in the place of the former file. Without one, standard error serves if it is not in use. */
static void switch_file(Messages *messages, int fd)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&messages->lock);
    if (fd < 0 && messages->held && !messages->outputs[TO_CONSOLE].enabled)
        fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    if (fd >= 0)
        replace_descriptor(messages, fd);

    g_autoptr(GString) held = g_steal_pointer(&messages->held);
    if (held && fd >= 0)
        dprintf(fd, "%s", held->str);
}

void messages_open_file(Messages *messages)
{
    if (!messages->path)
        return;
    if (messages->folder)
        g_mkdir_with_parents(messages->folder, 0777);
    int fd = open(messages->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (fd < 0)
        log_warning("cannot open %s for messages: %s", messages->path, g_strerror(errno));
    switch_file(messages, fd);
}

void messages_close(Messages *messages)
{
    if (messages->held)
        messages_open_file(messages);
    log_set_writer(NULL, NULL);
    replace_descriptor(messages, -1);
    g_mutex_clear(&messages->lock);
    g_free(messages->folder);
    g_free(messages->path);
    g_free(messages);
}

void messages_last_word(Messages *messages, LogLevel level, const char *text)
{
    messages->outputs[TO_CONSOLE].enabled = true;
    messages->outputs[TO_CONSOLE].level = level;
    log_at(level, "%s", text);
}
