/* What picket keeps on disk and reads back: a node's state, and the journal of a job. */
#include "node/series/journal.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/members.h"
#include "tests/fuzz/targets.h"

#define RECORD "{\"timestamp\":\"2023-11-14T22:13:20.000000+0000\"}\n"

static void open_state(Bytes input)
{
    Hash checksum = hash_of(input.at, input.length);
    g_autoptr(GByteArray) file = g_byte_array_append(g_byte_array_new(), input.at, input.length);
    State *state =
        state_decode(bytes_of_array(g_byte_array_append(file, checksum.bytes, sizeof checksum)), NULL);
    if (!state)
        return;
    Cluster *cluster = member_start(FOUNDER, state);
    member_tick(cluster);
    member_stop(cluster);
}

static void open_journal(Bytes input)
{
    g_autoptr(GArray) files = inputs_new();
    for (unsigned i = 0; i < JOURNAL_FILE_COUNT; i++)
        inputs_add(files, i == JOURNAL_STEPS ? input : BYTES(RECORD RECORD));
    g_autoptr(GError) error = NULL;
    g_autoptr(Journal) journal = journal_open(files, NULL, &error);
    g_assert_true(!journal != !error);
    if (journal) {
        g_bytes_unref(journal_keys(journal, "a"));
        journal_log_pending(journal, NULL);
    }
}

/* The input is a job's journal, or else a state file without its checksum. */
void fuzz_state(Bytes input)
{
    (bytes_start_with(input, BYTES("{")) ? open_journal : open_state)(input);
}

void sow_state(void)
{
    Cluster *founder = member_with_history();
    g_autoptr(GBytes) file = state_encode(cluster_state(founder));
    seed_keep("state", bytes_head(bytes_of_block(file), g_bytes_get_size(file) - sizeof(Hash)));
    cluster_free(founder);

    g_autofree char *key = g_strnfill(2 * sizeof(Hash), 'a');
    g_autofree char *journal = g_strdup_printf(
        "{\"format\":1}\n{\"part\":\"%s\",\"host\":\"a\",\"file\":\"b\",\"at\":0,\"end\":%zu}\n"
        "{\"logging\":[0],\"at\":0}\n{\"logged\":1}\n",
        key, strlen(RECORD));
    seed_keep("state", bytes_of_text(journal));
}
