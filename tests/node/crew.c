/* The threads that serve peers share their time between origins. */
#include "node/peers/crew.h"

typedef struct {
    CrewJob job;
    char name;
    GAsyncQueue *begun, *may_end;
} Chore;

static void run_chore(CrewJob *job, G_GNUC_UNUSED Bench *bench)
{
    Chore *chore = (Chore *)job;
    g_async_queue_push(chore->begun, chore);
    g_async_queue_pop(chore->may_end);
}

static void test_origins_take_turns(void)
{
    g_autoptr(GAsyncQueue) begun = g_async_queue_new();
    g_autoptr(GAsyncQueue) may_end = g_async_queue_new();
    Crew *crew = crew_new(NULL, 1);
    JobQueue greedy = { 0 }, modest = { 0 };
    static const char names[] = "abcdeXY";
    Chore chores[sizeof names - 1];
    for (size_t i = 0; i < G_N_ELEMENTS(chores); i++) {
        chores[i] =
            (Chore){ { run_chore, g_ascii_islower(names[i]) ? &greedy : &modest }, names[i], begun, may_end };
        crew_add(crew, &chores[i].job);
        if (i == 0)
            g_async_queue_pop(begun);
    }
    g_assert_false(crew_withdraw(crew, &chores[0].job));
    g_assert_true(crew_withdraw(crew, &chores[2].job));

    for (const char *name = "bXdYe"; *name; name++) {
        g_async_queue_push(may_end, crew);
        g_assert_cmpint(((Chore *)g_async_queue_pop(begun))->name, ==, *name);
    }
    g_async_queue_push(may_end, crew);
    crew_free(crew);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/crew/origins-take-turns", test_origins_take_turns);
    return g_test_run();
}
