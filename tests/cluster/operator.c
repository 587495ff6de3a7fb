#include "tests/cluster/operator.h"

const char *push(TestNode *node, const char *rules, int status, const char *says)
{
    CtlRun *run = ctl(node, "--json rules push %s", test_node_write(node, "site.rules", rules));
    char *hash = g_strdup(json_string_value(json_object_get(run->json, "hash")));
    g_ptr_array_add(node->owned, hash);
    ctl_expect(run, status, says);
    return hash;
}

void assert_prints(CtlRun *run, const char *pattern)
{
    if (!g_regex_match_simple(pattern, run->out, G_REGEX_MULTILINE, 0))
        g_error("expected /%s/ in:\n%s%s", pattern, run->out, run->err);
    ctl_expect(run, 0, "");
}

bool status_says(TestNode *node, const char *words)
{
    g_autoptr(CtlRun) run = ctl(node, "--json status");
    return strstr(run->out, words);
}
