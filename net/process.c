#include "net/process.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <jansson.h>
#include <openssl/crypto.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "net/inputs.h"
#include "proto/error.h"

#define OUT_OF_MEMORY "out of memory"

enum { NULL_PAGE_SIZE = 4096 };

static atomic_int message_file = -1;
static struct sigaction usual_abort, usual_segfault;

void process_tell_end_to(int fd)
{
    message_file = fd;
}

/* It takes no memory and no lock, since this thread may hold any. */
G_GNUC_NORETURN static void give_up(const char *cause)
{
    const char *parts[] = { program_invocation_short_name, ": error: ", cause, "; stopping at once\n" };
    char line[1024] = "";
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        g_strlcat(line, parts[i], sizeof line);
    write_fully(STDERR_FILENO, bytes_of_text(line));
    write_fully(message_file, bytes_of_text(line));
    _exit(ERROR_FAILED);
}

static void on_fatal_error(G_GNUC_UNUSED const char *domain, G_GNUC_UNUSED GLogLevelFlags level,
                           const char *message, G_GNUC_UNUSED void *context)
{
    give_up(strstr(message, "failed to allocate") ? OUT_OF_MEMORY : message);
}

/*
 * GLib formats all its text through this function of glibc, whose place it takes. When that fails, GLib 2.74
 * formats a message about it in the same way, until the stack overflows.
 */
int format_or_give_up(char **text, int flag, const char *format,
                      va_list arguments) __asm__("__vasprintf_chk");

G_GNUC_PRINTF(3, 0)
int format_or_give_up(char **text, G_GNUC_UNUSED int flag, const char *format, va_list arguments)
{
    char start[256];
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(start, sizeof start, format, arguments);
    *text = length < 0 ? NULL : malloc((size_t)length + 1);
    if (!*text && (length >= 0 || errno == ENOMEM))
        give_up(OUT_OF_MEMORY);
    if (*text && (size_t)length < sizeof start)
        memcpy(*text, start, (size_t)length + 1);
    else if (*text)
        vsnprintf(*text, (size_t)length + 1, format, again);
    va_end(again);
    return length;
}

/*
 * For a lack of memory, GLib calls abort() in some places, and libarchive uses the null pointer that it got.
 * Any other crash goes its usual way.
 */
static void on_crash(int number, siginfo_t *info, G_GNUC_UNUSED void *context)
{
    bool was_sent = info->si_code <= 0;
    if (errno == ENOMEM && (number == SIGABRT || (!was_sent && (uintptr_t)info->si_addr < NULL_PAGE_SIZE)))
        give_up(OUT_OF_MEMORY);
    sigaction(number, number == SIGABRT ? &usual_abort : &usual_segfault, NULL);
    if (was_sent)
        raise(number);
}

/* OpenSSL 3.0 crashes if an allocation fails while it sets itself up. */
static void *openssl_realloc(void *block, size_t size, G_GNUC_UNUSED const char *file, G_GNUC_UNUSED int line)
{
    return g_realloc(block, size);
}

static void *openssl_malloc(size_t size, G_GNUC_UNUSED const char *file, G_GNUC_UNUSED int line)
{
    return g_malloc(MAX(size, 1));
}

static void openssl_free(void *block, G_GNUC_UNUSED const char *file, G_GNUC_UNUSED int line)
{
    g_free(block);
}

/* Each is opened the wrong way round, so that its use still fails. */
static void hold_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

/* If only an earlier write failed, its cause is no longer known. */
bool standard_output_finish(const char *last_text, GError **error)
{
    bool is_written = fputs(last_text, stdout) >= 0 && fflush(stdout) == 0;
    const char *cause = !is_written ? g_strerror(errno) : ferror(stdout) ? "some of it was lost" : NULL;
    clearerr(stdout);
    return !cause || FAIL(error, "cannot write the output: %s", cause);
}

/* Libraries exit too: GLib after it has printed --help, and libpcap with 2 for a lack of memory. */
static void check_exit(int status, G_GNUC_UNUSED void *context)
{
    if (status == ERROR_USAGE && errno == ENOMEM)
        give_up(OUT_OF_MEMORY);
    g_autoptr(GError) error = NULL;
    if (!standard_output_finish("", &error))
        give_up(error->message);
}

static void catch_lack_of_memory(void)
{
    const struct sigaction crash = { .sa_sigaction = on_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK };
    sigaction(SIGABRT, &crash, &usual_abort);
    sigaction(SIGSEGV, &crash, &usual_segfault);
    g_log_set_handler(NULL, G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, on_fatal_error, NULL);
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, on_fatal_error, NULL);
    json_set_alloc_funcs(g_malloc, g_free);
    event_set_mem_functions(g_malloc, g_realloc, g_free);
    CRYPTO_set_mem_functions(openssl_malloc, openssl_realloc, openssl_free);
}

void process_prepare(void)
{
    hold_standard_streams();
    on_exit(check_exit, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    catch_lack_of_memory();
}
