#include "node/scan/edition.h"

Edition *edition_new(ScanRules rules, const OutputSettings *output, EveSource source)
{
    Edition *edition = g_atomic_rc_box_new(Edition);
    *edition = (Edition){ rules, plan_new(rules.ruleset), eve_new(rules.ruleset, output, source) };
    matcher_ref(rules.matcher);
    return edition;
}

Edition *edition_ref(Edition *edition)
{
    return g_atomic_rc_box_acquire(edition);
}

static void edition_clear(void *data)
{
    Edition *edition = data;
    eve_free(edition->eve);
    plan_unref(edition->plan);
    matcher_unref(edition->rules.matcher);
    if (edition->rules.release_binding)
        edition->rules.release_binding(edition->rules.binding);
}

void edition_unref(Edition *edition)
{
    g_atomic_rc_box_release_full(edition, edition_clear);
}
