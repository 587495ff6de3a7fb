#include "net/gather.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/bytes.h"
#include "proto/error.h"
#include "proto/large.h"

typedef struct archive Archive;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Archive, archive_read_free)

typedef struct {
    GArray *entries;
    GHashTable *contents; /* from an entry's name to its content, both borrowed */
    GTree *members;       /* while an archive is read: from the path of each of its files to the content */
} Gathering;

static Bytes bytes_in(GBytes *content)
{
    return (Bytes){ g_bytes_get_data(content, NULL), g_bytes_get_size(content) };
}

/* A pipe does not tell its size, so the block grows until the end. Returns NULL with errno set. */
static GBytes *read_all(int descriptor)
{
    struct stat status;
    size_t room = MIN(fstat(descriptor, &status) == 0 ? status.st_size : 0, BUNDLE_MAX_SIZE) + 1, length = 0;
    g_autofree uint8_t *block = large_alloc0(room);
    for (ssize_t count; (count = read(descriptor, block + length, room - length)) != 0;) {
        if (count < 0 && errno != EINTR)
            return NULL;
        length += MAX(count, 0);
        if (length > BUNDLE_MAX_SIZE) {
            errno = EFBIG;
            return NULL;
        }
        if (length == room)
            block = g_realloc(block, room *= 2);
    }
    return g_bytes_new_take(g_steal_pointer(&block), length);
}

static GBytes *read_file(const char *path, GError **error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    GBytes *content = descriptor >= 0 ? read_all(descriptor) : NULL;
    if (!content)
        g_set_error(error, PICKET_ERROR, ERROR_FAILED, "%s: %s", path, g_strerror(errno));
    if (descriptor >= 0)
        close(descriptor);
    return content;
}

/* Windows saves "Unicode" as UTF-16 with a byte-order mark. Any other content stays as it is. */
static GBytes *without_utf16(GBytes *content)
{
    Bytes bytes = bytes_in(content);
    if (!bytes_start_with(bytes, BYTES("\xff\xfe")) && !bytes_start_with(bytes, BYTES("\xfe\xff")))
        return g_bytes_ref(content);
    size_t length;
    char *text =
        g_convert((const char *)bytes.at, (gssize)bytes.length, "UTF-8", "UTF-16", NULL, &length, NULL);
    return text ? g_bytes_new_take(text, length) : g_bytes_ref(content);
}

static void append_entry(Gathering *gathering, EntryKind kind, const char *name, GBytes *content)
{
    BundleEntry entry = { .kind = kind, .name = g_strdup(name), .content = g_bytes_ref(content) };
    g_array_append_val(gathering->entries, entry);
    g_hash_table_insert(gathering->contents, entry.name, entry.content);
}

/* A list lies beside its rule file, or in the working folder. An archive's rules see only the archive. */
static GBytes *find_list(const Gathering *gathering, const char *rule_path, const char *list_path)
{
    g_autofree char *folder = g_path_get_dirname(rule_path);
    g_autofree char *beside = g_build_filename(folder, list_path, NULL);
    if (gathering->members) {
        g_autofree char *member = g_canonicalize_filename(beside, "/");
        GBytes *content = g_tree_lookup(gathering->members, member);
        return content ? g_bytes_ref(content) : NULL;
    }
    const char *path =
        !g_path_is_absolute(list_path) && g_file_test(beside, G_FILE_TEST_EXISTS) ? beside : list_path;
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? read_file(path, NULL) : NULL;
}

static bool add_list(Gathering *gathering, const char *rule_path, const char *list_path, GError **error)
{
    g_autoptr(GBytes) found = find_list(gathering, rule_path, list_path);
    if (!found)
        return true;
    g_autoptr(GBytes) content = without_utf16(found);
    g_autofree char *name = bundle_name_for(list_path);
    GBytes *known = g_hash_table_lookup(gathering->contents, name);
    if (!known)
        append_entry(gathering, ENTRY_LIST, name, content);
    return !known || g_bytes_equal(known, content) ||
           FAIL(error, "%s: another file of the rule set is also called %s; rename one", rule_path, name);
}

/* The first character from `at` on that is neither blank nor the backslash of a continued line. */
static const char *skip_blanks(const char *at, const char *end)
{
    while (at < end && (g_ascii_isspace(*at) || *at == '\\'))
        at++;
    return at;
}

/* Where a search through a rule file stands. It only moves on, so no byte is looked at again and again. */
typedef struct {
    const char *at;
    char line_end;
    bool in_list_option, in_comment;
} RulePlace;

static bool is_list_option(const char *option)
{
    return !g_ascii_strncasecmp(option, "dataset", 7) || !g_ascii_strncasecmp(option, "datarep", 7);
}

/* Moves to a comma, and says whether that stands within `dataset` or `datarep`, in a line that is no comment.
 */
static bool reaches_list_option(RulePlace *place, const char *comma)
{
    const char *option = memrchr(place->at, ';', comma - place->at);
    const char *line = memrchr(place->at, place->line_end, comma - place->at);
    if (option)
        place->in_list_option = is_list_option(skip_blanks(option + 1, comma));
    if (line)
        place->in_comment = *skip_blanks(line, comma) == '#';
    place->at = comma;
    return place->in_list_option && !place->in_comment;
}

/* As for the rules' parser, letter case does not count, and a text with no LF ends its lines with CR. */
static bool add_lists(Gathering *gathering, const char *rule_path, Bytes rules, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const char *start = (const char *)rules.at, *end = start + rules.length;
    RulePlace place = { start, memchr(start, '\n', rules.length) ? '\n' : '\r',
                        .in_comment = *skip_blanks(start, end - 1) == '#' };
    for (const char *comma = start; (comma = memchr(comma, ',', end - comma)); comma++) {
        const char *word = skip_blanks(comma + 1, end);
        if (end - word < 5 || !g_ascii_isspace(word[4]) || g_ascii_strncasecmp(word, "load", 4) != 0 ||
            !reaches_list_option(&place, comma))
            continue;
        const char *path = skip_blanks(word + 4, end), *stop = path;
        while (stop < end && !strchr(",;\\\r\n", *stop))
            stop++;
        char *list_path = g_strchomp(g_strndup(path, stop - path));
        if (g_hash_table_add(seen, list_path) && !add_list(gathering, rule_path, list_path, error))
            return false;
    }
    return true;
}

/* Entries go by the file's own name. A second file of that name becomes 2/NAME, unless it is a copy. */
static bool add_text(Gathering *gathering, EntryKind kind, const char *path, GBytes *raw, GError **error)
{
    g_autoptr(GBytes) content = without_utf16(raw);
    g_autofree char *base = g_path_get_basename(path);
    g_autofree char *first_choice = bundle_name_for(base);
    g_autofree char *name = g_strdup(first_choice);
    GBytes *known;
    for (unsigned copy = 2; (known = g_hash_table_lookup(gathering->contents, name)); copy++) {
        if (g_bytes_equal(known, content))
            return true;
        g_free(name);
        name = g_strdup_printf("%u/%s", copy, first_choice);
    }
    append_entry(gathering, kind, name, content);
    return kind != ENTRY_RULES || g_bytes_get_size(content) == 0 ||
           add_lists(gathering, path, bytes_in(content), error);
}

static bool add_file(Gathering *gathering, EntryKind kind, const char *path, GError **error)
{
    if (!path)
        return true;
    g_autoptr(GBytes) content = read_file(path, error);
    return content && add_text(gathering, kind, path, content, error);
}

/* What a file is for, by its name. False for one that is no part of a rule set. */
static bool kind_of(const char *path, EntryKind *kind)
{
    static const struct {
        const char *pattern;
        EntryKind kind;
    } kinds[] = {
        { "*.rules", ENTRY_RULES },
        { "classification.config", ENTRY_CLASSIFICATION },
        { "reference.config", ENTRY_REFERENCE },
        { "threshold.config", ENTRY_THRESHOLD },
        { "threshold.conf", ENTRY_THRESHOLD },
    };
    g_autofree char *base = g_path_get_basename(path);
    g_autofree char *name = g_ascii_strdown(base, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (name[0] != '.' && g_pattern_match_simple(kinds[i].pattern, name)) {
            *kind = kinds[i].kind;
            return true;
        }
    return false;
}

static int compare_paths(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    return strcmp(a, b);
}

/* Collects the paths below a folder. Hidden folders and links to folders are not entered. */
static bool list_folder(const char *folder, GTree *paths, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GDir) dir = g_dir_open(folder, 0, &cause);
    if (!dir)
        return FAIL(error, "%s", cause->message);
    for (const char *name; errno = 0, (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (!g_file_test(path, G_FILE_TEST_IS_DIR))
            g_tree_insert(paths, g_steal_pointer(&path), NULL);
        else if (name[0] != '.' && !g_file_test(path, G_FILE_TEST_IS_SYMLINK) &&
                 !list_folder(path, paths, error))
            return false;
    }
    return errno == 0 || FAIL(error, "cannot list %s: %s", folder, g_strerror(errno));
}

/* Adds those files of a folder or archive that belong to a rule set. A NULL content is read from disk. */
static bool add_tree(Gathering *gathering, const char *origin, GTree *files, GError **error)
{
    bool found = false;
    for (GTreeNode *node = g_tree_node_first(files); node; node = g_tree_node_next(node)) {
        const char *path = g_tree_node_key(node);
        GBytes *content = g_tree_node_value(node);
        EntryKind kind;
        if (!kind_of(path, &kind))
            continue;
        if (!(content ? add_text(gathering, kind, path, content, error)
                      : add_file(gathering, kind, path, error)))
            return false;
        found |= kind == ENTRY_RULES;
    }
    return found || FAIL(error, "%s: has no file named *.rules", origin);
}

static bool add_folder(Gathering *gathering, const char *folder, GError **error)
{
    g_autoptr(GTree) paths = g_tree_new_full(compare_paths, NULL, g_free, NULL);
    return list_folder(folder, paths, error) && add_tree(gathering, folder, paths, error);
}

static Archive *open_archive(Bytes bytes)
{
    Archive *archive = archive_read_new();
    if (!archive)
        g_error("out of memory");
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_format_tar(archive);
    archive_read_support_format_zip(archive);
    archive_read_support_format_raw(archive);
    archive_read_support_format_empty(archive);
    archive_read_open_memory(archive, bytes.at, bytes.length);
    return archive;
}

/* Only errno tells of a lack of memory, which libarchive takes for damage or for an empty file. */
static bool fail_damaged(Archive *archive, const char *path, GError **error)
{
    if (errno == ENOMEM)
        return FAIL(error, "%s: %s", path, g_strerror(errno));
    const char *cause = archive_errno(archive) ? archive_error_string(archive) : NULL;
    return FAIL(error, "%s: the archive is damaged: %s", path, cause ? cause : "it is cut short");
}

/* `room` is how many more bytes the archive may unpack to. */
static GBytes *unpack_member(Archive *archive, const char *path, size_t *room, GError **error)
{
    g_autoptr(GByteArray) content = g_byte_array_new();
    uint8_t block[1 << 16];
    ssize_t length;
    while ((length = archive_read_data(archive, block, sizeof block)) > 0 && (size_t)length <= *room) {
        g_byte_array_append(content, block, length);
        *room -= length;
    }
    if (length == 0)
        return g_byte_array_free_to_bytes(g_steal_pointer(&content));
    if (length < 0)
        fail_damaged(archive, path, error);
    else
        g_set_error(error, PICKET_ERROR, ERROR_FAILED, "%s: unpacks to too much for a rule set", path);
    return NULL;
}

/* `member` is the first, whose header was read. */
static bool add_archive(Gathering *gathering, Archive *archive, struct archive_entry *member,
                        const char *path, GError **error)
{
    enum { MEMBER_COST = 4096 }; /* so that empty members cannot go on for ever */
    g_autoptr(GTree) members = g_tree_new_full(compare_paths, NULL, g_free, (GDestroyNotify)g_bytes_unref);
    size_t room = BUNDLE_MAX_SIZE;
    int status;
    do {
        if (room < MEMBER_COST)
            return FAIL(error, "%s: unpacks to too much for a rule set", path);
        room -= MEMBER_COST;
        const char *name = archive_entry_pathname(member);
        if (name && archive_entry_filetype(member) == AE_IFREG) {
            GBytes *content = unpack_member(archive, path, &room, error);
            if (!content)
                return false;
            g_tree_replace(members, g_canonicalize_filename(name, "/"), content);
        }
        status = archive_read_next_header(archive, &member);
    } while (status == ARCHIVE_OK || status == ARCHIVE_WARN);
    if (status != ARCHIVE_EOF)
        return fail_damaged(archive, path, error);

    gathering->members = members;
    bool added = add_tree(gathering, path, members, error);
    gathering->members = NULL;
    return added;
}

/* A file that was named itself: an archive, or text that may be compressed. */
static bool add_named(Gathering *gathering, const char *path, GError **error)
{
    g_autoptr(GBytes) file = read_file(path, error);
    if (!file)
        return false;
    errno = 0;
    g_autoptr(Archive) archive = open_archive(bytes_in(file));
    struct archive_entry *member;
    int status = archive_read_next_header(archive, &member);
    if (status < ARCHIVE_WARN || (status == ARCHIVE_EOF && errno == ENOMEM))
        return fail_damaged(archive, path, error);
    if (status != ARCHIVE_EOF && archive_format(archive) != ARCHIVE_FORMAT_RAW)
        return add_archive(gathering, archive, member, path, error);

    size_t room = BUNDLE_MAX_SIZE;
    g_autoptr(GBytes) text = status == ARCHIVE_EOF ? g_bytes_new(NULL, 0)
                             : archive_filter_code(archive, 0) == ARCHIVE_FILTER_NONE
                                 ? g_bytes_ref(file)
                                 : unpack_member(archive, path, &room, error);
    EntryKind kind;
    return text && add_text(gathering, kind_of(path, &kind) ? kind : ENTRY_RULES, path, text, error);
}

static bool add_path(Gathering *gathering, const char *path, GError **error)
{
    return g_file_test(path, G_FILE_TEST_IS_DIR) ? add_folder(gathering, path, error)
                                                 : add_named(gathering, path, error);
}

static bool add_pattern(Gathering *gathering, const char *pattern, GError **error)
{
    if (!strpbrk(pattern, "*?[") || g_file_test(pattern, G_FILE_TEST_EXISTS))
        return add_path(gathering, pattern, error);

    /* glob() would sort by the locale, and the order of the files is part of the hash. */
    glob_t matches;
    bool added =
        glob(pattern, GLOB_NOSORT, NULL, &matches) == 0 || FAIL(error, "%s: matches no file", pattern);
    g_autoptr(GTree) paths = g_tree_new_with_data(compare_paths, NULL);
    for (size_t i = 0; added && i < matches.gl_pathc; i++)
        g_tree_insert(paths, matches.gl_pathv[i], NULL);
    for (GTreeNode *node = g_tree_node_first(paths); added && node; node = g_tree_node_next(node))
        added = add_path(gathering, g_tree_node_key(node), error);
    globfree(&matches);
    return added;
}

Bundle *bundle_gather(const RulePaths *paths, GError **error)
{
    g_autoptr(GArray) entries = bundle_entries_new();
    g_autoptr(GHashTable) contents = g_hash_table_new(g_str_hash, g_str_equal);
    Gathering gathering = { .entries = entries, .contents = contents };
    for (const char *const *path = paths->paths; *path; path++)
        if (!add_pattern(&gathering, *path, error))
            return NULL;

    bool complete = add_file(&gathering, ENTRY_CLASSIFICATION, paths->classification_file, error) &&
                    add_file(&gathering, ENTRY_REFERENCE, paths->reference_file, error) &&
                    add_file(&gathering, ENTRY_THRESHOLD, paths->threshold_file, error);
    return complete ? bundle_new(entries, error) : NULL;
}
