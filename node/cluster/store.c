#include "node/cluster/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "net/inputs.h"
#include "proto/error.h"

#define FORMAT_FILE "format"
#define FORMAT_LABEL "picket state "
#define KEY_FILE "key.pem"
#define NEXT_KEY_FILE "next-key.pem"
#define STATE_FILE "cluster"
#define AUDIT_FILE "audit.log"
#define SETS_FOLDER "rules"
#define UNFINISHED_PREFIX ".unfinished-"

enum { FORMAT = 1, MAX_AUDIT_SIZE = 8 << 20 };

struct StateStore {
    char *folder;
    int fd; /* of the folder; it holds the lock */
    GMutex saving;
    uint64_t saved_serial;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(StateStore, store_close)

static char *path_of(const StateStore *store, const char *name)
{
    return g_build_filename(store->folder, name, NULL);
}

static bool has_file(const StateStore *store, const char *name)
{
    return faccessat(store->fd, name, F_OK, 0) == 0;
}

static bool cannot(const StateStore *store, const char *action, const char *name, GError **error)
{
    return FAIL(error, "cannot %s %s/%s: %s", action, store->folder, name, g_strerror(errno));
}

static bool sync_folder_of(const StateStore *store, const char *name)
{
    g_autofree char *folder = g_path_get_dirname(name);
    int fd = openat(store->fd, folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool is_synced = fd >= 0 && fsync(fd) == 0;
    if (fd >= 0)
        close(fd);
    return is_synced;
}

/*
 * Unlike g_file_set_contents_full(), this syncs a file that is new, and leaves only names that we can sweep.
 */
static bool replace_file(const StateStore *store, const char *name, Bytes content, GError **error)
{
    g_autofree char *unfinished = path_of(store, UNFINISHED_PREFIX "XXXXXX");
    int fd = g_mkstemp_full(unfinished, O_WRONLY | O_CLOEXEC, 0600);
    if (fd < 0)
        return cannot(store, "write", name, error);
    bool is_done = write_fully(fd, content) && fsync(fd) == 0 &&
                   renameat(AT_FDCWD, unfinished, store->fd, name) == 0 && sync_folder_of(store, name);
    if (!is_done) {
        cannot(store, "write", name, error);
        unlink(unfinished);
    }
    close(fd);
    return is_done;
}

static GBytes *read_file(const StateStore *store, const char *name, GError **error)
{
    g_autofree char *path = path_of(store, name);
    char *content;
    size_t length;
    return g_file_get_contents(path, &content, &length, error) ? g_bytes_new_take(content, length) : NULL;
}

static bool lock_folder(StateStore *store, GError **error)
{
    if (g_mkdir_with_parents(store->folder, 0700) == 0)
        store->fd = open(store->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (store->fd < 0)
        return FAIL(error, "cannot use %s as the state folder: %s", store->folder, g_strerror(errno));
    if (flock(store->fd, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno == EWOULDBLOCK)
        return FAIL(error, "the state folder %s is locked by another node: give each its own --state",
                    store->folder);
    return cannot(store, "lock", "", error);
}

static bool check_format(const StateStore *store, GError **error)
{
    if (!has_file(store, FORMAT_FILE))
        return true;
    g_autoptr(GBytes) content = read_file(store, FORMAT_FILE, error);
    if (!content)
        return false;
    const char *text = g_bytes_get_data(content, NULL);
    guint64 format =
        g_str_has_prefix(text, FORMAT_LABEL) ? g_ascii_strtoull(text + strlen(FORMAT_LABEL), NULL, 10) : 0;
    if (format == 0)
        return FAIL(error, "%s/" FORMAT_FILE " is damaged: it should read '" FORMAT_LABEL "%d'",
                    store->folder, FORMAT);
    return format <= FORMAT || FAIL(error,
                                    "the state folder %s has format %" G_GUINT64_FORMAT ", from a later "
                                    "release; picket " PICKET_VERSION " reads up to %d",
                                    store->folder, format, FORMAT);
}

static void sweep_unfinished(const StateStore *store)
{
    g_autoptr(GDir) folder = g_dir_open(store->folder, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (g_str_has_prefix(name, UNFINISHED_PREFIX))
            unlinkat(store->fd, name, 0);
}

/* A folder with the sticky bit, such as /tmp, is everyone's, and closing it would lock them all out. */
static bool make_private(const StateStore *store, GError **error)
{
    struct stat status;
    if (fstat(store->fd, &status) < 0 || (status.st_mode & S_ISVTX))
        return FAIL(error, "%s is shared with other users: give --state a folder of its own", store->folder);
    return (status.st_mode & 0077) == 0 || fchmod(store->fd, 0700) == 0 ||
           cannot(store, "restrict", "", error);
}

StateStore *store_open(const char *folder, GError **error)
{
    g_autoptr(StateStore) store = g_new(StateStore, 1);
    *store = (StateStore){ .folder = g_strdup(folder), .fd = -1 };
    g_mutex_init(&store->saving);
    if (!lock_folder(store, error) || !check_format(store, error) || !make_private(store, error) ||
        !(has_file(store, FORMAT_FILE) || replace_file(store, FORMAT_FILE, BYTES(FORMAT_LABEL "1\n"), error)))
        return NULL;
    if (mkdirat(store->fd, SETS_FOLDER, 0700) < 0 && errno != EEXIST) {
        cannot(store, "make", SETS_FOLDER, error);
        return NULL;
    }
    sweep_unfinished(store);
    return g_steal_pointer(&store);
}

void store_close(StateStore *store)
{
    if (!store)
        return;
    if (store->fd >= 0)
        close(store->fd);
    g_mutex_clear(&store->saving);
    g_free(store->folder);
    g_free(store);
}

static void explain_damage(const StateStore *store, const char *name, GError **error)
{
    g_prefix_error(error, "%s/%s is damaged; restore it from a backup, or empty the folder and join again: ",
                   store->folder, name);
}

static Identity *make_identity(const StateStore *store, const char *name, GError **error)
{
    g_autoptr(Identity) identity = identity_generate();
    g_autoptr(GBytes) pem = identity_encode(identity);
    return replace_file(store, name, bytes_of_block(pem), error) ? g_steal_pointer(&identity) : NULL;
}

static Identity *load_identity(const StateStore *store, const char *name, GError **error)
{
    g_autoptr(GBytes) pem = read_file(store, name, error);
    Identity *identity = pem ? identity_decode(bytes_of_block(pem), error) : NULL;
    if (!identity)
        explain_damage(store, name, error);
    return identity;
}

Identity *store_load_identity(const StateStore *store, GError **error)
{
    bool is_new = !has_file(store, KEY_FILE) && !has_file(store, STATE_FILE);
    return (is_new ? make_identity : load_identity)(store, KEY_FILE, error);
}

Identity *store_load_next_identity(const StateStore *store)
{
    return load_identity(store, NEXT_KEY_FILE, NULL);
}

Identity *store_make_next_identity(const StateStore *store, GError **error)
{
    return make_identity(store, NEXT_KEY_FILE, error);
}

bool store_switch_identity(const StateStore *store, GError **error)
{
    return (renameat(store->fd, NEXT_KEY_FILE, store->fd, KEY_FILE) == 0 && fsync(store->fd) == 0) ||
           cannot(store, "replace", KEY_FILE, error);
}

State *store_load_state(const StateStore *store, GError **error)
{
    if (!has_file(store, STATE_FILE))
        return state_new(&(Hash){ 0 });
    g_autoptr(GBytes) encoded = read_file(store, STATE_FILE, error);
    State *state = encoded ? state_decode(bytes_of_block(encoded), error) : NULL;
    if (!state)
        explain_damage(store, STATE_FILE, error);
    return state;
}

bool store_save_state(StateStore *store, uint64_t serial, Bytes state, GError **error)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&store->saving);
    if (serial > store->saved_serial && !replace_file(store, STATE_FILE, state, error))
        return false;
    store->saved_serial = MAX(store->saved_serial, serial);
    return true;
}

bool store_audit(const StateStore *store, const char *sentence, GError **error)
{
    struct stat status;
    if (fstatat(store->fd, AUDIT_FILE, &status, 0) == 0 && status.st_size > MAX_AUDIT_SIZE)
        renameat(store->fd, AUDIT_FILE, store->fd, AUDIT_FILE ".1");
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%FT%TZ");
    g_autofree char *line = g_strdup_printf("%s %s\n", time, sentence);
    int fd = openat(store->fd, AUDIT_FILE, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    bool is_written =
        (fd >= 0 && write_fully(fd, bytes_of_text(line))) || cannot(store, "write", AUDIT_FILE, error);
    if (fd >= 0)
        close(fd);
    return is_written;
}

static char *name_of_set(const Hash *set)
{
    return g_strconcat(SETS_FOLDER "/", hash_text(set).text, NULL);
}

/* Mapping is safe, because a stored file is never changed in place. */
GBytes *store_read_set(const StateStore *store, const Hash *set)
{
    g_autofree char *name = name_of_set(set);
    g_autofree char *path = path_of(store, name);
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

bool store_save_set(const StateStore *store, const Hash *set, GBytes *source, GError **error)
{
    g_autofree char *name = name_of_set(set);
    g_autoptr(GBytes) stored = store_read_set(store, set);
    return (stored && g_bytes_equal(stored, source)) ||
           replace_file(store, name, bytes_of_block(source), error);
}

void store_delete_set(const StateStore *store, const Hash *set)
{
    g_autofree char *name = name_of_set(set);
    unlinkat(store->fd, name, 0);
}

GArray *store_list_sets(const StateStore *store)
{
    GArray *sets = g_array_new(false, false, sizeof(Hash));
    g_autofree char *path = path_of(store, SETS_FOLDER);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    Hash set;
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (hash_parse(name, &set))
            g_array_append_val(sets, set);
    return sets;
}
