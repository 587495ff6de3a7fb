/* The flags that print a fact and exit, in the forms that Suricata's tools read. */
#include "net/process.h"
#include "node/base/version.h"
#include "node/cli/commands.h"
#include "node/config/dump.h"
#include "node/rules/keywords.h"

#define VERSION_LINE "This is Suricata version " BOTH_VERSIONS "\n"

bool command_version(G_GNUC_UNUSED const Invocation *invocation, GError **error)
{
    return standard_output_finish(VERSION_LINE, error);
}

/* suricata-update takes HAVE_NSS to mean that JA3 works, and finds Suricata's folders by the last lines. */
bool command_build_info(G_GNUC_UNUSED const Invocation *invocation, GError **error)
{
    return standard_output_finish(
        VERSION_LINE "Features: AF_PACKET HAVE_PACKET_FANOUT PCRE_JIT HAVE_NSS HAVE_JA3 HAVE_JA4 "
                     "HAVE_LIBJANSSON MAGIC\n"
                     "Compiler: " __VERSION__ "\n"
                     "\n"
                     "Suricata's folders, as picket expects them:\n"
                     "  --prefix         /usr\n"
                     "  --sysconfdir     /etc\n"
                     "  --localstatedir  /var\n"
                     "  --datarootdir    /usr/share\n",
        error);
}

bool command_list_keywords(G_GNUC_UNUSED const Invocation *invocation, GError **error)
{
    g_autoptr(GString) list = g_string_new(NULL);
    keywords_print(list);
    return standard_output_finish(list->str, error);
}

bool command_list_protocols(const Invocation *invocation, GError **error)
{
    g_autoptr(GString) list = g_string_new("=========Supported App Layer Protocols=========\n");
    for (AppProto proto = APP_HTTP; proto < APP_PROTO_COUNT; proto++)
        if (invocation->config->scan.app.modes[proto] != PROTOCOL_OFF)
            g_string_append_printf(list, "%s\n", app_proto_name(proto));
    return standard_output_finish(list->str, error);
}

bool command_dump_config(const Invocation *invocation, GError **error)
{
    g_autoptr(GString) dump = g_string_new(NULL);
    dump_print(invocation->config->document, dump);
    return standard_output_finish(dump->str, error);
}
