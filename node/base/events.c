#include "node/base/events.h"

const EventInfo *event_info(Event event)
{
#define AS_INFO(id, scope, name) { SCOPE_##scope, name },
    static const EventInfo events[] = { EVENTS(AS_INFO) };
#undef AS_INFO
    return &events[event];
}
