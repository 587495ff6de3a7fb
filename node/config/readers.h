/* The readers of values that only one or two settings have. setting.h has those of the common kinds. */
#pragma once

#include "node/config/setting.h"

SettingReader read_variable, read_variable_element, read_rule_file;
SettingReader read_names, read_urls, read_paths;
SettingReader read_protocol_mode, read_detection_ports, read_tunnel_ports, read_host_network;
