#include "tests/node/flow_probe.h"

FlowProbe *flow_probe_new(void)
{
    FlowProbe *probe = g_new0(FlowProbe, 1);
    probe->settings = flow_defaults;
    probe->memcap = SIZE_MAX;
    probe->transcript = g_string_new("");
    probe->windows = g_string_new("");
    probe->moments = g_array_new(false, false, sizeof(Seen));
    return probe;
}

void flow_probe_free(FlowProbe *probe)
{
    g_string_free(probe->transcript, true);
    g_string_free(probe->windows, true);
    g_array_unref(probe->moments);
    g_free(probe);
}

static BufferSet wanted_buffers(void)
{
    BufferSet wanted = { 0 };
    buffer_set_add(&wanted, BUF_HTTP_REQUEST_LINE);
    buffer_set_add(&wanted, BUF_HTTP_STAT_CODE);
    return wanted;
}

static void write_word(FlowProbe *probe, const Moment *moment, const char *open, Bytes text,
                       const char *close)
{
    GString *out = probe->transcript;
    if (out->len > 0)
        g_string_append_c(out, ' ');
    if (moment->position.serial >= SERIAL_FLOW_END)
        g_string_append(out, "end");
    else
        g_string_append_printf(out, "%u", probe->packets + !moment->packet);
    g_string_append_printf(out, "%c%s%.*s%s", "><"[moment->direction], open, (int)text.length, text.at,
                           close);
}

static void write_steps(FlowProbe *probe, const Moment *moment)
{
    static const BufferSet none;
    const BufferSet wanted = wanted_buffers();
    Step step = { .wanted = &wanted, .wanted_absent = &none };
    while (flow_next_step(moment, &step))
        for (uint32_t i = 0; i < step.count; i++)
            if (step.parts[i].flags & SPAN_FRESH)
                write_word(probe, moment, "[", step.parts[i].bytes, "]");
}

static void observe(void *context, const Moment *moment)
{
    FlowProbe *probe = context;
    if (probe->moments->len > 0)
        g_assert_false(
            position_before(moment->position, flow_probe_seen(probe, probe->moments->len - 1)->position));
    Seen seen = { moment->position, moment->cause, moment->direction, moment->established };
    if (moment->flow) {
        seen.flow_id = moment->flow->id;
        seen.state = *moment->state;
    }
    g_array_append_val(probe->moments, seen);

    probe->packets += moment->packet != NULL;
    if (moment->packet && moment->packet->header.payload_size > 0 && !moment->streamed)
        write_word(probe, moment, "(", packet_payload(moment->packet), ")");
    for (unsigned i = 0; i < moment->window_count; i++) {
        write_word(probe, moment, "", moment->windows[i], "");
        g_string_append_len(probe->windows, (const char *)moment->windows[i].at,
                            (gssize)moment->windows[i].length);
    }
    write_steps(probe, moment);
}

static void release_retired(void *context, G_GNUC_UNUSED Position reached)
{
    FlowProbe *probe = context;
    flow_table_release(probe->table, flow_table_take_retired(probe->table));
}

const char *flow_probe_run(FlowProbe *probe, Traffic *traffic)
{
    enum { RUN = 50 };
    Pool *pool = pool_new(probe->memcap);
    FlowTable *table = probe->table = flow_table_new(&(FlowTableSetup){
        .settings = &probe->settings,
        .app_settings = &app_defaults,
        .host_policy = &probe->hosts,
        .wanted = wanted_buffers(),
        .pool = pool,
        .counters = &probe->counters,
        .observe = observe,
        .settle = release_retired,
        .context = probe,
    });
    size_t count;
    Packet *const *packets = traffic_packets(traffic, &count);
    for (size_t done = 0; done < count; done += RUN) {
        flow_table_take(table, packets + done, MIN(RUN, count - done));
        release_retired(probe, POSITION_LAST);
    }
    while (flow_table_end_next(table))
        continue;
    flow_table_free(table);
    g_assert_cmpuint(pool_used(pool), ==, 0);
    pool_free(pool);
    return probe->transcript->str;
}
