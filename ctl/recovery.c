/* The recovery key's file, which only picketctl opens. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "ctl/invocation.h"
#include "net/identity.h"
#include "net/inputs.h"
#include "proto/error.h"
#include "proto/fields.h"

enum { MAX_KEY_FILE = 4096 };

static json_t *send_key(const Invocation *invocation, const char *command, const Identity *key,
                        GError **error)
{
    g_autoptr(GBytes) pem = identity_encode(key);
    json_auto_t *request = json_pack("{ss s[s%]}", "command", command, "arguments",
                                     g_bytes_get_data(pem, NULL), g_bytes_get_size(pem));
    return client_ask(invocation->client, request, NULL, error);
}

/* It is on disk before the cluster trusts it, and takes no other file's place. */
static Identity *write_new_key(const char *path, GError **error)
{
    g_autoptr(Identity) key = identity_generate();
    g_autoptr(GBytes) pem = identity_encode(key);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool is_written = (fd >= 0 && write_fully(fd, bytes_of_block(pem)) && fsync(fd) == 0) ||
                      FAIL(error, "cannot write %s: %s", path, g_strerror(errno));
    if (fd >= 0)
        close(fd);
    if (fd >= 0 && !is_written)
        unlink(path);
    return is_written ? g_steal_pointer(&key) : NULL;
}

/* With no reply the node may have taken the key, so its file stays. */
static json_t *register_key(const Invocation *invocation, const Identity *key, const char *path,
                            GError **error)
{
    json_t *reply = send_key(invocation, "recovery-key", key, error);
    if (reply && !reply_is_success(reply))
        unlink(path);
    return reply;
}

json_t *run_make_recovery_key(const Invocation *invocation, GError **error)
{
    g_autoptr(Identity) key = write_new_key(invocation->arguments[0], error);
    return key ? register_key(invocation, key, invocation->arguments[0], error) : NULL;
}

json_t *run_init(const Invocation *invocation, GError **error)
{
    const char *path = invocation->options->flags[FLAG_RECOVERY_KEY];
    if (!path)
        return run_ask(invocation, error);
    g_autoptr(Identity) key = write_new_key(path, error);
    json_auto_t *founded = key ? run_ask(invocation, error) : NULL;
    if (!reply_is_success(founded)) {
        if (key)
            unlink(path);
        return json_incref(founded);
    }
    json_t *reply = register_key(invocation, key, path, error), *notes = json_object_get(founded, "notes");
    json_array_extend(notes, json_object_get(reply, "notes"));
    json_object_set(reply, "notes", notes);
    return reply;
}

/* A key that was kept on paper or in a password manager comes back indented, or with other line ends. */
static Identity *read_key(const char *path, GError **error)
{
    char text[MAX_KEY_FILE] = "";
    FILE *file = g_str_equal(path, "-") ? stdin : fopen(path, "re");
    if (!file) {
        g_set_error(error, PICKET_ERROR, ERROR_FAILED, "cannot read %s: %s", path, g_strerror(errno));
        return NULL;
    }
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    const char *start = strstr(text, "-----BEGIN");
    g_autoptr(GString) pem = g_string_new(NULL);
    g_auto(GStrv) lines = g_strsplit_set(start ? start : "", "\r\n", -1);
    for (char **line = lines; *line; line++)
        if (*g_strstrip(*line))
            g_string_append_printf(pem, "%s\n", *line);
    Identity *key = identity_decode(bytes_of_text(pem->str), NULL);
    if (!key)
        g_set_error(error, PICKET_ERROR, ERROR_FAILED, "%s does not hold a recovery key", path);
    return key;
}

json_t *run_recover(const Invocation *invocation, GError **error)
{
    g_autoptr(Identity) key = read_key(invocation->arguments[0], error);
    return key ? send_key(invocation, invocation->command, key, error) : NULL;
}
