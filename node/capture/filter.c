#include "node/capture/filter.h"

#include <errno.h>
#include <linux/filter.h>
#include <pcap.h>

#include "node/capture/format.h"
#include "proto/error.h"

struct CaptureFilter {
    struct bpf_program programs[LINK_TYPE_LIMIT];
    bool runs_here[LINK_TYPE_LIMIT];
};

/* libpcap's numbers are those of the files, but for raw IP. */
static int libpcap_type(uint32_t link_type)
{
    return link_type == LINK_RAW || link_type == LINK_RAW_OPENBSD ? DLT_RAW : (int)link_type;
}

/* `inbound` and `outbound` read what the kernel knows of a frame, unless the link's header says it. */
static bool needs_kernel(const struct bpf_program *program)
{
    for (const struct bpf_insn *at = program->bf_insns; at < program->bf_insns + program->bf_len; at++)
        if (BPF_CLASS(at->code) == BPF_LD && BPF_MODE(at->code) == BPF_ABS && at->k >= (uint32_t)SKF_AD_OFF)
            return true;
    return false;
}

/*
 * Fails if no frame of the link type could pass. The optimiser refuses an expression that is merely never
 * true there, as `arp` on raw IP, so that one gets a plain program.
 */
static bool compile(CaptureFilter *filter, uint32_t link_type, const char *expression, GError **error)
{
    pcap_t *pcap = pcap_open_dead(libpcap_type(link_type), MAX_RECORD_SIZE);
    if (!pcap)
        return FAIL(error, "out of memory");
    struct bpf_program *program = &filter->programs[link_type];
    errno = 0;
    bool optimised = pcap_compile(pcap, program, expression, 1, PCAP_NETMASK_UNKNOWN) == 0 ||
                     FAIL(error, "the BPF filter '%s' is invalid: %s", expression, pcap_geterr(pcap));
    if (optimised || pcap_compile(pcap, program, expression, 0, PCAP_NETMASK_UNKNOWN) == 0)
        filter->runs_here[link_type] = !needs_kernel(program);
    if (!optimised && errno == ENOMEM)
        g_error("out of memory for the BPF filter");
    pcap_close(pcap);
    return optimised;
}

CaptureFilter *capture_filter_new(const char *expression, GError **error)
{
    CaptureFilter *filter = g_new0(CaptureFilter, 1);
    g_autoptr(GError) ethernet_error = NULL;
    bool usable = false;
    for (uint32_t type = 0; type < LINK_TYPE_LIMIT; type++)
        if (link_type_is_decoded(type))
            usable |= compile(filter, type, expression, type == LINK_ETHERNET ? &ethernet_error : NULL);
    if (usable)
        return filter;
    g_propagate_error(error, g_steal_pointer(&ethernet_error));
    capture_filter_free(filter);
    return NULL;
}

void capture_filter_free(CaptureFilter *filter)
{
    for (uint32_t type = 0; type < LINK_TYPE_LIMIT; type++)
        pcap_freecode(&filter->programs[type]);
    g_free(filter);
}

bool capture_filter_passes(const CaptureFilter *filter, const Frame *frame)
{
    if (frame->link_type >= LINK_TYPE_LIMIT || !filter->runs_here[frame->link_type])
        return true;
    struct pcap_pkthdr header = { .caplen = frame->bytes.length, .len = frame->bytes.length };
    return pcap_offline_filter(&filter->programs[frame->link_type], &header, frame->bytes.at) != 0;
}

Bytes capture_filter_program(const CaptureFilter *filter, uint32_t link_type)
{
    const struct bpf_program *program = &filter->programs[link_type];
    return (Bytes){ (const uint8_t *)program->bf_insns, program->bf_len * sizeof *program->bf_insns };
}

char *link_type_describe(uint32_t link_type)
{
    const char *name = pcap_datalink_val_to_name(libpcap_type(link_type));
    return name ? g_strdup_printf("%s (%u)", name, link_type) : g_strdup_printf("%u", link_type);
}
