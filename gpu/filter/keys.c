#include "gpu/filter/keys.h"

#include "gpu/filter/gates.h"
#include "gpu/filter/regex_literals.h"
#include "gpu/filter/tables.h"

#define UNBOUNDED UINT32_MAX

/* What counts for and against a key, in bits of rarity. */
enum {
    USUAL_KEY = 16,       /* below this, a key is met all the time */
    BONUS_HINT = 5,       /* the rule's author named it */
    COST_ANY_PLACE = 3,   /* a fixed place says less than it seems to: formats repeat themselves there */
    COST_FEW_VALUES = 10, /* the buffer has few values, so that each is usual */
    COST_SHORT = 4,       /* a key shorter than a gram loads its filter like hundreds of others */
    COST_NOT_RAW = 3,     /* beside raw contents, a transaction's buffers come back with every window */
};

/* A content, and where in the untransformed buffer it must lie. */
typedef struct {
    Bytes bytes;
    uint32_t earliest, reach;
    bool nocase, at_end, is_hinted;
} Content;

typedef struct {
    const Program *program;
    const Rarity *rarity;
    const Rule *rule;
    Buffer buffer;
    bool in_head_only;         /* contents that may end beyond HEAD_SIZE take no part */
    GStringChunk *regex_store; /* if set, the literals of regular expressions take part, and are kept here */
    int score;
    Content best; /* with no bytes if there is none */
} Contest;

bool buffer_is_long(Buffer buffer)
{
    return buffer <= BUF_STREAM || buffer == BUF_FILE_DATA || buffer == BUF_HTTP_REQUEST_BODY;
}

static uint32_t usual_length(Buffer buffer)
{
    switch (buffer) {
    case BUF_FILE_DATA:
        return 16384;
    case BUF_HTTP_START:
    case BUF_HTTP_HEADER:
    case BUF_HTTP_HEADER_RAW:
        return 256;
    default:
        return buffer_is_long(buffer) || buffer == BUF_TLS_CERTS ? 1024 : 32;
    }
}

static bool has_few_values(Buffer buffer)
{
    switch (buffer) {
    case BUF_HTTP_METHOD:
    case BUF_HTTP_PROTOCOL:
    case BUF_HTTP_RESPONSE_LINE:
    case BUF_HTTP_STAT_CODE:
    case BUF_HTTP_STAT_MSG:
    case BUF_HTTP_HEADER_NAMES:
    case BUF_HTTP_ACCEPT:
    case BUF_HTTP_ACCEPT_ENC:
    case BUF_HTTP_ACCEPT_LANG:
    case BUF_HTTP_CONNECTION:
    case BUF_HTTP_CONTENT_TYPE:
        return true;
    default:
        return false;
    }
}

static void let_float(Content *content)
{
    content->earliest = 0;
    content->reach = UNBOUNDED;
    content->at_end = false;
}

/* Keeps only `part` of a content's bytes. */
static void narrow(Content *content, Bytes part)
{
    uint32_t before = (uint32_t)(part.at - content->bytes.at);
    uint32_t after = (uint32_t)(content->bytes.length - part.length) - before;
    content->bytes = part;
    content->earliest += before;
    content->at_end = content->at_end && after == 0;
    if (content->reach != UNBOUNDED)
        content->reach -= MIN(after, content->reach);
}

/* The longest part with no byte at or below `separator`. */
static Bytes longest_part(Bytes bytes, uint8_t separator)
{
    Bytes longest = { bytes.at, 0 };
    for (size_t start = 0, at = 0; at < bytes.length; at++) {
        if (bytes.at[at] <= separator)
            start = at + 1;
        else if (at + 1 - start > longest.length)
            longest = (Bytes){ bytes.at + start, at + 1 - start };
    }
    return longest;
}

/* From what a transform's output must hold to what its input must. The content may be left with no bytes. */
static void undo_transform(Content *content, TransformCode code)
{
    switch (code) {
    case TRANSFORM_DOTPREFIX:
        if (content->bytes.length > 0 && content->bytes.at[0] == '.')
            narrow(content, bytes_after(content->bytes, 1));
        content->earliest -= content->earliest > 0;
        content->reach -= content->reach > 0 && content->reach != UNBOUNDED;
        break;
    case TRANSFORM_LOWERCASE:
    case TRANSFORM_UPPERCASE:
    case TRANSFORM_HEADER_LOWERCASE:
        content->nocase = true;
        break;
    case TRANSFORM_COMPRESS_WHITESPACE:
    case TRANSFORM_STRIP_PSEUDO_HEADERS:
        content->bytes = longest_part(content->bytes, code == TRANSFORM_COMPRESS_WHITESPACE ? ' ' : '\r');
        let_float(content);
        break;
    case TRANSFORM_PCREXFORM:
    case TRANSFORM_DOMAIN:
    case TRANSFORM_TLD:
        content->nocase = true;
        let_float(content);
        break;
    default:
        content->bytes.length = 0;
    }
}

/* How many places the content may start at, in a span of the usual length. */
static uint32_t place_count(const Content *content, Buffer buffer)
{
    uint64_t first_end = (uint64_t)content->earliest + content->bytes.length;
    if (content->at_end || content->reach <= first_end)
        return 1;
    return (uint32_t)MIN(content->reach - first_end + 1, usual_length(buffer));
}

/* A usual literal is usual in its place above all, so the more usual it is the less an anchor helps. */
static int cost_of_places(const Content *content, Buffer buffer, int rarity)
{
    int anchored = MAX((int)g_bit_storage(place_count(content, buffer)), COST_ANY_PLACE) * RARITY_BIT;
    int floating = (int)g_bit_storage(usual_length(buffer)) * RARITY_BIT;
    return MIN(anchored + 2 * MAX(USUAL_KEY * RARITY_BIT - rarity, 0), floating);
}

static int other_costs(const Content *content, Buffer buffer)
{
    uint32_t places = place_count(content, buffer);
    int cost = content->is_hinted ? -BONUS_HINT : 0;
    if (has_few_values(buffer))
        cost += COST_FEW_VALUES;
    if (places > 1 && content->bytes.length < GRAM_SIZE)
        cost += COST_SHORT;
    return cost;
}

static void enter(Contest *contest, const Section *section, Content content, int handicap)
{
    int sharing = rarity_lost_to_sharing(contest->rarity, content.bytes);
    const Transform *transforms = program_transforms(contest->program) + section->transforms.first;
    for (uint32_t left = section->transforms.count; left > 0; left--)
        undo_transform(&content, transforms[left - 1].code);
    if (content.bytes.length == 0 || (contest->in_head_only && content.reach > HEAD_SIZE))
        return;

    if (content.at_end && content.bytes.length > KEY_MAX_LENGTH && !buffer_is_long(contest->buffer) &&
        content.reach != content.bytes.length)
        narrow(&content, bytes_after(content.bytes, content.bytes.length - KEY_MAX_LENGTH));
    narrow(&content, rarity_best_part(contest->rarity, content.bytes, KEY_MAX_LENGTH));

    int rarity = rarity_of_literal(contest->rarity, content.bytes);
    int score = rarity - sharing - cost_of_places(&content, contest->buffer, rarity) -
                (other_costs(&content, contest->buffer) + handicap) * RARITY_BIT;
    if (score > contest->score) {
        contest->best = content;
        contest->score = score;
    }
}

static uint32_t clamp_offset(int64_t offset)
{
    return (uint32_t)CLAMP(offset, 0, UNBOUNDED);
}

/* Bounds on where the last match ended. */
typedef struct {
    uint32_t low, high;
} MatchEnd;

static Content place_content(const Program *program, const Op *op, MatchEnd last)
{
    const ContentOp *given = &op->content;
    Content content = {
        .bytes = { program_bytes(program) + given->pattern.first, given->pattern.count },
        .reach = UNBOUNDED,
        .nocase = op->flags & OP_NOCASE,
        .at_end = op->flags & OP_ENDS_WITH,
        .is_hinted = op->flags & OP_FAST_PATTERN,
    };
    if (given->start.variable)
        return content;
    MatchEnd from = op->flags & OP_RELATIVE ? last : (MatchEnd){ 0, 0 };
    content.earliest = (uint32_t)CLAMP((int64_t)from.low + given->start.value, 0, UINT16_MAX);
    /* A `within` that ends before the span is no limit: see content_window(). */
    if ((op->flags & OP_HAS_LIMIT) && !given->limit.variable && given->limit.value > 0 &&
        from.high != UNBOUNDED && (int64_t)from.low + given->start.value + given->limit.value >= 0)
        content.reach = clamp_offset((int64_t)from.high + MAX(given->start.value, 0) + given->limit.value);
    return content;
}

/* `isdataat:!1,relative` is the older way to write `endswith`. */
static bool demands_the_end(const Op *op)
{
    return op->code == OP_ISDATAAT && (op->flags & OP_NEGATED) && (op->flags & OP_RELATIVE) &&
           !op->position.variable && op->position.value == 1;
}

/* The greatest length of a span that the section can match. */
static uint32_t length_limit(const Contest *contest, const Section *section, const Op *ops, const Op *end)
{
    bool is_payload = contest->buffer <= BUF_PACKET && section->transforms.count == 0;
    uint64_t limit =
        is_payload && contest->rule->max_payload < UINT16_MAX ? contest->rule->max_payload : UNBOUNDED;
    for (const Op *op = ops; op < end; op++)
        if (op->code == OP_SIZE && !(op->flags & OP_NEGATED) && !op->comparison.inverted &&
            op->comparison.mask == UINT64_MAX)
            limit = MIN(limit, op->comparison.high);
    return (uint32_t)limit;
}

/* For any operation but a content that must be there. */
static MatchEnd match_end_after(const Op *op, MatchEnd last)
{
    if (op->code == OP_BYTE_TEST || op->code == OP_ISDATAAT || op->code == OP_SIZE)
        return last;
    const NumberField *field = &op->byte.field;
    uint32_t from = op->flags & OP_RELATIVE ? last.high : 0;
    if (op->code != OP_BYTE_EXTRACT || field->base || field->offset.variable || field->width.variable ||
        from == UNBOUNDED)
        return (MatchEnd){ 0, UNBOUNDED };
    return (MatchEnd){ 0, clamp_offset((int64_t)from + field->offset.value + field->width.value) };
}

static void enter_regex(Contest *contest, const Section *section, const Op *op, uint32_t reach, int handicap)
{
    const Regex *regex = &program_regexes(contest->program)[op->regex];
    Bytes pattern = { program_bytes(contest->program) + regex->pattern.first, regex->pattern.count };
    g_autoptr(GArray) literals = regex_literals(pattern, regex->options, contest->regex_store);
    for (guint i = 0; i < literals->len; i++) {
        Content content = { .bytes = g_array_index(literals, Bytes, i), .reach = reach, .nocase = true };
        if (content.bytes.length >= GRAM_SIZE - 1)
            enter(contest, section, content, handicap);
    }
}

static void enter_section(Contest *contest, const Section *section, int handicap)
{
    const Op *ops = program_ops(contest->program) + section->ops.first, *end = ops;
    while (end < ops + section->ops.count && end->code != OP_BASE64_DECODE)
        end++;
    uint32_t limit = length_limit(contest, section, ops, end);
    bool is_window = contest->buffer == BUF_FILE_DATA || contest->buffer == BUF_HTTP_REQUEST_BODY;

    MatchEnd last = { 0, 0 };
    for (const Op *op = ops; op < end; op++) {
        if (op->code == OP_PCRE && !(op->flags & OP_NEGATED) && contest->regex_store)
            enter_regex(contest, section, op, limit, handicap);
        if (op->code != OP_CONTENT || (op->flags & OP_NEGATED)) {
            last = match_end_after(op, last);
            continue;
        }
        Content content = place_content(contest->program, op, last);
        if (is_window) /* offsets count from the start of the body, which may lie before the span */
            content.earliest = 0;
        content.reach = MIN(content.reach, limit);
        content.at_end |= content.bytes.length == limit || (op + 1 < end && demands_the_end(op + 1));
        last = (MatchEnd){ content.earliest + (uint32_t)content.bytes.length, content.reach };
        enter(contest, section, content, handicap);
    }
}

/* Long prefixes are often shared, and their rarest gram tells them apart better than a probe would. */
static bool suits_a_probe(const Content *content, const Rarity *rarity)
{
    enum { LONG_PREFIX = 8 };
    size_t length = content->bytes.length;
    if (content->at_end)
        return true;
    if (content->earliest > UINT16_MAX || content->earliest + length != content->reach)
        return false;
    return length < (content->earliest == 0 ? LONG_PREFIX : GRAM_SIZE) ||
           rarity_of_literal(rarity, content->bytes) < USUAL_KEY * RARITY_BIT;
}

static Finder finder_for(const Contest *contest)
{
    const Content *content = &contest->best;
    size_t length = content->bytes.length;
    if (length == 0)
        return FIND_BY_GATE;
    if (suits_a_probe(content, contest->rarity))
        return FIND_BY_PROBE;

    bool is_long = buffer_is_long(contest->buffer), in_head = is_long && content->reach <= HEAD_SIZE;
    if (!filters_can_find(content->bytes) ||
        (length < GRAM_SIZE && is_long && header_is_quiet(contest->program, contest->rule)))
        return FIND_BY_GATE;
    return in_head ? FIND_IN_HEAD : FIND_IN_WHOLE;
}

static KeyChoice choice_of(const Contest *contest)
{
    const Content *content = &contest->best;
    KeyChoice choice = { .rule = (uint32_t)(contest->rule - program_rules(contest->program)),
                         .finder = finder_for(contest) };
    if (content->bytes.at && choice.finder != FIND_BY_GATE) {
        choice.key = (Key){
            .reach = content->reach,
            .earliest =
                (uint16_t)MIN(content->earliest, choice.finder == FIND_BY_PROBE ? UINT16_MAX : HEAD_SIZE),
            .length = (uint8_t)content->bytes.length,
            .flags = (content->nocase ? KEY_NOCASE : 0) | (content->at_end ? KEY_AT_END : 0),
        };
        memcpy(choice.key.bytes, content->bytes.at, content->bytes.length);
    }
    return choice;
}

static bool is_raw(const Section *section)
{
    return section->first_buffer <= BUF_STREAM;
}

/* Without a key, a rule had better wait for a buffer that is not in every packet. */
static int score_of_no_key(const Section *section)
{
    return is_raw(section) ? G_MININT : G_MININT + 1;
}

static Contest contest_in(Contest contest, const Section *section, Buffer buffer, int handicap)
{
    contest.buffer = buffer;
    contest.score = score_of_no_key(section);
    if (!(section->flags & (SECTION_IF_ABSENT | SECTION_ONLY_ABSENT)))
        enter_section(&contest, section, handicap);
    return contest;
}

/* Finds a quiet gate, or else a content in the head, that the rule cannot match a segment without. */
static bool find_waker(Contest contest, const Section *section, KeyChoice *waker)
{
    bool is_quiet = gate_is_quiet(contest.program, contest.rule);
    contest.best = (Content){ 0 };
    contest.in_head_only = true;
    if (!is_quiet)
        contest = contest_in(contest, section, contest.buffer, 0);
    *waker = choice_of(&contest);
    waker->key.flags |= KEY_WAKES;
    return is_quiet || waker->finder != FIND_BY_GATE;
}

/*
 * Most rules read a segment's bytes in their stream, so the few that are left should not cost a second pass.
 */
static void add_choice(const Contest *contest, const Section *section, GArray *choices[BUFFER_COUNT])
{
    KeyChoice choice = choice_of(contest), waker;
    choice.is_dormant = contest->buffer == BUF_SEGMENT && choice.finder == FIND_IN_WHOLE &&
                        find_waker(*contest, section, &waker);
    g_array_append_val(choices[contest->buffer], choice);
    if (choice.is_dormant)
        g_array_append_val(choices[contest->buffer], waker);
}

/* The contest of the section that has the best key. */
static Contest best_contest(Contest blank, const Section **winner)
{
    const Section *sections = program_sections(blank.program) + blank.rule->sections.first;
    const Section *end = sections + blank.rule->sections.count;
    bool has_raw = false;
    for (const Section *section = sections; section < end; section++)
        has_raw |= is_raw(section);

    Contest best = blank;
    *winner = sections;
    for (const Section *section = sections; section < end; section++) {
        Contest contest =
            contest_in(blank, section, section->last_buffer, has_raw && !is_raw(section) ? COST_NOT_RAW : 0);
        if (section == sections || contest.score > best.score) {
            best = contest;
            *winner = section;
        }
    }
    return best;
}

/*
 * Regular expressions are read only for a rule that every unit would bring up otherwise. Elsewhere another
 * key would change which evaluations reach a limit, and a 0.1.0 origin compares those counts.
 */
static void choose_for_rule(Contest blank, GStringChunk *regex_store, GArray *choices[BUFFER_COUNT])
{
    const Section *winner;
    Contest best = best_contest(blank, &winner);
    if (finder_for(&best) == FIND_BY_GATE && !header_is_quiet(blank.program, blank.rule)) {
        blank.regex_store = regex_store;
        best = best_contest(blank, &winner);
    }
    add_choice(&best, winner, choices);

    /* Raw contents read several buffers, and the best key may differ between them. */
    for (Buffer buffer = winner->first_buffer; buffer < winner->last_buffer; buffer++) {
        Contest contest = contest_in(blank, winner, buffer, 0);
        add_choice(&contest, winner, choices);
    }
}

void keys_choose(const Program *program, const Rarity *rarity, GArray *choices[BUFFER_COUNT])
{
    g_autoptr(GStringChunk) regex_store = g_string_chunk_new(4096);
    const Rule *rules = program_rules(program);
    for (const Rule *rule = rules; rule < rules + program_rule_count(program); rule++)
        if (rule->sections.count > 0)
            choose_for_rule((Contest){ .program = program, .rarity = rarity, .rule = rule }, regex_store,
                            choices);
}
