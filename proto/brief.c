#include "proto/brief.h"

const Field brief_schema[] = {
    FIELD(1, BYTES, Brief, paths),        FIELD(2, BYTES, Brief, rules),    FIELD(3, TEXT, Brief, checksums),
    FIELD(4, NUMBER, Brief, independent), FIELD(5, BYTES, Brief, finished), { 0 },
};
