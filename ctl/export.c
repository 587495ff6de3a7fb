/* `rules export`: the node hands a set over whole, and picketctl writes its files. */
#include <errno.h>
#include <sys/mman.h>

#include "ctl/invocation.h"
#include "ctl/table.h"
#include "net/gather.h"
#include "net/inputs.h"
#include "proto/error.h"

/* Files that are left over would become part of the set when the folder is pushed. */
static bool is_unused(const char *folder, GError **error)
{
    if (!*folder) {
        g_set_error(error, PICKET_ERROR, ERROR_USAGE, "the folder's name is empty");
        return false;
    }
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    return !listing || !g_dir_read_name(listing) || FAIL(error, "%s is not empty: name a new folder", folder);
}

/*
 * A list has the name by which its rules load it. A second file of one name was called 2/NAME, and will be
 * again. A rule file that was pushed by name may lack the ending by which a folder's are found.
 */
static char *file_name_for(const BundleEntry *entry)
{
    g_autofree char *name =
        entry->kind == ENTRY_LIST ? g_strdup(entry->name) : g_path_get_basename(entry->name);
    g_autofree char *lower = g_ascii_strdown(name, -1);
    bool lacks_ending = entry->kind == ENTRY_RULES && !g_str_has_suffix(lower, ".rules");
    return g_strconcat(name, lacks_ending ? ".rules" : "", NULL);
}

/*
 * The files' order is part of the set, and a folder is read in the order of names. So each run of rising
 * names is a part, in a numbered folder unless it is the only one. Gives each entry's part, from 1, and
 * returns the last.
 */
static unsigned divide_into_parts(const Bundle *set, unsigned *parts)
{
    g_autofree char *previous = NULL;
    unsigned part = 1;
    for (guint i = 0; i < set->entries->len; i++) {
        const BundleEntry *entry = &g_array_index(set->entries, BundleEntry, i);
        if (entry->kind != ENTRY_LIST) {
            g_autofree char *before = g_steal_pointer(&previous);
            previous = file_name_for(entry);
            part += g_strcmp0(previous, before) <= 0;
        }
        parts[i] = part;
    }
    return part;
}

/* bundle_decode() has seen to it that no name leads out of the folder. */
static bool write_entry(const char *folder, const BundleEntry *entry, GError **error)
{
    g_autofree char *name = file_name_for(entry), *path = g_build_filename(folder, name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    size_t length;
    const char *content = g_bytes_get_data(entry->content, &length);
    if (g_mkdir_with_parents(parent, 0777) < 0)
        return FAIL(error, "cannot make %s: %s", parent, g_strerror(errno));
    return (!g_file_test(path, G_FILE_TEST_EXISTS) ||
            FAIL(error, "two files of the set would be %s", path)) &&
           g_file_set_contents(path, content ? content : "", (gssize)length, error);
}

static bool write_set(const char *folder, const Bundle *set, GError **error)
{
    g_autofree unsigned *parts = g_new(unsigned, set->entries->len);
    unsigned last = divide_into_parts(set, parts);
    int digits = snprintf(NULL, 0, "%u", last);
    for (guint i = 0; i < set->entries->len; i++) {
        g_autofree char *place =
            last > 1 ? g_strdup_printf("%s/%0*u", folder, digits, parts[i]) : g_strdup(folder);
        if (!write_entry(place, &g_array_index(set->entries, BundleEntry, i), error))
            return false;
    }
    return true;
}

static Bundle *read_set(int fd, const json_t *reply, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, false, error);
    g_autoptr(GBytes) encoded = file ? g_mapped_file_get_bytes(file) : NULL;
    g_autoptr(Bundle) set = encoded ? bundle_decode(encoded, error) : NULL;
    const char *hash = json_string_value(json_object_get(json_object_get(reply, "result"), "hash"));
    bool is_whole = set && (g_strcmp0(hash, hash_text(&set->hash).text) == 0 ||
                            FAIL(error, "the node's copy of the set is damaged"));
    return is_whole ? g_steal_pointer(&set) : NULL;
}

static void note_outcome(json_t *reply, const Bundle *set, const char *folder)
{
    g_autoptr(Bundle) again = bundle_gather(&(RulePaths){ .paths = (const char *[]){ folder, NULL } }, NULL);
    bool is_same = again && g_bytes_equal(again->encoded, set->encoded);
    g_autofree char *shown = printable(folder);
    json_object_set_new(json_object_get(reply, "result"), "files", json_integer(set->entries->len));
    json_array_append_new(json_object_get(reply, "notes"),
                          json_sprintf("Wrote rule set %s to %s.%s", hash_text(&set->hash).text, shown,
                                       is_same ? ""
                                               : " As a folder it has another hash, since a file was "
                                                 "pushed under a name that a folder cannot give it."));
}

json_t *run_export(const Invocation *invocation, GError **error)
{
    const char *folder = invocation->arguments[invocation->arguments[1] ? 1 : 0];
    g_autoptr(GArray) files = inputs_new();
    Input memory = { .name = g_strdup("export"), .fd = memfd_create("export", MFD_CLOEXEC) };
    memory.cause = errno;
    g_array_append_val(files, memory);
    if (!is_unused(folder, error) || !input_is_open(&memory, error))
        return NULL;
    client_attach_file(invocation->client, DESCRIPTOR_LOG, memory.name, memory.fd);
    json_auto_t *reply = run_ask(invocation, error);
    if (!reply_is_success(reply))
        return json_incref(reply);
    g_autoptr(Bundle) set = read_set(memory.fd, reply, error);
    if (!set || !write_set(folder, set, error))
        return NULL;
    note_outcome(reply, set, folder);
    return json_incref(reply);
}
