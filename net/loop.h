/* Event loops, and a way to keep slow work off them. */
#pragma once

#include <event2/event.h>
#include <glib.h>

/* A loop that other threads may wake. From here on the process ignores SIGPIPE, which TLS writes raise. */
struct event_base *loop_new(void);

void timer_start(struct event *timer, unsigned ms);

/* Tasks that each run on a thread of their own, and finish on the loop. It belongs to the loop's thread. */
typedef struct Background Background;

typedef void TaskStep(void *data);

Background *background_new(struct event_base *loop);
/* Waits for every task, and runs each `finish`. */
void background_free(Background *background);

/* Calls `work` on a new thread, and then `finish` from the loop. */
void background_run(Background *background, TaskStep *work, TaskStep *finish, void *data);
