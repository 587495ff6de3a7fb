/* The dispatcher, for those who give it engines or chores. */
#pragma once

#include "gpu/dispatch/dispatcher.h"
#include "gpu/engine/engine.h"

typedef enum { ENGINE_IS_GPU, ENGINE_IS_PEER } EngineKind;

/* A dispatcher that has no engine until one is added. */
Dispatcher *dispatcher_new_bare(EngineChoice choice);

/* Takes the engine, and frees it once it has been removed and nothing refers to it. */
void dispatcher_add_engine(Dispatcher *dispatcher, Engine *engine, EngineKind kind);
/* For a peer only. It must still end the attempts that it has, and any that are starting. */
void dispatcher_remove_engine(Dispatcher *dispatcher, Engine *engine);
/* Says that what some Engine.state answers may have changed. */
void dispatcher_wake(Dispatcher *dispatcher);

enum { ENGINE_FAULT_SIZE = 200 };

typedef struct {
    unsigned in_flight;
    int64_t latency_us;
    char fault[ENGINE_FAULT_SIZE]; /* why it is no longer used, or "" */
} EngineStatus;

EngineStatus dispatcher_engine_status(Dispatcher *dispatcher, const Engine *engine);

/*
 * Hands the chore to a GPU, without waiting. False if none is in use, and neither function is then called. A
 * CUDA error other than a lack of memory takes the GPU out of use.
 */
bool dispatcher_send_chore(Dispatcher *dispatcher, Chore *chore);
