#include "node/rules/variables.h"

static const struct {
    SetKind kind;
    const char *name, *text;
} usual_variables[] = {
    { SET_OF_ADDRESSES, "HOME_NET", "[192.168.0.0/16,10.0.0.0/8,172.16.0.0/12]" },
    { SET_OF_ADDRESSES, "EXTERNAL_NET", "!$HOME_NET" },
    { SET_OF_ADDRESSES, "AIM_SERVERS", "$EXTERNAL_NET" },
    { SET_OF_ADDRESSES, "DC_SERVERS", "$HOME_NET" },
    { SET_OF_ADDRESSES, "DNP3_CLIENT", "$HOME_NET" },
    { SET_OF_ADDRESSES, "DNP3_SERVER", "$HOME_NET" },
    { SET_OF_ADDRESSES, "DNS_SERVERS", "$HOME_NET" },
    { SET_OF_ADDRESSES, "ENIP_CLIENT", "$HOME_NET" },
    { SET_OF_ADDRESSES, "ENIP_SERVER", "$HOME_NET" },
    { SET_OF_ADDRESSES, "HTTP_SERVERS", "$HOME_NET" },
    { SET_OF_ADDRESSES, "MODBUS_CLIENT", "$HOME_NET" },
    { SET_OF_ADDRESSES, "MODBUS_SERVER", "$HOME_NET" },
    { SET_OF_ADDRESSES, "SMTP_SERVERS", "$HOME_NET" },
    { SET_OF_ADDRESSES, "SQL_SERVERS", "$HOME_NET" },
    { SET_OF_ADDRESSES, "TELNET_SERVERS", "$HOME_NET" },
    { SET_OF_PORTS, "DNP3_PORTS", "20000" },
    { SET_OF_PORTS, "FILE_DATA_PORTS", "[$HTTP_PORTS,110,143]" },
    { SET_OF_PORTS, "FTP_PORTS", "21" },
    { SET_OF_PORTS, "GENEVE_PORTS", "6081" },
    { SET_OF_PORTS, "HTTP_PORTS", "80" },
    { SET_OF_PORTS, "MODBUS_PORTS", "502" },
    { SET_OF_PORTS, "ORACLE_PORTS", "1521" },
    { SET_OF_PORTS, "SHELLCODE_PORTS", "!80" },
    { SET_OF_PORTS, "SIP_PORTS", "[5060,5061]" },
    { SET_OF_PORTS, "SSH_PORTS", "22" },
    { SET_OF_PORTS, "TEREDO_PORTS", "3544" },
    { SET_OF_PORTS, "VXLAN_PORTS", "4789" },
};

void variables_add_usual(RuleSettings *settings)
{
    for (size_t i = 0; i < G_N_ELEMENTS(usual_variables); i++) {
        bool is_port = usual_variables[i].kind == SET_OF_PORTS;
        GHashTable *variables = is_port ? settings->port_groups : settings->address_groups;
        if (!g_hash_table_contains(variables, usual_variables[i].name))
            g_hash_table_insert(variables, g_strdup(usual_variables[i].name),
                                g_strdup(usual_variables[i].text));
    }
}

const char *usual_variable(SetKind kind, const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(usual_variables); i++)
        if (usual_variables[i].kind == kind && g_str_equal(usual_variables[i].name, name))
            return usual_variables[i].text;
    return NULL;
}
