/* From a path to the descriptors of a scan. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "proto/bytes.h"

/* An open file or pipe. */
typedef struct {
    char *name;    /* for messages */
    int fd;        /* negative for a file of a folder that would not open */
    int cause;     /* the errno of that */
    uint64_t size; /* of a capture's file when it was first read, or 0. It must not shrink from then on */
} Input;

bool input_is_open(const Input *input, GError **error);

/* Opens a file, `-`, or the files of a folder, and adds them to `inputs`, which inputs_new() made. */
bool inputs_open(GArray *inputs, const char *path, GError **error);
/* An array of Input that frees their names and closes them. */
GArray *inputs_new(void);
/*
 * Both of the above, for paths that end with NULL. `recursive` enters the folders in a folder. A file of a
 * folder that will not open is no failure here, so that the scan can name it and read the rest.
 */
GArray *inputs_open_all(char *const *paths, bool recursive, GError **error);

/* The sorted paths of what is not hidden in a folder: files, and the folders that were not entered. */
GPtrArray *folder_list(const char *path, bool recursive, GError **error);

/* Opens a log to append to, and adds it to such an array. Makes `folder`, which may be NULL, if need be. */
bool log_open(GArray *files, const char *folder, const char *name, GError **error);

/* The places of a resumable job's files in such an array. */
enum { JOURNAL_LOG, JOURNAL_STEPS, JOURNAL_PENDING, JOURNAL_FILE_COUNT };

/* As log_open(), and then the job's journal and its pending records, which lie hidden beside the log. */
bool journal_files_open(GArray *files, const char *folder, GError **error);

/* All of a folder's files are open at once, and a sensor's folder holds thousands. */
void raise_descriptor_limit(void);

/* Removes a pid file or a socket, unless a successor has put its own in its place. */
void remove_own_file(const char *path, const struct stat *made);

/* To a descriptor that blocks. On failure errno says why. */
bool write_fully(int fd, Bytes bytes);
/* Has a file system that keeps its errors for close(), as NFS does, give them now. Sets errno if it fails. */
bool writes_have_arrived(int fd);
