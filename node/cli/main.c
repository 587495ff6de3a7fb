/* picket: picks the command that the flags ask for, and turns its outcome into an exit status. */
#include <locale.h>
#include <stdio.h>
#include <unistd.h>

#include "gpu/dispatch/dispatcher.h"
#include "net/process.h"
#include "node/cli/commands.h"
#include "node/config/leftovers.h"
#include "node/decrypt/keys.h"
#include "proto/error.h"

/* Each kind needs all that those before it do. */
typedef enum {
    KIND_FACT,    /* needs nothing */
    KIND_SETTING, /* needs the configuration */
    KIND_CHECK,   /* reports on it, on the console */
    KIND_ENGINE,  /* follows `logging.outputs`, -D and --pidfile */
} Kind;

typedef struct {
    Command *run;
    Kind kind;
    bool is_asked_for;
} Candidate;

static Candidate choose_command(const Options *options)
{
    const Candidate candidates[] = {
        { command_version, KIND_FACT, options->version },
        { command_build_info, KIND_FACT, options->build_info },
        { command_list_keywords, KIND_FACT, options->list_keywords },
        { command_list_protocols, KIND_SETTING, options->list_protocols },
        { command_dump_config, KIND_SETTING, options->dump_config },
        { command_decrypt, KIND_CHECK, options->decrypts },
        { command_explain, KIND_CHECK, options->explained != NULL },
        { command_check, KIND_CHECK, options->check },
        { command_scan, KIND_ENGINE, options->captures != NULL },
        { command_node, KIND_ENGINE, options->state_folder != NULL },
        { command_live, KIND_ENGINE, options_name_interfaces(options) },
        { command_serve, KIND_ENGINE, options->command_socket != NULL },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++)
        if (candidates[i].is_asked_for)
            return candidates[i];
    return (Candidate){ 0 };
}

static int status_of(const GError *error)
{
    if (!error)
        return 0;
    if (error->domain != PICKET_ERROR)
        return ERROR_FAILED;
    if (error->code == ERROR_USAGE)
        log_notice("Try `picket --help`.");
    return error->code;
}

static int refuse(const GError *error)
{
    log_error("%s", error->message);
    return status_of(error);
}

static int run_configured(Candidate command, Invocation invocation)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Config) config = options_configure(invocation.options, &error);
    if (!config)
        return refuse(error);
    if (command.kind != KIND_ENGINE) {
        config->service.messages.outputs[TO_FILE].enabled = false;
        config->service.messages.outputs[TO_SYSLOG].enabled = false;
    }

    g_autoptr(GArray) keylog = inputs_new();
    bool is_live = !invocation.options->captures || config->live.watches_folder;
    if (command.kind >= KIND_CHECK && !keys_open_log(&config->scan.decrypt, is_live, keylog, &error))
        return refuse(error);

    invocation.keylog = keylog->len > 0 ? &g_array_index(keylog, Input, 0) : NULL;
    invocation.config = config;
    invocation.service = service_new(&config->service, config->log_folder);
    if (command.kind >= KIND_CHECK)
        leftovers_report(config);
    if (command.kind != KIND_ENGINE || service_start(invocation.service, invocation.options->detach, &error))
        command.run(&invocation, &error);
    standard_output_finish("", error ? NULL : &error);
    service_end(invocation.service, error);
    return status_of(error);
}

/* The system takes a GPU back sooner than CUDA's own handlers give it up. */
static int leave(int status)
{
    if (gpus_are_held()) {
        fflush(NULL);
        _exit(status);
    }
    return status;
}

/* What gpu/ has to say comes through GLib, because it includes nothing from net/. */
static void relay(G_GNUC_UNUSED const char *domain, GLogLevelFlags level, const char *message,
                  G_GNUC_UNUSED void *context)
{
    log_at(level & G_LOG_LEVEL_INFO ? LEVEL_INFO : LEVEL_NOTICE, "%s", message);
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    process_prepare();
    setlocale(LC_CTYPE, "");
    raise_descriptor_limit();
    g_log_set_handler(NULL, G_LOG_LEVEL_MESSAGE | G_LOG_LEVEL_INFO, relay, NULL);

    g_autoptr(GTimer) timer = g_timer_new();
    g_autoptr(GError) error = NULL;
    g_auto(Options) options = { 0 };
    if (!options_parse(&options, argv, &error))
        return refuse(error);

    Candidate command = choose_command(&options);
    Invocation invocation = { .options = &options, .timer = timer };
    if (!command.run)
        g_set_error(&error, PICKET_ERROR, ERROR_USAGE,
                    "nothing to do; to scan: picket -r CAPTURE -S RULES -l DIR");
    else if (command.kind == KIND_FACT)
        command.run(&invocation, &error);
    else
        return leave(run_configured(command, invocation));
    return error ? refuse(error) : 0;
}
