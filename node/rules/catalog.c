#include "node/rules/catalog.h"

#include "node/rules/lines.h"
#include "node/rules/problems.h"
#include "node/rules/words.h"

/* The descriptions are EVE's `category`, on which dashboards filter, so they are Suricata's to the letter. */
static const Class usual_classes[] = {
    { "attempted-admin", "Attempted Administrator Privilege Gain", 1 },
    { "attempted-dos", "Attempted Denial of Service", 2 },
    { "attempted-recon", "Attempted Information Leak", 2 },
    { "attempted-user", "Attempted User Privilege Gain", 1 },
    { "bad-unknown", "Potentially Bad Traffic", 2 },
    { "coin-mining", "Crypto Currency Mining Activity Detected", 2 },
    { "command-and-control", "Malware Command and Control Activity Detected", 1 },
    { "credential-theft", "Successful Credential Theft Detected", 1 },
    { "default-login-attempt", "Attempt to login by a default username and password", 2 },
    { "denial-of-service", "Detection of a Denial of Service Attack", 2 },
    { "domain-c2", "Domain Observed Used for C2 Detected", 1 },
    { "exploit-kit", "Exploit Kit Activity Detected", 1 },
    { "external-ip-check", "Device Retrieving External IP Address Detected", 2 },
    { "icmp-event", "Generic ICMP event", 3 },
    { "inappropriate-content", "Inappropriate Content was Detected", 1 },
    { "misc-activity", "Misc activity", 3 },
    { "misc-attack", "Misc Attack", 2 },
    { "network-scan", "Detection of a Network Scan", 3 },
    { "non-standard-protocol", "Detection of a non-standard protocol or event", 2 },
    { "not-suspicious", "Not Suspicious Traffic", 3 },
    { "policy-violation", "Potential Corporate Privacy Violation", 1 },
    { "protocol-command-decode", "Generic Protocol Command Decode", 3 },
    { "pup-activity", "Possibly Unwanted Program Detected", 2 },
    { "rpc-portmap-decode", "Decode of an RPC Query", 2 },
    { "shellcode-detect", "Executable code was detected", 1 },
    { "social-engineering", "Possible Social Engineering Attempted", 2 },
    { "string-detect", "A suspicious string was detected", 3 },
    { "successful-admin", "Successful Administrator Privilege Gain", 1 },
    { "successful-dos", "Denial of Service", 2 },
    { "successful-recon-largescale", "Large Scale Information Leak", 2 },
    { "successful-recon-limited", "Information Leak", 2 },
    { "successful-user", "Successful User Privilege Gain", 1 },
    { "suspicious-filename-detect", "A suspicious filename was detected", 2 },
    { "suspicious-login", "An attempted login using a suspicious username was detected", 2 },
    { "system-call-detect", "A system call was detected", 2 },
    { "targeted-activity", "Targeted Malicious Activity was Detected", 1 },
    { "tcp-connection", "A TCP connection was detected", 4 },
    { "trojan-activity", "A Network Trojan was detected", 1 },
    { "unknown", "Unknown Traffic", 3 },
    { "unsuccessful-user", "Unsuccessful User Privilege Gain", 1 },
    { "unusual-client-port-connection", "A client was using an unusual port", 2 },
    { "web-application-activity", "access to a potentially vulnerable web application", 2 },
    { "web-application-attack", "Web Application Attack", 1 },
};

static const char *const usual_references[] = {
    "arachnids",       "bid",   "bugtraq",      "cve",    "et",         "etpro", "exploitdb",
    "mcafee",          "md5",   "msft",         "nessus", "openpacket", "osvdb", "secunia",
    "securitytracker", "telus", "threatexpert", "url",    "xforce",
};

struct Catalog {
    GHashTable *classes, *references;
    GStringChunk *strings;
};

static char *keep_name(Catalog *catalog, const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return g_string_chunk_insert(catalog->strings, lower);
}

static void add_class(Catalog *catalog, Class class)
{
    g_hash_table_insert(catalog->classes, keep_name(catalog, class.name), g_memdup2(&class, sizeof class));
}

/* What follows "config KIND:", or NULL. */
static char *setting_of(char *line, const char *kind)
{
    char *head = next_item(&line, ":");
    return is_word(next_word(&head), "config") && is_word(head, kind) ? line : NULL;
}

static bool read_class(Catalog *catalog, char *line)
{
    char *rest = setting_of(line, "classification");
    const char *name = next_item(&rest, ",");
    char *comma = rest ? strrchr(rest, ',') : NULL;
    uint32_t priority;
    if (!comma || !*name || !parse_u32(trim(comma + 1), 10, UINT8_MAX, &priority))
        return false;
    *comma = '\0';
    add_class(catalog, (Class){ keep_name(catalog, name), g_string_chunk_insert(catalog->strings, trim(rest)),
                                priority });
    return true;
}

static bool read_reference(Catalog *catalog, char *line)
{
    char *rest = setting_of(line, "reference");
    const char *name = next_word(&rest);
    if (name)
        g_hash_table_add(catalog->references, keep_name(catalog, name));
    return name;
}

static void read_file(Catalog *catalog, const BundleEntry *entry, GArray *problems)
{
    bool of_classes = entry->kind == ENTRY_CLASSIFICATION;
    const char *expected = of_classes ? "expected 'config classification: NAME,DESCRIPTION,PRIORITY'"
                                      : "expected 'config reference: NAME URL'";
    g_auto(Lines) lines = lines_of(entry);
    while (lines_next(&lines))
        if (!(of_classes ? read_class : read_reference)(catalog, lines_edit(&lines)))
            problems_add_malformed(problems, (SourcePlace){ lines.file, lines.number }, lines.text, expected);
}

Catalog *catalog_new(const Bundle *source, GStringChunk *strings, GArray *problems)
{
    Catalog *catalog = g_new(Catalog, 1);
    *catalog = (Catalog){
        .classes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
        .references = g_hash_table_new(g_str_hash, g_str_equal),
        .strings = strings,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(usual_classes); i++)
        add_class(catalog, usual_classes[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(usual_references); i++)
        g_hash_table_add(catalog->references, keep_name(catalog, usual_references[i]));

    for (unsigned i = 0; i < source->entries->len; i++) {
        const BundleEntry *entry = &g_array_index(source->entries, BundleEntry, i);
        if (entry->kind == ENTRY_CLASSIFICATION || entry->kind == ENTRY_REFERENCE)
            read_file(catalog, entry, problems);
    }
    return catalog;
}

void catalog_free(Catalog *catalog)
{
    g_hash_table_unref(catalog->classes);
    g_hash_table_unref(catalog->references);
    g_free(catalog);
}

const Class *catalog_class(const Catalog *catalog, const char *name)
{
    return g_hash_table_lookup(catalog->classes, name);
}

bool catalog_has_reference(const Catalog *catalog, const char *name)
{
    return g_hash_table_contains(catalog->references, name);
}
