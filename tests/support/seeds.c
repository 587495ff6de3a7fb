#include "tests/support/seeds.h"

/* A test that runs through thousands of variants gives only its first few. */
enum { MOST_OF_A_TEST = 150, LARGEST_SEED = 16 << 10 };

bool seeds_are_wanted(void)
{
    return g_getenv("PICKET_SEEDS") != NULL;
}

static bool test_has_room(void)
{
    static GQuark latest_test;
    static unsigned count;
    if (!g_test_initialized())
        return true;
    GQuark test = g_quark_from_string(g_test_get_path());
    count = test == latest_test ? count + 1 : 1;
    latest_test = test;
    return count <= MOST_OF_A_TEST;
}

void seed_keep(const char *target, Bytes seed)
{
    if (!seeds_are_wanted() || seed.length == 0 || seed.length > LARGEST_SEED || !test_has_room())
        return;
    g_autofree char *folder = g_build_filename(g_getenv("PICKET_SEEDS"), target, NULL);
    g_autofree char *name = g_compute_checksum_for_data(G_CHECKSUM_SHA1, seed.at, seed.length);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_assert_no_errno(g_mkdir_with_parents(folder, 0777));
    g_assert_true(g_file_set_contents_full(path, (const char *)seed.at, (gssize)seed.length,
                                           G_FILE_SET_CONTENTS_NONE, 0666, NULL));
}

void seed_add_part(GByteArray *seed, Bytes start)
{
    if (seed->len > 0)
        g_byte_array_append(seed, (const uint8_t *)PART_SEPARATOR, strlen(PART_SEPARATOR));
    g_byte_array_append(seed, start.at, start.length);
}
