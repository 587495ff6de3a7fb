#include "tests/cluster/stories.h"

void enrol(Host *admin, Host *host, Role role)
{
    Token token;
    g_assert_true(cluster_invite(admin->cluster, role, 60, 1, &token, NULL));
    g_assert_true(host_join(host, admin, &token, false, NULL));
}

World *settled(const char *roles)
{
    World *world = world_new(1, strlen(roles));
    g_assert_true(cluster_found(world->hosts[0].cluster, NULL));
    for (unsigned i = 1; roles[i]; i++)
        if (roles[i] != '-')
            enrol(&world->hosts[0], &world->hosts[i],
                  roles[i] == 'a'   ? ROLE_ADMIN
                  : roles[i] == 'w' ? ROLE_WORKER
                                    : ROLE_SENSOR);
    world_run(world, SECONDS(2));
    return world;
}

unsigned push(Host *admin)
{
    return push_on_terms(admin, &(PushTerms){ 0 });
}

unsigned push_on_terms(Host *admin, const PushTerms *terms)
{
    World *world = admin->world;
    unsigned set = world_new_set(world, 1000000);
    g_assert_true(cluster_push(admin->cluster, &world->set_hashes[set], world->sets[set], terms, NULL));
    return set;
}

PushPhase phase(const Host *admin)
{
    return cluster_last_push(admin->cluster)->phase;
}

void assert_all_use(const World *world, unsigned set)
{
    g_assert_cmpstr(world->fault, ==, NULL);
    for (unsigned i = 0; i < world->host_count; i++)
        if (world->hosts[i].cluster)
            g_assert_cmpuint(world_find_set(world, &cluster_state(world->hosts[i].cluster)->active), ==, set);
}
