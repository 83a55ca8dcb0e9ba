#include "query/filter.h"

#include "base/memory.h"
#include "base/names.h"
#include "format/settings.h"
#include "query/span_names.h"
#include "reader/index/render.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

static bool parse_number(const char *text, wispi_value *number)
{
    int base = strstr(text, "0x") ? 16 : 10;
    char *end;
    errno = 0;
    *number = strchr(text, '-') ? wispi_int(strtoll(text, &end, base))
                                : wispi_uint(strtoull(text, &end, base));
    if (errno || wispi_trim(end).size)
        *number = wispi_float(strtod(text, &end));
    return end != text && !wispi_trim(end).size;
}

const char *add_arg_test(trace_filter *filter, const char *text)
{
    arg_test test = {.key = wispi_string_of(text, strcspn(text, "=<>!"))};
    const char *relation = text + test.key.size;
    size_t size = *relation ? 1u + (relation[1] == '=') : 0;
    memcpy(test.relation, relation, size);
    test.value = relation + size + strspn(relation + size, " ");
    while (test.key.size && text[test.key.size - 1] == ' ')
        test.key.size--;
    if (!test.key.size || !strcmp(test.relation, "!"))
        return "write KEY, KEY=VALUE, KEY!=VALUE, KEY<NUMBER or KEY>=NUMBER";
    if (!strncmp(relation, "=>", 2) || !strncmp(relation, "=<", 2))
        return "write >= or <= to compare, or == before a value that begins with > or <";
    test.is_number = parse_number(test.value, &test.number);
    if ((*relation == '<' || *relation == '>') && !test.is_number)
        return "only plain numbers can be compared with < and >";
    *WISPI_PUSH(arg_test, filter->tests) = test;
    return NULL;
}

static bool matches_any(const wispi_array *patterns, wispi_string text)
{
    EACH (const char *, pattern, *patterns)
        if (wispi_matches(wispi_c_string(*pattern), text, false))
            return true;
    return !patterns->count;
}

static bool is_wanted_name(const trace_filter *filter, wispi_string name)
{
    for (size_t i = 0; i < filter->names.count; i++)
        if (matches_name(name, *WISPI_AT(const char *, filter->names, i),
                         i < 64 && filter->exact_names >> i & 1))
            return true;
    return !filter->names.count;
}

static site_verdict judge_site(const trace_filter *filter, const wispi_site_info *site)
{
    if (filter->hides_waits && site->flags & WISPI_SITE_WAIT)
        return SITE_REJECTED;
    if (filter->categories &&
        !wispi_chooses(filter->categories, wispi_trace_string(filter->trace, site->category)))
        return SITE_REJECTED;
    if (is_wanted_name(filter, wispi_trace_string(filter->trace, site->name)))
        return SITE_ACCEPTED;
    return site->flags & WISPI_SITE_FORMAT ? SITE_DEPENDS_ON_TEXT : SITE_REJECTED;
}

static void judge_sites(trace_filter *filter)
{
    const wispi_trace *trace = filter->trace;
    filter->verdicts = allocate(trace->sites.ends.count, 1);
    for (uint32_t site = 0; site < trace->sites.ends.count; site++)
        filter->verdicts[site] = (unsigned char)judge_site(filter, wispi_site_at(trace, site));
}

trace_filter copy_filter(const trace_filter *filter)
{
    trace_filter copy = *filter;
    copy.view = NULL;
    judge_sites(&copy);
    return copy;
}

trace_filter filter_of_enclosing(const trace_filter *filter)
{
    trace_filter spans = *filter;
    spans.names = filter->within;
    spans.exact_names = filter->exact_within;
    spans.categories = NULL;
    return copy_filter(&spans);
}

wispi_track_info *own_track(trace_filter *filter, size_t track)
{
    if (!filter->view) {
        const wispi_array *shared = &filter->trace->tracks;
        filter->view = allocate(1, sizeof *filter->view);
        *filter->view = *filter->trace;
        filter->view->tracks = (wispi_array){0};
        append_items(&filter->view->tracks, sizeof(wispi_track_info), shared->items, shared->count);
        filter->trace = filter->view;
    }
    return wispi_track_at(filter->view, track);
}

void hide_other_processes(trace_filter *filter, uint32_t process)
{
    for (size_t i = 0; i < filter->trace->tracks.count; i++)
        if (wispi_track_at(filter->trace, i)->process != process)
            own_track(filter, i)->hidden = true;
}

static bool is_wanted_track(const trace_filter *filter, const wispi_track_info *track)
{
    char digits[24];
    wispi_builder tid = wispi_build(digits, sizeof digits);
    wispi_add_number(&tid, track->tid);
    return matches_any(&filter->threads, wispi_trace_string(filter->trace, track->name)) ||
           (track->tid && matches_any(&filter->threads, wispi_built(&tid)));
}

static uint64_t find_exact_names(const wispi_trace *trace, const wispi_array *patterns)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < WISPI_MIN(patterns->count, 64); i++)
        bits |= (uint64_t)is_exact_name(trace, *WISPI_AT(const char *, *patterns, i)) << i;
    return bits;
}

void apply_filter(trace_filter *filter, const wispi_trace *trace)
{
    filter->trace = trace;
    filter->view = NULL;
    if (!filter->knows_exact_names) {
        filter->exact_names = find_exact_names(trace, &filter->names);
        filter->exact_within = find_exact_names(trace, &filter->within);
        filter->knows_exact_names = true;
    }
    for (size_t i = 0; i < trace->tracks.count && filter->threads.count; i++)
        if (!is_wanted_track(filter, wispi_track_at(trace, i)))
            own_track(filter, i)->hidden = true;
    judge_sites(filter);
    EACH (arg_test, test, filter->tests)
        test->key_number = wispi_find_string(&trace->strings, test->key);
}

void release_filter(trace_filter *filter)
{
    if (filter->view)
        wispi_array_free(&filter->view->tracks);
    free(filter->view);
    free(filter->verdicts);
    filter->trace = filter->view = NULL;
    filter->verdicts = NULL;
}

void free_filter(trace_filter *filter)
{
    wispi_array_free(&filter->threads);
    wispi_array_free(&filter->names);
    wispi_array_free(&filter->within);
    wispi_array_free(&filter->tests);
    release_filter(filter);
}

bool is_filtering(const trace_filter *filter)
{
    return filter->threads.count || filter->names.count || filter->within.count ||
           filter->tests.count || filter->hides_waits || filter->categories || filter->range.from ||
           filter->range.to < WISPI_END_OF_TIME;
}

bool accepts_text(const trace_filter *filter, uint32_t site, wispi_bytes values)
{
    char bytes[WISPI_MAX_RENDERED];
    wispi_builder scratch = wispi_build(bytes, sizeof bytes);
    return is_wanted_name(filter, wispi_label(filter->trace, site, values, &scratch));
}

bool find_arg(wispi_bytes details, uint32_t key, wispi_value *value)
{
    wispi_detail detail;
    while (wispi_take_detail(&details, &detail)) {
        if (detail.kind == WISPI_ARG && detail.key == key) {
            *value = wispi_take_value(&detail.values);
            return true;
        }
    }
    return false;
}

int compare_numbers(wispi_value a, wispi_value b)
{
    bool a_negative = a.type == WISPI_INT && (int64_t)a.as.bits < 0;
    bool b_negative = b.type == WISPI_INT && (int64_t)b.as.bits < 0;
    if (a.type == WISPI_FLOAT || b.type == WISPI_FLOAT)
        return COMPARE(wispi_to_double(a), wispi_to_double(b));
    return a_negative != b_negative ? b_negative - a_negative : COMPARE(a.as.bits, b.as.bits);
}

static bool passes(const arg_test *test, wispi_value value)
{
    const char *relation = test->relation;
    if (!relation[0])
        return true;
    if (wispi_is_number(value) && !isnan(wispi_to_double(value)) && test->is_number &&
        !isnan(wispi_to_double(test->number))) {
        int order = compare_numbers(value, test->number);
        if (relation[0] == '!')
            return order != 0;
        return strchr(relation, order < 0 ? '<' : order > 0 ? '>' : '=');
    }
    char bytes[WISPI_MAX_RENDERED];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    wispi_render_value(&text, value);
    return relation[0] ==
           (wispi_matches(wispi_c_string(test->value), wispi_built(&text), false) ? '=' : '!');
}

bool passes_tests(const trace_filter *filter, wispi_bytes details)
{
    wispi_value value;
    EACH (arg_test, test, filter->tests)
        if (!find_arg(details, test->key_number, &value) || !passes(test, value))
            return false;
    return true;
}

static bool accepts_moment(const trace_filter *filter, const wispi_event *event)
{
    return is_in_range(filter, event->time) && !(filter->hides_waits && event->kind == WISPI_WAKE);
}

bool accepts_point(const trace_filter *filter, const wispi_event *event)
{
    return accepts_moment(filter, event) && !filter->tests.count &&
           accepts_name(filter, event->site, event->values);
}

bool accepts_event(const trace_filter *filter, const wispi_event *event, bool span_passes)
{
    if (is_hidden(filter, event->track))
        return false;
    if (!event->span || event->kind == WISPI_MARK || wispi_stays_with_thread(event->kind))
        return accepts_point(filter, event);
    return span_passes && (event->kind == WISPI_BEGIN || event->kind == WISPI_END ||
                           accepts_moment(filter, event));
}
