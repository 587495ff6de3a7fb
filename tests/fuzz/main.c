/*
 * picket-fuzz --target=NAME [libFuzzer's flags]   fuzzes one target, or replays files
 * picket-fuzz --list                              names the targets
 * picket-fuzz --sow                               writes seeds; see tests/support/seeds.h
 */
#include <stdio.h>

#include "node/session/protocols.h"
#include "tests/fuzz/input.h"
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
    { "gateway", fuzz_gateway, sow_gateway },
    { "requests", fuzz_requests, sow_requests },
    { NULL },
};

static const Target *chosen;
static AppProto chosen_proto;

const char *__asan_default_options(void);
int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

/*
 * A scan takes megabytes and touches few of them. By default, half of its time here goes to page faults in
 * memory that the sanitizer has handed back to the kernel.
 */
const char *__asan_default_options(void)
{
    return "clear_shadow_mmap_threshold=16777216:quarantine_size_mb=32:allocator_release_to_os_interval_ms=-"
           "1";
}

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

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    const char *flag = *argc > 1 ? (*argv)[1] : "";
    g_log_set_always_fatal(G_LOG_LEVEL_WARNING | G_LOG_LEVEL_CRITICAL);
    assert_messages_from_now();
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

static void run(Bytes input)
{
    if (chosen)
        chosen->run(input);
    else
        fuzz_parser(input, chosen_proto);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    run((Bytes){ bytes, length });
    g_autoptr(GByteArray) stretched = input_stretch((Bytes){ bytes, length });
    if (stretched)
        run(bytes_of_array(stretched));
    return 0;
}
