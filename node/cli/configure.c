/* From the flags and the files that they name to the configuration. */
#include "node/capture/filter.h"
#include "node/cli/options.h"
#include "proto/byte_order_mark.h"

#define SURICATA_CONFIG "/etc/suricata/suricata.yaml"
#define SURICATA_LOGS "/var/log/suricata"
#define SURICATA_SOCKETS "/var/run/suricata"

/* The file's lines as one, without their comments. */
static char *read_filter(const char *path, GError **error)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error))
        return NULL;
    g_auto(GStrv) lines = g_strsplit_set(text_after_order_mark(text), "\r\n", -1);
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

/* Before the rules take their time to load. The shell makes such a filter of `-r *.pcap`. */
static bool check_filter(const Options *options, const char *expression, GError **error)
{
    CaptureFilter *filter = capture_filter_new(expression, error);
    if (filter) {
        capture_filter_free(filter);
        return true;
    }
    if (options->words && g_file_test(options->words[0], G_FILE_TEST_EXISTS))
        g_prefix_error(error, "%s needs a flag of its own, such as -r or -S, or else ", options->words[0]);
    return false;
}

static void add_rule_files(Config *config, char **paths)
{
    for (; paths && *paths; paths++)
        g_ptr_array_add(config->rule_files, g_strdup(*paths));
}

static bool read_main_file(const Options *options, Document *document, GError **error)
{
    if (options->config_file)
        return document_read(document, options->config_file, error);
    if (options->stands_in && g_file_test(SURICATA_CONFIG, G_FILE_TEST_EXISTS))
        return document_read(document, SURICATA_CONFIG, error);
    if (options->stands_in)
        log_warning(SURICATA_CONFIG " does not exist; going on with the default settings");
    return true;
}

/* Suricata looks for a relative name beside the main file. The current folder is tried after that. */
static bool read_include(const Options *options, const char *name, Document *document, GError **error)
{
    g_autofree char *folder =
        g_path_get_dirname(options->config_file ? options->config_file : SURICATA_CONFIG);
    g_autofree char *beside = g_build_filename(folder, name, NULL);
    bool is_beside = (options->config_file || options->stands_in) && !g_path_is_absolute(name) &&
                     g_file_test(beside, G_FILE_TEST_EXISTS);
    return document_read(document, is_beside ? beside : name, error);
}

/* As in Suricata, a file's `default-log-dir` is not for -r, nor its `pid-file` for the foreground. */
static void put_circumstances(const Options *options, Document *document)
{
    if (options->captures)
        document_put(document, "default-log-dir", "", "-r");
    else if (options->stands_in && !document_value(document, "default-log-dir"))
        document_put(document, "default-log-dir", SURICATA_LOGS, "default");
    if (!options->detach && document_value(document, "pid-file"))
        document_put(document, "pid-file", "", "default");
}

/* Flags and variables of the environment that are short for a setting. */
static void put_shorthands(const Options *options, Document *document)
{
    const struct {
        const char *origin, *key, *value;
    } shorthands[] = {
        { "-l", "default-log-dir", options->log_folder },
        { "--engine", "engine", options->engine },
        { "--profile-rules", "engine", options->profile_rules ? "cpu" : NULL },
        { "--tls-keylog", "decryption.keylog", options->keylog },
        { "--listen", "cluster.listen", options->listen },
        { "--advertise", "cluster.advertise", options->advertise },
        { "--etcd", "cluster.etcd.endpoints", options->etcd },
        { "--token-file", "cluster.token-file", options->token_file },
        { "--name", "cluster.name", options->name },
        { "--http", "monitoring.listen", options->http },
        { "--pidfile", "pid-file", options->pid_file },
        { "--user", "run-as.user", options->user },
        { "--group", "run-as.group", options->group },
        { "--pcap-file-continuous", "pcap-file.continuous", options->continuous ? "yes" : NULL },
        { "--pcap-file-recursive", "pcap-file.recursive", options->recursive ? "yes" : NULL },
        { "--runmode", "runmode", options->runmode },
        { "--unix-socket", "unix-command.enabled", options->command_socket ? "yes" : NULL },
        { "--unix-socket", "unix-command.filename", options->command_socket },
        { "SC_LOG_LEVEL", "logging.default-log-level", g_getenv("SC_LOG_LEVEL") },
        { "SC_LOG_FORMAT", "logging.default-log-format", g_getenv("SC_LOG_FORMAT") },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(shorthands); i++)
        if (shorthands[i].value && *shorthands[i].value)
            document_put(document, shorthands[i].key, shorthands[i].value, shorthands[i].origin);
}

static Document *gather_document(const Options *options, GError **error)
{
    g_autoptr(Document) document = document_new();
    if (!read_main_file(options, document, error))
        return NULL;
    for (char **name = options->includes; name && *name; name++)
        if (!read_include(options, *name, document, error))
            return NULL;
    put_circumstances(options, document);
    for (char **assignment = options->assignments; assignment && *assignment; assignment++)
        if (!document_assign(document, *assignment, error))
            return NULL;
    put_shorthands(options, document);
    return g_steal_pointer(&document);
}

/*
 * Suricata keeps a socket with a relative name in its own folder. A path typed for picket is taken as it is.
 */
static void place_command_socket(const Options *options, Config *config)
{
    bool was_typed = options->command_socket && *options->command_socket && !options->stands_in;
    g_autofree char *path = g_canonicalize_filename(config->service.command_socket, SURICATA_SOCKETS);
    if (!was_typed)
        config->service.command_socket = config_keep(config, path);
}

Config *options_configure(const Options *options, GError **error)
{
    Document *document = gather_document(options, error);
    g_autoptr(Config) config = document ? config_from_document(document, error) : NULL;
    if (!config || !apply_filter(options, config, error))
        return NULL;
    if (config->scan.capture.filter && !check_filter(options, config->scan.capture.filter, error))
        return NULL;

    config->strict = options->strict;
    config->matcher.profiles_rules = options->profile_rules;
    config->stands_in = options->stands_in;
    config->service.messages.verbose = options->verbose;
    place_command_socket(options, config);
    if (options->checksums)
        config->scan.capture.decode.verify_checksums = g_str_equal(options->checksums, "all");
    if (options->threads)
        config->scan.threads = (unsigned)g_ascii_strtoull(options->threads, NULL, 10);
    if (options->exclusive_rules)
        g_ptr_array_set_size(config->rule_files, 0);
    add_rule_files(config, options->exclusive_rules);
    add_rule_files(config, options->added_rules);
    return g_steal_pointer(&config);
}
