#include "node/detect/findings.h"

Findings *findings_new(Plan *plan)
{
    Findings *findings = g_new(Findings, 1);
    *findings = (Findings){ plan_ref(plan), g_array_new(false, false, sizeof(Finding)), log_lines_new() };
    return findings;
}

void findings_free(Findings *findings)
{
    if (!findings)
        return;
    g_array_unref(findings->list);
    log_lines_clear(&findings->lines);
    plan_unref(findings->plan);
    g_free(findings);
}
