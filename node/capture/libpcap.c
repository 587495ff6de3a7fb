/* Capture through libpcap, which knows the interfaces that a plain ring does not: `any`, PPP, nflog. */
#include <pcap.h>

#include "node/capture/filter.h"
#include "node/capture/tap.h"
#include "proto/error.h"

typedef struct {
    Tap tap;
    pcap_t *pcap;
    uint32_t link_type;
    bool verifies;
    unsigned drops_told;
} Handle;

static TapState handle_next(Tap *tap, Frame *frame)
{
    Handle *handle = (Handle *)tap;
    struct pcap_pkthdr *header;
    const uint8_t *bytes;
    int count = pcap_next_ex(handle->pcap, &header, &bytes);
    if (count <= 0)
        return count == 0 ? TAP_EMPTY : TAP_BROKEN;
    *frame = (Frame){
        .bytes = { bytes, header->caplen },
        .link_type = handle->link_type,
        .cut = header->caplen < header->len,
        .unverified = !handle->verifies,
        .time = header->ts.tv_sec * SECOND + header->ts.tv_usec,
    };
    return TAP_FRAME;
}

static uint64_t handle_take_drops(Tap *tap)
{
    Handle *handle = (Handle *)tap;
    struct pcap_stat stats;
    if (pcap_stats(handle->pcap, &stats) != 0)
        return 0;
    unsigned drops = stats.ps_drop - handle->drops_told;
    handle->drops_told = stats.ps_drop;
    return drops;
}

static void handle_close(Tap *tap)
{
    pcap_close(((Handle *)tap)->pcap);
    g_free(tap);
}

static bool activate(pcap_t *pcap, const InterfaceSettings *settings, GError **error)
{
    pcap_set_promisc(pcap, !settings->spares_promiscuity);
    pcap_set_timeout(pcap, (int)settings->block_timeout_ms);
    pcap_set_buffer_size(pcap, (int)MIN(settings->buffer_size, INT_MAX));
    int status = pcap_activate(pcap);
    const char *cause = *pcap_geterr(pcap) ? pcap_geterr(pcap) : pcap_statustostr(status);
    if (status < 0)
        return FAIL(error, "%s%s", cause, status == PCAP_ERROR_PERM_DENIED ? CAPTURE_RIGHTS_HINT : "");
    char message[PCAP_ERRBUF_SIZE];
    return pcap_setnonblock(pcap, true, message) == 0 || FAIL(error, "%s", message);
}

static bool set_filter(pcap_t *pcap, const char *expression, GError **error)
{
    struct bpf_program program = { 0 };
    bool is_set = pcap_compile(pcap, &program, expression, 1, PCAP_NETMASK_UNKNOWN) == 0 &&
                  pcap_setfilter(pcap, &program) == 0;
    pcap_freecode(&program);
    return is_set || FAIL(error, "the BPF filter '%s' is invalid: %s", expression, pcap_geterr(pcap));
}

bool libpcap_open(const InterfaceSettings *settings, GPtrArray *taps, GError **error)
{
    char message[PCAP_ERRBUF_SIZE];
    pcap_t *pcap = pcap_create(settings->name, message);
    if (!pcap)
        return FAIL(error, "%s", message);

    /* libpcap does not say which checksums are left to the card, so none is verified unless all are to be. */
    Handle *handle = g_new(Handle, 1);
    *handle = (Handle){
        .tap = { -1, handle_next, handle_take_drops, handle_close },
        .pcap = pcap,
        .verifies = settings->verification == VERIFY_ALL,
    };
    g_ptr_array_add(taps, handle);
    if (!activate(pcap, settings, error) || (settings->filter && !set_filter(pcap, settings->filter, error)))
        return false;
    handle->tap.fd = pcap_get_selectable_fd(pcap);
    handle->link_type = pcap_datalink(pcap) == DLT_RAW ? LINK_RAW : pcap_datalink(pcap);
    if (link_type_is_decoded(handle->link_type))
        return true;
    g_autofree char *type = link_type_describe(handle->link_type);
    return FAIL(error, "link type %s is not decoded", type);
}
