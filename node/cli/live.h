/* What a lone sensor and a node share as they start. */
#pragma once

#include "node/cli/commands.h"
#include "node/live/sensor.h"

/*
 * Opens the interfaces or the folder that the flags name, if any, and then gives up root if asked to. It
 * fills in what the flags say of a sensor. The caller frees the supply, also after a failure.
 */
bool sensor_prepare(const Invocation *invocation, SensorSetup *setup, GError **error);
