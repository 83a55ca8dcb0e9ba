/* Each OpenMP thread's stack of spans, and its memory for tasks. */
#include "preload/libraries/openmp.h"

#include <stdio.h>

enum { FIRST_FRAMES = 64, RECORDS_AT_ONCE = 256 };

WISPI_THREAD_LOCAL omp_thread *current_omp_thread;
uintptr_t runtime_start, runtime_end;

/* A thread's records may outlive it, so its state goes to the next new thread. */
static omp_thread *idle_threads;

static void make_idle(omp_thread *first, omp_thread *last)
{
    last->next_idle = WISPI_LOAD(&idle_threads);
    while (!WISPI_CAS(&idle_threads, &last->next_idle, first))
        continue;
}

omp_thread *start_omp_thread(void)
{
    omp_thread *self = WISPI_SWAP(&idle_threads, NULL), *last = self;
    while (last && last->next_idle)
        last = last->next_idle;
    if (last != self)
        make_idle(self->next_idle, last);
    return current_omp_thread = self ? self : take_memory(sizeof *self);
}

void on_thread_begin(int type, ompt_data *data)
{
    static uint32_t workers;
    omp_thread *self = this_omp_thread();
    char name[32];
    (void)data;
    if (!self || type != THREAD_WORKER)
        return;
    this_thread.is_in_openmp = self->is_worker = true;
    wisp_thread_name(name,
                     (size_t)snprintf(name, sizeof name, "OpenMP %u", WISPI_ADD(&workers, 1u)));
}

void on_thread_end(ompt_data *data)
{
    omp_thread *self = current_omp_thread;
    (void)data;
    if (!self)
        return;
    end_frames(self, 0);
    current_omp_thread = NULL;
    self->is_worker = false;
    make_idle(self, self);
}

bool refill_records(omp_thread *self)
{
    if (WISPI_LOAD(&self->returned_records)) {
        self->free_records = WISPI_SWAP(&self->returned_records, NULL);
        return true;
    }
    omp_record *records = take_memory(RECORDS_AT_ONCE * sizeof *records);
    for (size_t i = 0; records && i < RECORDS_AT_ONCE; i++) {
        records[i].owner = self;
        free_record(self, records + i);
    }
    return records;
}

void return_record(omp_record *record)
{
    record->next = WISPI_LOAD(&record->owner->returned_records);
    while (!WISPI_CAS(&record->owner->returned_records, &record->next, record))
        continue;
}

uint64_t take_ids(omp_thread *self)
{
    static uint64_t taken;
    return self->last_id = WISPI_ADD(&taken, IDS_AT_ONCE) - IDS_AT_ONCE + 1;
}

bool grow_frames(omp_thread *self)
{
    uint32_t room = self->room ? 2 * self->room : FIRST_FRAMES;
    omp_frame *frames = take_memory(room * sizeof *frames);
    if (!frames)
        return false;
    if (self->room)
        memcpy(frames, self->frames, self->room * sizeof *frames);
    return_memory(self->frames, self->room * sizeof *frames);
    self->frames = frames;
    self->room = room;
    return true;
}

wisp_site *learn_construct(omp_thread *self, known_construct *entry, const char *kind,
                           uint32_t flags, const void *return_address)
{
    unsigned closed = WISPI_LOAD(&libraries_closed);
    if (self->libraries_closed != closed)
        memset(self->constructs, 0, sizeof self->constructs);
    self->libraries_closed = closed;
    *entry = (known_construct){return_address, kind, find_construct(kind, flags, return_address)};
    return entry->site;
}

void end_frames(omp_thread *self, uint32_t depth)
{
    while (self->depth > depth) {
        end_runtime_span(top_frame(self)->token, NOW);
        pop_frame(self);
    }
}
