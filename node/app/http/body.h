/* The body of a message once it is decoded, and the files in it. */
#pragma once

#include "node/app/http/coding.h"
#include "node/app/http/message.h"
#include "node/parse/window.h"

typedef enum { FILE_OPEN, FILE_CLOSED, FILE_TRUNCATED } FileState;

/* A run of the body's bytes. */
typedef struct {
    Slice name; /* of the request or the response, as `named_by` says */
    uint32_t start, size;
    BodyWindow window; /* relative to `start` */
    uint8_t state;     /* FileState */
    uint8_t named_by;  /* Direction */
    uint8_t given;     /* which of its buffers an earlier step had; see steps.c */
} HttpFile;

enum { MAX_LAYERS = 4, FILE_HEAD_SIZE = 4096 };

typedef struct {
    BodyDecoder *decoder; /* NULL once it has failed, and the bytes pass as they are */
    uint64_t produced;
    uint64_t surplus; /* the input that came after the end of its stream */
    bool ended;
} CodingLayer;

/* All zeros is empty. */
typedef struct {
    Store bytes;      /* all but those dropped */
    uint32_t dropped; /* so many after the first FILE_HEAD_SIZE have gone, as no window needs them */
    BodyWindow window;
    Store files;             /* of HttpFile */
    uint32_t files_done;     /* those before this one have had their last step */
    uint32_t files_recorded; /* likewise, their "fileinfo" record */
    bool complete;           /* no byte will be added: it has ended, or reached the limit */
    bool cut;                /* bytes past the limit were counted */
    bool has_gap;

    uint8_t layer_count;
    CodingLayer layers[MAX_LAYERS]; /* the outermost first */
    uint64_t encoded_size;
    Store undecided; /* the first bytes, while they are too few to show whether the label is true */

    bool is_form; /* the rest is for one that is */
    Slice boundary;
    uint32_t scanned; /* the form is read up to here */
    bool in_part_header;
    Slice part_name; /* the file name that the part's header has shown so far */
} Body;

/* What a body's functions work with. */
typedef struct {
    Body *body;
    const BodySettings *settings;
    AppContext *context;
} BodyInHand;

static inline uint32_t body_size(const Body *body)
{
    return body->dropped + body->bytes.length;
}

/* Whether no byte between two offsets was dropped. */
static inline bool body_holds(const Body *body, uint32_t start, uint32_t end)
{
    return body->dropped == 0 || end <= FILE_HEAD_SIZE || start >= FILE_HEAD_SIZE + body->dropped;
}

/* The body must hold them. */
static inline Bytes body_bytes(const Body *body, uint32_t start, uint32_t end)
{
    uint32_t place = start < FILE_HEAD_SIZE ? start : start - body->dropped;
    return bytes_head(bytes_after(store_bytes(&body->bytes), place), end - start);
}

static inline HttpFile *body_files(const Body *body, size_t *count)
{
    *count = body->files.length / sizeof(HttpFile);
    return (HttpFile *)(void *)body->files.at;
}

/* The file that is still growing, or NULL. */
HttpFile *body_open_file(const Body *body);
/* Counts a failure. */
void body_add_file(BodyInHand hand, HttpFile file);

/* Adds a coding within those that were added before. */
void body_add_layer(BodyInHand hand, Coding coding, bool is_innermost);
/* Makes room for a body whose length is known. */
void body_expect(BodyInHand hand, uint64_t length);

/* Decodes and keeps bytes from the wire. Returns false if they turn out to be a compression bomb. */
bool body_append(BodyInHand hand, Bytes bytes);
/* The same for the bytes that wait for more. `is_whole` says that they are the entire body. */
bool body_flush(BodyInHand hand, bool is_whole);
/* No more bytes come. */
void body_complete(BodyInHand hand);
void body_clear(Body *body, Pool *pool);
