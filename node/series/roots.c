#include "node/series/roots.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "proto/error.h"

#define OUTSIDE "%s is not under a folder of cluster.scan-roots"

static bool is_within(const char *path, const char *folder)
{
    size_t length = g_str_equal(folder, "/") ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

/* `path` is absolute, and has no `..`. A root may itself be a link. */
static bool is_under_roots(const GPtrArray *roots, const char *path)
{
    for (guint i = 0; i < roots->len; i++) {
        g_autofree char *as_written = g_canonicalize_filename(roots->pdata[i], NULL);
        g_autofree char *real = realpath(as_written, NULL);
        if (is_within(path, as_written) || (real && is_within(path, real)))
            return true;
    }
    return false;
}

/* Whether it is outside as it is written, or by a link in the part of it that exists. */
static bool leads_outside(const GPtrArray *roots, const char *path)
{
    if (!is_under_roots(roots, path))
        return true;
    g_autofree char *part = g_strdup(path), *real = NULL;
    while (*part && is_under_roots(roots, part) && !(real = realpath(part, NULL)))
        *strrchr(part, '/') = '\0';
    return real && !is_under_roots(roots, real);
}

/* A handle from O_PATH reads nothing, and wakes no device or pipe. */
static int open_by_handle(const GPtrArray *roots, const char *path, int handle, GError **error)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", handle);
    g_autofree char *place = g_file_read_link(link, error);
    struct stat status;
    int fd = -1;
    if (!place)
        g_prefix_error(error, "cannot tell where %s is: ", path);
    else if (!is_under_roots(roots, place))
        (void)FAIL(error, OUTSIDE, path);
    else if (fstat(handle, &status) != 0 || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        (void)FAIL(error, "%s is neither a file nor a folder", path);
    else if ((fd = open(link, O_RDONLY | O_CLOEXEC)) < 0)
        (void)FAIL(error, "cannot open %s: %s", path, g_strerror(errno));
    return fd;
}

static bool add_input(const RootedOpening *opening, const char *path, GError **error)
{
    int handle = open(path, O_PATH | O_CLOEXEC);
    if (handle < 0)
        return FAIL(error, "cannot open %s: %s", path, g_strerror(errno));
    int fd = open_by_handle(opening->roots, path, handle, error);
    close(handle);
    if (fd >= 0)
        g_array_append_val(opening->inputs, ((Input){ g_strdup(path), fd }));
    return fd >= 0;
}

/* The node needs descriptors for its links and its state too. A new one is the lowest that is free. */
static bool has_room_for_more(const GArray *inputs, GError **error)
{
    struct rlimit limit;
    if (inputs->len == 0 || getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return true;
    return (rlim_t)g_array_index(inputs, Input, inputs->len - 1).fd < limit.rlim_cur - limit.rlim_cur / 4 ||
           FAIL(error, "it can keep only %u files open: raise its `ulimit -n`, or scan fewer at once",
                inputs->len);
}

static bool add_folder(const RootedOpening *opening, const char *path, GError **error)
{
    g_autoptr(GPtrArray) paths = folder_list(path, opening->recursive, error);
    for (guint i = 0; paths && i < paths->len; i++) {
        g_autoptr(GError) cause = NULL;
        if (!has_room_for_more(opening->inputs, error))
            return false;
        if (!add_input(opening, paths->pdata[i], &cause))
            g_ptr_array_add(opening->skipped, g_strdup_printf("%s; it was skipped", cause->message));
    }
    return paths != NULL;
}

/* A path that leads outside is refused untried, so the answer tells nothing of what is there. */
static bool open_absolute(const RootedOpening *opening, const char *path, GError **error)
{
    if (leads_outside(opening->roots, path))
        return FAIL(error, OUTSIDE, path);
    if (!has_room_for_more(opening->inputs, error) || !add_input(opening, path, error))
        return false;
    if (!g_file_test(path, G_FILE_TEST_IS_DIR))
        return true;
    g_array_set_size(opening->inputs, opening->inputs->len - 1);
    return add_folder(opening, path, error);
}

static bool open_relative(const RootedOpening *opening, const char *path, GError **error)
{
    bool is_found = false;
    for (guint i = 0; i < opening->roots->len; i++) {
        g_autofree char *root = g_canonicalize_filename(opening->roots->pdata[i], NULL);
        g_autofree char *whole = g_canonicalize_filename(path, root);
        if (!is_within(whole, root))
            return FAIL(error, OUTSIDE, path);
        if (!g_file_test(whole, G_FILE_TEST_EXISTS) && !leads_outside(opening->roots, whole))
            continue;
        if (!open_absolute(opening, whole, error))
            return false;
        is_found = true;
    }
    return is_found || FAIL(error, "no folder of cluster.scan-roots has %s", path);
}

bool roots_open(const RootedOpening *opening, const char *path, GError **error)
{
    if (opening->roots->len == 0)
        return FAIL(error, "it lets no one scan its files: cluster.scan-roots lists no folder");
    if (!g_path_is_absolute(path))
        return open_relative(opening, path, error);
    g_autofree char *plain = g_canonicalize_filename(path, NULL);
    return open_absolute(opening, plain, error);
}
