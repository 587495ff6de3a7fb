#include "node/series/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "net/inputs.h"
#include "node/capture/source.h"
#include "proto/error.h"

enum { COPY_SIZE = 256 << 10 };

struct Spool {
    int fd;
    char *name;
    GMutex lock; /* of the rest */
    GCond changed;
    uint64_t appended;
    bool is_sealed;
};

Spool *spool_new(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, ".spool-XXXXXX", NULL);
    int fd = g_mkstemp_full(path, O_RDWR | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0) {
        (void)FAIL(error, "cannot make a temporary file in %s: %s", folder, g_strerror(errno));
        return NULL;
    }
    unlink(path);
    Spool *spool = g_new(Spool, 1);
    *spool = (Spool){ fd, g_strconcat("a temporary file in ", folder, NULL) };
    g_mutex_init(&spool->lock);
    g_cond_init(&spool->changed);
    return spool;
}

void spool_free(Spool *spool)
{
    if (!spool)
        return;
    close(spool->fd);
    g_free(spool->name);
    g_mutex_clear(&spool->lock);
    g_cond_clear(&spool->changed);
    g_free(spool);
}

FileExtent spool_extent(const Spool *spool)
{
    return (FileExtent){ spool->fd, 0, file_size(spool->fd) };
}

const char *spool_name(const Spool *spool)
{
    return spool->name;
}

static void announce(Spool *spool, size_t appended, bool seals)
{
    g_mutex_lock(&spool->lock);
    spool->appended += appended;
    spool->is_sealed |= seals;
    g_cond_signal(&spool->changed);
    g_mutex_unlock(&spool->lock);
}

bool spool_append(Spool *spool, Bytes bytes, GError **error)
{
    if (!file_append(spool->fd, spool->name, bytes, error))
        return false;
    announce(spool, bytes.length, false);
    return true;
}

void spool_seal(Spool *spool)
{
    announce(spool, 0, true);
}

uint64_t spool_await(Spool *spool, uint64_t offset)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&spool->lock);
    while (spool->appended <= offset && !spool->is_sealed)
        g_cond_wait(&spool->changed, &spool->lock);
    return spool->appended;
}

/* Where a file system has no holes, the room comes back with spool_free(). */
void spool_discard(const Spool *spool, uint64_t offset)
{
    enum { GRAIN = 16 << 20 };
    if (offset >= GRAIN)
        fallocate(spool->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, (off_t)(offset - offset % GRAIN));
}

bool file_append(int fd, const char *name, Bytes bytes, GError **error)
{
    return write_fully(fd, bytes) || FAIL(error, "cannot write %s: %s", name, g_strerror(errno));
}

bool file_append_extent(int fd, const char *name, FileExtent extent, GError **error)
{
    g_autofree uint8_t *buffer = g_malloc(COPY_SIZE);
    for (; extent.at < extent.end; extent.at += COPY_SIZE) {
        size_t length = MIN(COPY_SIZE, extent.end - extent.at);
        g_autoptr(GError) cause = NULL;
        if (file_read_sized(extent.fd, extent.end, extent.at, buffer, length, &cause) < length)
            return FAIL(error, "cannot read back the records for %s: %s", name, cause->message);
        if (!file_append(fd, name, (Bytes){ buffer, length }, error))
            return false;
    }
    return true;
}

uint64_t file_size(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
}
