/*
 * A sensor is a scan that does not end by itself: of network interfaces, or of a folder that it watches.
 * Between sensor_new() and sensor_free(), every function is safe from any thread.
 */
#pragma once

#include "node/capture/interfaces.h"
#include "node/config/config.h"
#include "node/peers/binding.h"
#include "node/service/service.h"

/* The sensor borrows all of it until sensor_free(). */
typedef struct {
    const Config *config;
    Supply *supply;
    const Input *keylog; /* as in ScanJob */
    Service *service;    /* whose messages are among the logs */
    const char *name;    /* EVE's "host" unless `sensor-name` is set; may be NULL */
    Dispatcher *dispatcher;
    Ranking *ranking; /* this and the next two may be NULL */
    Recent *recent;
    OwnLinks *own_links;
    bool has_own_rules; /* they are the configuration's files; otherwise they come by sensor_use() */
} SensorSetup;

typedef struct Sensor Sensor;

/* Opens the logs and loads its own rules. Without those it has none until sensor_use(). */
Sensor *sensor_new(const SensorSetup *setup, GError **error);
void sensor_free(Sensor *sensor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sensor, sensor_free)

/* As scan_run(), once: it returns after sensor_stop(). */
bool sensor_run(Sensor *sensor, ScanResult *result, GError **error);
/* Returns at once. The packets that have arrived are still inspected, and the open flows end. */
void sensor_stop(Sensor *sensor);

/* The rule files of `config`, compiled for sensor_use(). Fails as rules_are_usable() does. */
Binding *sensor_load_rules(const Config *config, GError **error);
/* Packets that are read after this returns meet these rules. None is dropped, and open flows go on. */
void sensor_use(Sensor *sensor, Binding *rules);
/* Reads its own rule files again and uses them, which takes as long as loading. A failure changes nothing. */
bool sensor_reload(Sensor *sensor, GError **error);
void sensor_reopen_logs(Sensor *sensor);

typedef struct {
    Counters counters; /* each may be a moment old */
    int64_t uptime_s;
    uint32_t rules_loaded, rules_invalid, rules_unsupported;
    Hash rules_hash;
    Instant rules_since; /* by the wall clock */
    unsigned interface_count;
    InterfaceStatus interfaces[MAX_LIVE_INTERFACES];
} SensorStatus;

SensorStatus sensor_status(Sensor *sensor);
/* With no counters and no interfaces. `started_us` is by the monotonic clock. */
SensorStatus sensor_status_of_rules(const Binding *rules, Instant since, int64_t started_us);
/* The rules in use. The caller owns the reference. */
Binding *sensor_rules(Sensor *sensor);
