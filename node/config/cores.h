/* How many cores this process can keep busy, by its affinity and its container's quota. */
#pragma once

unsigned usable_cores(void);
