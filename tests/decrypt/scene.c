#include "tests/decrypt/scene.h"

#include <glib/gstdio.h>
#include <sys/mman.h>

enum { CHUNK_SIZE = 4096 };

void scene_init(Scene *scene, const Trial *trial, const char *rules)
{
    *scene = (Scene){ .folder = g_dir_make_tmp("picket-XXXXXX", NULL) };
    scene->capture = g_build_filename(scene->folder, "capture", NULL);
    scene->keylog = g_build_filename(scene->folder, "keys", NULL);
    scene->rule_file = g_build_filename(scene->folder, "rules", NULL);
    traffic_save(trial->traffic, scene->capture);
    g_assert_true(g_file_set_contents(scene->keylog, trial->site->keylog->str, -1, NULL));
    g_assert_true(g_file_set_contents(scene->rule_file, rules, -1, NULL));

    scene->config = config_load(NULL, NULL, NULL);
    scene->config->scan.capture.chunk_size = CHUNK_SIZE;
    scene->config->scan.decrypt.keylog = scene->keylog;
    g_ptr_array_set_size(scene->config->rule_files, 0);
    g_ptr_array_add(scene->config->rule_files, g_strdup(scene->rule_file));
    scene->inputs = inputs_open_all((char *[]){ scene->capture, NULL }, false, NULL);
    g_assert_true(rules_load(scene->config, &scene->rules, NULL));
}

void scene_clear(Scene *scene)
{
    loaded_rules_clear(&scene->rules);
    g_array_unref(scene->inputs);
    config_free(scene->config);
    char *paths[] = { scene->capture, scene->keylog, scene->rule_file, scene->folder };
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        g_assert_no_errno(g_remove(paths[i]));
        g_free(paths[i]);
    }
}

GBytes *scene_scan(const Scene *scene, Dispatcher *dispatcher, unsigned threads, ScanResult *result)
{
    scene->config->scan.threads = threads;
    const ScanJob job = { &scene->config->scan,
                          scene->inputs,
                          .ruleset = scene->rules.ruleset,
                          .matcher = scene->rules.matcher,
                          .dispatcher = dispatcher,
                          .output_fd = memfd_create("eve", 0),
                          .output_name = "eve" };
    g_autoptr(Scan) scan = scan_new(&job, NULL);
    g_assert_true(scan_run(scan, result, NULL));

    g_autoptr(GMappedFile) eve = g_mapped_file_new_from_fd(job.output_fd, false, NULL);
    close(job.output_fd);
    return g_mapped_file_get_bytes(eve);
}
