#include "gpu/filter/rarity.h"

#include "gpu/filter/index.h"

enum {
    MAX_SLOT_BITS = 19,
    USUAL_ONE_IN = 2048,      /* the share of all grams that one of usual_strings is taken to have */
    MIN_GRAM_TOTAL = 1 << 18, /* a few rules say little about traffic */
};

struct Rarity {
    uint8_t of_byte[256];
    uint8_t of_one_mention;
    uint32_t shift;
    uint8_t *mentions; /* by the hash of a gram or a whole content: log2 of how often it was counted */
};

/* Bytes that are not listed are as rare as in random data, which is much of what links carry. */
static const struct {
    const char *bytes;
    uint8_t rarity;
} usual_bytes[] = {
    { " ", 3 * RARITY_BIT },
    { "etaoinsr", 4 * RARITY_BIT },
    { "lcdhupm0\xff", 5 * RARITY_BIT },
    { "fgybwv123456789\"/.=<>-:;,()_\r\n\t\x01", 6 * RARITY_BIT },
    { "kx'&%{}\x02\x03\x04\x08\x10\x80\x8b\x89\xe8", 7 * RARITY_BIT },
};

static const char *const usual_strings[] = {
    " the and that with for this from have you are not was will which their about more there other ation ",
    "ing tion ment ould ight ence able ally ther ions ers ted est ness what when been your can all our has ",
    "<!DOCTYPE html><html lang=\"en\"><head><title></title><meta name=\"content=\"<link rel=\"stylesheet\" ",
    "</head><body></body></html></div><div class=\"<span id=\"</span></a></li><li><a href=\"https://www.",
    "<script type=\"text/javascript\" src=\"http://</script><style></style><img alt=\"width=\"height=\"",
    "<table><tr><td></td></tr></table><br /></p><p></ul><form action=\"<input value=\"<option<!-- -->&nbsp;",
    "function(){return this.var if (typeof null, true; false) else {for (new undefined.length.prototype.",
    "document.window.getElementById(createElement(.push(.call(.replace(.indexOf(Object String Array data",
    "background-color:#fff;font-size:margin:0;padding:border:1px solid display:none;position:left right top",
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?> xmlns=\"\":\"\",\"\":{\"\"},{\"error status message user",
    "GET / HTTP/1.1\r\nHost: POST HTTP/1.0 200 OK\r\nDate: GMT\r\nServer: Apache nginx Microsoft-IIS/",
    "\r\nUser-Agent: Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) ",
    "Chrome/ Safari/ Firefox/ Mozilla/4.0 (compatible; MSIE Trident/ (X11; Linux x86_64) Macintosh",
    "\r\nAccept: */*\r\nAccept-Encoding: gzip, deflate\r\nAccept-Language: en-US,en;q=0.9\r\nReferer: ",
    "\r\nConnection: keep-alive close\r\nCache-Control: no-cache, max-age=\r\nPragma: \r\nSet-Cookie: path=/",
    "\r\nContent-Type: text/html; charset=utf-8 text/plain image/ application/json octet-stream xhtml+xml",
    "\r\nContent-Length: \r\nTransfer-Encoding: chunked\r\nLast-Modified: \r\nExpires: \r\nLocation: ",
    "x-www-form-urlencoded multipart/form-data; boundary=\r\nContent-Disposition: filename=\"\r\n\r\n",
    ".com/.net/.org/index.html.php?id=.aspx.css.js?.png.jpg.gif/images/static/api/google",
};

static inline uint32_t gram_slot(const Rarity *rarity, Bytes gram)
{
    uint32_t word = 0;
    if (gram.length == GRAM_SIZE)
        memcpy(&word, gram.at, GRAM_SIZE);
    else
        for (size_t i = 0; i < gram.length; i++)
            word |= (uint32_t)gram.at[i] << 8 * i;
    return ((word & (uint32_t)FOLD_MASK) + (uint32_t)gram.length) * UINT32_C(0x9e3779b1) >> rarity->shift;
}

static uint32_t content_slot(const Rarity *rarity, Bytes content)
{
    return list_hash(content.at, content.length) * UINT32_C(0x9e3779b1) >> rarity->shift;
}

static size_t gram_count(Bytes literal)
{
    return literal.length > GRAM_SIZE ? literal.length - GRAM_SIZE + 1 : 1;
}

static Bytes gram_at(Bytes literal, size_t offset)
{
    return (Bytes){ literal.at + offset, MIN(literal.length, GRAM_SIZE) };
}

static void mention(const Rarity *rarity, uint32_t *counters, Bytes literal, uint32_t times)
{
    for (size_t i = 0; i < gram_count(literal); i++)
        counters[gram_slot(rarity, gram_at(literal, i))] += times;
    counters[content_slot(rarity, literal)]++;
}

/* log2 in fractions of a bit, linear between the powers of two. */
static int log2_of(uint32_t number)
{
    int whole = 31 - __builtin_clz(number);
    return (whole - 1) * RARITY_BIT + (int)((uint64_t)number * RARITY_BIT >> whole);
}

static void rate_bytes(Rarity *rarity)
{
    memset(rarity->of_byte, 8 * RARITY_BIT, sizeof rarity->of_byte);
    rarity->of_byte[0] = 2 * RARITY_BIT;
    for (size_t row = 0; row < G_N_ELEMENTS(usual_bytes); row++)
        for (const char *byte = usual_bytes[row].bytes; *byte; byte++) {
            rarity->of_byte[(uint8_t)*byte] = usual_bytes[row].rarity;
            rarity->of_byte[(uint8_t)g_ascii_toupper(*byte)] = usual_bytes[row].rarity;
        }
}

Rarity *rarity_new(const Program *program)
{
    const Op *ops = program_ops(program), *end = ops + program->tables[TABLE_OPS].count;
    uint32_t total = MIN_GRAM_TOTAL;
    for (const Op *op = ops; op < end; op++)
        total += op->code == OP_CONTENT ? op->content.pattern.count : 0;

    Rarity *rarity = g_new(Rarity, 1);
    uint32_t slot_bits = MIN(g_bit_storage(total) - 3, MAX_SLOT_BITS), slot_count = 1U << slot_bits;
    rarity->shift = 32 - slot_bits;
    rarity->of_one_mention = (uint8_t)MIN(log2_of(total) + 2 * RARITY_BIT, UINT8_MAX);
    rate_bytes(rarity);

    g_autofree uint32_t *counters = g_new0(uint32_t, slot_count);
    for (size_t i = 0; i < G_N_ELEMENTS(usual_strings); i++)
        mention(rarity, counters, bytes_of_text(usual_strings[i]), total / USUAL_ONE_IN);
    for (const Op *op = ops; op < end; op++)
        if (op->code == OP_CONTENT)
            mention(rarity, counters,
                    (Bytes){ program_bytes(program) + op->content.pattern.first, op->content.pattern.count },
                    1);

    rarity->mentions = g_malloc(slot_count);
    for (uint32_t slot = 0; slot < slot_count; slot++)
        rarity->mentions[slot] = (uint8_t)log2_of(MAX(counters[slot], 1));
    return rarity;
}

void rarity_free(Rarity *rarity)
{
    g_free(rarity->mentions);
    g_free(rarity);
}

/* Runs are far more usual than their bytes suggest. */
static inline int rarity_of_next(const Rarity *rarity, const uint8_t *byte)
{
    return byte[0] == byte[-1] ? 2 * RARITY_BIT : rarity->of_byte[*byte];
}

/* Mentions count for more than bytes, as they know which bytes go together. */
static inline int rate_gram(const Rarity *rarity, Bytes gram)
{
    int of_bytes = rarity->of_byte[gram.at[0]];
    if (gram.length == GRAM_SIZE)
        of_bytes += rarity_of_next(rarity, gram.at + 1) + rarity_of_next(rarity, gram.at + 2) +
                    rarity_of_next(rarity, gram.at + 3);
    else
        for (size_t i = 1; i < gram.length; i++)
            of_bytes += rarity_of_next(rarity, gram.at + i);
    int of_mentions = rarity->of_one_mention - rarity->mentions[gram_slot(rarity, gram)];
    return (3 * MIN(of_bytes + 2 * RARITY_BIT, of_mentions) + of_bytes) / 4;
}

int rarity_of_gram(const Rarity *rarity, Bytes gram)
{
    return rate_gram(rarity, gram);
}

int rarity_lost_to_sharing(const Rarity *rarity, Bytes content)
{
    enum { NOISE = 3 * RARITY_BIT }; /* what grams may have added to the same slot */
    return MAX(rarity->mentions[content_slot(rarity, content)] - NOISE, 0);
}

/* The rarest gram, and a little for each other that is not usual: usual grams tend to come together. */
int rarity_of_literal(const Rarity *rarity, Bytes literal)
{
    enum { USUAL = 14 * RARITY_BIT, SHARE = 4 };
    int best = 0, others = 0;
    for (size_t i = 0; i < gram_count(literal); i++) {
        int gram = rate_gram(rarity, gram_at(literal, i));
        others += MAX(MIN(gram, best) - USUAL, 0) + (i > 0 ? RARITY_BIT : 0);
        best = MAX(best, gram);
    }
    return best + others / SHARE;
}

Bytes rarity_best_part(const Rarity *rarity, Bytes literal, size_t width)
{
    if (literal.length <= width)
        return literal;

    int recent[KEY_MAX_LENGTH] = { 0 }; /* the ratings in the sum, by their offset modulo this size */
    size_t grams = width - GRAM_SIZE + 1, best = 0;
    int sum = 0, best_sum = G_MININT;
    for (size_t i = 0; i < gram_count(literal); i++) {
        int rating = rate_gram(rarity, (Bytes){ literal.at + i, GRAM_SIZE });
        sum += rating - recent[(i - grams) % KEY_MAX_LENGTH];
        recent[i % KEY_MAX_LENGTH] = rating;
        if (i + 1 >= grams && sum > best_sum) {
            best_sum = sum;
            best = i + 1 - grams;
        }
    }
    return (Bytes){ literal.at + best, width };
}
