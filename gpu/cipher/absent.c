/* Takes the place of device.c in a build without CUDA, where no engine takes a chore. */
#include <glib.h>

#include "gpu/cipher/device.h"

int shipment_enqueue(G_GNUC_UNUSED const CipherShipment *shipment, G_GNUC_UNUSED const ChorePlace *place)
{
    g_assert_not_reached();
}
