#include "report/samples.h"

#include "base/memory.h"
#include "base/units.h"
#include "format/settings.h"
#include "model/profile/blocked_time.h"
#include "query/enclosing.h"
#include "query/stacks.h"
#include "report/common.h"

#include <stdlib.h>

bool was_sampled(const wispi_trace *trace)
{
    return trace->tasks.count || find_fact(trace, WISPI_SAMPLING_FACT);
}

/* A snapshot lacks the fact, and so does the trace of a `wisp record` that was killed. */
bool may_have_samples(const wispi_trace *trace)
{
    return trace->stacks.count || was_sampled(trace);
}

static bool look_for_sample(void *found, const wispi_event *event, const filter_result *seen)
{
    (void)seen;
    *(bool *)found = event->kind == WISPI_SAMPLE;
    return event->kind != WISPI_SAMPLE;
}

bool has_samples(const wispi_trace *trace)
{
    trace_filter everything = no_filter();
    bool found = false;
    everything.trace = trace;
    if (may_have_samples(trace))
        visit_everything(&everything, NULL, look_for_sample, &found);
    return found;
}

bool has_only_waits(const wispi_trace *trace)
{
    EACH (wispi_track_info, track, trace->tracks)
        if (track->events)
            return false;
    return trace->tasks.count;
}

bool has_own_sites(const wispi_trace *trace)
{
    const uint32_t not_own = WISPI_SITE_IN_STACK | WISPI_SITE_MODULE | WISPI_SITE_PROBE;
    uint32_t thread = wispi_find_string(&trace->strings, wispi_c_string("thread"));
    uint32_t fact = wispi_find_string(&trace->strings, wispi_c_string(WISPI_SAMPLING_FACT));
    for (uint32_t number = 1; number < trace->sites.ends.count; number++) {
        const wispi_site_info *site = wispi_site_at(trace, number);
        bool is_thread_span = site->flags & WISPI_SITE_FUNCTION && site->category == thread;
        bool is_fact = site->name == fact && !site->line;
        if (!(site->flags & not_own) && !is_thread_span && !is_fact)
            return true;
    }
    return false;
}

static void tally_sample(stack_tally *tally, const wispi_event *sample, uint32_t track)
{
    uint64_t amount = sample->duration ? (uint64_t)sample->duration
                                       : WISPI_MIN(events_of_sample(sample), WISPI_LARGEST_SAMPLE);
    uint64_t count = samples_in(sample);
    add_to_tally(tally, (weighted_stack){sample->stack, track, count, amount,
                                         amount / WISPI_MAX(count, 1), 0});
}

static stack_tally tally_in_order(const trace_filter *filter)
{
    stack_tally samples = {0};
    enclosing_reader reader;
    enclosing_span around;
    const wispi_event *event;
    open_enclosing(&reader, filter, "Reading");
    while ((event = next_with_enclosing(&reader, &around)))
        if (event->kind == WISPI_SAMPLE && around.is_chosen)
            tally_sample(&samples, event, around.track);
    close_enclosing(&reader);
    return samples;
}

static void skip_span(void *state, const wispi_event *end)
{
    (void)state;
    (void)end;
}

static void skip_plain(void *state, uint32_t track, const fast_span *spans, size_t count)
{
    (void)state;
    (void)track;
    (void)spans;
    (void)count;
}

static void visit_point(void *state, const wispi_event *event)
{
    if (event->kind == WISPI_SAMPLE)
        tally_sample(state, event, event->track);
}

static void gather(void *result, void *state, const scan_worker *worker)
{
    stack_tally *part = state;
    (void)worker;
    EACH (weighted_stack, entry, part->stacks)
        add_to_tally(result, *entry);
    free_stack_tally(part);
}

stack_tally tally_samples(const trace_filter *filter, size_t workers)
{
    stack_tally samples = {0};
    if (filter->within.count || filter->tests.count || filter->trace->fiber_numbers.count)
        return tally_in_order(filter);
    /* A sample's span and fiber do not matter, so the threads need not be read together. */
    trace_filter any_name = filter_of_enclosing(filter);
    scan(&(scan_plan){.filter = &any_name,
                      .workers = workers,
                      .ignores = IGNORES_ARGS | IGNORES_WORK,
                      .by_site = true,
                      .state_size = sizeof samples,
                      .span = skip_span,
                      .fast_spans = skip_plain,
                      .point = visit_point,
                      .gather = gather},
         &samples);
    release_filter(&any_name);
    return samples;
}

static void add_fact(wispi_builder *out, const wispi_trace *trace, const wispi_fact *fact)
{
    wispi_string text = wispi_trace_string(trace, fact->text);
    wispi_add_bytes(out, text.bytes, text.size);
}

void put_refusal(output *out, const wispi_trace *trace)
{
    const wispi_fact *refusal = find_fact(trace, WISPI_REFUSAL_FACT);
    char bytes[512];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    if (!refusal)
        return;
    wispi_add(&text, "Waits or samples are missing, because Wisp could not look into ");
    add_fact(&text, trace, refusal);
    put_sentence(out, true, wispi_built(&text));
}

static bool lacks_kernel(const wispi_trace *trace)
{
    const wispi_fact *method = find_fact(trace, WISPI_SAMPLING_FACT);
    return method && wispi_matches(wispi_c_string("*leaving out time in the kernel*"),
                                   wispi_trace_string(trace, method->text), false);
}

static void put_shortfall(output *out, const wispi_trace *trace, uint64_t missing_ns)
{
    char bytes[512];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    wispi_add(&text, "The shares leave out the other ");
    add_duration(&text, missing_ns);
    wispi_add(&text,
              lacks_kernel(trace)
                  ? ", which was spent in the kernel or in very short threads. "
                    "Root can sample the kernel."
                  : ", which was spent in starting and ending threads or "
                    "processes, in bursts too short to catch, or while the sampler had no core.");
    put_sentence(out, false, wispi_built(&text));
}

static void put_limits_of_import(output *out, const wispi_trace *trace)
{
    const wispi_fact *stacks = find_fact(trace, WISPI_STACKS_FACT),
                     *others = find_fact(trace, WISPI_OTHER_EVENTS_FACT);
    char bytes[1024];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    if (!has_timeline(trace)) {
        put_fact(out, "has_timeline", NULL, FLAG_CELL(false));
        wispi_add(&text, "The profile has no timeline. ");
    }
    if (stacks) {
        put_fact(out, "about_stacks", NULL, string_cell(trace, stacks->text));
        add_fact(&text, trace, stacks);
        wispi_add(&text, " ");
    }
    if (others) {
        put_fact(out, "other_events", NULL, string_cell(trace, others->text));
        wispi_add(&text, "--event chooses another of: ");
        add_fact(&text, trace, others);
        wispi_add(&text, ". ");
    }
    if (text.size)
        put_sentence(out, false, wispi_string_of(bytes, text.size - 1));
}

void put_sampling(output *out, const trace_filter *filter, const stack_tally *samples)
{
    const wispi_trace *trace = filter->trace;
    const wispi_fact *method = find_fact(trace, WISPI_SAMPLING_FACT), *event = counted_event(trace);
    uint64_t cpu_ns;
    bool knows_cpu = sum_cpu_time(filter, &cpu_ns, NULL) && cpu_ns;
    char bytes[768];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    put_fact(out, "samples", NULL, COUNT_CELL(samples->count));
    put_fact(out, event ? "sampled_events" : "sampled_ns", NULL,
             time_or_count(samples->amount, event));
    put_fact(out, "cpu_ns", NULL, knows_cpu ? DURATION_CELL(cpu_ns) : NO_CELL);
    put_fact(out, "sampling", NULL, string_cell(trace, method ? method->text : 0));
    const wispi_fact *unit = find_fact(trace, WISPI_UNIT_FACT),
                     *time = find_fact(trace, WISPI_SAMPLED_TIME_FACT);
    if (samples->count) {
        add_count(&text, samples->count);
        wispi_add(&text, samples->count == 1 ? " sample, for " : " samples, for ");
    }
    (event ? add_count : add_duration)(&text, samples->amount);
    if (unit) {
        put_fact(out, "unit", NULL, string_cell(trace, unit->text));
        wispi_add(&text, " ");
        add_fact(&text, trace, unit);
    }
    wispi_add(&text, event && !unit ? " " : " of ");
    if (event || time) {
        put_fact(out, "event", NULL, string_cell(trace, (event ? event : time)->text));
        add_fact(&text, trace, event ? event : time);
    } else {
        wispi_add(&text, "CPU time");
    }
    if (knows_cpu && !event) {
        add_formatted(&text, ": %.0f%% of the ", 100 * (double)samples->amount / (double)cpu_ns);
        add_duration(&text, cpu_ns);
        wispi_add(&text, " that were used");
    }
    if (method && method->text) {
        wispi_add(&text, " (");
        add_fact(&text, trace, method);
        wispi_add(&text, ")");
    }
    if (samples->count || samples->amount)
        put_sentence(out, false, wispi_built(&text));
    put_limits_of_import(out, trace);
    if (knows_cpu && !event && samples->count && samples->amount < cpu_ns - cpu_ns / 10)
        put_shortfall(out, trace, cpu_ns - samples->amount);
    put_refusal(out, trace);
}

const char *why_no_samples(const trace_filter *filter)
{
    enum { ENOUGH_CPU_NS = 20000000 };
    uint64_t cpu_ns;
    if (has_samples(filter->trace))
        return "No sample matches the filters.";
    if (was_sampled(filter->trace) && lacks_kernel(filter->trace) &&
        sum_cpu_time(filter, &cpu_ns, NULL) && cpu_ns > ENOUGH_CPU_NS)
        return "The trace has no samples: the program's CPU time was spent in the kernel, which "
               "was not sampled. Root can sample the kernel.";
    if (was_sampled(filter->trace))
        return "The trace has no samples: the program used too little CPU time for one. "
               "`wisp report --blocked` shows where it waited.";
    return "The trace has no samples; `wisp record --sample` takes them.";
}

void put_no_samples(output *out, const trace_filter *filter)
{
    put_sentence(out, false, wispi_c_string(why_no_samples(filter)));
}

void mention_samples(output *out, const wispi_trace *trace)
{
    if (out->format == AS_TEXT && has_samples(trace))
        put_sentence(out, false,
                     wispi_c_string("The trace also has CPU samples; --samples shows them."));
}
