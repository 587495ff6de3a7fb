/*
 * picket-fuzz --target=NAME [libFuzzer's flags]   fuzzes one target, or replays files
 * picket-fuzz --list                              names the targets
 * picket-fuzz --sow                               writes seeds; see tests/support/seeds.h
 */
#include <stdio.h>

#include "net/log.h"
#include "node/session/protocols.h"
#include "tests/fuzz/targets.h"

typedef struct {
    const char *name;
    void (*run)(Bytes input);
    void (*sow)(void);
} Target;

/* Each protocol that has a parser is a target too, under its name. */
static const Target targets[] = {
    { "capture", fuzz_capture, sow_capture },
    { "decode", fuzz_decode },
    { "packets", fuzz_packets },
    { "streams", fuzz_streams },
    { "recognition", fuzz_recognition, sow_recognition },
    { "decrypt", fuzz_decrypt, sow_decrypt },
    { "rewrite", fuzz_rewrite, sow_rewrite },
    { "keylog", fuzz_keylog, sow_keylog },
    { "rules", fuzz_rules },
    { "bundle", fuzz_bundle, sow_bundle },
    { "config", fuzz_config, sow_config },
    { "frame", fuzz_frame, sow_frame },
    { "batch", fuzz_batch, sow_batch },
    { "report", fuzz_report, sow_report },
    { "shard", fuzz_shard, sow_shard },
    { "result", fuzz_result, sow_result },
    { "eve-line", fuzz_eve_line, sow_eve_line },
    { "records", fuzz_records, sow_records },
    { "state", fuzz_state, sow_state },
    { "token", fuzz_token, sow_token },
    { "etcd", fuzz_etcd, sow_etcd },
    { NULL },
};

static const Target *chosen;
static AppProto chosen_proto;

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

static void list(void)
{
    for (const Target *target = targets; target->name; target++)
        puts(target->name);
    for (AppProto proto = 0; proto < APP_PROTO_COUNT; proto++)
        if (protocol_parser(proto))
            puts(app_proto_name(proto));
}

static void sow(void)
{
    for (const Target *target = targets; target->name; target++)
        if (target->sow)
            target->sow();
    for (AppProto proto = 0; proto < APP_PROTO_COUNT; proto++)
        if (protocol_parser(proto))
            seed_keep(app_proto_name(proto), BYTES(">a" PART_SEPARATOR "<b" PART_SEPARATOR "."));
}

static bool choose(const char *name)
{
    for (const Target *target = targets; target->name; target++)
        if (g_str_equal(name, target->name))
            chosen = target;
    for (AppProto proto = 0; proto < APP_PROTO_COUNT; proto++)
        if (protocol_parser(proto) && g_str_equal(name, app_proto_name(proto)))
            chosen_proto = proto;
    return chosen || chosen_proto;
}

static void drop_message(G_GNUC_UNUSED void *context, G_GNUC_UNUSED LogLevel level, const char *text)
{
    g_assert_true(g_utf8_validate(text, -1, NULL));
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    const char *flag = *argc > 1 ? (*argv)[1] : "";
    g_log_set_always_fatal(G_LOG_LEVEL_WARNING | G_LOG_LEVEL_CRITICAL);
    log_set_writer(drop_message, NULL);
    if (g_str_has_prefix(flag, "--target=") && choose(flag + strlen("--target=")))
        return 0;
    if (g_str_equal(flag, "--list")) {
        list();
    } else if (g_str_equal(flag, "--sow")) {
        sow();
    } else {
        g_printerr("usage: picket-fuzz --list | --sow | --target=NAME [FLAG]... [FILE | FOLDER]...\n");
        exit(2);
    }
    exit(0);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    if (chosen)
        chosen->run((Bytes){ bytes, length });
    else
        fuzz_parser((Bytes){ bytes, length }, chosen_proto);
    return 0;
}
