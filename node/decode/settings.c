#include "node/decode/settings.h"

const DecodeSettings decode_defaults = {
    .verify_checksums = true,
    .vxlan = { .enabled = true, .ports = { 4789 } },
    .geneve = { .enabled = true, .ports = { 6081 } },
    .teredo = { .enabled = true, .ports = { 3544 } },
    .defrag_memcap = 256 << 20,
    .defrag_timeout_s = 60,
    .host_policy = { .count = 1, .networks = { { .system = HOST_WINDOWS } } }, /* all of IPv4 */
};
