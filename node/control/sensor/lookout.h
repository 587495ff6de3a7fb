/*
 * A node's sensor: it runs on threads of its own, and follows the cluster's active rules unless it has its
 * own.
 */
#pragma once

#include "node/control/node.h"
#include "node/live/sensor.h"

/* Takes the node's dispatcher and name, and the rest from `setup`. */
Lookout *lookout_new(Node *node, const SensorSetup *setup, GError **error);

/* Each of these does nothing for NULL, which stands for a node that watches no interface. */

/* Stops the sensor, waits for it, and reports. */
void lookout_free(Lookout *lookout);
/* The rule set has become the active one. */
void lookout_follow(Lookout *lookout, Binding *active);
/* Starts inspecting once no rules are being loaded. Until then, packets wait in the rings. */
void lookout_step(Lookout *lookout);
/* Adds the sensor's counts. */
void lookout_count(const Lookout *lookout, Counters *counters);
bool lookout_has_own_rules(const Lookout *lookout);
Sensor *lookout_sensor(const Lookout *lookout);
