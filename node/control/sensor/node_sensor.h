/*
 * A node's sensor: it runs on threads of its own, and follows the cluster's active rules unless it has its
 * own.
 */
#pragma once

#include "node/control/node.h"
#include "node/live/sensor.h"

/* Takes the node's dispatcher and name, and the rest from `setup`. */
NodeSensor *node_sensor_new(Node *node, const SensorSetup *setup, GError **error);

/* Each of these does nothing for NULL, which stands for a node that watches no interface. */

/* Stops the sensor, waits for it, and reports. */
void node_sensor_free(NodeSensor *node_sensor);
/* The rule set has become the active one. */
void node_sensor_follow(NodeSensor *node_sensor, Binding *active);
/* Starts inspecting once it no longer `awaits_rules` of the cluster. Until then, packets wait in the rings.
 */
void node_sensor_step(NodeSensor *node_sensor, bool awaits_rules);
/* Adds the sensor's counts. */
void node_sensor_count(const NodeSensor *node_sensor, Counters *counters);
bool node_sensor_has_own_rules(const NodeSensor *node_sensor);
Sensor *node_sensor_get(const NodeSensor *node_sensor);
