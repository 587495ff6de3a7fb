/*
 * The commands of `picketctl`. Both programs build their tables from this one, so a new command is a row
 * here, a function serve_ID() in node/control, and a view in ctl/views.c unless an existing one fits.
 *
 * A request is the JSON {"command": NAME, "arguments": [...], "options": {...}}. Its reply is
 * {"status": EXIT_STATUS, "result": ..., "notes": [...], "error": ...}, of which only the status is always
 * there.
 */
#pragma once

#include <limits.h>

/* clang-format off */
/*
 * id, name, letter, what it takes or NULL, help. A flag that is given is among the request's options, under its
 * name. One that takes nothing has the value "yes". One that takes a list, as its ",..." shows, may be repeated.
 */
#define FLAGS(ROW) \
    ROW(ROLE, "role", 0, "ROLE", "invite: sensor (default), worker, publisher or admin") \
    ROW(TTL, "ttl", 0, "TIME", "invite: how long the token lasts (default: 1h)") \
    ROW(USES, "uses", 0, "N", "invite: how many nodes the token admits (default: 1)") \
    ROW(FORCE, "force", 0, NULL, "leave: even if no admin remains") \
    ROW(ON, "on", 0, "NAME,...|all", "The members that it is for") \
    ROW(RECOVERY_KEY, "recovery-key", 0, "FILE", "init: write a recovery key here") \
    ROW(ONLY, "only", 0, "NAME,...", "rules push: try the set on these members alone") \
    ROW(ALLOW_LAGGING, "allow-lagging", 0, NULL, "rules push: go on without nodes that cannot stage the set") \
    ROW(IP, "ip", 0, "CIDR,...", "rules suppress: only alerts from or to these addresses") \
    ROW(FOR, "for", 0, "TIME", "rules disable, suppress: end by itself after this time") \
    ROW(REASON, "reason", 0, "TEXT", "rules disable, suppress: why, for the list and the audit log") \
    ROW(LOG_DIR, "log-dir", 'l', "DIR", "scan: write eve.json here (default: .)") \
    ROW(INDEPENDENT, "independent", 0, NULL, "scan: each file is a capture of its own; resumes an earlier run") \
    ROW(CHECKSUMS, "checksums", 'k', "all|none", "scan: verify checksums, or not") \
    ROW(KEYLOG, "tls-keylog", 0, "FILE", "scan: decrypt TLS with the keys of this SSLKEYLOGFILE") \
    ROW(SUMMARY, "summary", 0, "FILE", "scan: write the summary as JSON") \
    ROW(FOLLOW, "follow", 'f', NULL, "alerts: go on printing new ones") \
    ROW(SINCE, "since", 0, "TIME", "alerts: only those of the last 15m, 8h or 7d, or since that time") \
    ROW(SID, "sid", 0, "N", "alerts: only those of that rule") \
    ROW(EVE, "eve", 0, NULL, "alerts: print lines of EVE")
/* clang-format on */

#define AS_FLAG(id, ...) FLAG_##id,
typedef enum { FLAGS(AS_FLAG) FLAG_COUNT } Flag;
#undef AS_FLAG

static inline const char *flag_name(Flag flag)
{
#define AS_NAME(id, name, ...) name,
    static const char *const names[] = { FLAGS(AS_NAME) };
#undef AS_NAME
    return names[flag];
}

#define AS_OPTION(id, ...) OPTION_##id = 1 << FLAG_##id,
typedef enum {
    OPTION_RULES = 1 << FLAG_COUNT, /* -S, whose files are attached */
    FLAGS(AS_OPTION)
} CommandOptions;
#undef AS_OPTION

/* Release 0.1 passes over any other flag in silence. Later ones refuse what they do not know. */
#define OPTIONS_OF_FIRST_RELEASE                                                                  \
    (OPTION_ROLE | OPTION_TTL | OPTION_FORCE | OPTION_LOG_DIR | OPTION_RULES | OPTION_CHECKSUMS | \
     OPTION_SUMMARY)

#define OPTION_OVERRIDE (OPTION_ON | OPTION_FOR | OPTION_REASON)
#define OPTION_SCAN                                                                                       \
    (OPTION_LOG_DIR | OPTION_RULES | OPTION_CHECKSUMS | OPTION_SUMMARY | OPTION_ON | OPTION_INDEPENDENT | \
     OPTION_KEYLOG)
#define OPTION_ALERTS (OPTION_ON | OPTION_FOLLOW | OPTION_SINCE | OPTION_SID | OPTION_EVE)

/* clang-format off */
/* id, name, arguments, fewest, most, options, how picketctl runs it, its view, help */
#define COMMANDS(ROW) \
    ROW(init, "init", "[--recovery-key FILE]", 0, 0, OPTION_RECOVERY_KEY, init, nothing, \
        "Found a cluster, with this node as its first admin") \
    ROW(invite, "invite", "[--role ROLE] [--uses N]", 0, 0, OPTION_ROLE | OPTION_TTL | OPTION_USES, ask, token, \
        "Print a token with which nodes can join; with --ttl") \
    ROW(tokens, "tokens", "", 0, 0, 0, ask, tokens, \
        "List the tokens that this node gave out") \
    ROW(revoke, "revoke", "ID|TOKEN", 1, 1, 0, ask, nothing, \
        "Take a token back") \
    ROW(join, "join", "TOKEN|-", 1, 1, 0, join, nothing, \
        "Join the cluster that gave out the token") \
    ROW(members, "members", "", 0, 0, 0, ask, members, \
        "List the members") \
    ROW(status, "status", "[NAME]", 0, 1, 0, ask, status, \
        "Show one node in detail") \
    ROW(top, "top", "", 0, 0, 0, watch, load, \
        "Watch the load of every member") \
    ROW(drain, "drain", "[NAME]", 0, 1, 0, ask, nothing, \
        "Stop a node from taking work from others") \
    ROW(resume, "resume", "[NAME]", 0, 1, 0, ask, nothing, \
        "Let a drained node take work again") \
    ROW(role, "role", "NAME ROLE", 2, 2, 0, ask, nothing, \
        "Make a member a sensor, worker, publisher or admin") \
    ROW(rekey, "rekey", "", 0, 0, 0, ask, nothing, \
        "Give this node a new key") \
    ROW(leave, "leave", "[--force]", 0, 0, OPTION_FORCE, ask, nothing, \
        "Take this node out of its cluster") \
    ROW(remove, "remove", "NAME", 1, 1, 0, ask, nothing, \
        "Shut a member's key out for good") \
    ROW(prune, "prune", "TIME", 1, 1, 0, ask, nothing, \
        "Remove the sensors and workers that have been dead so long") \
    ROW(recovery_key, "recovery-key", "FILE", 1, 1, 0, make_recovery_key, nothing, \
        "Write a recovery key, in place of any earlier one") \
    ROW(recover, "recover", "FILE", 1, 1, 0, recover, nothing, \
        "Make this member an admin, with the recovery key") \
    ROW(rules_push, "rules push", "PATH... [--only NAMES]", 1, INT_MAX, OPTION_ONLY | OPTION_ALLOW_LAGGING, \
        send_rules, push, \
        "Check rules, stage them everywhere, then activate them") \
    ROW(rules_promote, "rules promote", "", 0, 0, OPTION_ALLOW_LAGGING, ask, push, \
        "End a trial by giving its set to every node") \
    ROW(rules_rollback, "rules rollback", "[HASH]", 0, 1, OPTION_ALLOW_LAGGING, ask, push, \
        "End a trial, or activate an earlier set") \
    ROW(rules_disable, "rules disable", "SID", 1, 1, OPTION_OVERRIDE, ask, nothing, \
        "Take a rule out of every set; with --on, --for, --reason") \
    ROW(rules_suppress, "rules suppress", "SID [--ip CIDR]", 1, 1, OPTION_OVERRIDE | OPTION_IP, ask, nothing, \
        "Silence a rule's alerts; with --on, --for, --reason") \
    ROW(rules_enable, "rules enable", "SID", 1, 1, OPTION_ON | OPTION_IP, ask, nothing, \
        "End a rule's overrides") \
    ROW(rules_overrides, "rules overrides", "", 0, 0, 0, ask, overrides, \
        "List the rules that are disabled or suppressed") \
    ROW(rules_export, "rules export", "[HASH] DIR", 1, 2, 0, export, nothing, \
        "Write a set back as files") \
    ROW(rules_reload, "rules reload", "", 0, 0, 0, ask, nothing, \
        "Read this node's own rule and threshold files again") \
    ROW(rules_check, "rules check", "PATH...", 1, INT_MAX, 0, send_rules, nothing, \
        "Check rules against this node's settings") \
    ROW(rules_diff, "rules diff", "[PATH...|HASH [HASH]]", 0, INT_MAX, 0, compare_rules, diff, \
        "List the sids that a set adds, changes and removes") \
    ROW(rules_status, "rules status", "", 0, 0, 0, ask, rollout, \
        "Show which nodes have the active set") \
    ROW(rules_history, "rules history", "", 0, 0, 0, ask, history, \
        "List the latest pushes") \
    ROW(scan, "scan", "PATH... -l DIR [-S RULES]", 1, INT_MAX, OPTION_SCAN, scan, scan, \
        "Scan captures here, or with --on where they lie") \
    ROW(alerts, "alerts", "[-f] [--since T] [--sid N]", 0, 0, OPTION_ALERTS, alerts, nothing, \
        "Show the members' recent alerts") \
    ROW(jobs, "jobs", "", 0, 0, 0, ask, jobs, \
        "List this node's scans") \
    ROW(cancel, "cancel", "ID", 1, 1, 0, ask, nothing, \
        "Stop a scan")
/* clang-format on */

/* The first byte of a FRAME_DESCRIPTOR's body. The file's name follows. */
enum { DESCRIPTOR_CAPTURE = 'r', DESCRIPTOR_LOG = 'w', DESCRIPTOR_KEYLOG = 'k' };
