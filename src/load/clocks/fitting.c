/* Messages one way put a floor under a clock's correction, and those the other way a ceiling over
 * it. The fit is the straight line that stays furthest from both. */
#include "load/clocks/fitting.h"

#include "base/memory.h"
#include "load/clocks/delays.h"
#include "load/facts.h"

#include <math.h>
#include <stdlib.h>

/* No clock drifts by more than this. Files of one machine agree to within this many nanoseconds. */
#define MAX_DRIFT 0.05
#define SAME_CLOCK_NS 5000.0
/* Messages that no line fits to within this are not taken to tell of the clocks. */
#define MAX_MISFIT_NS 1e6

enum { SEARCH_STEPS = 80, SLOPES_TRIED = 16, MAX_SWEEPS = 100 };

/* The messages between a clock that is placed and one that is to be. Either may be NULL. */
typedef struct exchange {
    const clock_link *there, *back;
    double start, end; /* Of the second one's file. */
} exchange;

/* The corrections at time zero that a slope leaves possible. */
typedef struct band {
    double floor, ceiling;
} band;

static band band_at(const exchange *both, double slope)
{
    band found = {-INFINITY, INFINITY};
    wispi_array none = {0}, there = both->there ? both->there->delays : none,
                back = both->back ? both->back->delays : none;
    EACH (const delay, each, there)
        found.floor = fmax(found.floor, -each->ns - slope * (each->time + each->ns));
    EACH (const delay, each, back)
        found.ceiling = fmin(found.ceiling, each->ns - slope * each->time);
    return found;
}

static double width_at(const exchange *both, double slope)
{
    band found = band_at(both, slope);
    return found.ceiling - found.floor;
}

/* The width is concave in the slope. */
static double widest_slope(const exchange *both)
{
    double low = -MAX_DRIFT, high = MAX_DRIFT;
    for (int i = 0; i < SEARCH_STEPS; i++) {
        double third = (high - low) / 3;
        if (width_at(both, low + third) < width_at(both, high - third))
            low += third;
        else
            high -= third;
    }
    return (low + high) / 2;
}

/* Goes from a slope that the messages allow towards another, as far as they do. */
static double last_possible(const exchange *both, double inside, double outside)
{
    for (int i = 0; i < SEARCH_STEPS; i++) {
        double middle = (inside + outside) / 2;
        *(width_at(both, middle) >= 0 ? &inside : &outside) = middle;
    }
    return inside;
}

/* How far any line that the messages allow is from the chosen one, at either end of the file. */
static double error_of(const exchange *both, clock_fit fit, double low, double high)
{
    const double times[] = {both->start, both->end};
    double error = 0;
    for (int i = 0; i <= SLOPES_TRIED; i++) {
        double slope = low + (high - low) * i / (double)SLOPES_TRIED;
        band found = band_at(both, slope);
        for (size_t end = 0; end < WISPI_COUNT(times); end++) {
            double chosen = fit.offset + (fit.drift - slope) * times[end];
            error = fmax(error, fmax(fabs(found.floor - chosen), fabs(found.ceiling - chosen)));
        }
    }
    return error;
}

/* A drift is not assumed unless the messages need one. */
static clock_fit fit_pair(const exchange *both, bool is_one_host)
{
    band level = band_at(both, 0);
    if (is_one_host && level.floor <= SAME_CLOCK_NS && level.ceiling >= -SAME_CLOCK_NS)
        return (clock_fit){.error = fmax(fmax(level.floor, -level.ceiling), 0)};
    if (!both->there || !both->back)
        return (clock_fit){.offset = fmin(fmax(level.floor, 0), level.ceiling), .error = INFINITY};
    double best = widest_slope(both);
    if (width_at(both, best) < -MAX_MISFIT_NS)
        return (clock_fit){.error = INFINITY};
    double low = last_possible(both, best, -MAX_DRIFT), high = last_possible(both, best, MAX_DRIFT);
    clock_fit fit = {.drift = low <= 0 && high >= 0 ? 0 : (low + high) / 2};
    band found = band_at(both, fit.drift);
    fit.offset = (found.floor + found.ceiling) / 2;
    fit.error = error_of(both, fit, low, high);
    return fit;
}

typedef struct fitter {
    const wispi_trace *trace;
    clock_links links;
    clock_fit *fits;
    double *starts, *ends; /* By source, before it is moved. */
    bool *is_placed;
    wispi_array *neighbours; /* By source: uint32_t. */
    wispi_array offers;      /* A heap by error, of a placed source and one to place by it. */
} fitter;

static clock_fit fit_between(const fitter *self, uint32_t placed, uint32_t other)
{
    const wispi_source *sources = self->trace->sources.items;
    exchange both = {find_link(&self->links, placed, other), find_link(&self->links, other, placed),
                     self->starts[other], self->ends[other]};
    clock_fit base = self->fits[placed];
    clock_fit fit =
        fit_pair(&both, !strcmp(sources[placed].header.host, sources[other].header.host));
    return (clock_fit){.offset = base.offset + fit.offset * (1 + base.drift),
                       .drift = fmin(fmax((1 + base.drift) * (1 + fit.drift) - 1, -0.5), 0.5),
                       .error = base.error + fit.error};
}

/* Each clock is placed by the neighbour that leaves it the least error. */
static void place_from(fitter *self, uint32_t first)
{
    wispi_heap_push(&self->offers, 0, first, first);
    while (self->offers.count) {
        wispi_ranked offer = wispi_heap_pop(&self->offers);
        uint32_t next = (uint32_t)offer.item;
        if (self->is_placed[next])
            continue;
        if (next != first)
            self->fits[next] = fit_between(self, (uint32_t)offer.tie, next);
        self->is_placed[next] = true;
        EACH (uint32_t, other, self->neighbours[next])
            if (!self->is_placed[*other])
                wispi_heap_push(&self->offers,
                                (uint64_t)fmin(fit_between(self, next, *other).error, 1e18), next,
                                *other);
    }
}

static double earliness(const fitter *self, const clock_link *link)
{
    clock_fit from = self->fits[link->from], to = self->fits[link->to];
    double most = 0;
    EACH (const delay, each, link->delays)
        most = fmax(most, from.offset + each->time * (1 + from.drift) - to.offset -
                              (each->time + each->ns) * (1 + to.drift));
    return most;
}

/* The other links may still have early messages, so their receivers move later. If that never ends,
 * no straight lines fit, and the clocks stay as they were. */
static void delay_receivers(fitter *self)
{
    size_t size = self->trace->sources.count * sizeof *self->fits;
    clock_fit *before = memcpy(allocate(1, size), self->fits, size);
    bool has_moved = true;
    for (int sweep = 0; sweep < MAX_SWEEPS && has_moved; sweep++) {
        has_moved = false;
        EACH (const clock_link, link, self->links.links) {
            double early = earliness(self, link);
            self->fits[link->to].offset += early > 0 ? early + 1 : 0;
            self->fits[link->to].error += early > 0 ? early + 1 : 0;
            has_moved |= early > 0;
        }
    }
    if (has_moved)
        memcpy(self->fits, before, size);
    free(before);
}

static void measure_files(fitter *self)
{
    const wispi_trace *trace = self->trace;
    const wispi_source *sources = trace->sources.items;
    self->starts = allocate(trace->sources.count, sizeof(double));
    self->ends = allocate(trace->sources.count, sizeof(double));
    for (size_t i = 0; i < trace->sources.count; i++)
        self->starts[i] = (double)wispi_time_of_ns(sources + i, wispi_start_ns(sources + i));
    EACH (const wispi_process_info, process, trace->processes)
        self->ends[process->source] = fmax(self->ends[process->source], (double)process->last_time);
}

/* The trace still begins at time zero. Each offset becomes the one at its own file's start. */
static void move_clocks(wispi_trace *trace, clock_fit *fits, const double *starts)
{
    wispi_source *sources = trace->sources.items;
    double first = INFINITY;
    for (size_t i = 0; i < trace->sources.count; i++)
        first = fmin(first, starts[i] * (1 + fits[i].drift) + fits[i].offset);
    for (size_t i = 0; i < trace->sources.count; i++) {
        double shift = (fits[i].offset - first) / (1 + fits[i].drift);
        sources[i].zero_ns -= (uint64_t)llround(fmin(fmax(shift, -1e18), 1e18));
        sources[i].drift = fits[i].drift;
        fits[i].offset += fits[i].drift * starts[i];
    }
    trace->end = 0;
    wispi_time_trace(trace);
}

static bool has_shared_sites(const wispi_trace *trace)
{
    for (uint32_t i = 0; i < trace->sites.ends.count; i++)
        if ((wispi_site_at(trace, i)->flags & (WISPI_SITE_SHARED | WISPI_SITE_ANY_WAKE)) ==
            WISPI_SITE_SHARED)
            return true;
    return false;
}

/* Separate runs of one program have the same queues, but sent each other nothing. */
static bool has_rank_twice(const wispi_trace *trace)
{
    wispi_map sources = {0};
    bool is_twice = false;
    for (uint32_t i = 0; i < trace->processes.count; i++) {
        int64_t rank = number_in_fact(trace, i, WISPI_RANK_FACT);
        uint32_t *source = wispi_map_at(&sources, (uint64_t)rank),
                 own = wispi_process_at(trace, i)->source + 1;
        is_twice |= rank >= 0 && *source && *source != own;
        *source = own;
    }
    wispi_map_free(&sources);
    return is_twice;
}

static void fit_all(fitter *self)
{
    size_t count = self->trace->sources.count;
    self->is_placed = allocate(count, sizeof *self->is_placed);
    self->neighbours = allocate(count, sizeof *self->neighbours);
    EACH (const clock_link, link, self->links.links) {
        *WISPI_PUSH(uint32_t, self->neighbours[link->from]) = link->to;
        if (!find_link(&self->links, link->to, link->from))
            *WISPI_PUSH(uint32_t, self->neighbours[link->to]) = link->from;
    }
    for (uint32_t i = 0; i < count; i++) {
        if (self->is_placed[i])
            continue;
        self->fits[i].error = i ? INFINITY : 0;
        place_from(self, i);
    }
    delay_receivers(self);
    EACH (const clock_link, link, self->links.links) {
        self->fits[link->to].early = fmax(self->fits[link->to].early, earliness(self, link));
        self->fits[link->from].messages += link->messages;
        self->fits[link->to].messages += link->messages;
    }
    for (size_t i = 0; i < count; i++)
        wispi_array_free(self->neighbours + i);
    wispi_array_free(&self->offers);
    free(self->neighbours);
    free(self->is_placed);
}

void fit_clocks(wispi_trace *trace)
{
    if (trace->sources.count < 2 || !has_shared_sites(trace) || has_rank_twice(trace))
        return;
    fitter self = {.trace = trace, .links = find_delays(trace)};
    if (self.links.links.count) {
        self.fits = wispi_extend(&trace->clock_fits, sizeof(clock_fit), trace->sources.count);
        measure_files(&self);
        fit_all(&self);
        move_clocks(trace, self.fits, self.starts);
    }
    free(self.starts);
    free(self.ends);
    free_links(&self.links);
}
