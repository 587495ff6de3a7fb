#include "tests/faults/victim.h"

#include <glib/gstdio.h>
#include <sys/wait.h>

#include "tests/support/folder.h"

enum { HANG_SECONDS = 120 };

typedef struct {
    GPid pid;
    FILE *messages;
} Process;

static void confine(void *data)
{
    const Fault *fault = data;
    alarm(HANG_SECONDS);
    if (fault->limit)
        setrlimit(fault->resource, &(struct rlimit){ fault->limit, fault->limit });
}

static char **environment_for(Fault fault)
{
    char **environment = g_get_environ();
    if (!fault.sabotage)
        return environment;
    g_autofree char *library =
        g_build_filename(g_getenv("PICKET_BUILD"), "tests/faults/libsaboteur.so", NULL);
    environment = g_environ_setenv(environment, "LD_PRELOAD", library, true);
    return g_environ_setenv(environment, "SABOTAGE", fault.sabotage, true);
}

static Process start(const char *line, Fault fault)
{
    g_auto(GStrv) argv = g_strsplit(line, " ", -1), environment = environment_for(fault);
    g_autofree char *program = argv[0];
    argv[0] = g_build_filename(g_getenv("PICKET_BUILD"), program, NULL);
    GPid pid;
    int fd;
    g_assert_true(g_spawn_async_with_pipes(NULL, argv, environment,
                                           G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL, confine,
                                           &fault, &pid, NULL, NULL, &fd, NULL));
    return (Process){ pid, fdopen(fd, "r") };
}

/* Returns false if the messages end without it. `text` may be NULL. */
static bool read_until(Process process, const char *text, GString *messages)
{
    for (char line[1024]; fgets(line, sizeof line, process.messages);) {
        g_string_append(messages, line);
        if (text && strstr(line, text))
            return true;
    }
    return false;
}

static int finish(Process process, GString *messages)
{
    read_until(process, NULL, messages);
    fclose(process.messages);
    int status;
    g_assert_no_errno(waitpid(process.pid, &status, 0));
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static void run_with_node(const Command *command, Fault fault, Outcome *outcome)
{
    Process node = start(command->node, command->strikes_node ? fault : (Fault){ 0 });
    read_until(node, "Engine started", outcome->messages);
    outcome->status =
        finish(start(command->line, command->strikes_node ? (Fault){ 0 } : fault), outcome->messages);
    kill(node.pid, SIGTERM);
    outcome->node_status = finish(node, outcome->messages);
}

Outcome command_run(const Command *command, Fault fault)
{
    Outcome outcome = { .messages = g_string_new(NULL) };
    if (command->node)
        run_with_node(command, fault, &outcome);
    else
        outcome.status = finish(start(command->line, fault), outcome.messages);

    char *output = NULL;
    size_t size = 0;
    g_file_get_contents(command->output, &output, &size, NULL);
    outcome.output = g_bytes_new_take(output, size);
    outcome.summary = json_load_file("out/summary", 0, NULL);
    return outcome;
}

Outcome command_run_afresh(const Command *command, Fault fault)
{
    folder_remove("out");
    g_assert_no_errno(g_mkdir("out", 0700));
    return command_run(command, fault);
}

void outcome_clear(Outcome *outcome)
{
    g_string_free(outcome->messages, true);
    g_bytes_unref(outcome->output);
    json_decref(outcome->summary);
}
