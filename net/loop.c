#include "net/loop.h"

#include <errno.h>
#include <event2/thread.h>
#include <pthread.h>
#include <signal.h>

struct Background {
    struct event_base *loop;
    GQueue tasks;
};

typedef struct {
    Background *background;
    TaskStep *work, *finish;
    void *data;
    struct event *done;
    GThread *thread;
} Task;

static void prepare_process(void)
{
    evthread_use_pthreads();
    signal(SIGPIPE, SIG_IGN);
}

struct event_base *loop_new(void)
{
    static pthread_once_t prepared = PTHREAD_ONCE_INIT;
    pthread_once(&prepared, prepare_process);
    struct event_base *loop = event_base_new();
    if (!loop)
        g_error("cannot make an event loop: %s", g_strerror(errno));
    return loop;
}

void timer_start(struct event *timer, unsigned ms)
{
    evtimer_add(timer, (&(struct timeval){ .tv_sec = ms / 1000, .tv_usec = ms % 1000 * 1000 }));
}

static void *task_work(void *data)
{
    Task *task = data;
    task->work(task->data);
    event_active(task->done, EV_TIMEOUT, 0);
    return NULL;
}

static void task_finish(Task *task)
{
    g_thread_join(task->thread);
    g_queue_remove(&task->background->tasks, task);
    event_free(task->done);
    task->finish(task->data);
    g_free(task);
}

static void on_task_done(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *task)
{
    task_finish(task);
}

Background *background_new(struct event_base *loop)
{
    Background *background = g_new0(Background, 1);
    background->loop = loop;
    return background;
}

void background_free(Background *background)
{
    while (background->tasks.length > 0)
        task_finish(g_queue_peek_head(&background->tasks));
    g_free(background);
}

void background_run(Background *background, TaskStep *work, TaskStep *finish, void *data)
{
    Task *task = g_new(Task, 1);
    *task = (Task){ .background = background, .work = work, .finish = finish, .data = data };
    task->done = evtimer_new(background->loop, on_task_done, task);
    g_queue_push_tail(&background->tasks, task);
    task->thread = g_thread_new("background", task_work, task);
}
