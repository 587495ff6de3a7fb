#include "node/cli/options.h"

#include <errno.h>

#include "proto/error.h"

#define MISUSE(error, ...) (g_set_error((error), PICKET_ERROR, ERROR_USAGE, __VA_ARGS__), false)

enum { MAX_THREADS = 256 };

static const char usage[] =
    "picket inspects network traffic with Suricata rules and writes EVE JSON.\n"
    "\n"
    "  picket -r PATH -S RULES -l DIR         scan captures and write DIR/eve.json\n"
    "  picket -i IFACE -S RULES -l DIR        inspect live traffic until stopped\n"
    "  picket explain SID -r PATH -S RULES    say why a rule did or did not alert\n"
    "  picket decrypt -r PATH -w OUT          write a capture with TLS in clear text\n"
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
    if (!options->state_folder && (options->etcd || options->token_file))
        return MISUSE(error, "--etcd and --token-file are for a node, which needs --state DIR");
    if (options->etcd && !options->etcd[0])
        return MISUSE(error, "--etcd takes one or more URLs, such as http://192.0.2.1:2379");
    if (options->state_folder && options->captures)
        return MISUSE(error, "give -r or --state, not both; a node scans with `picketctl scan`");
    if (options->command_socket && options->state_folder && !options_name_interfaces(options))
        return MISUSE(error, "--unix-socket is for a node with -i; any node takes commands from picketctl");
    if (options->command_socket && options->captures && !options->continuous)
        return MISUSE(error, "give -r or --unix-socket, not both; the socket's `pcap-file` scans a capture");
    if (options->captures && options_name_interfaces(options))
        return MISUSE(error, "give -r or -i, not both");
    if (options->continuous && (!options->captures || options->captures[1]))
        return MISUSE(error, "--pcap-file-continuous watches one folder, which -r names");
    if (options->http && !options->check && !options->state_folder && !options->continuous &&
        !options_name_interfaces(options))
        return MISUSE(error,
                      "--http is for a node or a live run, which need --state, -i or --pcap-file-continuous");
    if (options->profile_rules && (!options->captures || options->continuous || options->explained))
        return MISUSE(error, "--profile-rules is for a plain scan with -r");
    if (options->independent && (!options->captures || options->continuous || options->explained))
        return MISUSE(error, "--independent is for a plain scan with -r");
    if (options->profile_rules && !is_one_of(options->engine, (const char *[]){ "auto", "cpu", NULL }))
        return MISUSE(error, "--profile-rules times rules on this host's CPU, so it takes no other --engine");
    if (options->decrypts ? !options->captures || !options->output_file || options->continuous
                          : options->output_file != NULL)
        return MISUSE(error, "decrypt and -w go together: picket decrypt -r PATH --tls-keylog FILE -w OUT");
    if (options->filter_file && options->words)
        return MISUSE(error, "give a BPF filter with -F or after the flags, not both");
    return true;
}

static void drop_words(Options *options, unsigned count)
{
    g_auto(GStrv) words = g_steal_pointer(&options->words);
    options->words = words[count] ? g_strdupv(words + count) : NULL;
}

/* Any words after `decrypt` or `explain SID` are a BPF filter, as they are without those. */
static bool take_command(Options *options, GError **error)
{
    const char *first = options->words ? options->words[0] : "";
    if (g_str_equal(first, "decrypt")) {
        options->decrypts = true;
        drop_words(options, 1);
    } else if (g_str_equal(first, "explain")) {
        if (!options->words[1] || !options->captures)
            return MISUSE(error, "explain takes a sid and a capture: picket explain SID -r PATH -S RULES");
        options->explained = g_strdup(options->words[1]);
        drop_words(options, 2);
    }
    return true;
}

static gboolean take_socket(G_GNUC_UNUSED const char *flag, const char *path, void *data,
                            G_GNUC_UNUSED GError **error)
{
    Options *options = data;
    g_free(options->command_socket);
    options->command_socket = g_strdup(path ? path : "");
    return true;
}

static bool takes_value(const char *flag)
{
    return flag[0] == '-' && flag[1] && strchr("rSslckFiw", flag[1]);
}

/*
 * GLib differs from Suricata's getopt() in two ways. There, a short flag may be joined to its value, and
 * these long ones take a value only after `=`, so a word that follows them begins the BPF filter.
 */
static GStrv as_glib_reads_them(char **argv)
{
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    for (bool is_value = false; *argv; argv++) {
        bool is_short = !is_value && takes_value(*argv), is_joined = is_short && (*argv)[2];
        bool is_bare = is_one_of(*argv, (const char *[]){ "--af-packet", "--pcap", NULL });
        g_autofree char *word =
            is_joined ? g_strndup(*argv, 2) : g_strconcat(*argv, is_bare ? "=" : "", NULL);
        g_strv_builder_add_many(arguments, word, is_joined ? *argv + 2 : NULL, NULL);
        is_value = is_short && !is_joined;
    }
    return g_strv_builder_end(arguments);
}

bool options_parse(Options *options, char **argv, GError **error)
{
    /* As file names, the values are not converted between character sets. */
    const GOptionArg text = G_OPTION_ARG_FILENAME, list = G_OPTION_ARG_FILENAME_ARRAY,
                     flag = G_OPTION_ARG_NONE;
    const GOptionEntry entries[] = {
        { "read", 'r', 0, list, &options->captures, "Scan a capture, a folder of them, or - for a pipe",
          "PATH" },
        { "pcap-file-recursive", 0, 0, flag, &options->recursive, "Also read the folders within the folder",
          NULL },
        { "pcap-file-continuous", 0, 0, flag, &options->continuous, "Watch the folder for new captures",
          NULL },
        { "independent", 0, 0, flag, &options->independent,
          "Scan each file by itself; resumes an earlier run", NULL },
        { "af-packet", 'i', 0, list, &options->interfaces,
          "Inspect an interface; with none, those that -c lists", "IFACE" },
        { "pcap", 0, 0, list, &options->libpcap_interfaces, "The same through libpcap", "IFACE" },
        { "rules", 'S', 0, list, &options->exclusive_rules,
          "Load only these rules: a file, folder, glob or archive", "PATH" },
        { "add-rules", 's', 0, list, &options->added_rules, "Load these beside the configuration's rules",
          "PATH" },
        { "log-dir", 'l', 0, text, &options->log_folder, "Write eve.json here (default: .)", "DIR" },
        { "config", 'c', 0, text, &options->config_file, "Read settings in suricata.yaml's schema", "FILE" },
        { "set", 0, 0, list, &options->assignments, "Override one setting", "KEY=VALUE" },
        { "include", 0, 0, list, &options->includes, "Read more settings after those of -c", "FILE" },
        { "checksums", 'k', 0, text, &options->checksums, "Verify checksums, or not", "all|none" },
        { "filter-file", 'F', 0, text, &options->filter_file, "Read the BPF filter from a file", "FILE" },
        { "tls-keylog", 0, 0, text, &options->keylog, "Decrypt TLS with the keys of this SSLKEYLOGFILE",
          "FILE" },
        { "write", 'w', 0, text, &options->output_file, "decrypt: write this pcap file, or - for a pipe",
          "OUT" },
        { "test", 'T', 0, flag, &options->check, "Check the rules and the configuration, and exit", NULL },
        { "init-errors-fatal", 0, 0, flag, &options->strict, "Fail if a rule is invalid or unsupported",
          NULL },
        { "engine", 0, 0, text, &options->engine, "Match on: auto (default), cpu, gpu or peers", "ENGINE" },
        { "threads", 0, 0, text, &options->threads, "Threads that inspect (default: one for each core)",
          "N" },
        { "summary", 0, 0, text, &options->summary_file, "Write the run's summary as JSON", "FILE" },
        { "profile-rules", 0, 0, flag, &options->profile_rules, "After a scan, list the rules that cost most",
          NULL },
        { "state", 0, 0, text, &options->state_folder, "Run a node, with its key and state here", "DIR" },
        { "listen", 0, 0, text, &options->listen, "Accept other nodes here (default: no port)", "HOST:PORT" },
        { "advertise", 0, 0, text, &options->advertise, "Have other nodes dial this instead", "HOST:PORT" },
        { "name", 0, 0, text, &options->name, "The node's name (default: the host's)", "NAME" },
        { "etcd", 0, 0, text, &options->etcd, "Keep the cluster's records in etcd", "URL,..." },
        { "token-file", 0, 0, text, &options->token_file, "Join with the token in this file", "FILE" },
        { "http", 0, 0, text, &options->http, "Serve metrics and a status page here", "HOST:PORT" },
        { "unix-socket", 0, G_OPTION_FLAG_OPTIONAL_ARG | G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK,
          take_socket, "Take suricatasc's commands, such as pcap-file", "PATH" },
        { "daemon", 'D', 0, flag, &options->detach, "Go into the background once started", NULL },
        { "pidfile", 0, 0, text, &options->pid_file, "Write the process's id here", "FILE" },
        { "user", 0, 0, text, &options->user, "Give up root for this user once capturing", "USER" },
        { "group", 0, 0, text, &options->group, "The group to change to (default: the user's)", "GROUP" },
        { "runmode", 0, 0, text, &options->runmode, "Accepted for Suricata's sake; see --threads", "MODE" },
        { "verbose", 'v', 0, flag, &options->verbose, "List unused settings and every counter", NULL },
        { "list-keywords", 0, 0, flag, &options->list_keywords, "List the keywords that rules may use",
          NULL },
        { "list-app-layer-protos", 0, 0, flag, &options->list_protocols, "List the protocols that are on",
          NULL },
        { "dump-config", 0, 0, flag, &options->dump_config, "Print the configuration as KEY = VALUE", NULL },
        { "build-info", 0, 0, flag, &options->build_info, "Print the features, as Suricata's tools read them",
          NULL },
        { "version", 'V', 0, flag, &options->version, "Print the version", NULL },
        { G_OPTION_REMAINING, 0, 0, list, &options->words, NULL, "[BPF FILTER]" },
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, usage);
    g_option_context_set_description(context, exit_statuses);
    g_option_context_set_main_group(context, g_option_group_new(NULL, NULL, NULL, options, NULL));
    g_option_context_add_main_entries(context, entries, NULL);

    g_auto(GStrv) arguments = as_glib_reads_them(argv);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse_strv(context, &arguments, &cause))
        return MISUSE(error, "%s", cause->message);
    options->stands_in = g_str_has_prefix(program_invocation_short_name, "suricata");
    return take_command(options, error) && validate(options, error);
}

void options_clear(Options *options)
{
    g_strfreev(options->captures);
    g_strfreev(options->interfaces);
    g_strfreev(options->libpcap_interfaces);
    g_strfreev(options->exclusive_rules);
    g_strfreev(options->added_rules);
    g_strfreev(options->assignments);
    g_strfreev(options->includes);
    g_strfreev(options->words);
    g_free(options->keylog);
    g_free(options->output_file);
    g_free(options->user);
    g_free(options->group);
    g_free(options->pid_file);
    g_free(options->runmode);
    g_free(options->command_socket);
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
    g_free(options->etcd);
    g_free(options->token_file);
    g_free(options->http);
}
