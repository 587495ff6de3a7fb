#include "node/decrypt/keys.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>
#include <zlib.h>

#include "net/log.h"
#include "node/capture/peek.h"
#include "node/decrypt/keylog.h"
#include "proto/error.h"

enum { MAX_COMPLAINTS = 100, READ_SIZE = 64 << 10, TAIL_SIZE = 256 };

struct Keys {
    char *path; /* NULL with no key log */
    bool followed, looked_ahead;

    GMutex lock; /* over what follows */
    Keyring *ring;
    KeyLog file, embedded;
    int fd; /* of the followed log, or negative */
    off_t offset;
    uint32_t tail_sum;  /* sum_of_tail(), when the log had been read so far */
    bool is_unreadable; /* the file that has taken its name, of which a warning has told */
    uint64_t piece_count, block_count;
    uint64_t complaint_count;
    GPtrArray *complaints;
};

static void complain(Keys *keys, const char *source, uint64_t line_number, const char *reason)
{
    if (keys->complaint_count++ >= MAX_COMPLAINTS && !keys->followed)
        return;
    g_autofree char *text =
        g_strdup_printf("%s: line %" PRIu64 " is skipped: %s", source, line_number, reason);
    if (!keys->followed)
        g_ptr_array_add(keys->complaints, g_steal_pointer(&text));
    else
        log_refusal("%s", text);
}

static void complain_of_file(void *context, uint64_t line_number, const char *reason)
{
    Keys *keys = context;
    complain(keys, keys->path, line_number, reason);
}

static void complain_of_block(void *context, uint64_t line_number, const char *reason)
{
    Keys *keys = context;
    char source[64];
    g_snprintf(source, sizeof source, "secrets block %" PRIu64, keys->block_count + 1);
    complain(keys, source, line_number, reason);
}

void keys_free(Keys *keys)
{
    if (!keys)
        return;
    keylog_restart(&keys->file);
    keylog_restart(&keys->embedded);
    keyring_free(keys->ring);
    if (keys->fd >= 0)
        close(keys->fd);
    g_ptr_array_unref(keys->complaints);
    g_mutex_clear(&keys->lock);
    g_free(keys->path);
    g_free(keys);
}

/* Other scans may be reading through the same descriptor, so its position is not used. */
static ssize_t read_some(const Keys *keys, uint8_t *buffer, size_t size)
{
    ssize_t got = pread(keys->fd, buffer, size, keys->offset);
    return got < 0 && errno == ESPIPE ? read(keys->fd, buffer, size) : got;
}

/* Of the bytes before the offset. A log that was emptied may have grown as long again, so its size tells
 * nothing. */
static uint32_t sum_of_tail(const Keys *keys)
{
    uint8_t tail[TAIL_SIZE];
    off_t size = MIN(keys->offset, TAIL_SIZE);
    ssize_t got = pread(keys->fd, tail, (size_t)size, keys->offset - size);
    uint32_t sum = (uint32_t)crc32(0, tail, (unsigned)MAX(got, 0));
    explicit_bzero(tail, sizeof tail);
    return sum;
}

/* Returns 0 at the end, or else the cause of stopping. */
static int read_on(Keys *keys)
{
    uint8_t buffer[READ_SIZE];
    ssize_t got;
    while ((got = TEMP_FAILURE_RETRY(read_some(keys, buffer, sizeof buffer))) > 0) {
        keylog_read(&keys->file, (Bytes){ buffer, (size_t)got });
        explicit_bzero(buffer, (size_t)got);
        keys->offset += got;
        keys->tail_sum = sum_of_tail(keys);
    }
    return got < 0 ? errno : 0;
}

static int open_log(const char *path, bool follow)
{
    return open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | (follow ? O_NONBLOCK : 0));
}

static void start_over(Keys *keys, int fd)
{
    if (fd != keys->fd && keys->fd >= 0)
        close(keys->fd);
    keys->fd = fd;
    keys->offset = 0;
    keys->tail_sum = 0;
    keylog_restart(&keys->file);
}

static bool refuse(const char *path, int cause, GError **error)
{
    return FAIL(error, "cannot read the key log %s: %s", path, g_strerror(cause));
}

bool keys_open_log(const DecryptSettings *settings, bool follow, GArray *opened, GError **error)
{
    if (!settings->keylog)
        return true;
    Input log = { .fd = open_log(settings->keylog, follow) };
    if (log.fd < 0)
        return (follow && errno == ENOENT) || refuse(settings->keylog, errno, error);
    log.name = g_strdup(settings->keylog);
    g_array_append_val(opened, log);
    return true;
}

static bool load(Keys *keys, const Input *opened, GError **error)
{
    keys->fd = opened ? fcntl(opened->fd, F_DUPFD_CLOEXEC, 0) : open_log(keys->path, keys->followed);
    int cause = keys->fd < 0 ? errno : read_on(keys);
    if (keys->followed && cause == ENOENT)
        log_warning("the key log %s does not exist; it will be read once it does", keys->path);
    else if (cause != 0 && !(keys->followed && cause == EAGAIN))
        return refuse(keys->path, cause, error);
    if (!keys->followed) {
        keylog_end(&keys->file);
        start_over(keys, -1);
    }
    return true;
}

Keys *keys_new(const DecryptSettings *settings, const Input *keylog, bool follow, GError **error)
{
    g_autoptr(Keys) keys = g_new0(Keys, 1);
    g_mutex_init(&keys->lock);
    keys->ring = keyring_new(settings->max_keys);
    keys->file = (KeyLog){ keys->ring, .complain = complain_of_file, .context = keys };
    keys->embedded = (KeyLog){ keys->ring, .complain = complain_of_block, .context = keys };
    keys->fd = -1;
    keys->complaints = g_ptr_array_new_with_free_func(g_free);
    keys->path = g_strdup(keylog ? keylog->name : settings->keylog);
    keys->followed = follow && keys->path;
    return !keys->path || load(keys, keylog, error) ? g_steal_pointer(&keys) : NULL;
}

/* A line's fault is told when its block is read in its place. */
static void keep_quiet(G_GNUC_UNUSED void *context, G_GNUC_UNUSED uint64_t line_number,
                       G_GNUC_UNUSED const char *reason)
{
}

static void read_ahead(void *log, Bytes text)
{
    text.length > 0 ? keylog_read(log, text) : keylog_end(log);
}

void keys_look_ahead(Keys *keys, const GArray *inputs)
{
    KeyLog log = { keys->ring, .complain = keep_quiet };
    for (unsigned i = 0; i < inputs->len; i++)
        peek_at_secrets(&g_array_index(inputs, Input, i), read_ahead, &log);
    keys->looked_ahead = log.secret_count > 0;
}

bool keys_come_first(const Keys *keys)
{
    return keys->path || keys->looked_ahead;
}

bool keys_may_grow(const Keys *keys)
{
    return keys->followed || keys->looked_ahead;
}

/* Returns whether another file has the log's name, and is now to be read from its start. */
static bool follow_replacement(Keys *keys)
{
    struct stat named, held;
    if (stat(keys->path, &named) != 0 ||
        (fstat(keys->fd, &held) == 0 && named.st_ino == held.st_ino && named.st_dev == held.st_dev))
        return false;
    int fd = open_log(keys->path, true);
    if (fd >= 0)
        start_over(keys, fd);
    else if (!keys->is_unreadable)
        log_warning("cannot read the key log %s: %s", keys->path, g_strerror(errno));
    keys->is_unreadable = fd < 0;
    return fd >= 0;
}

void keys_refresh(Keys *keys)
{
    if (!keys->followed)
        return;
    g_mutex_lock(&keys->lock);
    if (keys->fd >= 0) {
        if (sum_of_tail(keys) != keys->tail_sum)
            start_over(keys, keys->fd);
        read_on(keys);
    }
    if (follow_replacement(keys))
        read_on(keys);
    g_mutex_unlock(&keys->lock);
}

void keys_take_embedded(Keys *keys, const SecretsPiece *piece)
{
    g_mutex_lock(&keys->lock);
    if (piece->index >= keys->piece_count) {
        keys->piece_count = piece->index + 1;
        keys->embedded.since = piece->since;
        keylog_read(&keys->embedded, piece->text);
        if (piece->ends_block) {
            keylog_end(&keys->embedded);
            keys->block_count++;
        }
    }
    g_mutex_unlock(&keys->lock);
}

bool keys_find(Keys *keys, const SecretName *name, Position now, TlsSecret *secret)
{
    g_mutex_lock(&keys->lock);
    const TlsSecret *found = keyring_find(keys->ring, name, now);
    if (found)
        *secret = *found;
    g_mutex_unlock(&keys->lock);
    return found != NULL;
}

GPtrArray *keys_notices(Keys *keys, const GPtrArray *others)
{
    GPtrArray *notices = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < others->len; i++)
        g_ptr_array_add(notices, g_strdup(others->pdata[i]));
    g_mutex_lock(&keys->lock);
    for (unsigned i = 0; i < keys->complaints->len; i++)
        g_ptr_array_add(notices, g_strdup(keys->complaints->pdata[i]));
    uint64_t unnamed = keys->followed ? 0 : keys->complaint_count - keys->complaints->len;
    if (unnamed > 0)
        g_ptr_array_add(notices, g_strdup_printf("%" PRIu64 " more lines of keys are skipped", unnamed));
    if (keys->path && keys->file.secret_count == 0)
        g_ptr_array_add(notices, g_strdup_printf("the key log %s holds no key", keys->path));
    if (keyring_forgotten(keys->ring) > 0 && !keys->followed)
        g_ptr_array_add(notices,
                        g_strdup_printf("the first %" PRIu64 " keys were forgotten at decryption.max-keys",
                                        keyring_forgotten(keys->ring)));
    g_mutex_unlock(&keys->lock);
    return notices;
}
