#include "node/output/redaction.h"

#include <jansson.h>

#define MARK "\"decrypted\":true"

char *record_redact(Bytes line)
{
    static const char *const harmless[] = {
        "timestamp",    "flow_id", "in_iface",  "pcap_cnt",  "event_type", "vlan",    "src_ip",
        "src_port",     "dest_ip", "dest_port", "proto",     "ip_v",       "pkt_src", "decrypted",
        "community_id", "alert",   "app_proto", "direction", "flow",       "host",    "pcap_filename",
    };
    if (!memmem(line.at, line.length, MARK, strlen(MARK)))
        return NULL;
    json_auto_t *record = json_loadb((const char *)line.at, line.length, JSON_ALLOW_NUL, NULL);
    json_auto_t *kept = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(harmless); i++)
        json_object_set(kept, harmless[i], json_object_get(record, harmless[i]));
    json_object_set_new(kept, "redacted", json_true());
    return json_dumps(kept, JSON_COMPACT);
}
