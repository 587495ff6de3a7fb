/*
 * The real gateway. It keeps to one endpoint while that works, tries each of the others before it fails an
 * exchange, and logs in whenever etcd wants it to. It belongs to the thread of its loop.
 */
#pragma once

#include "net/loop.h"
#include "node/config/cluster_settings.h"
#include "node/etcd/gateway.h"

/*
 * Checks the settings, which it borrows, and connects only when it is used. It activates `news` whenever an
 * exchange has some.
 */
Gateway *etcd_client_new(const EtcdSettings *settings, Background *background, struct event *news,
                         GError **error);
/* Close every exchange first, and let the background tasks finish. */
void etcd_client_free(Gateway *gateway);
