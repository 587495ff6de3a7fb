/* A thread that turns signals into calls on a sensor: SIGUSR2 reloads the rules, and SIGHUP reopens the logs.
 */
#pragma once

#include "node/live/sensor.h"

typedef struct Signals Signals;

/* With `stops`, the first SIGINT or SIGTERM stops the sensor, and the same signal again ends the process. */
Signals *signals_attend(Sensor *sensor, bool stops);
/* Waits for a reload that is under way. */
void signals_leave(Signals *signals);
