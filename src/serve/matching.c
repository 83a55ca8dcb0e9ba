#include "serve/matching.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "format/settings.h"
#include "query/stacks.h"
#include "reader/index/render.h"

#include <stdlib.h>

item_matcher new_matcher(const api_call *call)
{
    const char *group = find_parameter(call, "group");
    return (item_matcher){call->trace, wispi_c_string(group ? group : ""),
                          group ? NULL : format_text("*%s*", text_parameter(call, "text")),
                          allocate(call->trace->sites.ends.count, 1),
                          allocate(call->trace->stacks.count + 1, 1)};
}

void free_matcher(item_matcher *matcher)
{
    free(matcher->pattern);
    free(matcher->verdicts);
    free(matcher->stack_verdicts);
}

bool matches_text(const item_matcher *matcher, wispi_string text)
{
    return matcher->pattern ? wispi_matches(wispi_c_string(matcher->pattern), text, true)
                            : wispi_same(matcher->group, text);
}

static bool matches_stack(item_matcher *matcher, uint32_t stack)
{
    const wispi_trace *trace = matcher->trace;
    unsigned char *verdict = matcher->stack_verdicts + stack;
    wispi_array frames = {0};
    if (*verdict == NOT_JUDGED) {
        *verdict = DIFFERS;
        list_frames(trace, stack, &frames);
    }
    EACH (uint32_t, frame, frames)
        if (matches_text(matcher, wispi_trace_string(trace, wispi_site_at(trace, *frame)->name)))
            *verdict = MATCHES;
    wispi_array_free(&frames);
    return *verdict == MATCHES;
}

/* Each is read as KEY=VALUE. */
static bool matches_arguments(const item_matcher *matcher, wispi_bytes details)
{
    wispi_detail detail;
    while (wispi_take_detail(&details, &detail)) {
        char bytes[WISPI_MAX_RENDERED];
        wispi_builder text = wispi_build(bytes, sizeof bytes);
        if (detail.kind != WISPI_ARG || detail.key >= matcher->trace->strings.ends.count)
            continue;
        wispi_string key = wispi_trace_string(matcher->trace, detail.key);
        wispi_add_bytes(&text, key.bytes, key.size);
        wispi_add(&text, "=");
        wispi_render_value(&text, wispi_take_value(&detail.values));
        if (matches_text(matcher, wispi_built(&text)))
            return true;
    }
    return false;
}

/* A probe's wait has a key, the stack of its thread, and one that names its lock. */
static bool matches_wait(item_matcher *matcher, const zoom_row *row, const zoom_item *item,
                         wispi_bytes values)
{
    const wispi_trace *trace = matcher->trace;
    uint32_t process = wispi_track_at(trace, row->owner)->process;
    if (!values.at || !(wispi_site_at(trace, item->site)->flags & WISPI_SITE_PROBE))
        return false;
    wispi_take_integer(&values);
    uint32_t stack = wispi_take_stack(trace, process, &values);
    return matches_stack(matcher, stack) ||
           matches_stack(matcher, wispi_take_stack(trace, process, &values));
}

bool matches_slowly(item_matcher *matcher, const zoom_row *row, const item_set *set,
                    const zoom_item *item)
{
    char bytes[WISPI_MAX_RENDERED];
    wispi_builder scratch = wispi_build(bytes, sizeof bytes);
    if (row->kind == ROW_SAMPLES)
        return !strcmp(matcher->pattern, "**") || matches_stack(matcher, (uint32_t)item->value);
    if (!matcher->pattern)
        return matches_text(
            matcher, span_name(matcher->trace, item->site, values_of_item(set, item), &scratch));
    return matches_text(matcher, label_of_item(matcher->trace, row, set, item, &scratch)) ||
           (row->kind == ROW_SPANS && item->flags & WISPI_SPAN_WAIT &&
            matches_wait(matcher, row, item, values_of_item(set, item))) ||
           (item->flags & HAS_DETAILS && matches_arguments(matcher, text_of_item(set, item)));
}

wispi_array list_searched_leaves(const api_call *call, const item_matcher *matcher,
                                 wispi_range range)
{
    wispi_array leaves = {0};
    EACH (const zoom_row, row, call->index->rows)
        if (is_searched(matcher, row))
            list_leaves(call->index, row, range, &leaves);
    return leaves;
}

typedef struct match_worker {
    item_matcher matcher;
    item_set set;
    bool found_damage;
} match_worker;

typedef struct match_survey {
    const zoom_index *index;
    wispi_array leaves;
    match_worker *workers;
    char *states;
    size_t size;
    void (*visit)(void *state, const hit *found);
} match_survey;

static void visit_leaf(void *context, size_t worker, size_t number)
{
    const match_survey *survey = context;
    const zoom_leaf *leaf = WISPI_AT(zoom_leaf, survey->leaves, number);
    match_worker *own = survey->workers + worker;
    empty_items(&own->set);
    if (should_current_stop() || (own->found_damage |= !read_leaf(survey->index, leaf, &own->set)))
        return;
    EACH (zoom_item, item, own->set.items)
        if (matches(&own->matcher, leaf->row, &own->set, item))
            survey->visit(survey->states + worker * survey->size, &(hit){leaf->row, *item, 0});
}

void visit_matches(api_call *call, wispi_range range, void *states, size_t size,
                   void (*visit)(void *state, const hit *found))
{
    size_t count = core_count();
    match_worker *workers = allocate(count, sizeof *workers);
    for (size_t i = 0; i < count; i++)
        workers[i].matcher = new_matcher(call);
    match_survey survey = {call->index, list_searched_leaves(call, &workers->matcher, range),
                           workers,     states,
                           size,        visit};
    run_jobs(count, survey.leaves.count, visit_leaf, &survey);
    for (size_t i = 0; i < count; i++) {
        call->found_damage |= workers[i].found_damage;
        free_matcher(&workers[i].matcher);
        free_items(&workers[i].set);
    }
    wispi_array_free(&survey.leaves);
    free(workers);
}
