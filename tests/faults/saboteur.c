/* Each function is defined under its own name, so none may be renamed or inlined by the headers. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS

#include "tests/faults/saboteur.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

/* dlsym() may allocate, so the allocator is reached by glibc's other names for it. */
void *glibc_malloc(size_t size) __asm__("__libc_malloc");
void *glibc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *glibc_realloc(void *block, size_t size) __asm__("__libc_realloc");
void *glibc_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");

enum { MAX_PLACES = 4093 };

static const char *plan = "";
static atomic_long calls_left;
static bool is_sticky;
static long repeats;

/* This call stands for the start of main(). What fails in a library before that is beyond any program. */
char *setlocale(int category, const char *locale)
{
    char *text = getenv("SABOTAGE"), *rest;
    if (text && !*plan) {
        calls_left = strtol(strchr(text, ' '), &rest, 10);
        is_sticky = strtol(rest, &rest, 10);
        repeats = strtol(rest, NULL, 10);
        plan = text;
    }
    return NEXT(setlocale)(category, locale);
}

static bool strikes(const char *kind, int cause)
{
    if (strncmp(plan, kind, strlen(kind)) != 0)
        return false;
    long left = calls_left--;
    if (left > 0 || (left < 0 && !is_sticky))
        return false;
    if (left == 0)
        NEXT(write)(STDERR_FILENO, SABOTAGE_MARK, strlen(SABOTAGE_MARK));
    errno = cause;
    return true;
}

static long count_call_from(void *place)
{
    static struct {
        _Atomic(void *) place;
        atomic_long calls;
    } seen[MAX_PLACES];
    for (size_t i = (size_t)place % MAX_PLACES;; i = (i + 1) % MAX_PLACES) {
        void *there = NULL;
        if (atomic_compare_exchange_strong(&seen[i].place, &there, place) || there == place)
            return seen[i].calls++;
    }
}

static bool lacks_memory(void *caller)
{
    return *plan && (calls_left < 0 || count_call_from(caller) <= repeats) && strikes("memory", ENOMEM);
}

#define LACKS_MEMORY() lacks_memory(__builtin_return_address(0))

void *malloc(size_t size)
{
    return LACKS_MEMORY() ? NULL : glibc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return LACKS_MEMORY() ? NULL : glibc_calloc(count, size);
}

void *realloc(void *block, size_t size)
{
    return LACKS_MEMORY() ? NULL : glibc_realloc(block, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return LACKS_MEMORY() ? NULL : glibc_memalign(alignment, size);
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
    *block = LACKS_MEMORY() ? NULL : glibc_memalign(alignment, size);
    return *block ? 0 : ENOMEM;
}

void *mmap64(void *at, size_t size, int protection, int flags, int fd, off64_t offset)
{
    return LACKS_MEMORY() ? MAP_FAILED : NEXT(mmap64)(at, size, protection, flags, fd, offset);
}

void *mmap(void *at, size_t size, int protection, int flags, int fd, off_t offset)
{
    return LACKS_MEMORY() ? MAP_FAILED : NEXT(mmap)(at, size, protection, flags, fd, offset);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *data)
{
    return strikes("thread", EAGAIN) ? EAGAIN : NEXT(pthread_create)(thread, attributes, run, data);
}

#define MAKES_DESCRIPTOR(type, name, failure, parameters, ...)                      \
    type name parameters                                                            \
    {                                                                               \
        return strikes("descriptor", EMFILE) ? (failure) : NEXT(name)(__VA_ARGS__); \
    }

MAKES_DESCRIPTOR(int, accept4, -1, (int fd, __SOCKADDR_ARG from, socklen_t *size, int flags), fd, from, size,
                 flags)
MAKES_DESCRIPTOR(int, epoll_create1, -1, (int flags), flags)
MAKES_DESCRIPTOR(int, eventfd, -1, (unsigned count, int flags), count, flags)
MAKES_DESCRIPTOR(FILE *, fopen64, NULL, (const char *path, const char *mode), path, mode)
MAKES_DESCRIPTOR(DIR *, opendir, NULL, (const char *path), path)
MAKES_DESCRIPTOR(int, pipe2, -1, (int ends[2], int flags), ends, flags)
MAKES_DESCRIPTOR(int, socket, -1, (int domain, int type, int protocol), domain, type, protocol)

int open64(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return strikes("descriptor", EMFILE) ? -1 : NEXT(open64)(path, flags, mode);
}

static bool is_file(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

ssize_t write(int fd, const void *bytes, size_t size)
{
    return is_file(fd) && strikes("write", ENOSPC) ? -1 : NEXT(write)(fd, bytes, size);
}

int fdatasync(int fd)
{
    return is_file(fd) && strikes("write", ENOSPC) ? -1 : 0;
}

/* NFS may tell only now that the last write was lost. What a later close would tell has been told by then. */
int close(int fd)
{
    static atomic_bool has_closed_output;
    bool is_output = is_file(fd) && (fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY;
    bool fails = is_output && !atomic_exchange(&has_closed_output, true) && strikes("write", ENOSPC) &&
                 ftruncate(fd, 0) == 0;
    return NEXT(close)(fd) != 0 || fails ? -1 : 0;
}

static void shrink_if_due(int fd)
{
    const char *path = getenv("SABOTAGE_FILE"), *size = getenv("SABOTAGE_SIZE");
    struct stat opened, named;
    if (path && size && fstat(fd, &opened) == 0 && stat(path, &named) == 0 && opened.st_ino == named.st_ino &&
        strikes("shrink", 0) && truncate(path, strtol(size, NULL, 10)) != 0)
        abort();
}

static bool read_fails(int fd)
{
    shrink_if_due(fd);
    return is_file(fd) && strikes("read", EIO);
}

ssize_t read(int fd, void *bytes, size_t size)
{
    return read_fails(fd) ? -1 : NEXT(read)(fd, bytes, size);
}

ssize_t pread64(int fd, void *bytes, size_t size, off64_t offset)
{
    return read_fails(fd) ? -1 : NEXT(pread64)(fd, bytes, size, offset);
}

struct dirent64 *readdir64(DIR *folder)
{
    return strikes("read", EIO) ? NULL : NEXT(readdir64)(folder);
}
