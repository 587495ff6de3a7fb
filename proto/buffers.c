#include "proto/buffers.h"

#define AS_NAME(id, name) [id] = (name),

const char *app_proto_name(AppProto proto)
{
    static const char *const names[] = { APP_PROTOS(AS_NAME) };
    return names[proto];
}

const char *buffer_name(Buffer buffer)
{
    static const char *const names[] = { BUFFERS(AS_NAME) };
    return names[buffer];
}
