/* A node as `--http` sees it. */
#pragma once

#include "node/web/web.h"

/* Its context is the Node. */
ReadFunction monitor_read;
