/* FTP's data connections, which are known only because a control connection announced them. */
#pragma once

#include "node/parse/parser.h"

/* A control connection holds one, for its latest transfer. All zeros announces nothing. */
typedef struct Announcement {
    struct Announcement *next, **link; /* in the worker's table; `link` points to what points here */
    const Endpoints *control;
    uint64_t control_id;
    uint16_t port;
    const char *command; /* static, in capitals */
    bool has_file;       /* not so for a listing */
    Store name;
} Announcement;

/* The next connection to `port` between the control connection's hosts is this transfer. */
void announcement_publish(Announcement *announcement, Conversation *control);
void announcement_withdraw(Announcement *announcement, Pool *pool);

bool ftp_data_is_announced(AppContext *context, const Endpoints *ends);

extern const Parser ftp_data_parser;
