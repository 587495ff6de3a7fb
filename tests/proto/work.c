/* The gates that a peer's batches and reports pass. */
#include "proto/work.h"
#include "proto/batch_builder.h"
#include "tests/support/rules.h"

/* Two units of `spans` spans each, all over the same `length` bytes. The caller frees it. */
static BatchHeader *sample_batch(unsigned spans, uint32_t length)
{
    g_autofree uint8_t *buffer = g_malloc(BATCH_MAX_SIZE), *zeros = g_malloc0(length);
    BatchBuilder builder;
    batch_builder_init(&builder);
    batch_begin(&builder, buffer);
    uint32_t offset = batch_add_bytes(&builder, (Bytes){ zeros, length });
    for (int unit = 0; unit < 2; unit++) {
        batch_add_unit(&builder, &(Unit){ 0 });
        for (unsigned i = 0; i < spans; i++)
            batch_add_span(&builder, (Span){ offset, length, .buffer = BUF_STREAM });
    }
    const BatchHeader *batch = batch_finish(&builder);
    batch_builder_clear(&builder);
    return g_memdup2(batch, batch->size);
}

typedef enum { IN_HEADER, IN_UNITS, IN_SPANS } Part;

#define AT(part, Type, index, member) \
    part, (index) * sizeof(Type) + offsetof(Type, member), sizeof(((Type *)NULL)->member)

static void test_batch_faults(void)
{
    static const struct {
        Part part;
        unsigned offset, width;
        uint32_t value;
        const char *fault;
    } rows[] = {
        { AT(IN_HEADER, BatchHeader, 0, version), 99, "another version" },
        { AT(IN_HEADER, BatchHeader, 0, size), 64, "size" },
        { AT(IN_HEADER, BatchHeader, 0, unit_count), UINT32_MAX, "too many" },
        { AT(IN_HEADER, BatchHeader, 0, unit_count), 3, "tables" },
        { AT(IN_HEADER, BatchHeader, 0, spans_offset), UINT32_MAX - 15, "tables" },
        { AT(IN_UNITS, Unit, 0, app_proto), APP_PROTO_COUNT, "no protocol" },
        { AT(IN_UNITS, Unit, 1, first_span), 0, "out of place" },
        { AT(IN_UNITS, Unit, 1, span_count), 4, "out of place" },
        { AT(IN_UNITS, Unit, 1, span_count), 2, "no unit" },
        { AT(IN_SPANS, Span, 0, unit), 1, "wrong unit" },
        { AT(IN_SPANS, Span, 0, buffer), BUFFER_COUNT, "no buffer" },
        { AT(IN_SPANS, Span, 1, buffer), BUF_PACKET, "apart" },
        { AT(IN_SPANS, Span, 0, offset), 0, "outside" },
        { AT(IN_SPANS, Span, 0, length), 17, "outside" },
        { AT(IN_SPANS, Span, 0, length), UINT32_MAX, "outside" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree BatchHeader *batch = sample_batch(3, 16);
        size_t size = batch->size, starts[] = { 0, batch->units_offset, batch->spans_offset };
        g_assert_null(batch_check(batch, size));
        memcpy((uint8_t *)batch + starts[rows[i].part] + rows[i].offset, &rows[i].value, rows[i].width);
        const char *fault = batch_check(batch, size);
        g_assert_true(fault && strstr(fault, rows[i].fault));
    }
    g_autofree BatchHeader *overlapping = sample_batch(9, 1 << 20);
    g_assert_cmpstr(batch_check(overlapping, overlapping->size), ==, "its spans are too long in all");
}

static void test_reports(void)
{
    static const struct {
        Match matches[2];
        size_t cut;
        const char *fault;
    } rows[] = {
        { { { 0, 0 }, { 1, 0 } }, 0, NULL },         { { { 0, 0 }, { 1, 0 } }, 1, "cut short" },
        { { { 0, 0 }, { 1, 0 } }, 24, "cut short" }, { { { 0, 0 }, { 2, 0 } }, 0, "unit" },
        { { { 0, 0 }, { 0, 1 } }, 0, "rule" },       { { { 0, 0 }, { 0, 2 } }, 0, "rule" },
        { { { 1, 0 }, { 0, 0 } }, 0, "order" },      { { { 1, 0 }, { 1, 0 } }, 0, "order" },
    };
    g_autoptr(Ruleset) ruleset = ruleset_of_text("alert ip any any -> any any (content:\"a\"; sid:1;)\n"
                                                 "alert ip any any -> any any (ttl:1; sid:2;)");
    g_autofree BatchHeader *batch = sample_batch(1, 16);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        Report sent = { (Match *)rows[i].matches, 2, .limits = { 3, 4 } }, received = { 0 };
        g_autoptr(GBytes) body = report_encode(&sent);
        Bytes bytes = bytes_head(bytes_of_block(body), g_bytes_get_size(body) - rows[i].cut);
        const char *fault = report_decode(bytes, ruleset_program(ruleset), batch, &received);
        g_assert_true(rows[i].fault ? fault && strstr(fault, rows[i].fault)
                                    : !fault && report_equal(&sent, &received));
        report_clear(&received);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/offload/batch/each-fault-is-named", test_batch_faults);
    g_test_add_func("/offload/report/each-index-is-checked", test_reports);
    return g_test_run();
}
