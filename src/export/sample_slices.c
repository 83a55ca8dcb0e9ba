#include "export/sample_slices.h"

#include "base/memory.h"
#include "chrome/chrome.h"
#include "query/stacks.h"

/* Perfetto nests no deeper. */
enum { MAX_FRAMES = 250 };

typedef struct sampled_thread {
    wispi_array open; /* wispi_span */
    int64_t deadline;
    bool is_waiting; /* It is among the deadlines, perhaps with an earlier one. */
} sampled_thread;

static void write_slice(sample_slices *slices, uint32_t kind, uint32_t track, wispi_span *span,
                        int64_t time)
{
    slices->write(slices->context, &(wispi_event){.kind = kind,
                                                  .site = span->site,
                                                  .track = track,
                                                  .lane = WISPI_SAMPLE_LANE,
                                                  .time = time,
                                                  .span = span});
}

static void end_slices(sample_slices *slices, uint32_t track, size_t keep, int64_t time)
{
    wispi_array *open = &WISPI_AT(sampled_thread, slices->threads, track)->open;
    while (open->count > keep)
        write_slice(slices, WISPI_END, track, WISPI_AT(wispi_span, *open, --open->count), time);
}

static bool is_same_function(const wispi_trace *trace, uint32_t a, uint32_t b)
{
    return wispi_site_at(trace, a)->name == wispi_site_at(trace, b)->name;
}

void slice_sample(sample_slices *slices, const wispi_event *sample)
{
    const wispi_trace *trace = slices->filter->trace;
    sampled_thread *thread = item_at(&slices->threads, sizeof *thread, sample->track);
    list_frames(trace, sample->stack, &slices->frames);
    const uint32_t *frames = slices->frames.items;
    size_t count = slices->frames.count, depth = WISPI_MIN(count, (size_t)MAX_FRAMES), same = 0;
    while (same < WISPI_MIN(depth, thread->open.count) &&
           is_same_function(trace, WISPI_AT(wispi_span, thread->open, same)->site,
                            frames[count - 1 - same]))
        same++;
    end_slices(slices, sample->track, same, sample->time);
    for (; same < depth; same++) {
        wispi_span *span = WISPI_PUSH(wispi_span, thread->open);
        *span = (wispi_span){.start = sample->time, .site = frames[count - 1 - same]};
        write_slice(slices, WISPI_BEGIN, sample->track, span, sample->time);
    }
    /* The next sample may be a little late without the thread having stopped. */
    int64_t deadline = sample->time + sample->duration + sample->duration / 4;
    thread->deadline = WISPI_MAX(thread->deadline, WISPI_MIN(deadline, slices->filter->range.to));
    if (!thread->is_waiting)
        wispi_heap_push(&slices->deadlines, (uint64_t)thread->deadline, 0, sample->track);
    thread->is_waiting = true;
}

int64_t next_slice_end(const sample_slices *slices)
{
    return slices->deadlines.count ? (int64_t)wispi_heap_top(&slices->deadlines)->rank : INT64_MAX;
}

void end_due_slices(sample_slices *slices)
{
    wispi_ranked due = wispi_heap_pop(&slices->deadlines);
    sampled_thread *thread = WISPI_AT(sampled_thread, slices->threads, due.item);
    thread->is_waiting = thread->deadline > (int64_t)due.rank;
    if (thread->is_waiting)
        wispi_heap_push(&slices->deadlines, (uint64_t)thread->deadline, 0, due.item);
    else
        end_slices(slices, (uint32_t)due.item, 0, thread->deadline);
}

void free_sample_slices(sample_slices *slices)
{
    EACH (sampled_thread, thread, slices->threads)
        wispi_array_free(&thread->open);
    wispi_array_free(&slices->threads);
    wispi_array_free(&slices->deadlines);
    wispi_array_free(&slices->frames);
}
