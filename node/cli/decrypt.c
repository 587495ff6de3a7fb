/* `picket decrypt`: writes a capture with its TLS connections in clear text. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "net/log.h"
#include "node/cli/commands.h"
#include "node/config/summary.h"
#include "node/decrypt/rewrite.h"
#include "proto/error.h"

static bool is_same_file(int fd, const struct stat *other)
{
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_dev == other->st_dev && status.st_ino == other->st_ino;
}

static bool check_inputs(const Invocation *invocation, const GArray *inputs, GError **error)
{
    const char *output = invocation->options->output_file;
    struct stat written, status;
    bool exists = stat(output, &written) == 0;
    if (exists && invocation->keylog && is_same_file(invocation->keylog->fd, &written))
        return FAIL(error, "-w %s would overwrite the key log", output);
    for (unsigned i = 0; i < inputs->len; i++) {
        const Input *input = &g_array_index(inputs, Input, i);
        if (exists && is_same_file(input->fd, &written))
            return FAIL(error, "-w %s would overwrite a capture that is to be read", output);
        if (fstat(input->fd, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
            return FAIL(error, "decrypt reads a capture twice, so %s must be a file and not a pipe",
                        input->name);
    }
    /* So that a mistaken -r does not cost the file that -w names. */
    g_autoptr(Feed) feed = feed_new((GArray *)inputs, &invocation->config->scan.capture, 1, error);
    return feed != NULL;
}

/* A file is for its owner alone, as the keys are, also if it was there before. */
static int open_private(const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && fchmod(fd, 0600) != 0)
        log_warning("others may be able to read %s: %s", path, g_strerror(errno));
    return fd;
}

static FrameWriter *open_output(const char *path, GError **error)
{
    bool is_standard = g_str_equal(path, "-");
    int fd = is_standard ? dup(STDOUT_FILENO) : open_private(path);
    if (fd >= 0)
        return frame_writer_new(fd, is_standard ? "standard output" : path, error);
    g_set_error(error, PICKET_ERROR, ERROR_FAILED, "cannot write %s: %s", path, g_strerror(errno));
    return NULL;
}

static bool conclude(const Invocation *invocation, const Feed *feed, Keys *keys, ScanResult *result,
                     GError **error)
{
    const Options *options = invocation->options;
    g_autoptr(GPtrArray) notices = keys_notices(keys, feed_notices(feed));
    result->notices = notices;
    result->faults = feed_faults(feed);
    result->seconds = g_timer_elapsed(invocation->timer, NULL);
    summary_log_decryption(result, options->verbose);
    json_auto_t *summary = summary_new(NULL, 0, result);
    if (options->summary_file && !summary_write(summary, options->summary_file, error))
        return false;
    if (result->faults->len > 0)
        g_set_error(error, PICKET_ERROR, ERROR_PARTIAL, "done in part: not all of the input could be read");
    return result->faults->len == 0;
}

bool command_decrypt(const Invocation *invocation, GError **error)
{
    const Options *options = invocation->options;
    const ScanSettings *settings = &invocation->config->scan;
    g_autoptr(GArray) inputs =
        inputs_open_all(options->captures, invocation->config->live.folder.recursive, error);
    if (!inputs || !check_inputs(invocation, inputs, error))
        return false;
    g_autoptr(Keys) keys = keys_new(&settings->decrypt, invocation->keylog, false, error);
    FrameWriter *writer = keys ? open_output(options->output_file, error) : NULL;
    if (!writer)
        return false;

    /* A capture that was made at one end has bad checksums, and the records' tags are the better test. */
    CaptureSettings capture = settings->capture;
    capture.decode.verify_checksums &= options->checksums != NULL;
    ScanResult result = { 0 };
    const Rewrite rewrite = {
        inputs,
        &capture,
        { .keys = keys,
          .settings = &settings->decrypt,
          .flow_settings = &settings->flow,
          .memcap = settings->decrypt.memcap,
          .counters = &result.counters },
        writer,
    };
    g_autoptr(Feed) feed = rewrite_run(&rewrite, error);
    return frame_writer_close(writer, feed ? error : NULL) && feed &&
           conclude(invocation, feed, keys, &result, error);
}
