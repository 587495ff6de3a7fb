/*
 * A library that is preloaded into a program and makes the C library fail it. SABOTAGE holds a kind of call,
 * how many of them succeed first, and 1 if all later ones fail too, as in "write 3 0".
 *
 * memory      An allocation or a mapping fails. Only the first from each place in the code counts, and as
 * many more as a further number says. thread      A thread does not start. descriptor  No descriptor is left
 * for a file, a folder, a socket or an event loop. write       Writing, syncing or closing a file fails, as
 * on a full disk. read        Reading a file or a folder fails, as on a broken disk. shrink      Before it is
 * read, the file SABOTAGE_FILE is cut to SABOTAGE_SIZE bytes.
 */
#pragma once

/* What it writes to standard error when it first strikes. */
#define SABOTAGE_MARK "(sabotaged)\n"
