#include "report/causes.h"

#include "base/memory.h"
#include "base/units.h"
#include "reader/index/render.h"
#include "report/common.h"

#include <math.h>

typedef struct cause {
    spread selves, counts; /* Of the samples that have it. */
    share slow;            /* Added up. */
} cause;

static size_t slot_of(const share *part)
{
    return part->name == WISPI_NONE ? 0 : 1 + 2 * (size_t)part->name + part->is_elsewhere;
}

/* The site and thread that are shown are those of a part that outweighed all before it. */
static void merge_share(share *sum, share part)
{
    uint64_t self = sum->self + part.self, count = sum->count + part.count;
    if (part.self >= sum->self)
        *sum = part;
    sum->self = self;
    sum->count = count;
}

void add_share(sample *into, share part)
{
    uint32_t *place = wispi_map_at(&into->places, slot_of(&part));
    if (!*place)
        *place = (uint32_t)into->shares.count + 1;
    merge_share(item_at(&into->shares, sizeof part, *place - 1), part);
}

void clear_sample(sample *one)
{
    EACH (share, part, one->shares)
        wispi_map_remove(&one->places, slot_of(part));
    one->shares.count = 0;
    one->off_core = (off_core_time){0};
}

void free_sample(sample *one)
{
    wispi_array_free(&one->shares);
    wispi_map_free(&one->places);
}

static void add_to_spread(spread *into, uint64_t amount)
{
    into->count++;
    into->leader = into->lead ? into->leader : amount;
    into->lead = into->leader == amount ? into->lead + 1 : into->lead - 1;
    histogram_add(&into->amounts, amount);
}

/* By more than a histogram can be wrong. */
static bool exceeds(uint64_t amount, uint64_t other)
{
    return amount > other + other / 128;
}

/* Over this many samples, with zero for those that gave no amount. */
static uint64_t median_of(const spread *of, uint64_t samples)
{
    uint64_t rank = (samples + 1) / 2, absent = samples - of->count;
    if (rank <= absent)
        return 0;
    uint64_t near = histogram_at_rank(&of->amounts, rank - absent);
    return exceeds(near, of->leader) || exceeds(of->leader, near) ? near : of->leader;
}

void add_typical(comparison *all, const sample *one, int64_t duration)
{
    add_to_spread(&all->durations, (uint64_t)duration);
    add_to_spread(&all->preempted, one->off_core.preempted);
    add_to_spread(&all->blocked, one->off_core.blocked);
    EACH (share, part, one->shares) {
        cause *row = item_at(&all->causes, sizeof *row, slot_of(part));
        add_to_spread(&row->selves, part->self);
        add_to_spread(&row->counts, part->count);
    }
}

void add_slow(comparison *all, const sample *one, int64_t duration)
{
    all->slow_count++;
    all->slow_total += (uint64_t)duration;
    all->slow_off_core = off_core_sum(all->slow_off_core, one->off_core);
    EACH (share, part, one->shares)
        merge_share(&((cause *)item_at(&all->causes, sizeof(cause), slot_of(part)))->slow, *part);
}

void free_comparison(comparison *all)
{
    EACH (cause, row, all->causes) {
        histogram_free(&row->selves.amounts);
        histogram_free(&row->counts.amounts);
    }
    histogram_free(&all->durations.amounts);
    histogram_free(&all->preempted.amounts);
    histogram_free(&all->blocked.amounts);
    wispi_array_free(&all->causes);
}

typedef struct ranked_cause {
    const share *slow;
    wispi_string name;
    uint64_t excess, weight, typical, typical_count;
    wispi_value count;
} ranked_cause;

static bool is_wait(const wispi_trace *trace, const share *part)
{
    return part->name != WISPI_NONE && wispi_site_at(trace, part->site)->flags & WISPI_SITE_WAIT;
}

/* What grows on another thread may only last as long as the frame does. So it comes first only if
 * the frame's own causes are small beside it, or its thread waited about as long. Many such threads
 * count as one. */
static void weigh_causes(const wispi_trace *trace, wispi_array *ranked, uint64_t duration)
{
    enum { SMALL = 4, TINY = 40 };
    uint64_t waited = 0;
    EACH (ranked_cause, row, *ranked)
        if (!row->slow->is_elsewhere && is_wait(trace, row->slow))
            waited = WISPI_MAX(waited, row->excess);
    EACH (ranked_cause, row, *ranked) {
        uint64_t excess = WISPI_MIN(row->excess, duration);
        row->weight = !row->slow->is_elsewhere ? row->excess
                      : is_wait(trace, row->slow)
                          ? excess / TINY
                          : WISPI_MAX(excess / SMALL, excess > waited / 2 ? waited + 1 : 0);
    }
}

static int likeliest_first(const void *first, const void *second)
{
    const ranked_cause *a = first, *b = second;
    int order = COMPARE(b->weight, a->weight);
    order = order ? order : COMPARE(a->slow->is_elsewhere, b->slow->is_elsewhere);
    order = order ? order : COMPARE(b->excess, a->excess);
    return order ? order : compare_strings(a->name, b->name);
}

static wispi_value mean_count(uint64_t sum, uint64_t samples)
{
    return sum % samples ? wispi_float(round(100 * (double)sum / (double)samples) / 100)
                         : wispi_uint(sum / samples);
}

static wispi_array rank_causes(const wispi_trace *trace, const comparison *all,
                               const wispi_strings *names)
{
    wispi_array ranked = {0};
    EACH (cause, row, all->causes) {
        uint64_t self = mean_cell(row->slow.self, all->slow_count).number;
        uint64_t typical = median_of(&row->selves, all->durations.count);
        if (exceeds(self, typical))
            *WISPI_PUSH(ranked_cause, ranked) = (ranked_cause){
                .slow = &row->slow,
                .name = row->slow.name == WISPI_NONE ? wispi_c_string("(no span)")
                                                     : wispi_string_at(names, row->slow.name),
                .excess = self - typical,
                .typical = typical,
                .typical_count = median_of(&row->counts, all->durations.count),
                .count = mean_count(row->slow.count, all->slow_count)};
    }
    weigh_causes(trace, &ranked, mean_cell(all->slow_total, all->slow_count).number);
    sort_items(&ranked, sizeof(ranked_cause), likeliest_first);
    return ranked;
}

static void add_cause(wispi_builder *text, const ranked_cause *first)
{
    bool is_span = first->slow->name != WISPI_NONE;
    if (is_span)
        wispi_add_bytes(text, first->name.bytes, WISPI_MIN(first->name.size, WISP_MAX_TEXT));
    else
        wispi_add(text, "code in no span");
    wispi_add(text, first->slow->is_elsewhere ? ", on another thread, took " : " took ");
    add_duration(text, first->excess);
    wispi_add(text, " more than usual");
    if (is_span) {
        wispi_add(text, ", in ");
        wispi_render_value(text, first->count);
        wispi_add(text, wispi_to_double(first->count) == 1 ? " call against " : " calls against ");
        add_count(text, first->typical_count);
    }
    wispi_add(text, ".");
}

static uint64_t excess_of(const comparison *all, uint64_t slow_sum, const spread *typical)
{
    uint64_t mean = mean_cell(slow_sum, all->slow_count).number,
             median = median_of(typical, all->durations.count);
    return mean - WISPI_MIN(median, mean);
}

/* Returns "preempted" or "blocked" if the thread's time off its core is most of the excess. */
static const char *add_off_core_cause(wispi_builder *text, const comparison *all, uint64_t excess,
                                      const ranked_cause *first)
{
    uint64_t preempted = excess_of(all, all->slow_off_core.preempted, &all->preempted);
    uint64_t blocked = excess_of(all, all->slow_off_core.blocked, &all->blocked);
    const char *state = preempted > blocked ? "preempted" : "blocked";
    if (2 * (preempted + blocked) <= excess)
        return NULL;
    add_formatted(text, "its thread was %s for ", state);
    add_duration(text, WISPI_MAX(preempted, blocked));
    wispi_add(text, " more than usual");
    if (first && first->slow->name != WISPI_NONE && !first->slow->is_elsewhere)
        add_formatted(text, ", and %.*s grew most", (int)WISPI_MIN(first->name.size, WISP_MAX_TEXT),
                      first->name.bytes);
    wispi_add(text, preempted > blocked ? ". Other work had its core."
                                        : ". `wisp report --blocked` tells on what.");
    return state;
}

/* `first` is NULL if no name took longer than usual. */
static void put_verdict(output *out, const comparison *all, wispi_string subject,
                        const ranked_cause *first)
{
    char bytes[2 * WISPI_MAX_RENDERED];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    cell slow = mean_cell(all->slow_total, all->slow_count);
    uint64_t median = median_of(&all->durations, all->durations.count);
    const char *off_core = NULL;
    wispi_add_bytes(&text, subject.bytes, subject.size);
    wispi_add(&text, " took ");
    add_duration(&text, slow.number);
    wispi_add(&text, all->slow_count > 1 ? " on average" : "");
    if (all->durations.count) {
        wispi_add(&text, " against a median of ");
        add_duration(&text, median);
        wispi_add(&text, ": ");
        if (exceeds(slow.number, median))
            off_core = add_off_core_cause(&text, all, slow.number - median, first);
        if (!off_core && first && exceeds(slow.number, median))
            add_cause(&text, first);
        else if (!off_core)
            wispi_add(&text, "nothing stands out.");
    } else {
        wispi_add(&text, ", and there is no whole one to compare it with.");
    }
    put_sentence(out, false, wispi_built(&text));
    put_fact(out, "off_core", NULL, off_core ? WORDS_CELL(off_core) : NO_CELL);
    put_fact(out, "slow_ns", NULL, slow);
    put_fact(out, "typical_ns", NULL, all->durations.count ? DURATION_CELL(median) : NO_CELL);
}

static const column columns[] = {
    {"name", "Name", true, 0},     {"excess_ns", "Excess", false, 0},
    {"self_ns", "Self", false, 1}, {"typical_ns", "Typical", false, 1},
    {"count", "Calls", false, 2},  {"typical_count", "Typical calls", false, 2},
    THREAD_COLUMNS(NULL),          {"own_thread", NULL, false, 0},
    {NULL, "Place", true, 3},      {"file", NULL, false, 0},
    {"line", NULL, false, 0},
};

static void put_cause(output *out, const wispi_trace *trace, const ranked_cause *row)
{
    static const wispi_site_info nowhere;
    bool is_span = row->slow->name != WISPI_NONE;
    const wispi_site_info *site = is_span ? wispi_site_at(trace, row->slow->site) : &nowhere;
    const wispi_track_info *track = wispi_track_at(trace, row->slow->track);
    char bytes[256];
    wispi_builder place = wispi_build(bytes, sizeof bytes);
    add_place(&place, trace, site);
    put_row(out,
            (cell[]){TEXT_CELL(row->name), DURATION_CELL(row->excess),
                     DURATION_CELL(row->typical + row->excess), DURATION_CELL(row->typical),
                     is_span ? VALUE_CELL(row->count) : NO_CELL,
                     is_span ? COUNT_CELL(row->typical_count) : NO_CELL, THREAD_CELLS(trace, track),
                     FLAG_CELL(!row->slow->is_elsewhere), TEXT_CELL(wispi_built(&place)),
                     string_cell(trace, site->file), line_cell(site)});
}

void put_causes(output *out, const wispi_trace *trace, const wispi_strings *names,
                const comparison *all, wispi_string subject)
{
    wispi_array ranked = rank_causes(trace, all, names);
    const ranked_cause *first = ranked.count ? ranked.items : NULL;
    uint64_t least = first && out->format == AS_TEXT ? first->excess / 100 : 0;
    put_verdict(out, all, subject, first);
    begin_table(out, "causes", columns, WISPI_COUNT(columns));
    EACH (ranked_cause, row, ranked)
        if (row->excess >= least)
            put_cause(out, trace, row);
    end_table(out);
    if (out->rows < ranked.count)
        put_sentence(out, false,
                     wispi_c_string("Causes under 1% of the first are left out; --json has all."));
    wispi_array_free(&ranked);
}
