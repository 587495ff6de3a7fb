/* Writes a pcap file of Ethernet frames: captured ones, and TCP segments that it makes from a header. */
#pragma once

#include <glib.h>
#include <net/ethernet.h>

#include "node/decode/packet.h"

typedef struct FrameWriter FrameWriter;

/* Takes the descriptor. `name` is for messages. */
FrameWriter *frame_writer_new(int fd, const char *name, GError **error);
/* Frees it. Fails if anything could not be written. */
bool frame_writer_close(FrameWriter *writer, GError **error);
bool frame_writer_has_failed(const FrameWriter *writer);

/* The frame of an outermost packet. Another link type's header is replaced by one of Ethernet. */
void frame_writer_copy(FrameWriter *writer, const Packet *packet);

typedef struct {
    uint8_t destination[ETH_ALEN], source[ETH_ALEN];
} Stations;

/* A segment with no options and good checksums, in the header's VLANs and in no tunnel. */
void frame_writer_make(FrameWriter *writer, const Stations *stations, const PacketHeader *header,
                       Bytes payload);
