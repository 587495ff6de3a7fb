/*
 * Shows ThreadSanitizer how GLib synchronises, which it does with futexes and atomics in uninstrumented code.
 *
 * That build links GLib statically and has the linker send each call of these functions here, GLib's own
 * calls too. So all that GLib builds on them, from queues and thread pools to its table of quarks, is seen
 * as it is, and nothing is suppressed.
 */
#include <errno.h>
#include <glib.h>
#include <pthread.h>
#include <sanitizer/tsan_interface.h>

#define REPLACES(function) __typeof__(function) __wrap_##function, __real_##function

REPLACES(g_mutex_init);
REPLACES(g_mutex_clear);
REPLACES(g_mutex_lock);
REPLACES(g_mutex_trylock);
REPLACES(g_mutex_unlock);
REPLACES(g_cond_init);
REPLACES(g_cond_clear);
REPLACES(g_cond_signal);
REPLACES(g_cond_broadcast);
REPLACES(g_cond_wait);
REPLACES(g_cond_wait_until);
REPLACES(g_rw_lock_reader_lock);
REPLACES(g_rw_lock_writer_lock);
REPLACES(g_once_impl);
REPLACES(g_once_init_enter);
REPLACES(g_once_init_leave);
REPLACES(g_atomic_ref_count_dec);

/* Locks. One of zeros is ready for use, in GLib and in glibc alike. So each gets its body on first use. */

static void *body_at(void **slot, size_t size)
{
    void *body = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
    if (body)
        return body;
    void *made = g_malloc0(size);
    if (__atomic_compare_exchange_n(slot, &body, made, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        return made;
    g_free(made);
    return body;
}

static pthread_mutex_t *mutex_body(GMutex *mutex)
{
    return body_at(&mutex->p, sizeof(pthread_mutex_t));
}

static pthread_cond_t *cond_body(GCond *cond)
{
    return body_at(&cond->p, sizeof(pthread_cond_t));
}

void __wrap_g_mutex_init(GMutex *mutex)
{
    mutex->p = NULL;
}

void __wrap_g_mutex_clear(GMutex *mutex)
{
    pthread_mutex_destroy(mutex_body(mutex));
    g_clear_pointer(&mutex->p, g_free);
}

void __wrap_g_mutex_lock(GMutex *mutex)
{
    pthread_mutex_lock(mutex_body(mutex));
}

gboolean __wrap_g_mutex_trylock(GMutex *mutex)
{
    return pthread_mutex_trylock(mutex_body(mutex)) == 0;
}

void __wrap_g_mutex_unlock(GMutex *mutex)
{
    pthread_mutex_unlock(mutex_body(mutex));
}

void __wrap_g_cond_init(GCond *cond)
{
    cond->p = NULL;
}

void __wrap_g_cond_clear(GCond *cond)
{
    pthread_cond_destroy(cond_body(cond));
    g_clear_pointer(&cond->p, g_free);
}

void __wrap_g_cond_signal(GCond *cond)
{
    pthread_cond_signal(cond_body(cond));
}

void __wrap_g_cond_broadcast(GCond *cond)
{
    pthread_cond_broadcast(cond_body(cond));
}

void __wrap_g_cond_wait(GCond *cond, GMutex *mutex)
{
    pthread_cond_wait(cond_body(cond), mutex_body(mutex));
}

gboolean __wrap_g_cond_wait_until(GCond *cond, GMutex *mutex, gint64 end_us)
{
    struct timespec end = { end_us / G_USEC_PER_SEC, end_us % G_USEC_PER_SEC * 1000 };
    return pthread_cond_clockwait(cond_body(cond), mutex_body(mutex), CLOCK_MONOTONIC, &end) != ETIMEDOUT;
}

/* GLib's own body is a pthread_rwlock_t too, and only its making is out of sight. */
void __wrap_g_rw_lock_reader_lock(GRWLock *lock)
{
    pthread_rwlock_rdlock(body_at(&lock->p, sizeof(pthread_rwlock_t)));
}

void __wrap_g_rw_lock_writer_lock(GRWLock *lock)
{
    pthread_rwlock_wrlock(body_at(&lock->p, sizeof(pthread_rwlock_t)));
}

/* Once. GLib's macros acquire in the caller's code, so it is mostly the release that is missing. */

typedef struct {
    GOnce *once;
    GThreadFunc make;
    void *argument;
} Making;

static void *make_and_release(void *data)
{
    const Making *making = data;
    void *made = making->make(making->argument);
    __tsan_release((void *)&making->once->status);
    return made;
}

void *__wrap_g_once_impl(GOnce *once, GThreadFunc make, void *argument)
{
    return __real_g_once_impl(once, make_and_release, &(Making){ once, make, argument });
}

gboolean __wrap_g_once_init_enter(volatile void *location)
{
    gboolean is_first = __real_g_once_init_enter(location);
    __tsan_acquire((void *)location);
    return is_first;
}

void __wrap_g_once_init_leave(volatile void *location, gsize result)
{
    __tsan_release((void *)location);
    __real_g_once_init_leave(location, result);
}

/* The last reference to a box, a GBytes, an array or a table. */
gboolean __wrap_g_atomic_ref_count_dec(gatomicrefcount *count)
{
    return __atomic_sub_fetch(count, 1, __ATOMIC_ACQ_REL) == 0;
}
