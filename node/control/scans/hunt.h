/* `picketctl scan --on`: each member scans its own files, and their records are merged here. */
#pragma once

#include "node/control/requests.h"

Answerer serve_hunt;
