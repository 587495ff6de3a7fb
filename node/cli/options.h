/* The command line of `picket`. */
#pragma once

#include "node/config/config.h"

/* A text or a list is NULL if its flag was not given. All zeros is empty. */
typedef struct {
    GStrv captures;                       /* -r */
    GStrv interfaces, libpcap_interfaces; /* an empty name stands for the configuration's list */
    GStrv exclusive_rules;                /* -S */
    GStrv added_rules;                    /* -s */
    GStrv assignments;                    /* --set */
    GStrv includes;                       /* --include */
    GStrv words;                          /* what follows the flags */
    char *config_file, *log_folder, *summary_file, *filter_file;
    char *explained; /* the word after `explain` */
    char *keylog, *output_file;
    char *checksums, *engine, *threads;
    char *state_folder, *listen, *advertise, *name, *http;
    char *etcd, *token_file;
    char *user, *group;
    char *pid_file, *runmode;
    char *command_socket; /* empty if --unix-socket came without a path */
    gboolean check, strict, verbose, detach, continuous, recursive, independent, profile_rules;
    gboolean version, build_info, dump_config, list_keywords, list_protocols;
    bool decrypts;  /* the first word was `decrypt` */
    bool stands_in; /* the program's name is `suricata`, or starts so */
} Options;

/* Fails with ERROR_USAGE. For `--help` it prints the flags and exits. */
bool options_parse(Options *options, char **argv, GError **error);
void options_clear(Options *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

static inline bool options_name_interfaces(const Options *options)
{
    return options->interfaces || options->libpcap_interfaces;
}

/* The configuration, with the flags that override it. */
Config *options_configure(const Options *options, GError **error);
