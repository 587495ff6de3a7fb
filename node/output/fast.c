#include "node/output/fast.h"

#include <inttypes.h>
#include <time.h>

#include "node/base/json.h"
#include "node/output/ip_protos.h"

static void put_time(GString *out, Instant time)
{
    time_t seconds = MAX(time, 0) / SECOND;
    struct tm local = { 0 };
    char text[40];
    localtime_r(&seconds, &local);
    g_string_append_len(out, text, (gssize)strftime(text, sizeof text, "%m/%d/%Y-%H:%M:%S.", &local));
    append_decimal(out, (uint64_t)(MAX(time, 0) % SECOND), 6);
}

static bool is_control(gunichar letter)
{
    GUnicodeType type = g_unichar_type(letter);
    return type == G_UNICODE_CONTROL || type == G_UNICODE_LINE_SEPARATOR ||
           type == G_UNICODE_PARAGRAPH_SEPARATOR;
}

/* The file is read on terminals, and a rule's author is not to drive those. */
static void put_text(GString *out, const char *text)
{
    while (text && *text) {
        gunichar letter = g_utf8_get_char_validated(text, -1);
        bool is_valid = g_unichar_validate(letter);
        g_string_append_unichar(out, is_valid && !is_control(letter) ? letter : '.');
        text = is_valid ? g_utf8_next_char(text) : text + 1;
    }
}

static void put_end(GString *out, const char *lead, const Address *address, bool ipv6, unsigned port)
{
    g_string_append(out, lead);
    append_address(out, address, ipv6);
    g_string_append_c(out, ':');
    append_decimal(out, port, 1);
}

/* ICMP's type and code stand for the ports. */
static void put_ends(GString *out, const PacketHeader *packet)
{
    const Endpoints *ends = &packet->ends;
    const char *name = ip_proto_name(ends->ip_proto);
    bool icmp = packet->flags & PACKET_HAS_TRANSPORT &&
                ends->ip_proto == (ends->ipv6 ? IPPROTO_ICMPV6 : IPPROTO_ICMP);
    g_string_append(out, " {");
    g_string_append(out, name ? name : "PROTO:");
    if (!name)
        append_decimal(out, ends->ip_proto, 3);
    put_end(out, "} ", &ends->source, ends->ipv6, icmp ? packet->icmp.type : ends->source_port);
    put_end(out, " -> ", &ends->destination, ends->ipv6, icmp ? packet->icmp.code : ends->destination_port);
}

void put_fast_alert(GString *out, const RuleInfo *rule, const PacketHeader *packet)
{
    char text[80];
    put_time(out, packet->time);
    g_snprintf(text, sizeof text, "  %s[**] [%" PRIu32 ":%" PRIu32 ":%" PRIu32 "] ",
               rule->action == ACTION_DROP ? "[wDrop] " : "", rule->gid, rule->sid, rule->rev);
    g_string_append(out, text);
    put_text(out, rule->message);
    g_string_append(out, " [**] [Classification: ");
    put_text(out, *rule->category ? rule->category : "(null)");
    g_string_append(out, "] [Priority: ");
    append_decimal(out, rule->priority, 1);
    g_string_append_c(out, ']');
    if (packet->flags & (PACKET_IPV4 | PACKET_IPV6))
        put_ends(out, packet);
    else
        g_string_append(out, " [**]");
}
