/* The literal filters to choose from: the setting `mpm-algo`. */
#pragma once

typedef enum { FILTER_AUTO, FILTER_QGRAM, FILTER_AC, FILTER_B2G } FilterAlgorithm;
