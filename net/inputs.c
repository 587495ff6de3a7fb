#include "net/inputs.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "net/log.h"
#include "proto/error.h"

static void clear_input(void *item)
{
    Input *input = item;
    g_free(input->name);
    if (input->fd >= 0)
        close(input->fd);
}

GArray *inputs_new(void)
{
    GArray *inputs = g_array_new(false, false, sizeof(Input));
    g_array_set_clear_func(inputs, clear_input);
    return inputs;
}

/* `fd` is the result of the call that opened it. */
static bool add_input(GArray *inputs, const char *name, int fd, GError **error)
{
    if (fd < 0)
        return FAIL(error, "cannot open %s: %s", name, g_strerror(errno));
    Input input = { g_strdup(name), fd };
    g_array_append_val(inputs, input);
    return true;
}

void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* What cannot be looked at may be a file too, and whoever opens it will name the cause. */
static bool may_be_file_or_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) : errno != ENOENT;
}

/* A link to a folder is not followed, since it may lead in a circle. */
static bool list_into(GPtrArray *paths, const char *path, bool recursive, GError **error)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, error);
    if (!folder)
        return false;
    for (const char *name; errno = 0, (name = g_dir_read_name(folder));) {
        g_autofree char *entry = g_build_filename(path, name, NULL);
        if (name[0] == '.' || !may_be_file_or_folder(entry))
            continue;
        bool enters = recursive && g_file_test(entry, G_FILE_TEST_IS_DIR) &&
                      !g_file_test(entry, G_FILE_TEST_IS_SYMLINK);
        if (!enters || !list_into(paths, entry, true, NULL))
            g_ptr_array_add(paths, g_steal_pointer(&entry));
    }
    return errno == 0 || FAIL(error, "cannot list %s: %s", path, g_strerror(errno));
}

GPtrArray *folder_list(const char *path, bool recursive, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    if (!list_into(paths, path, recursive, error))
        return NULL;
    g_ptr_array_sort(paths, compare_paths);
    return g_steal_pointer(&paths);
}

static bool open_folder(GArray *inputs, const char *path, bool recursive, GError **error)
{
    g_autoptr(GPtrArray) paths = folder_list(path, recursive, error);
    if (!paths)
        return false;
    if (paths->len == 0)
        return FAIL(error, "the folder %s holds no file", path);

    raise_descriptor_limit();
    for (unsigned i = 0; i < paths->len; i++) {
        Input input = { g_strdup(paths->pdata[i]) };
        input.fd = open(input.name, O_RDONLY | O_CLOEXEC);
        input.cause = input.fd < 0 ? errno : 0;
        g_array_append_val(inputs, input);
        if (input.cause == EMFILE)
            return FAIL(error, "%s holds more files than may be open at once; raise `ulimit -n`", path);
    }
    return true;
}

static bool open_path(GArray *inputs, const char *path, bool recursive, GError **error)
{
    if (g_str_equal(path, "-"))
        return add_input(inputs, "standard input", fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), error);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return open_folder(inputs, path, recursive, error);
    return add_input(inputs, path, open(path, O_RDONLY | O_CLOEXEC), error);
}

bool input_is_open(const Input *input, GError **error)
{
    return input->fd >= 0 || FAIL(error, "cannot open %s: %s", input->name, g_strerror(input->cause));
}

bool inputs_open(GArray *inputs, const char *path, GError **error)
{
    bool is_open = open_path(inputs, path, false, error);
    for (unsigned i = 0; i < inputs->len && is_open; i++)
        is_open = input_is_open(&g_array_index(inputs, Input, i), error);
    return is_open;
}

GArray *inputs_open_all(char *const *paths, bool recursive, GError **error)
{
    g_autoptr(GArray) inputs = inputs_new();
    for (; *paths; paths++)
        if (!open_path(inputs, *paths, recursive, error))
            return NULL;
    return g_steal_pointer(&inputs);
}

static bool open_to_append(GArray *files, const char *folder, const char *name, int access, GError **error)
{
    if (folder && g_mkdir_with_parents(folder, 0777) != 0)
        return FAIL(error, "cannot make the folder %s: %s", folder, g_strerror(errno));
    g_autofree char *path =
        folder && !g_path_is_absolute(name) ? g_build_filename(folder, name, NULL) : g_strdup(name);
    if (name[0] != '.' && g_file_test(path, G_FILE_TEST_IS_REGULAR))
        log_notice("%s exists; appending to it.", path);
    return add_input(files, path, open(path, access | O_CREAT | O_APPEND | O_CLOEXEC, 0666), error);
}

bool log_open(GArray *files, const char *folder, const char *name, GError **error)
{
    return open_to_append(files, folder, name, O_WRONLY, error);
}

bool journal_files_open(GArray *files, const char *folder, GError **error)
{
    return open_to_append(files, folder, "eve.json", O_RDWR, error) &&
           open_to_append(files, folder, ".eve.journal", O_RDWR, error) &&
           open_to_append(files, folder, ".eve.pending", O_RDWR, error);
}

void remove_own_file(const char *path, const struct stat *made)
{
    struct stat now;
    if (lstat(path, &now) == 0 && now.st_dev == made->st_dev && now.st_ino == made->st_ino)
        unlink(path);
}

bool write_fully(int fd, Bytes bytes)
{
    while (bytes.length > 0) {
        ssize_t count = TEMP_FAILURE_RETRY(write(fd, bytes.at, bytes.length));
        if (count < 0)
            return false;
        bytes = bytes_after(bytes, count);
    }
    return true;
}

bool writes_have_arrived(int fd)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return copy < 0 ? fsync(fd) == 0 || errno == EINVAL : close(copy) == 0;
}
