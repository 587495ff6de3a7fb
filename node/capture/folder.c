/* The folder is listed once a second, which also works where another host writes to it. */
#include "node/capture/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "net/log.h"
#include "node/capture/chunk.h"
#include "node/capture/playlist.h"

enum { LISTING_PERIOD_US = G_USEC_PER_SEC };

typedef struct {
    Supply supply;
    Input itself; /* of the empty chunks between files */
    FolderSettings settings;
    GHashTable *taken; /* the identities of files that were read or warned of, and are still there */
    int64_t next_listing_us;
    bool is_unlisted; /* the latest listing failed */

    GArray *inputs;   /* that the latest listing found new */
    Supply *playlist; /* of those, until it ends */
} Folder;

static void warn_of(GPtrArray *remarks)
{
    for (unsigned i = 0; i < remarks->len; i++)
        log_warning("%s", (const char *)remarks->pdata[i]);
    g_ptr_array_set_size(remarks, 0);
}

/* It outlasts a change of name, and no change of content. */
static char *identity_of(const struct stat *status)
{
    return g_strdup_printf("%ju %ju %jd %jd.%ld", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino,
                           (intmax_t)status->st_size, (intmax_t)status->st_mtim.tv_sec,
                           status->st_mtim.tv_nsec);
}

/*
 * A read lease is granted only while nobody has the file open for writing, and only to its owner or root.
 * One that is broken in that instant sends a signal, which must be one that does no harm.
 */
static bool has_no_writer(int fd)
{
    return fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_RDLCK) == 0 &&
           fcntl(fd, F_SETLEASE, F_UNLCK) == 0;
}

/* Returns false if the file is to be looked at again. */
static bool take_if_whole(Folder *folder, const char *path, const struct stat *status)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 && errno == ENOENT)
        return false;
    if (fd < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM)) {
        if (folder->inputs->len == 0)
            log_refusal("cannot open %s: %s; trying again", path, g_strerror(errno));
        return false;
    }
    if (fd < 0) {
        log_warning("cannot open %s: %s; it was skipped", path, g_strerror(errno));
        return true;
    }
    if (!has_no_writer(fd) && llabs(time(NULL) - status->st_mtime) < folder->settings.delay_s) {
        close(fd);
        return false;
    }
    g_array_append_vals(folder->inputs, &(Input){ g_strdup(path), fd }, 1);
    return true;
}

static GHashTable *identities_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

/* Returns what to remember the file by, or NULL if it is to be looked at again. */
static char *take_if_new(Folder *folder, const char *path, GHashTable *earlier)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        if (errno != ENOENT && !g_hash_table_contains(earlier, path))
            log_warning("cannot open %s: %s; waiting for it", path, g_strerror(errno));
        return g_strdup(path);
    }
    if (!S_ISREG(status.st_mode) || status.st_size == 0)
        return NULL;
    g_autofree char *identity = identity_of(&status);
    bool is_taken = g_hash_table_contains(earlier, identity) || take_if_whole(folder, path, &status);
    return is_taken ? g_steal_pointer(&identity) : NULL;
}

/* The files may take all descriptors but one, which their playlist needs. */
static void take_new_files(Folder *folder, const GPtrArray *paths)
{
    int spare = fcntl(folder->supply.stop_fd, F_DUPFD_CLOEXEC, 0);
    g_autoptr(GHashTable) earlier = folder->taken;
    folder->taken = identities_new();
    for (unsigned i = 0; i < paths->len; i++) {
        char *identity = take_if_new(folder, paths->pdata[i], earlier);
        if (identity)
            g_hash_table_add(folder->taken, identity);
    }
    if (spare >= 0)
        close(spare);
}

static void list_again(Folder *folder)
{
    folder->next_listing_us = g_get_monotonic_time() + LISTING_PERIOD_US;
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) paths = folder_list(folder->itself.name, folder->settings.recursive, &error);
    if (paths)
        take_new_files(folder, paths);
    else if (!folder->is_unlisted)
        log_warning("%s; waiting for it", error->message);
    folder->is_unlisted = !paths;
    if (folder->inputs->len == 0)
        return;
    folder->playlist = playlist_new(folder->inputs, &error);
    if (folder->playlist)
        warn_of(folder->playlist->remarks.faults);
    else
        log_warning("%s; it was skipped", error->message);
}

/* All chunks are accepted by now, so nothing reads the inputs or adds a remark. */
static void wait_for_files(Folder *folder)
{
    g_array_set_size(folder->inputs, 0);
    warn_of(folder->supply.remarks.faults);
    if (g_get_monotonic_time() >= folder->next_listing_us)
        list_again(folder);
    if (!folder->playlist)
        poll(&(struct pollfd){ folder->supply.stop_fd, POLLIN }, 1, SUPPLY_TICK_MS);
}

static bool folder_is_ready(Supply *supply)
{
    return ((Folder *)supply)->playlist != NULL;
}

static void folder_cut(Supply *supply, Chunk *chunk, size_t size)
{
    Folder *folder = (Folder *)supply;
    if (!folder->playlist)
        wait_for_files(folder);
    if (supply->stopped_at != END_OF_TIME) {
        if (folder->playlist)
            log_warning("stopped before all files of %s were read to their end", folder->itself.name);
        chunk_begin(chunk, (Cut){ .last = true });
        return;
    }
    if (folder->playlist) {
        folder->playlist->cut(folder->playlist, chunk, size);
        if (chunk->cut.input)
            return;
        g_clear_pointer(&folder->playlist, supply_free);
    }
    chunk_begin(chunk, (Cut){ .input = &folder->itself, .paused = true });
}

static void folder_learn(Supply *supply, const Chunk *chunk)
{
    Supply *playlist = ((Folder *)supply)->playlist;
    if (playlist)
        playlist->learn(playlist, chunk);
}

static void folder_free(Supply *supply)
{
    Folder *folder = (Folder *)supply;
    g_clear_pointer(&folder->playlist, supply_free);
    g_array_unref(folder->inputs);
    g_hash_table_unref(folder->taken);
    g_free(folder->itself.name);
    g_free(folder);
}

Supply *folder_watch(const char *path, const FolderSettings *settings, GError **error)
{
    g_autoptr(GPtrArray) paths = folder_list(path, false, error);
    if (!paths)
        return NULL;
    Folder *folder = g_new(Folder, 1);
    *folder = (Folder){
        .supply = { .is_ready = folder_is_ready,
                    .cut = folder_cut,
                    .learn = folder_learn,
                    .free = folder_free },
        .itself = { g_strdup(path), -1 },
        .settings = *settings,
        .taken = identities_new(),
        .inputs = inputs_new(),
    };
    g_autoptr(Supply) supply = &folder->supply;
    return supply_init(supply, error) ? g_steal_pointer(&supply) : NULL;
}
