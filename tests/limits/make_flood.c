/* Writes one of the floods as a capture. Nothing is sent anywhere. */
#include "tests/limits/floods.h"

static int usage(void)
{
    g_printerr("usage: picket-make-flood KIND PARTS OUT.pcap\nkinds:");
    for (const Flood *flood = floods; flood->name; flood++)
        g_printerr(" %s", flood->name);
    g_printerr("\n");
    return 2;
}

int main(int argc, char **argv)
{
    const Flood *flood = argc == 4 ? flood_named(argv[1]) : NULL;
    guint64 parts;
    if (!flood || !g_ascii_string_to_unsigned(argv[2], 10, 0, 1 << 23, &parts, NULL))
        return usage();
    g_autoptr(Traffic) traffic = traffic_new();
    traffic->tick = 1;
    for (unsigned number = 0; number < parts; number++)
        flood->add(traffic, number);
    traffic_save(traffic, argv[3]);
    return 0;
}
