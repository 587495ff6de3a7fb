/*
 * `host-os-policy`: which system a host runs, and so which copy it keeps when fragments or segments overlap.
 */
#pragma once

#include "proto/address.h"

/* clang-format off */
#define HOST_SYSTEMS(ROW) \
    ROW(BSD, "bsd") ROW(BSD_RIGHT, "bsd-right") ROW(OLD_LINUX, "old-linux") ROW(LINUX, "linux") \
    ROW(OLD_SOLARIS, "old-solaris") ROW(SOLARIS, "solaris") ROW(HPUX10, "hpux10") ROW(HPUX11, "hpux11") \
    ROW(IRIX, "irix") ROW(MACOS, "macos") ROW(WINDOWS, "windows") ROW(VISTA, "vista") \
    ROW(WINDOWS2K3, "windows2k3") ROW(FIRST, "first") ROW(LAST, "last")
/* clang-format on */

#define AS_ENUMERATOR(id, name) HOST_##id,
typedef enum { HOST_SYSTEMS(AS_ENUMERATOR) HOST_SYSTEM_COUNT } HostSystem;
#undef AS_ENUMERATOR

typedef struct {
    Address address;
    uint8_t prefix; /* in bits */
    bool ipv6;
    uint8_t system; /* HostSystem */
} HostNetwork;

enum { MAX_HOST_NETWORKS = 256 };

/* Plain data, so that settings copy by assignment. */
typedef struct {
    unsigned count;
    HostNetwork networks[MAX_HOST_NETWORKS];
} HostPolicy;

/* The system of that name, or HOST_SYSTEM_COUNT. */
HostSystem host_system_named(const char *name);

/* Adds a network such as "10.0.0.0/8" or "::1". Returns false if it is none, or the policy is full. */
bool host_policy_add(HostPolicy *policy, HostSystem system, const char *network);

/* The system of the narrowest network that holds the address, the last added among equals; else HOST_BSD. */
HostSystem host_policy_find(const HostPolicy *policy, const Address *address, bool ipv6);
