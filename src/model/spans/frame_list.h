/* Which frames does the trace hold? */
#ifndef SPANS_FRAME_LIST_H
#define SPANS_FRAME_LIST_H

#include "query/filter.h"

typedef struct frame {
    uint64_t index;
    int64_t start, end;
    uint32_t set; /* A string. */
    uint32_t process;
    uint32_t track;  /* Its own thread: the one that ended it. */
    bool is_partial; /* Some of that thread's events in it are missing. */
} frame;

/* Gives the frame that an event ends. For a begin, it gives a frame of no length. */
frame read_frame(const wispi_trace *trace, const wispi_event *event);

/* A range takes only the frames that lie wholly in it. */
static inline bool is_frame_within(const frame *one, wispi_range range)
{
    return one->start >= range.from && one->end <= range.to;
}

typedef struct frame_list {
    uint32_t set;       /* A string, or WISPI_NONE if there is no such set. */
    wispi_array frames; /* frame: the set's finished ones, by process and then by time. */
    wispi_array open;   /* frame: those that had no end when recording ended. */
    wispi_array sets;   /* uint32_t: the names of all sets, as they were met. */
} frame_list;

/* With a NULL `set`: the set "frame", or else the first. Filters choose among spans, so all that
 * they ask of a frame is that it lies in their range, and that its process has a visible thread. */
frame_list find_frames(const trace_filter *filter, const char *set);
void free_frames(frame_list *list);

static inline int64_t frame_duration(const frame *one)
{
    return one->end - one->start;
}

#endif
