#include "node/output/eve.h"

#include "node/base/json.h"
#include "node/output/alert.h"
#include "node/output/fast.h"
#include "node/output/flow.h"

struct Eve {
    const Ruleset *ruleset;
    const OutputSettings *settings;
    EveSource source;
    AnnexNeeds needs;
    RuleMembers **rule_members; /* by rule; each is rendered when its rule first alerts */
};

Eve *eve_new(const Ruleset *ruleset, const OutputSettings *settings, EveSource source)
{
    Eve *eve = g_new(Eve, 1);
    *eve = (Eve){ ruleset, settings, source, annex_needs(settings), g_new0(RuleMembers *, ruleset->count) };
    return eve;
}

void eve_free(Eve *eve)
{
    if (!eve)
        return;
    for (uint32_t i = 0; i < eve->ruleset->count; i++)
        rule_members_free(eve->rule_members[i]);
    g_free((void *)eve->rule_members);
    g_free(eve);
}

const AnnexNeeds *eve_needs(const Eve *eve)
{
    return &eve->needs;
}

static EveDraft draft_for(const Eve *eve, const Judged *judged, unsigned log, LogLines *out)
{
    return (EveDraft){ judged, eve->settings, &eve->settings->logs[log], &eve->source, out->text };
}

static Alert alert_of(Eve *eve, uint32_t rule, StepNote step)
{
    const RuleInfo *info = &eve->ruleset->rules[rule];
    RuleMembers **members = &eve->rule_members[rule];
    if (g_once_init_enter(members))
        g_once_init_leave(members, rule_members_new(info));
    return (Alert){ info, *members, step, info->passes_stream };
}

void eve_put_alert(Eve *eve, const Judged *judged, uint32_t rule, StepNote step, LogLines *out)
{
    Alert alert = alert_of(eve, rule, step);
    for (unsigned i = 0; i < eve->settings->log_count; i++) {
        EveDraft draft = draft_for(eve, judged, i, out);
        if (!log_has(draft.log, RECORD_ALERT))
            continue;
        if (draft.log->format == FORMAT_FAST)
            put_fast_alert(out->text, alert.rule, &judged->occasion->packet);
        else
            put_alert(&draft, &alert, annex_find_xff(judged->annex, i, step.transaction));
        log_lines_close(out, (LogLine){ .log = i });
    }
}

static void put_record(const EveDraft *draft, const LogLine *line)
{
    static const char *const type_names[] = {
        [RECORD_HTTP] = "http", [RECORD_DNS] = "dns",   [RECORD_TLS] = "tls",
        [RECORD_SSH] = "ssh",   [RECORD_SMTP] = "smtp", [RECORD_FILE] = "fileinfo",
    };
    const Judged *judged = draft->judged;
    Endpoints ends = flow_ends(judged->occasion->flow, &judged->occasion->state);
    ends = ends_toward(&ends, line->direction);
    Bytes xff = draft->log->xff.enabled ? annex_find_xff(judged->annex, line->log, line->subject) : BYTES("");

    draft_open_for_packet(draft, type_names[line->kind], &ends, xff);
    json_put_raw_bytes(draft->out, line_bytes(judged->annex.lines, line));
    if (xff.length > 0 && draft->log->xff.mode == XFF_EXTRA_DATA)
        json_put_bytes(draft->out, "xff", xff);
    draft_close(draft);
}

void eve_put_records(const Eve *eve, const Judged *judged, LogLines *out)
{
    for (uint32_t i = judged->annex.first; i < judged->annex.end; i++) {
        const LogLine *line = log_lines_at(judged->annex.lines, i);
        if (line->kind < RECORD_HTTP || line->kind >= RECORD_TYPE_COUNT)
            continue;
        EveDraft draft = draft_for(eve, judged, line->log, out);
        put_record(&draft, line);
        log_lines_close(out, (LogLine){ .log = line->log });
    }
}

void eve_put_flow(const Eve *eve, const Judged *judged, bool alerted, LogLines *out)
{
    for (unsigned i = 0; i < eve->settings->log_count; i++) {
        EveDraft draft = draft_for(eve, judged, i, out);
        if (!log_has(draft.log, RECORD_FLOW))
            continue;
        put_flow_record(&draft, alerted);
        log_lines_close(out, (LogLine){ .log = i });
    }
}
