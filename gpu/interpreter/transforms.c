#include "gpu/interpreter/transforms.h"

#define ZLIB_CONST
#include <libpsl.h>
#include <magic.h>
#include <openssl/evp.h>
#include <zlib.h>

#include "gpu/interpreter/byte_ops.h"
#include "gpu/interpreter/encodings.h"

enum {
    CACHE_SIZE = 8,
    MAX_GROWTH = 1024, /* of a transform's output over its input: a digest, or libmagic's description */
};

typedef struct {
    Run transforms; /* empty in an entry that is unused */
    Bytes input;
    Transformed output;
    Room room;
} Result;

struct Transformer {
    const Program *program;
    RegexRunner *runner;
    const char *magic_file;
    magic_t magic;
    bool magic_tried;
    EVP_MD_CTX *digest;
    Room spare;
    Result cache[CACHE_SIZE];
    unsigned next_victim;
};

/* One use of a transform. `in` is not empty, and `out` has room for output_bound() bytes. */
typedef struct {
    Transformer *transformer;
    const Transform *transform;
    Bytes in;
    uint8_t *out;
    bool *gave_up;
} Call;

uint8_t *room_for(Room *room, size_t length)
{
    if (room->capacity < length + BATCH_PADDING) {
        room->capacity = MAX(length + BATCH_PADDING, 2 * room->capacity);
        g_free(room->at);
        room->at = g_malloc0(room->capacity);
    }
    return room->at;
}

static uint8_t ascii_lower(uint8_t byte)
{
    return (uint8_t)(byte - 'A') < 26 ? byte + 0x20 : byte;
}

static size_t emit(Call call, Bytes bytes)
{
    memmove(call.out, bytes.at, bytes.length);
    return bytes.length;
}

static size_t dotprefix(Call call)
{
    *call.out++ = '.';
    return 1 + emit(call, call.in);
}

static size_t lowercase(Call call)
{
    for (size_t i = 0; i < call.in.length; i++)
        call.out[i] = ascii_lower(call.in.at[i]);
    return call.in.length;
}

static size_t uppercase(Call call)
{
    for (size_t i = 0; i < call.in.length; i++)
        call.out[i] = (uint8_t)(call.in.at[i] - 'a') < 26 ? call.in.at[i] - 0x20 : call.in.at[i];
    return call.in.length;
}

static size_t header_lowercase(Call call)
{
    bool in_name = true;
    for (size_t i = 0; i < call.in.length; i++) {
        uint8_t byte = call.in.at[i];
        call.out[i] = in_name ? ascii_lower(byte) : byte;
        in_name = in_name ? byte != ':' : byte == '\n';
    }
    return call.in.length;
}

static size_t strip_pseudo_headers(Call call)
{
    size_t length = 0;
    bool keep = true;
    for (size_t i = 0; i < call.in.length; i++) {
        if (i == 0 || call.in.at[i - 1] == '\n')
            keep = call.in.at[i] != ':';
        call.out[length] = call.in.at[i];
        length += keep;
    }
    return length;
}

static size_t strip_whitespace(Call call)
{
    size_t length = 0;
    for (size_t i = 0; i < call.in.length; i++) {
        call.out[length] = call.in.at[i];
        length += !ascii_is_space(call.in.at[i]);
    }
    return length;
}

static size_t compress_whitespace(Call call)
{
    size_t length = 0;
    bool after_space = false;
    for (size_t i = 0; i < call.in.length; i++) {
        bool is_space = ascii_is_space(call.in.at[i]);
        call.out[length] = call.in.at[i];
        length += !(is_space && after_space);
        after_space = is_space;
    }
    return length;
}

static size_t digest(Call call)
{
    uint8_t code = call.transform->code;
    const EVP_MD *type = code == TRANSFORM_MD5    ? EVP_md5()
                         : code == TRANSFORM_SHA1 ? EVP_sha1()
                                                  : EVP_sha256();
    Transformer *transformer = call.transformer;
    if (!transformer->digest)
        transformer->digest = EVP_MD_CTX_new();
    unsigned length = 0;
    bool done = transformer->digest && EVP_DigestInit_ex(transformer->digest, type, NULL) &&
                EVP_DigestUpdate(transformer->digest, call.in.at, call.in.length) &&
                EVP_DigestFinal_ex(transformer->digest, call.out, &length);
    return done ? length : 0;
}

/* As in Suricata, a bad escape is kept whole, with the two bytes after its `%`. */
static size_t url_decode(Call call)
{
    const uint8_t *in = call.in.at;
    size_t length = 0;
    for (size_t i = 0; i < call.in.length; i++) {
        if (in[i] != '%' || i + 2 >= call.in.length) {
            call.out[length++] = in[i] == '+' ? ' ' : in[i];
            continue;
        }
        uint32_t high = digit_value(in[i + 1]), low = digit_value(in[i + 2]);
        if (high < 16 && low < 16) {
            call.out[length++] = high << 4 | low;
        } else {
            memcpy(call.out + length, in + i, 3);
            length += 3;
        }
        i += 2;
    }
    return length;
}

static size_t xor_with_key(Call call)
{
    Run argument = call.transform->argument;
    const uint8_t *key = program_bytes(call.transformer->program) + argument.first;
    for (size_t i = 0, k = 0; i < call.in.length; i++, k = k + 1 < argument.count ? k + 1 : 0)
        call.out[i] = call.in.at[i] ^ key[k];
    return call.in.length;
}

static size_t pcrexform(Call call)
{
    RegexResult result = regex_run(call.transformer->runner, call.transform->regex, call.in, 0);
    *call.gave_up |= result.outcome == REGEX_GAVE_UP;
    return emit(call, result.group.at ? result.group : call.in);
}

/* What is not base64, or has no more than the `bytes` that are asked for, stays as it is. */
static size_t from_base64(Call call)
{
    const Transform *transform = call.transform;
    Bytes text = bytes_after(call.in, transform->offset);
    if (transform->bytes > 0)
        text = bytes_head(text, transform->bytes < text.length ? transform->bytes : 0);
    size_t length = base64_decode(text, transform->mode, call.out);
    return length > 0 ? length : emit(call, call.in);
}

/* What is there before an error, or before the cap, is kept. ISA-L would not say how much that is. */
static size_t inflate_data(Call call)
{
    enum { GZIP_BITS = 16 + MAX_WBITS };
    z_stream stream = {
        .next_in = call.in.at,
        .avail_in = call.in.length,
        .next_out = call.out,
        .avail_out = call.transform->bytes,
    };
    if (inflateInit2(&stream, call.transform->code == TRANSFORM_GUNZIP ? GZIP_BITS : MAX_WBITS) != Z_OK)
        g_error("out of memory for zlib");
    inflate(&stream, Z_FINISH);
    inflateEnd(&stream);
    return call.transform->bytes - stream.avail_out;
}

/* `domain` gives the name that was registered, and `tld` the public suffix that it was registered under. */
static size_t domain_part(Call call)
{
    call.out[emit(call, call.in)] = '\0';
    const char *name = (const char *)call.out;
    const char *part = psl_registrable_domain(psl_builtin(), name);
    if (part && call.transform->code == TRANSFORM_TLD)
        part = psl_unregistrable_domain(psl_builtin(), name);
    return part ? emit(call, bytes_of_text(part)) : 0;
}

/* Each thread may use a handle of its own, but libmagic does not say that two can load at once. */
static magic_t open_magic(const char *file)
{
    static GMutex lock;
    static bool warned;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    magic_t magic = magic_open(MAGIC_NONE);
    if (magic && magic_load(magic, file) == 0)
        return magic;

    const char *reason = magic ? magic_error(magic) : NULL;
    if (!warned)
        g_message("file.magic rules cannot match: %s", reason ? reason : "libmagic did not start");
    warned = true;
    g_clear_pointer(&magic, magic_close);
    return NULL;
}

static size_t describe_file(Call call)
{
    Transformer *transformer = call.transformer;
    if (!transformer->magic_tried)
        transformer->magic = open_magic(transformer->magic_file);
    transformer->magic_tried = true;
    const char *text =
        transformer->magic ? magic_buffer(transformer->magic, call.in.at, call.in.length) : NULL;
    return text ? emit(call, bytes_head(bytes_of_text(text), MAX_GROWTH)) : 0;
}

/* Each returns the length of its output. */
static size_t (*const transforms[])(Call call) = {
    [TRANSFORM_DOTPREFIX] = dotprefix,
    [TRANSFORM_LOWERCASE] = lowercase,
    [TRANSFORM_UPPERCASE] = uppercase,
    [TRANSFORM_HEADER_LOWERCASE] = header_lowercase,
    [TRANSFORM_STRIP_PSEUDO_HEADERS] = strip_pseudo_headers,
    [TRANSFORM_STRIP_WHITESPACE] = strip_whitespace,
    [TRANSFORM_COMPRESS_WHITESPACE] = compress_whitespace,
    [TRANSFORM_MD5] = digest,
    [TRANSFORM_SHA1] = digest,
    [TRANSFORM_SHA256] = digest,
    [TRANSFORM_URL_DECODE] = url_decode,
    [TRANSFORM_XOR] = xor_with_key,
    [TRANSFORM_PCREXFORM] = pcrexform,
    [TRANSFORM_FROM_BASE64] = from_base64,
    [TRANSFORM_GUNZIP] = inflate_data,
    [TRANSFORM_ZLIB_INFLATE] = inflate_data,
    [TRANSFORM_DOMAIN] = domain_part,
    [TRANSFORM_TLD] = domain_part,
    [TRANSFORM_MAGIC] = describe_file,
};

Transformer *transformer_new(const Program *program, RegexRunner *runner, const char *magic_file)
{
    Transformer *transformer = g_new(Transformer, 1);
    *transformer = (Transformer){ .program = program, .runner = runner, .magic_file = magic_file };
    return transformer;
}

void transformer_free(Transformer *transformer)
{
    for (int i = 0; i < CACHE_SIZE; i++)
        g_free(transformer->cache[i].room.at);
    g_free(transformer->spare.at);
    g_clear_pointer(&transformer->magic, magic_close);
    EVP_MD_CTX_free(transformer->digest);
    g_free(transformer);
}

void transformer_forget(Transformer *transformer)
{
    for (int i = 0; i < CACHE_SIZE; i++)
        transformer->cache[i].transforms.count = 0;
}

static bool transform_equal(const Transform *a, const Transform *b)
{
    return a->code == b->code && a->mode == b->mode && a->regex == b->regex && a->offset == b->offset &&
           a->bytes == b->bytes && a->argument.first == b->argument.first &&
           a->argument.count == b->argument.count;
}

static bool result_is_of(const Result *result, const Transform *table, Run chain, Bytes input)
{
    if (result->input.at != input.at || result->input.length != input.length ||
        result->transforms.count != chain.count)
        return false;
    for (uint32_t i = 0; i < chain.count; i++)
        if (!transform_equal(&table[result->transforms.first + i], &table[chain.first + i]))
            return false;
    return true;
}

static size_t output_bound(const Transform *transform, Bytes input)
{
    return transforms[transform->code] == inflate_data ? transform->bytes : input.length + MAX_GROWTH;
}

Transformed transformer_apply(Transformer *transformer, Run chain, Bytes input)
{
    const Transform *table = program_transforms(transformer->program);
    for (int i = 0; i < CACHE_SIZE; i++)
        if (result_is_of(&transformer->cache[i], table, chain, input))
            return transformer->cache[i].output;

    Result *result = &transformer->cache[transformer->next_victim++ % CACHE_SIZE];
    result->transforms = chain;
    result->input = input;
    result->output = (Transformed){ input };
    /* As in Suricata, no transform changes an empty buffer. */
    for (uint32_t i = 0; i < chain.count && result->output.bytes.length > 0; i++) {
        Room written = transformer->spare;
        Call call = { transformer, &table[chain.first + i], result->output.bytes,
                      .gave_up = &result->output.gave_up };
        call.out = room_for(&written, output_bound(call.transform, call.in));
        result->output.bytes = (Bytes){ call.out, transforms[call.transform->code](call) };
        transformer->spare = result->room;
        result->room = written;
    }
    return result->output;
}
