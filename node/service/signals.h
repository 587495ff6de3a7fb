/* A thread that turns signals into calls, so that they may do what a signal handler may not. */
#pragma once

typedef void Reaction(void *subject);

/* Each may be NULL. They are called one at a time. */
typedef struct {
    void *subject;
    Reaction *stop;   /* at the first SIGINT or SIGTERM. The same signal again ends the process */
    Reaction *reload; /* at SIGUSR2 */
    Reaction *reopen; /* at SIGHUP */
    Reaction *tick;   /* five times a second */
} Reactions;

typedef struct Signals Signals;

Signals *signals_attend(Reactions reactions);
/* Waits for a call that is under way. */
void signals_leave(Signals *signals);
