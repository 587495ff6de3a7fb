/*
 * The sections of the configuration about input that goes on: `af-packet:`, `pcap:`, `pcap-file:`, `run-as:`.
 */
#pragma once

#include "node/capture/folder.h"
#include "node/capture/interface_settings.h"

typedef struct {
    InterfaceSettings af_packet[MAX_LIVE_INTERFACES], pcap[MAX_LIVE_INTERFACES];
    FolderSettings folder;
    bool watches_folder;
    const char *user, *group; /* NULL unless they are set */
} LiveSettings;

extern const LiveSettings live_defaults;
