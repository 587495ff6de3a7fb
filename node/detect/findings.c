#include "node/detect/findings.h"

Findings *findings_new(void)
{
    Findings *findings = g_new(Findings, 1);
    *findings = (Findings){ g_array_new(false, false, sizeof(Finding)), g_string_new(NULL) };
    return findings;
}

void findings_free(Findings *findings)
{
    if (!findings)
        return;
    g_array_unref(findings->list);
    g_string_free(findings->records, true);
    g_free(findings);
}
