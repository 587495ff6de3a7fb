/* What the tests of real nodes do again and again. */
#pragma once

#include "tests/support/nodes.h"

/* Pushes this text, expects as ctl_expect() does, and returns the set's hash, which `node` owns. */
const char *push(TestNode *node, const char *rules, int status, const char *says);
/* Fails the test unless it exits 0 and its output matches the regular expression. Frees the run. */
void assert_prints(CtlRun *run, const char *pattern);
bool status_says(TestNode *node, const char *words);
