/* The Suricata that picket agrees with. Tools take the first number that they find as Suricata's version. */
#pragma once

#include <stdint.h>

#define SURICATA_VERSION (UINT64_C(8) << 32 | 9) /* 16 bits for each part */
#define BOTH_VERSIONS "8.0.9 compatible: picket " PICKET_VERSION
