#include "node/cli/options.h"

#include <stdio.h>

#include "proto/error.h"

#define MISUSE(error, ...) (g_set_error((error), PICKET_ERROR, ERROR_USAGE, __VA_ARGS__), false)

enum { MAX_THREADS = 256 };

static const char usage[] = "picket inspects network traffic with Suricata rules and writes EVE JSON.\n"
                            "\n"
                            "  picket -r PATH -S RULES -l DIR         scan captures and write DIR/eve.json\n"
                            "  picket explain SID -r PATH -S RULES    say why a rule did or did not alert\n"
                            "  picket -T -S RULES                     check rules and configuration\n"
                            "  picket --state DIR --listen HOST:PORT  run a node of a cluster; see picketctl";

static const char exit_statuses[] = "Exit status: 0 done, 1 failed, 2 wrong usage, 3 done in part.";

static bool is_one_of(const char *text, const char *const *words)
{
    return !text || g_strv_contains(words, text);
}

static bool validate(const Options *options, GError **error)
{
    if (!is_one_of(options->checksums, (const char *[]){ "all", "none", NULL }))
        return MISUSE(error, "-k takes all or none");
    if (!is_one_of(options->engine, (const char *[]){ "auto", "cpu", "gpu", "peers", NULL }))
        return MISUSE(error, "--engine takes auto, cpu, gpu or peers");
    if (options->threads && !g_ascii_string_to_unsigned(options->threads, 10, 1, MAX_THREADS, NULL, NULL))
        return MISUSE(error, "--threads takes a number from 1 to %d", MAX_THREADS);
    if (!options->state_folder && (options->listen || options->advertise || options->name))
        return MISUSE(error, "--listen, --advertise and --name are for a node, which needs --state DIR");
    if (options->state_folder && options->captures)
        return MISUSE(error, "give -r or --state, not both; a node scans with `picketctl scan`");
    if (options->filter_file && options->words)
        return MISUSE(error, "give a BPF filter with -F or after the flags, not both");
    return true;
}

/* Any words after `explain SID` are a BPF filter, as they are without it. */
static bool take_command(Options *options, GError **error)
{
    if (!options->words || !g_str_equal(options->words[0], "explain"))
        return true;
    g_auto(GStrv) words = g_steal_pointer(&options->words);
    if (!words[1] || !options->captures)
        return MISUSE(error, "explain takes a sid and a capture: picket explain SID -r PATH -S RULES");
    options->explained = g_strdup(words[1]);
    options->words = words[2] ? g_strdupv(words + 2) : NULL;
    return true;
}

bool options_parse(Options *options, char **argv, GError **error)
{
    /* As file names, the values are not converted between character sets. */
    const GOptionArg text = G_OPTION_ARG_FILENAME, list = G_OPTION_ARG_FILENAME_ARRAY,
                     flag = G_OPTION_ARG_NONE;
    const GOptionEntry entries[] = {
        { "read", 'r', 0, list, &options->captures, "Scan a capture, a folder of them, or - for a pipe",
          "PATH" },
        { "pcap-file-recursive", 0, 0, flag, &options->recursive, "Enter the folders in a folder", NULL },
        { "rules", 'S', 0, list, &options->exclusive_rules,
          "Load only these rules: a file, folder, glob or archive", "PATH" },
        { "add-rules", 's', 0, list, &options->added_rules, "Load these beside the configuration's rules",
          "PATH" },
        { "log-dir", 'l', 0, text, &options->log_folder, "Write eve.json here (default: .)", "DIR" },
        { "config", 'c', 0, text, &options->config_file, "Read settings in suricata.yaml's schema", "FILE" },
        { "set", 0, 0, list, &options->assignments, "Override one setting", "KEY=VALUE" },
        { "checksums", 'k', 0, text, &options->checksums, "Verify checksums, or not", "all|none" },
        { "filter-file", 'F', 0, text, &options->filter_file, "Read the BPF filter from a file", "FILE" },
        { "test", 'T', 0, flag, &options->check, "Check the rules and the configuration, and exit", NULL },
        { "init-errors-fatal", 0, 0, flag, &options->strict, "Fail if a rule is invalid or unsupported",
          NULL },
        { "engine", 0, 0, text, &options->engine, "Match on: auto (default), cpu, gpu or peers", "ENGINE" },
        { "threads", 0, 0, text, &options->threads, "Workers (default: the usable cores)", "N" },
        { "summary", 0, 0, text, &options->summary_file, "Write the run's summary as JSON", "FILE" },
        { "state", 0, 0, text, &options->state_folder, "Run a node, with its key and state here", "DIR" },
        { "listen", 0, 0, text, &options->listen, "Accept other nodes here (default: no port)", "HOST:PORT" },
        { "advertise", 0, 0, text, &options->advertise, "Have other nodes dial this instead", "HOST:PORT" },
        { "name", 0, 0, text, &options->name, "The node's name (default: the host's)", "NAME" },
        { "verbose", 'v', 0, flag, &options->verbose, "List unused settings and every counter", NULL },
        { "list-keywords", 0, 0, flag, &options->list_keywords, "List the keywords that rules may use",
          NULL },
        { "version", 'V', 0, flag, &options->version, "Print the version", NULL },
        { G_OPTION_REMAINING, 0, 0, list, &options->words, NULL, "[BPF FILTER]" },
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, usage);
    g_option_context_set_description(context, exit_statuses);
    g_option_context_add_main_entries(context, entries, NULL);

    g_auto(GStrv) arguments = g_strdupv(argv);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse_strv(context, &arguments, &cause))
        return MISUSE(error, "%s", cause->message);
    return take_command(options, error) && validate(options, error);
}

void options_clear(Options *options)
{
    g_strfreev(options->captures);
    g_strfreev(options->exclusive_rules);
    g_strfreev(options->added_rules);
    g_strfreev(options->assignments);
    g_strfreev(options->words);
    g_free(options->config_file);
    g_free(options->log_folder);
    g_free(options->summary_file);
    g_free(options->filter_file);
    g_free(options->explained);
    g_free(options->checksums);
    g_free(options->engine);
    g_free(options->threads);
    g_free(options->state_folder);
    g_free(options->listen);
    g_free(options->advertise);
    g_free(options->name);
}

/* The file's lines as one, without their comments. */
static char *read_filter(const char *path, GError **error)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error))
        return NULL;
    g_auto(GStrv) lines =
        g_strsplit_set(g_str_has_prefix(text, "\xef\xbb\xbf") ? text + 3 : text, "\r\n", -1);
    for (char **line = lines; *line; line++)
        *strchrnul(*line, '#') = '\0';
    return g_strstrip(g_strjoinv(" ", lines));
}

static bool apply_filter(const Options *options, Config *config, GError **error)
{
    if (!options->filter_file && !options->words)
        return true;
    g_autofree char *filter =
        options->filter_file ? read_filter(options->filter_file, error) : g_strjoinv(" ", options->words);
    if (!filter)
        return false;
    config->scan.capture.filter = *filter ? config_keep(config, filter) : NULL;
    return true;
}

static void add_rule_files(Config *config, char **paths)
{
    for (; paths && *paths; paths++)
        g_ptr_array_add(config->rule_files, g_strdup(*paths));
}

/* Those of --set, then the flags that are short for a setting. */
static GStrv all_assignments(const Options *options)
{
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    if (options->assignments)
        g_strv_builder_addv(all, (const char **)options->assignments);
    if (options->engine) {
        g_autofree char *engine = g_strconcat("engine=", options->engine, NULL);
        g_strv_builder_add(all, engine);
    }
    return g_strv_builder_end(all);
}

/* A file is usually Suricata's and has hundreds of such keys, but one that was typed is probably misspelt. */
static void print_unused(const Config *config, bool verbose)
{
    for (unsigned i = 0; i < config->unused->len; i++) {
        const char *setting = config->unused->pdata[i];
        if (verbose || g_str_has_prefix(setting, "--set"))
            fprintf(stderr, "picket: note: %s has no effect in picket\n", setting);
    }
}

Config *options_configure(const Options *options, GError **error)
{
    g_auto(GStrv) assignments = all_assignments(options);
    g_autoptr(Config) config = config_load(options->config_file, (const char *const *)assignments, error);
    if (!config || !apply_filter(options, config, error))
        return NULL;
    print_unused(config, options->verbose);

    if (options->checksums)
        config->scan.capture.decode.verify_checksums = g_str_equal(options->checksums, "all");
    if (options->threads)
        config->scan.threads = (unsigned)g_ascii_strtoull(options->threads, NULL, 10);
    if (options->listen)
        config->cluster.listen = config_keep(config, options->listen);
    if (options->advertise)
        config->cluster.advertise = config_keep(config, options->advertise);
    if (options->name)
        config->cluster.name = config_keep(config, options->name);
    if (options->exclusive_rules)
        g_ptr_array_set_size(config->rule_files, 0);
    add_rule_files(config, options->exclusive_rules);
    add_rule_files(config, options->added_rules);
    return g_steal_pointer(&config);
}
