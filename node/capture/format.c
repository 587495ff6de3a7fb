#include "node/capture/format.h"

enum { CONVINCING_RUN = 4 }; /* of plausible records, one after the other */

bool layout_begin(Layout *layout, Bytes head)
{
    memset(layout, 0, offsetof(Layout, interfaces));
    if (pcap_format.recognise(head))
        layout->format = &pcap_format;
    else if (pcapng_format.recognise(head))
        layout->format = &pcapng_format;
    return layout->format != NULL;
}

void layout_copy(Layout *to, const Layout *from)
{
    memcpy(to, from, offsetof(Layout, interfaces) + from->interface_count * sizeof(Interface));
}

static bool starts_a_run(const Layout *layout, Bytes bytes)
{
    for (unsigned i = 0; i < CONVINCING_RUN && bytes.length > 0; i++) {
        size_t size = layout->format->plausible_size(layout, bytes);
        if (size == 0)
            return false;
        bytes = bytes_after(bytes, size);
    }
    return true;
}

size_t layout_guess_boundary(const Layout *layout, Bytes bytes)
{
    size_t offset = 0;
    while (!starts_a_run(layout, bytes_after(bytes, offset)))
        offset++;
    return offset;
}
