/* Tests that are shell scripts, each in a folder of its own with the built programs on its path. */
#pragma once

#include <stddef.h>

/*
 * The folder holds `capture` and `offloaded`, each one HTTP request, the second with bad checksums; and
 * `good.rules`, which alerts on it, `invalid.rules` and `unsupported.rules`. A script may call the functions
 * of prelude.sh, and skips its test by exiting 77.
 */
typedef struct {
    const char *name;
    const char *script;
    int status;
    const char *output; /* a pattern for all that it prints */
} ScriptRow;

void script_rows_add(const char *suite, const ScriptRow *rows, size_t count);

/* Returns all that the script printed, or NULL if it skipped the test. */
char *script_run(const char *script, int expected_status);
