/* Frames and their messages, and the batches and reports of a work link. */
#include "proto/work.h"
#include "proto/frame.h"
#include "proto/messages.h"
#include "tests/fuzz/site.h"
#include "tests/fuzz/targets.h"

static const Field *const schemas[] = {
    hello_fields, join_fields,   welcome_fields, heartbeat_fields,
    chunk_fields, credit_schema, bind_schema,    terms_schema,
};

typedef union {
    Hello hello;
    Join join;
    Welcome welcome;
    Heartbeat heartbeat;
    SetChunk chunk;
    CreditMessage credit;
    BindMessage bind;
    Terms terms;
} Message;

/* What the body says, in picket's own encoding; or NULL. */
static GBytes *recode(const Field *schema, Bytes body)
{
    Message message;
    memset(&message, 0, sizeof message);
    return fields_decode(schema, body, &message) ? fields_encode(schema, &message) : NULL;
}

void fuzz_frame(Bytes input)
{
    if (input.length < FRAME_HEADER_SIZE)
        return;
    FrameHeader header = frame_header_decode(input.at);
    g_assert_nonnull(frame_type_name(header.type));
    for (Channel channel = CHANNEL_GREETING; channel <= CHANNEL_LOCAL; channel <<= 1)
        if (frame_check(&header, channel) == FRAME_IS_GOOD && channel == CHANNEL_GREETING)
            g_assert_cmpuint(header.length, <=, FRAME_MAX_GREETING);
    for (size_t i = 0; i < G_N_ELEMENTS(schemas); i++) {
        g_autoptr(GBytes) once = recode(schemas[i], bytes_after(input, FRAME_HEADER_SIZE));
        g_autoptr(GBytes) twice = once ? recode(schemas[i], bytes_of_block(once)) : NULL;
        g_assert_true(!once || g_bytes_equal(once, twice));
    }
}

void sow_frame(void)
{
    g_autoptr(GByteArray) seed = g_byte_array_set_size(g_byte_array_new(), FRAME_HEADER_SIZE);
    frame_header_encode(&(FrameHeader){ PROTOCOL_NEWEST, FRAME_HEARTBEAT }, seed->data);
    fields_append(seed, heartbeat_fields, &(Heartbeat){ { { 1 } }, .attempt = 2, .objection = "né" });
    seed_keep("frame", bytes_of_array(seed));
}

void fuzz_batch(Bytes input)
{
    static MatcherScratch *scratch;
    if (!scratch)
        scratch = matcher_scratch_new(site_get()->matcher);
    g_autofree BatchHeader *batch = g_memdup2(input.at, input.length);
    Report report = { 0 };
    if (batch && !batch_check(batch, input.length))
        matcher_run(scratch, batch, &report);
    report_clear(&report);
}

void sow_batch(void)
{
    const BatchHeader *batch = sample_batch(BYTES("/YWI= a b c\1\1 xx d\x30\x03\x02\x01\x01"));
    g_assert_null(batch_check(batch, batch->size));
    seed_keep("batch", (Bytes){ (const uint8_t *)batch, batch->size });
}

void fuzz_report(Bytes input)
{
    const Ruleset *ruleset = site_get()->ruleset;
    const BatchHeader *batch = sample_batch(BYTES("a"));
    Report report = { 0 };
    bool is_sound = !report_decode(input, ruleset_program(ruleset), batch, &report);
    for (uint32_t i = 0; is_sound && i < report.count; i++)
        g_assert_true(report.matches[i].unit < batch->unit_count && report.matches[i].rule < ruleset->count);
    report_clear(&report);
}

void sow_report(void)
{
    g_autoptr(GBytes) seed = report_encode(&(Report){ (Match[]){ { 0, 0 }, { 0, 1 } }, 2 });
    seed_keep("report", bytes_of_block(seed));
}
