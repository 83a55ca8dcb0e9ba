#include "model/sched/wait_ranking.h"

#include "base/memory.h"
#include "format/settings.h"
#include "model/profile/blocked_time.h"
#include "query/stacks.h"

#include <stdlib.h>

enum { POOL_SIZE = 4 };

typedef enum {
    FOR_NOTHING_ELSE,
    FOR_EVENTS,
    FOR_A_SIGN,
    FOR_TIME_OR_INPUT,
    FOR_OWN_LOCK,
    PURPOSES
} wait_purpose;

/* A function, its callers and a call, with any target. */
typedef struct wait_group {
    wait_purpose purpose;
    uint32_t threads, targets;
    bool is_listed;        /* As one idle row. */
    uint64_t ns, lives_ns; /* The second is all the time of its threads. */
} wait_group;

/* What a stack tells. */
typedef struct wait_place {
    uint32_t frame;
    uint32_t path; /* From 1: it stands for that function and its callers. */
    bool takes_lock, takes_own_lock;
} wait_place;

typedef struct tallied_row {
    wait_row row;
    uint32_t group;
    uint64_t leading_ns; /* Of its stack. */
} tallied_row;

typedef struct ranker {
    const trace_filter *filter;
    wait_ranking result;
    wispi_array groups, rows, frames;
    wispi_array places;      /* wait_place, by stack. */
    wispi_array stack_times; /* uint64_t */
    wispi_map functions, paths, target_numbers, group_numbers, row_numbers, stack_numbers,
        group_threads, row_threads;
    uint64_t *lives; /* By track: its CPU time and blocked time. */
} ranker;

static bool is_taking_lock(ranker *self)
{
    const wispi_trace *trace = self->filter->trace;
    EACH (uint32_t, frame, self->frames) {
        wispi_string name = wispi_trace_string(trace, wispi_site_at(trace, *frame)->name);
        if (wispi_is_among(name, "*cond_*wait*,*ondvar*,*condition_variable*"))
            return false;
        if (wispi_is_among(name,
                           "*utex*lock*,*rwlock*,*RwLock*,*lock_wait*,*lock_contended*,take_gil"))
            return true;
        if (!is_runtime_frame(trace, *frame))
            break;
    }
    return false;
}

/* Servers build locks of their own on latches and semaphores, and name them so. */
static bool is_named_for_lock(wispi_string name)
{
    const char *end = memchr(name.bytes, '(', name.size);
    name.size = end ? (size_t)(end - name.bytes) : name.size;
    return wispi_is_among(name, "*lock*") &&
           !wispi_is_among(name, "*block*,*clock*,*unlock*,*lock*free*");
}

static wait_place place_of(ranker *self, uint32_t stack)
{
    enum { FRAMES_FOR_LOCK = 6 };
    const wispi_trace *trace = self->filter->trace;
    wait_place *place = item_at(&self->places, sizeof *place, stack);
    size_t own = 0;
    if (place->path)
        return *place;
    list_frames(trace, stack, &self->frames);
    *place = (wait_place){own_frame(trace, stack), 1, is_taking_lock(self), false};
    EACH (uint32_t, frame, self->frames) {
        const wispi_site_info *site = wispi_site_at(trace, *frame);
        if (*frame != place->frame && (!own || is_runtime_frame(trace, *frame)))
            continue;
        uint32_t function =
            wispi_map_index(&self->functions, wispi_key(site->name, site->category));
        if (own++ <= CALLERS_OF_WAIT)
            place->path = wispi_map_index(&self->paths, wispi_key(place->path, function)) + 2;
        place->takes_own_lock |=
            own <= FRAMES_FOR_LOCK && is_named_for_lock(wispi_trace_string(trace, site->name));
    }
    return *place;
}

static wait_purpose purpose_of(const wait_place *place, const blocked_time *piece)
{
    bool is_file = piece->target.size && *piece->target.bytes == '/' &&
                   !wispi_is_among(piece->target, "/dev/pts/*,/dev/tty*");
    bool polls = wispi_is_among(piece->call, "poll,ppoll,select,pselect6");
    if (place->takes_own_lock && !place->takes_lock && wispi_is_among(piece->call, "futex*,sem*"))
        return FOR_OWN_LOCK;
    if (place->takes_own_lock && wispi_is_among(piece->call, "epoll_*"))
        return FOR_NOTHING_ELSE;
    if (wispi_is_among(piece->call, "epoll_*,accept*,pause,rt_sig*") ||
        wispi_is_among(piece->target, "*listening on*") ||
        wispi_is_among(piece->target, "[eventfd],[signalfd],[timerfd],inotify"))
        return FOR_EVENTS;
    if (wispi_is_among(piece->call, "futex*"))
        return place->takes_lock ? FOR_NOTHING_ELSE : FOR_A_SIGN;
    if (wispi_is_among(piece->call,
                       "wait4,waitid,io_getevents,io_uring_enter,msgrcv,mq_timedreceive") ||
        (polls && !piece->target.size))
        return FOR_A_SIGN;
    return polls || (!is_file &&
                     wispi_is_among(piece->call, "*sleep,restart_syscall,read,readv,recv*,sem*"))
               ? FOR_TIME_OR_INPUT
               : FOR_NOTHING_ELSE;
}

static bool has_accepted_frame(ranker *self, uint32_t stack)
{
    list_frames(self->filter->trace, stack, &self->frames);
    EACH (uint32_t, frame, self->frames)
        if (accepts_frame(self->filter, *frame))
            return true;
    return false;
}

static void add_piece(void *context, const blocked_time *piece)
{
    ranker *self = context;
    const wispi_trace *trace = self->filter->trace;
    self->lives[piece->track] += piece->ns;
    if (!accepts_every_frame(self->filter) && !has_accepted_frame(self, piece->stack))
        return;
    wait_place where = place_of(self, piece->stack);
    wispi_string name = target_name(trace, piece);
    uint32_t call = wispi_intern(&self->result.texts, piece->call),
             target = wispi_intern(&self->result.texts, name);
    wait_purpose purpose = purpose_of(&where, piece);
    uint32_t number =
        wispi_map_index(&self->group_numbers, wispi_key(where.path, call * PURPOSES + purpose));
    /* Addresses tell a reader nothing, so they share a row. */
    uint32_t place = wispi_map_index(
        &self->row_numbers, wispi_key(number, wispi_is_among(name, "0x*") ? UINT32_MAX : target));
    bool is_new_target = !(*wispi_map_at(&self->target_numbers, wispi_key(number, target)))++;
    wait_group *group = item_at(&self->groups, sizeof *group, number);
    tallied_row *tally = item_at(&self->rows, sizeof *tally, place);
    uint64_t *of_stack =
        item_at(&self->stack_times, sizeof *of_stack,
                wispi_map_index(&self->stack_numbers, wispi_key(place, piece->stack)));
    group->purpose = purpose;
    group->targets += is_new_target;
    group->threads += !(*wispi_map_at(&self->group_threads, wispi_key(number, piece->track)))++;
    group->ns += piece->ns;
    tally->group = number;
    tally->row.call = call;
    tally->row.target = target;
    tally->row.targets += is_new_target;
    tally->row.threads += !(*wispi_map_at(&self->row_threads, wispi_key(place, piece->track)))++;
    tally->row.ns += piece->ns;
    if ((*of_stack += piece->ns) > tally->leading_ns) {
        tally->leading_ns = *of_stack;
        tally->row.stack = piece->stack;
        tally->row.frame = where.frame;
    }
}

/* A lock or a disk always holds a thread up, and an event loop's wait never does. In between, it is
 * idle if its threads do little else. */
static wait_verdict judge(const wait_group *group)
{
    double share = (double)group->ns / (double)WISPI_MAX(group->lives_ns, 1);
    bool is_pool = group->threads >= POOL_SIZE;
    if (group->purpose == FOR_EVENTS ||
        (group->purpose == FOR_A_SIGN && share >= (is_pool ? 0.5 : 0.9)))
        return WAIT_IS_IDLE;
    if (group->purpose == FOR_OWN_LOCK) /* The idle threads of Python wait for one too. */
        return is_pool && share >= 0.99 ? WAIT_SEEMS_IDLE : WAIT_HOLDS_UP;
    return group->purpose == FOR_TIME_OR_INPUT && share >= (is_pool ? 0.9 : 0.99) ? WAIT_SEEMS_IDLE
                                                                                  : WAIT_HOLDS_UP;
}

static int in_ranking_order(const void *first, const void *second)
{
    const wait_row *a = first, *b = second;
    int order = COMPARE(a->verdict, b->verdict);
    order = order ? order : COMPARE(b->ns, a->ns);
    return order ? order : COMPARE(wispi_key(a->stack, a->target), wispi_key(b->stack, b->target));
}

static void list_rows(ranker *self)
{
    wait_group *groups = self->groups.items;
    const wispi_map *threads = &self->group_threads;
    for (size_t i = 0; threads->count && i <= threads->mask; i++)
        if (threads->entries[i].taken)
            groups[threads->entries[i].key >> 32].lives_ns +=
                self->lives[(uint32_t)threads->entries[i].key];
    EACH (tallied_row, tally, self->rows) {
        wait_group *group = groups + tally->group;
        if (group->is_listed)
            continue;
        wait_row *row = WISPI_PUSH(wait_row, self->result.rows);
        *row = tally->row;
        if ((row->verdict = judge(group)) == WAIT_HOLDS_UP)
            continue;
        row->ns = group->ns;
        row->threads = group->threads;
        row->targets = group->targets;
        group->is_listed = true;
    }
    sort_items(&self->result.rows, sizeof(wait_row), in_ranking_order);
}

wait_ranking rank_waits(const trace_filter *filter)
{
    ranker self = {.filter = filter,
                   .lives = allocate(filter->trace->tracks.count, sizeof(uint64_t))};
    uint64_t cpu_ns;
    bool knows_lives =
        sum_cpu_time(filter, &cpu_ns, self.lives) || !(filter->within.count || filter->tests.count);
    visit_blocked_time(filter, add_piece, &self);
    /* Inside a span that was asked about, a thread has work. */
    EACH (wait_group, group, self.groups)
        group->purpose = knows_lives ? group->purpose : FOR_NOTHING_ELSE;
    list_rows(&self);
    wispi_array *arrays[] = {&self.groups, &self.rows, &self.frames, &self.places,
                             &self.stack_times};
    wispi_map *maps[] = {&self.functions,     &self.paths,       &self.target_numbers,
                         &self.group_numbers, &self.row_numbers, &self.stack_numbers,
                         &self.group_threads, &self.row_threads};
    for (size_t i = 0; i < WISPI_COUNT(arrays); i++)
        wispi_array_free(arrays[i]);
    for (size_t i = 0; i < WISPI_COUNT(maps); i++)
        wispi_map_free(maps[i]);
    free(self.lives);
    return self.result;
}

void free_wait_ranking(wait_ranking *ranking)
{
    wispi_array_free(&ranking->rows);
    wispi_strings_free(&ranking->texts);
}
