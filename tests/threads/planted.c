/* A race where it is easiest to miss: in a child that is then killed, while the test itself exits 0. */
#include <glib.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile unsigned count;
static atomic_uint turns; /* relaxed, so it orders nothing */

static void *count_under(void *lock)
{
    g_mutex_lock(lock);
    count++;
    g_mutex_unlock(lock);
    atomic_fetch_add_explicit(&turns, 1, memory_order_relaxed);
    return NULL;
}

int main(void)
{
    static GMutex one_lock, another_lock;
    if (fork() == 0) {
        g_thread_new("rival", count_under, &one_lock);
        while (atomic_load_explicit(&turns, memory_order_relaxed) == 0)
            g_usleep(1000);
        count_under(&another_lock);
        raise(SIGKILL);
    }
    wait(NULL);
    return 0;
}
