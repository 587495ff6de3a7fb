#include "node/capture/playlist.h"

#include <sys/stat.h>

#include "node/capture/reader.h"
#include "proto/error.h"

enum { PROBE_SIZE = 4096 };

typedef struct {
    const Input *input;
    uint64_t size; /* 0 for a pipe */
    Instant first_time;
    Reader *reader; /* a file has one only while it is being cut; a pipe cannot be opened twice */
} Track;

typedef struct {
    Supply supply;
    GArray *tracks;
    unsigned current;
    uint64_t size_before; /* of the tracks before the current one */
} Playlist;

static void clear_track(void *track)
{
    g_clear_pointer(&((Track *)track)->reader, reader_free);
}

static Track *track_at(const Playlist *playlist, unsigned index)
{
    return index < playlist->tracks->len ? &g_array_index(playlist->tracks, Track, index) : NULL;
}

/* A file whose start cannot be read has no place in the order. Damage is told when it is met again. */
static bool find_first_time(Track *track, GError **error)
{
    g_autoptr(Reader) reader = g_steal_pointer(&track->reader);
    g_autoptr(Chunk) scratch = chunk_new(PROBE_SIZE, 1, NULL, NULL);
    while (reader_first_time(reader) == END_OF_TIME && !reader_is_done(reader))
        reader_cut(reader, scratch, PROBE_SIZE);
    explicit_bzero(scratch->bytes, scratch->length); /* they may be secrets */
    track->first_time = reader_first_time(reader);
    return track->first_time != END_OF_TIME ||
           !g_error_matches(scratch->read_error, G_FILE_ERROR, G_FILE_ERROR_IO) ||
           FAIL(error, "cannot read %s: %s", track->input->name, scratch->read_error->message);
}

static bool add_track(Playlist *playlist, Input *input, GError **error)
{
    Reader *reader = reader_open(input, playlist->supply.stop_fd, error);
    if (!reader)
        return false;
    Track track = { input, reader_file_size(reader), END_OF_TIME, reader };
    if (track.size > 0 && input->size == 0) /* later playlists of these inputs may be made side by side */
        input->size = track.size;
    if (track.size > 0 && !find_first_time(&track, error))
        return false;
    g_array_append_val(playlist->tracks, track);
    return true;
}

static int compare_first_times(const void *a, const void *b)
{
    Instant left = ((const Track *)a)->first_time, right = ((const Track *)b)->first_time;
    return (left > right) - (left < right);
}

static bool is_folder(const Input *input)
{
    struct stat status;
    return fstat(input->fd, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool add_tracks(Playlist *playlist, GArray *inputs, GError **error)
{
    Remarks remarks = playlist->supply.remarks;
    g_autoptr(GError) last_cause = NULL;
    for (unsigned i = 0; i < inputs->len; i++) {
        Input *input = &g_array_index(inputs, Input, i);
        if (is_folder(input)) {
            g_ptr_array_add(remarks.notices,
                            g_strdup_printf("%s is a folder, and was not entered", input->name));
            continue;
        }
        g_clear_error(&last_cause);
        if (!add_track(playlist, input, &last_cause))
            g_ptr_array_add(remarks.faults, g_strdup_printf("%s; it was skipped", last_cause->message));
    }
    if (playlist->tracks->len > 0)
        return true;
    return last_cause
               ? FAIL(error, "%s%s", inputs->len > 1 ? "no input is a capture: " : "", last_cause->message)
               : FAIL(error,
                      "there is no file to scan; --pcap-file-recursive enters the folders in a folder");
}

/* 0 if one input is a pipe. */
static uint64_t total_size(const Playlist *playlist)
{
    uint64_t size = 0;
    for (unsigned i = 0; i < playlist->tracks->len; i++) {
        if (track_at(playlist, i)->size == 0)
            return 0;
        size += track_at(playlist, i)->size;
    }
    return size;
}

/* NULL between two inputs. */
static Reader *current_reader(const Playlist *playlist)
{
    const Track *track = track_at(playlist, playlist->current);
    return track && track->reader && !reader_is_done(track->reader) ? track->reader : NULL;
}

static bool playlist_is_quick(const Supply *supply)
{
    const Reader *reader = current_reader((const Playlist *)supply);
    return reader && reader_is_quick(reader);
}

static bool playlist_is_ready(Supply *supply)
{
    const Reader *reader = current_reader((Playlist *)supply);
    return !reader || reader_is_ready(reader);
}

static void finish_track(Playlist *playlist, Track *track)
{
    clear_track(track);
    playlist->size_before += track->size;
    playlist->current++;
}

static void playlist_cut(Supply *supply, Chunk *chunk, size_t size)
{
    Playlist *playlist = (Playlist *)supply;
    Track *track = track_at(playlist, playlist->current);
    if (track && track->reader && reader_is_done(track->reader)) {
        finish_track(playlist, track);
        track = track_at(playlist, playlist->current);
    }
    chunk_begin(chunk, (Cut){ .input = track ? track->input : NULL, .last = true });
    if (track && !track->reader)
        track->reader = reader_open(track->input, supply->stop_fd, &chunk->read_error);
    if (track && track->reader)
        reader_cut(track->reader, chunk, size);
    else if (track)
        finish_track(playlist, track);
    chunk->cut.progress += playlist->size_before;
}

static void playlist_learn(Supply *supply, const Chunk *chunk)
{
    Reader *reader = current_reader((Playlist *)supply);
    if (reader)
        reader_learn(reader, chunk);
}

static void playlist_free(Supply *supply)
{
    g_array_unref(((Playlist *)supply)->tracks);
    g_free(supply);
}

Supply *playlist_new(GArray *inputs, GError **error)
{
    Playlist *playlist = g_new(Playlist, 1);
    *playlist = (Playlist){
        .supply = { playlist_is_quick, playlist_is_ready, playlist_cut, playlist_learn,
                    .free = playlist_free },
        .tracks = g_array_new(false, false, sizeof(Track)),
    };
    g_array_set_clear_func(playlist->tracks, clear_track);

    g_autoptr(Supply) supply = &playlist->supply;
    if (!supply_init(supply, error) || !add_tracks(playlist, inputs, error))
        return NULL;
    g_array_sort(playlist->tracks, compare_first_times);
    supply->size = total_size(playlist);
    return g_steal_pointer(&supply);
}
