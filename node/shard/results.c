#include "node/shard/results.h"

#include "node/shard/wire.h"
#include "proto/eve_line.h"
#include "proto/fields.h"

enum { HEAD_ANSWERS = 1 << 0, HEAD_CROWDED = 1 << 1 };
enum { HAS_FLOW = 1 << 0, IS_IPV6 = 1 << 1, TAKES_FLOW = 1 << 2, OPENS_MOMENT = 1 << 3 };
enum { COUNT_WIDTH = 6 }; /* bytes: enough for any scan, and too few for a sum to wrap */

void result_put_head(GByteArray *out, const ResultHead *head)
{
    uint8_t bytes[POSITION_SIZE + 1 + 4 + (1 + COUNTER_COUNT) * COUNT_WIDTH];
    uint8_t *at = position_put(bytes, head->reached);
    *at++ = (head->answers ? HEAD_ANSWERS : 0) | (head->is_crowded ? HEAD_CROWDED : 0);
    at = bytes_put_be(bytes_put_be(at, head->busy_us, 4), head->batches, COUNT_WIDTH);
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++)
        at = bytes_put_be(at, head->counters.of[counter], COUNT_WIDTH);
    g_byte_array_append(out, bytes, sizeof bytes);
}

void result_put_finding(GByteArray *out, const Findings *findings, const Finding *finding)
{
    uint8_t bytes[POSITION_SIZE + 8 + 8 + 2 * sizeof(Address) + 4 + 1 + 1 + 4];
    uint8_t *at = position_put(bytes, finding->position);
    at = bytes_put_be(bytes_put_be(at, (uint64_t)finding->time, 8), finding->flow_id, 8);
    at = address_put(address_put(at, &finding->source), &finding->destination);
    at = bytes_put_be(at, finding->rule, 4);
    *at++ = finding->kind;
    *at++ = (finding->has_flow ? HAS_FLOW : 0) | (finding->ipv6 ? IS_IPV6 : 0) |
            (finding->takes_flow ? TAKES_FLOW : 0) | (finding->opens_moment ? OPENS_MOMENT : 0);
    bytes_put_be(at, finding->lines_end - finding->first_line, 4);
    g_byte_array_append(out, bytes, sizeof bytes);
    for (uint32_t i = finding->first_line; i < finding->lines_end; i++)
        list_append(out, line_bytes(&findings->lines, log_lines_at(&findings->lines, i)));
}

static void read_head(Cursor *cursor, ResultHead *head)
{
    head->reached = position_read(cursor);
    uint8_t flags = cursor_u8(cursor);
    head->answers = flags & HEAD_ANSWERS;
    head->is_crowded = flags & HEAD_CROWDED;
    head->busy_us = cursor_be(cursor, 4);
    head->batches = cursor_be(cursor, COUNT_WIDTH);
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++)
        head->counters.of[counter] = cursor_be(cursor, COUNT_WIDTH);
}

static const char *check_head(const ResultHead *head, const ResultBounds *bounds)
{
    static const Counter origins_own[] = { COUNT_PACKETS, COUNT_BYTES, COUNT_ALERTS, COUNT_RECORDS,
                                           COUNT_SHARD_LOST };
    for (size_t i = 0; i < G_N_ELEMENTS(origins_own); i++)
        if (head->counters.of[origins_own[i]] > 0)
            return "it counts what only the origin can";
    if (position_before(head->reached, bounds->reached))
        return "it goes back on an earlier one";
    if (!bounds->is_last && position_before(bounds->sent, head->reached))
        return "it is ahead of the packets that were sent";
    bool is_final = !position_before(head->reached, POSITION_LAST);
    return bounds->is_last && head->answers && !is_final ? "it ends before the input" : NULL;
}

static Finding read_finding(Cursor *cursor)
{
    Finding finding = { .position = position_read(cursor) };
    finding.time = (Instant)cursor_be(cursor, 8);
    finding.flow_id = cursor_be(cursor, 8);
    finding.source = address_read(cursor);
    finding.destination = address_read(cursor);
    finding.rule = cursor_be(cursor, 4);
    finding.kind = cursor_u8(cursor);
    uint8_t flags = cursor_u8(cursor);
    finding.has_flow = flags & HAS_FLOW;
    finding.ipv6 = flags & IS_IPV6;
    finding.takes_flow = flags & TAKES_FLOW;
    finding.opens_moment = flags & OPENS_MOMENT;
    return finding;
}

static const char *check_finding(const Finding *finding, const ResultBounds *bounds)
{
    uint64_t serial = finding->position.serial & ~SERIAL_FLOW_END;
    if (serial < bounds->first_serial || serial >= bounds->sent.serial)
        return "it names a packet that was not sent";
    if (finding->time < 0 || finding->time > bounds->sent.clock)
        return "it names a time that the input has not reached";
    if (finding->kind > (bounds->logs_flows ? FINDING_END_IF_ALERTED : FINDING_RECORDS))
        return "it has a finding of a kind that was not asked for";
    if (finding->kind == FINDING_MATCH && finding->rule >= bounds->plan->ruleset->count)
        return "it names a rule that the set does not have";
    return NULL;
}

static const char *read_lines(Cursor *cursor, LogLines *lines)
{
    for (uint32_t left = cursor_be(cursor, 4); left > 0; left--) {
        Bytes text = cursor_counted(cursor, 4);
        if (cursor->overrun)
            break;
        if (!eve_line_is_sound(text))
            return "a record is not one line of JSON";
        g_string_append_len(lines->text, (const char *)text.at, (gssize)text.length);
        log_lines_close(lines, (LogLine){ 0 });
    }
    return cursor->overrun ? "it is cut short" : NULL;
}

static const char *read_findings(Cursor *cursor, const ResultBounds *bounds, Position end, Findings *findings)
{
    for (Position latest = bounds->reached; cursor->left > 0;) {
        Finding finding = read_finding(cursor);
        finding.first_line = findings->lines.list->len;
        const char *fault = read_lines(cursor, &findings->lines);
        finding.lines_end = findings->lines.list->len;
        fault = fault ? fault : check_finding(&finding, bounds);
        if (fault)
            return fault;
        if (position_before(finding.position, latest) || position_before(end, finding.position))
            return "its findings are out of order";
        latest = finding.position;
        g_array_append_val(findings->list, finding);
    }
    return NULL;
}

const char *result_decode(Bytes body, const ResultBounds *bounds, ResultHead *head, Findings **findings)
{
    Cursor cursor = cursor_over(body);
    *findings = NULL;
    read_head(&cursor, head);
    const char *fault = cursor.overrun ? "it is cut short" : check_head(head, bounds);
    if (fault || cursor.left == 0)
        return fault;
    *findings = findings_new(bounds->plan);
    fault = read_findings(&cursor, bounds, head->reached, *findings);
    if (fault)
        findings_free(g_steal_pointer(findings));
    return fault;
}
