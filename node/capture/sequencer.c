#include "node/capture/sequencer.h"

#include <inttypes.h>

#include "node/decode/defrag.h"

/* As in Suricata: with more bad checksums than this before that frame, the capturing host offloaded them. */
enum { CHECKSUM_SAMPLE_END = 1000, CHECKSUM_SAMPLE_MAX_BAD = 100 };

struct Sequencer {
    const CaptureSettings *settings;
    Remarks remarks;
    Defrag *defrag;
    SecretsCutter secrets;
    GArray *undecoded; /* of LinkTally */

    uint64_t frame_count;
    Instant clock;
    unsigned bad_in_sample;

    /* Where the latest chunk ended. */
    const Input *abandoned; /* its input, if that cannot be read further */
    uint64_t next;
    Layout layout;
};

Sequencer *sequencer_new(const CaptureSettings *settings, Remarks remarks)
{
    Sequencer *sequencer = g_new0(Sequencer, 1);
    sequencer->settings = settings;
    sequencer->remarks = remarks;
    sequencer->defrag = defrag_new(&settings->decode);
    sequencer->undecoded = g_array_new(false, false, sizeof(LinkTally));
    return sequencer;
}

void sequencer_free(Sequencer *sequencer)
{
    defrag_free(sequencer->defrag);
    g_array_unref(sequencer->undecoded);
    g_free(sequencer);
}

static void decode_again_if_misled(const Sequencer *sequencer, Chunk *chunk)
{
    Cut *cut = &chunk->cut;
    if (!cut->unread ||
        (cut->first == sequencer->next && chunk->first_generation == sequencer->layout.generation))
        return;
    cut->first = sequencer->next;
    layout_copy(&chunk->layout, &sequencer->layout);
    chunk_decode(chunk);
    chunk->decoder.counters.of[COUNT_CHUNKS_REREAD]++;
}

static void discard(Chunk *chunk)
{
    chunk->cut.first = chunk->cut.limit;
    chunk_decode(chunk);
}

static char *describe_fault(const Chunk *chunk, uint64_t offset)
{
    const char *name = chunk->cut.input->name;
    const char *cause = chunk->damage ? chunk->damage : chunk->read_error ? chunk->read_error->message : NULL;
    if (!cause)
        return g_strdup_printf("%s is cut short at offset %" PRIu64 "; the packets before were inspected",
                               name, offset);
    return g_strdup_printf("%s is damaged at offset %" PRIu64 " (%s); the packets before were inspected",
                           name, offset, cause);
}

static void follow_input(Sequencer *sequencer, Chunk *chunk)
{
    const Cut *cut = &chunk->cut;
    decode_again_if_misled(sequencer, chunk);
    sequencer->abandoned = NULL;
    sequencer->next = chunk->next;
    layout_copy(&sequencer->layout, &chunk->layout);

    if (chunk->stopped || (cut->last && (chunk->next != cut->input_size || chunk->read_error))) {
        uint64_t end = cut->input_size == OFFSET_UNKNOWN ? cut->limit : cut->input_size;
        uint64_t offset = MIN(chunk->next, end);
        g_ptr_array_add(sequencer->remarks.faults, describe_fault(chunk, offset));
        chunk->decoder.counters.of[COUNT_DAMAGED_BYTES] += end - offset;
        sequencer->abandoned = cut->input;
    }
}

static void reassemble(Sequencer *sequencer, Chunk *chunk)
{
    size_t count_before = chunk->decoder.count;
    defrag_take(sequencer->defrag, &chunk->decoder, sequencer->clock);
    if (chunk->decoder.count > count_before)
        chunk_sort(chunk);
}

static unsigned count_bad_in_sample(const Chunk *chunk)
{
    unsigned bad = 0;
    for (size_t i = 0; i < chunk->decoder.count; i++) {
        const PacketHeader *header = &chunk->decoder.packets[i]->header;
        bad += chunk->frames_before + header->number < CHECKSUM_SAMPLE_END &&
               header->ends.ip_proto == IPPROTO_TCP && header->flags & PACKET_BAD_CHECKSUM;
    }
    return bad;
}

static bool checksums_were_offloaded(const Sequencer *sequencer)
{
    return sequencer->settings->checksum_checks == CHECKSUMS_AUTO &&
           sequencer->bad_in_sample > CHECKSUM_SAMPLE_MAX_BAD;
}

static void weigh_checksums(Sequencer *sequencer, Chunk *chunk)
{
    unsigned bad = chunk->frames_before < CHECKSUM_SAMPLE_END ? count_bad_in_sample(chunk) : 0;
    sequencer->bad_in_sample += bad;

    uint64_t *counted = &chunk->decoder.counters.of[COUNT_BAD_CHECKSUM];
    chunk->first_unverified = UINT64_MAX;
    if (sequencer->settings->checksum_checks == CHECKSUMS_NO) {
        chunk->first_unverified = 0;
        *counted = 0;
    } else if (checksums_were_offloaded(sequencer)) {
        chunk->first_unverified = CHECKSUM_SAMPLE_END;
        *counted = bad;
    }
}

static void add_tally(GArray *tallies, LinkTally added)
{
    for (unsigned i = 0; i < tallies->len; i++) {
        LinkTally *tally = &g_array_index(tallies, LinkTally, i);
        if (tally->link_type == added.link_type) {
            tally->frames += added.frames;
            return;
        }
    }
    g_array_append_val(tallies, added);
}

static void finish(Sequencer *sequencer, Counters *counters)
{
    defrag_finish(sequencer->defrag, counters);
    for (unsigned i = 0; i < sequencer->undecoded->len; i++) {
        LinkTally tally = g_array_index(sequencer->undecoded, LinkTally, i);
        g_autofree char *type = link_type_describe(tally.link_type);
        g_ptr_array_add(sequencer->remarks.notices,
                        g_strdup_printf("link type %s is not decoded; packets not inspected: %" PRIu64, type,
                                        tally.frames));
    }
    if (checksums_were_offloaded(sequencer) && sequencer->frame_count >= CHECKSUM_SAMPLE_END)
        g_ptr_array_add(
            sequencer->remarks.notices,
            g_strdup_printf("%u TCP checksums were bad before packet %d, so later ones were ignored; "
                            "-k none inspects those first packets too",
                            sequencer->bad_in_sample, CHECKSUM_SAMPLE_END));
}

void sequencer_accept(Sequencer *sequencer, Chunk *chunk, Counters *counters)
{
    if (!chunk->cut.input)
        finish(sequencer, counters);
    else if (chunk->cut.input == sequencer->abandoned)
        discard(chunk);
    else
        follow_input(sequencer, chunk);

    chunk->frames_before = sequencer->frame_count;
    chunk->clock_before = sequencer->clock;
    secrets_cut(&sequencer->secrets, chunk);
    reassemble(sequencer, chunk);
    weigh_checksums(sequencer, chunk);
    sequencer->frame_count += chunk->frame_count;
    sequencer->clock = MAX(sequencer->clock, chunk->clock);

    for (unsigned i = 0; i < MAX_LINK_TALLIES && chunk->undecoded[i].frames > 0; i++)
        add_tally(sequencer->undecoded, chunk->undecoded[i]);
    counters_add(counters, &chunk->decoder.counters);
}
