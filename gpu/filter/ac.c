#include "gpu/filter/ac.h"

#include "gpu/filter/tables.h"

/* State 0 is the root. In the trie a transition to it stands for none. */
typedef struct {
    uint8_t classes[256]; /* 0 for the bytes that no key has */
    uint32_t class_count, state_count;
    uint32_t *transitions;
    uint32_t *suffixes;
    bool *has_clues;
} Automaton;

static Bytes part_of(const KeySet *set, uint32_t i)
{
    return rarity_best_part(set->rarity, key_bytes(&set->keys[set->numbers[i]]), AC_DEPTH);
}

static void assign_classes(Automaton *automaton, const KeySet *set)
{
    automaton->class_count = 1;
    for (uint32_t i = 0; i < set->count; i++) {
        Bytes part = part_of(set, i);
        for (const uint8_t *byte = part.at; byte < part.at + part.length; byte++)
            if (automaton->classes[*byte] == 0) {
                automaton->classes[*byte] = (uint8_t)automaton->class_count++;
                automaton->classes[*byte ^ (uint8_t)~FOLD_MASK] = automaton->classes[*byte];
            }
    }
}

static uint32_t *row_of(const Automaton *automaton, uint32_t state)
{
    return automaton->transitions + (size_t)state * automaton->class_count;
}

/* Returns the state at which the part ends. */
static uint32_t add_to_trie(Automaton *automaton, Bytes part)
{
    uint32_t state = 0;
    for (size_t i = 0; i < part.length; i++) {
        uint32_t *next = &row_of(automaton, state)[automaton->classes[part.at[i]]];
        if (*next == 0)
            *next = automaton->state_count++;
        state = *next;
    }
    automaton->has_clues[state] = true;
    return state;
}

/* Breadth first, a state takes each transition that it lacks from its longest proper suffix in the trie. */
static void complete(Automaton *automaton)
{
    g_autofree uint32_t *queue = g_new0(uint32_t, automaton->state_count);
    g_autofree uint32_t *fallbacks = g_new0(uint32_t, automaton->state_count);
    for (uint32_t done = 0, queued = 1; done < queued; done++) {
        uint32_t state = queue[done], *row = row_of(automaton, state);
        const uint32_t *fallback_row = row_of(automaton, fallbacks[state]);
        for (uint32_t column = 0; column < automaton->class_count; column++) {
            uint32_t child = row[column], fallback = state == 0 ? 0 : fallback_row[column];
            if (child == 0) {
                row[column] = fallback;
                continue;
            }
            fallbacks[child] = fallback;
            automaton->suffixes[child] =
                automaton->has_clues[fallback] ? fallback : automaton->suffixes[fallback];
            queue[queued++] = child;
        }
    }
}

static uint32_t add_transitions(const Automaton *automaton, bool is_wide, GByteArray *block)
{
    size_t count = (size_t)automaton->state_count * automaton->class_count;
    uint32_t *wide = automaton->transitions;
    for (size_t i = 0; i < count; i++)
        if (automaton->has_clues[wide[i]] || automaton->suffixes[wide[i]])
            wide[i] |= is_wide ? AC_WIDE_MARK : AC_NARROW_MARK;
    if (is_wide)
        return block_add(block, wide, count * sizeof *wide);

    g_autofree uint16_t *narrow = g_new(uint16_t, count);
    for (size_t i = 0; i < count; i++)
        narrow[i] = (uint16_t)wide[i];
    return block_add(block, narrow, count * sizeof *narrow);
}

void ac_build(const KeySet *set, GByteArray *block, Filter *filter)
{
    Automaton automaton = { .state_count = 1 };
    assign_classes(&automaton, set);
    size_t max_states = (size_t)set->count * AC_DEPTH + 1;
    automaton.transitions = g_new0(uint32_t, max_states * automaton.class_count);
    automaton.suffixes = g_new0(uint32_t, max_states);
    automaton.has_clues = g_new0(bool, max_states);

    Sorter clues = sorter_new(sizeof(Clue));
    for (uint32_t i = 0; i < set->count; i++) {
        Bytes part = part_of(set, i);
        int last_byte = (int)(part.at + part.length - 1 - set->keys[set->numbers[i]].bytes);
        Clue clue = clue_for(set, set->numbers[i], last_byte);
        sorter_add(&clues, add_to_trie(&automaton, part), &clue);
    }
    complete(&automaton);

    filter->clues = sorter_finish(&clues, automaton.state_count, block);
    filter->ac.class_count = (uint16_t)automaton.class_count;
    filter->ac.is_wide = automaton.state_count > AC_NARROW_MARK;
    filter->ac.classes = block_add(block, automaton.classes, sizeof automaton.classes);
    filter->ac.suffixes = block_add(block, automaton.suffixes, automaton.state_count * sizeof(uint32_t));
    filter->ac.transitions = add_transitions(&automaton, filter->ac.is_wide, block);
    g_free(automaton.transitions);
    g_free(automaton.suffixes);
    g_free(automaton.has_clues);
}
