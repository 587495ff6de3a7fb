/* The steps of short stories in the simulated world. Each fails the test unless it works. */
#pragma once

#include "tests/cluster/world.h"

#define SECONDS(count) ((int64_t)((count)*1000))

/* A letter for each host: `a`dmin, `w`orker, `s`ensor, or `-` for one that stays outside. The first founds.
 */
World *settled(const char *roles);
void enrol(Host *admin, Host *host, Role role);

/* Each begins the push of a new set, and gives its number. */
unsigned push(Host *admin);
unsigned push_on_terms(Host *admin, const PushTerms *terms);
PushPhase phase(const Host *admin);
void assert_all_use(const World *world, unsigned set);
