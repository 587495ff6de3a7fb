#include "node/detect/findings.h"

Findings *findings_new(void)
{
    Findings *findings = g_new(Findings, 1);
    *findings = (Findings){ g_array_new(false, false, sizeof(Finding)), log_lines_new() };
    return findings;
}

void findings_free(Findings *findings)
{
    if (!findings)
        return;
    g_array_unref(findings->list);
    log_lines_clear(&findings->lines);
    g_free(findings);
}
