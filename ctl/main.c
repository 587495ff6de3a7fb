/* picketctl: finds the command, has the local node carry it out, and shows the reply. */
#include <locale.h>

#include "ctl/invocation.h"
#include "ctl/table.h"
#include "net/process.h"
#include "proto/error.h"

#define DEFAULT_STATE_FOLDER "/var/lib/picket"
#define MISUSE(error, ...) (g_set_error((error), PICKET_ERROR, ERROR_USAGE, __VA_ARGS__), false)

typedef struct {
    const char *name, *arguments;
    unsigned fewest, most;
    CommandOptions options;
    Runner *run;
    View *view;
    const char *help;
} Command;

#define AS_COMMAND(id, name, arguments, fewest, most, options, runner, view, help) \
    { name, arguments, fewest, most, options, run_##runner, view_##view, help },
static const Command commands[] = { COMMANDS(AS_COMMAND) };

static char *list_commands(void)
{
    GString *text = g_string_new(
        "picketctl directs the picket node on this host, and through it the cluster.\n\nCommands:");
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autofree char *usage = g_strjoin(" ", commands[i].name, commands[i].arguments, NULL);
        g_string_append_printf(text, "\n  %-34s %s", usage, commands[i].help);
    }
    return g_string_free(text, false);
}

/* What the command line has for one flag. */
typedef struct {
    gboolean is_set; /* of a switch */
    GStrv values;
} Given;

#define AS_ENTRY(id, name, letter, takes, help) \
    { name, letter, .description = (help), .arg_description = (takes) },
static const GOptionEntry flag_entries[] = { FLAGS(AS_ENTRY) };

/* As file names, the values are not converted between character sets. */
static void add_flags(GOptionContext *context, Given given[FLAG_COUNT])
{
    GOptionEntry entries[FLAG_COUNT + 1] = { 0 };
    for (Flag flag = 0; flag < FLAG_COUNT; flag++) {
        bool is_switch = !flag_entries[flag].arg_description;
        entries[flag] = flag_entries[flag];
        entries[flag].arg = is_switch ? G_OPTION_ARG_NONE : G_OPTION_ARG_FILENAME_ARRAY;
        entries[flag].arg_data = is_switch ? (void *)&given[flag].is_set : (void *)&given[flag].values;
    }
    g_option_context_add_main_entries(context, entries, NULL);
}

static bool is_of_first_release(Flag flag)
{
    return OPTIONS_OF_FIRST_RELEASE & 1U << flag;
}

/* A list adds up when it is repeated. Of the flags of release 0.1, the last value counts. */
static bool take_flag(Options *options, Flag flag, const Given *given, GError **error)
{
    guint count = given->values ? g_strv_length(given->values) : 0;
    if (count == 0)
        options->flags[flag] = g_strdup(given->is_set ? "yes" : NULL);
    else if (strstr(flag_entries[flag].arg_description, ",..."))
        options->flags[flag] = g_strjoinv(",", given->values);
    else if (count == 1 || is_of_first_release(flag))
        options->flags[flag] = g_strdup(given->values[count - 1]);
    else
        return MISUSE(error, "--%s can be given only once", flag_name(flag));
    return true;
}

static bool parse_line(GOptionContext *context, Options *options, char **argv, GError **error)
{
    Given given[FLAG_COUNT] = { 0 };
    add_flags(context, given);
    g_auto(GStrv) arguments = g_strdupv(argv);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse_strv(context, &arguments, &cause))
        return MISUSE(error, "%s", cause->message);
    bool is_sound = true;
    for (Flag flag = 0; flag < FLAG_COUNT; flag++) {
        is_sound = is_sound && take_flag(options, flag, &given[flag], error);
        g_strfreev(given[flag].values);
    }
    return is_sound;
}

static bool parse_options(Options *options, char **argv, GError **error)
{
    const GOptionArg list = G_OPTION_ARG_FILENAME_ARRAY;
    const GOptionEntry entries[] = {
        { "state", 0, 0, G_OPTION_ARG_FILENAME, &options->state_folder,
          "The node's folder (default: $PICKET_STATE, or " DEFAULT_STATE_FOLDER ")", "DIR" },
        { "json", 0, 0, G_OPTION_ARG_NONE, &options->json, "Print one JSON value", NULL },
        { "version", 'V', 0, G_OPTION_ARG_NONE, &options->version, "Print the version", NULL },
        { "rules", 'S', 0, list, &options->rules, "scan: use these rules, not the active set", "PATH" },
        { G_OPTION_REMAINING, 0, 0, list, &options->words, NULL, "COMMAND" },
        G_OPTION_ENTRY_NULL,
    };
    g_autofree char *summary = list_commands();
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, summary);
    g_option_context_set_description(context,
                                     "Exit status: 0 done, 1 failed, 2 wrong usage, 3 done in part.");
    g_option_context_add_main_entries(context, entries, NULL);
    if (!parse_line(context, options, argv, error))
        return false;
    const char *checksums = options->flags[FLAG_CHECKSUMS];
    return !checksums || g_strv_contains((const char *[]){ "all", "none", NULL }, checksums) ||
           MISUSE(error, "-k takes all or none");
}

static void options_clear(Options *options)
{
    g_free(options->state_folder);
    for (Flag flag = 0; flag < FLAG_COUNT; flag++)
        g_free(options->flags[flag]);
    g_strfreev(options->rules);
    g_strfreev(options->words);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

/* The second words of the commands that begin with `first`, as "a|b". */
static char *words_after(const char *first)
{
    g_autofree char *start = g_strconcat(first, " ", NULL);
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (g_str_has_prefix(commands[i].name, start))
            g_string_append_printf(list, "%s%s", list->len ? "|" : "", commands[i].name + strlen(start));
    return g_string_free(list, false);
}

/* A command's name is one word or two. `arguments` gets the words that follow it. */
static const Command *find_command(char **words, char ***arguments, GError **error)
{
    if (!words) {
        g_set_error(error, PICKET_ERROR, ERROR_USAGE, "name a command, such as `picketctl status`");
        return NULL;
    }
    g_autofree char *pair = g_strjoin(" ", words[0], words[1], NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        bool is_one_word = g_str_equal(commands[i].name, words[0]);
        if (is_one_word || g_str_equal(commands[i].name, pair)) {
            *arguments = words + (is_one_word ? 1 : 2);
            return &commands[i];
        }
    }
    g_autofree char *seconds = words_after(words[0]);
    if (*seconds)
        g_set_error(error, PICKET_ERROR, ERROR_USAGE, "usage: picketctl %s %s", words[0], seconds);
    else
        g_set_error(error, PICKET_ERROR, ERROR_USAGE, "'%s' is not a command", words[0]);
    return NULL;
}

static bool fits(const Command *command, const Options *options, char **arguments, GError **error)
{
    unsigned given = options->rules ? OPTION_RULES : 0;
    for (Flag flag = 0; flag < FLAG_COUNT; flag++)
        given |= options->flags[flag] ? 1U << flag : 0;
    unsigned count = g_strv_length(arguments);
    return (count >= command->fewest && count <= command->most && !(given & ~command->options)) ||
           MISUSE(error, "usage: picketctl %s %s", command->name, command->arguments);
}

static const char *state_folder(const Options *options)
{
    const char *inherited = g_getenv("PICKET_STATE");
    if (options->state_folder)
        return options->state_folder;
    return inherited && *inherited ? inherited : DEFAULT_STATE_FOLDER;
}

/* A node that still runs release 0.1 would take `rules push --only` for a push to all. */
static bool node_knows_flags(Client *client, const Options *options, GError **error)
{
    Flag flag = 0;
    while (flag < FLAG_COUNT && (!options->flags[flag] || is_of_first_release(flag)))
        flag++;
    if (flag == FLAG_COUNT)
        return true;
    json_auto_t *question = json_pack("{ss}", "command", "status");
    json_auto_t *reply = client_ask(client, question, NULL, error);
    const char *version = json_string_value(json_object_get(json_object_get(reply, "result"), "version"));
    if (version && g_str_has_prefix(version, "0.1."))
        return MISUSE(error, "the node, which is picket %s, does not know --%s", version, flag_name(flag));
    return reply != NULL;
}

static json_t *run(const Options *options, View **view, GError **error)
{
    char **arguments;
    const Command *command = find_command(options->words, &arguments, error);
    if (!command || !fits(command, options, arguments, error))
        return NULL;
    *view = command->view;
    g_autoptr(Client) client = client_connect(state_folder(options), error);
    Invocation invocation = { options, command->name, (const char *const *)arguments, command->view, client };
    return client && node_knows_flags(client, options, error) ? command->run(&invocation, error) : NULL;
}

static json_t *reply_for(const GError *error)
{
    g_autofree char *message = printable(error->message);
    return json_pack("{si ss}", "status", error->domain == PICKET_ERROR ? error->code : ERROR_FAILED, "error",
                     message);
}

static void print_json(const json_t *result, json_t *error)
{
    json_auto_t *stand_in = json_pack("{sO*}", "error", error);
    json_dumpf(result ? result : stand_in, stdout,
               JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(9));
    putchar('\n');
}

static void print_message(const char *prefix, const json_t *message)
{
    g_autofree char *text = format_value(message, AS_TEXT);
    fprintf(stderr, "%s%s\n", prefix, text);
}

/* Returns the exit status. */
static int show(const json_t *reply, View *view, bool as_json)
{
    const json_t *result = json_object_get(reply, "result"), *notes = json_object_get(reply, "notes");
    json_t *error = json_object_get(reply, "error");
    int status = (int)json_integer_value(json_object_get(reply, "status"));
    if (as_json && !json_object_get(reply, "is_printed"))
        print_json(result, error);
    else if (result)
        view(result);
    g_autoptr(GError) failure = NULL;
    if (!standard_output_finish("", &failure)) {
        fprintf(stderr, "picketctl: %s\n", failure->message);
        status = ERROR_FAILED;
    }
    for (size_t i = 0; i < json_array_size(notes); i++)
        print_message("", json_array_get(notes, i));
    if (error)
        print_message("picketctl: ", error);
    if (status == ERROR_USAGE)
        fputs("Try `picketctl --help`.\n", stderr);
    return status;
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    process_prepare();
    setlocale(LC_CTYPE, "");
    g_auto(Options) options = { 0 };
    g_autoptr(GError) error = NULL;
    View *view = view_nothing;
    if (parse_options(&options, argv, &error) && options.version) {
        puts("picketctl " PICKET_VERSION);
        return 0;
    }
    json_auto_t *reply = error ? NULL : run(&options, &view, &error);
    if (error)
        reply = reply_for(error);
    return show(reply, view, options.json);
}
