/*
 * `--http`: metrics, probes and the status page. The process is read once a second, and requests are answered
 * from the last reading, so however many come they cost detection nothing.
 */
#pragma once

#include <event2/event.h>

#include "node/web/reading.h"

typedef struct Web Web;

/* Fills in a reading that is all zeros. Its texts must outlast the call. */
typedef void ReadFunction(void *context, Reading *reading);

/*
 * Opens the port and sets `opened`, if the settings name one. Until web_watch(), the process counts as
 * healthy and not ready.
 */
bool web_open(const MonitoringSettings *settings, Web **opened, GError **error);
/* Call it on the thread of the watched loop, once nothing counts in the ranking any more. */
void web_free(Web *web);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Web, web_free)

/* Each of these does nothing for NULL. */

/* For scans to count their alerts in. */
Ranking *web_ranking(Web *web);

/* Calls `read` from `loop`, or from the server's own thread if that is NULL, until web_unwatch(). */
void web_watch(Web *web, struct event_base *loop, ReadFunction *read, void *context);
/* Once it returns, `read` is not running. */
void web_unwatch(Web *web);
