/* picket: picks the command that the flags ask for, and turns its outcome into an exit status. */
#include <locale.h>
#include <stdio.h>

#include "node/cli/commands.h"
#include "node/rules/keywords.h"
#include "proto/error.h"

static Command *choose_command(const Options *options)
{
    if (options->explained)
        return command_explain;
    if (options->check)
        return command_check;
    if (options->captures)
        return command_scan;
    if (options->state_folder)
        return command_node;
    return NULL;
}

/* What engines and peers log from their own threads reads like any other message. */
static void print_log(G_GNUC_UNUSED const char *domain, G_GNUC_UNUSED GLogLevelFlags level,
                      const char *message, G_GNUC_UNUSED void *context)
{
    fprintf(stderr, "picket: %s\n", message);
}

static bool run(char **argv, GError **error)
{
    g_autoptr(GTimer) timer = g_timer_new();
    g_auto(Options) options = { 0 };
    if (!options_parse(&options, argv, error))
        return false;
    g_log_set_handler(NULL, G_LOG_LEVEL_MESSAGE | (options.verbose ? G_LOG_LEVEL_INFO : 0), print_log, NULL);
    if (options.version) {
        puts("picket " PICKET_VERSION);
        return true;
    }
    if (options.list_keywords) {
        g_autoptr(GString) list = g_string_new(NULL);
        keywords_print(list);
        fputs(list->str, stdout);
        return true;
    }

    Command *command = choose_command(&options);
    if (!command) {
        g_set_error(error, PICKET_ERROR, ERROR_USAGE,
                    "nothing to do; to scan: picket -r CAPTURE -S RULES -l DIR");
        return false;
    }
    g_autoptr(Config) config = options_configure(&options, error);
    return config && command(&(Invocation){ &options, config, timer }, error);
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    setlocale(LC_CTYPE, "");
    raise_descriptor_limit();

    g_autoptr(GError) error = NULL;
    if (run(argv, &error))
        return 0;
    int status = error->domain == PICKET_ERROR ? error->code : ERROR_FAILED;
    fprintf(stderr, "picket: %s\n", error->message);
    if (status == ERROR_USAGE)
        fputs("Try `picket --help`.\n", stderr);
    return status;
}
