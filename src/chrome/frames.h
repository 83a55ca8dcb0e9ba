/* Each set of frames is a row of slices. A frame's begin or end may be lost or filtered out, and
 * the row is kept balanced and in time order all the same. */
#ifndef WISPI_FRAME_SLICES_H
#define WISPI_FRAME_SLICES_H

#include "reader/events/walk.h"

/* A slice's begin or end. */
typedef struct wispi_frame_step {
    uint32_t process;
    uint32_t name; /* The set's: a string. */
    uint64_t index;
    int64_t time;
    const char *remark; /* On an end. May be NULL. */
    bool begins;
} wispi_frame_step;

/* Set the first two, and zero the rest. */
typedef struct wispi_frame_slices {
    void (*write)(void *context, const wispi_frame_step *step);
    void *context;
    wispi_array sets;  /* wispi_frame_step: the last of each. */
    wispi_map numbers; /* By process and name, plus one. */
} wispi_frame_slices;

/* No step comes earlier than `last_time`, which is that of the last event written. */
WISPI_INTERNAL void wispi_slice_frame(wispi_frame_slices *frames, const wispi_trace *trace,
                                      const wispi_event *event, int64_t last_time);
/* Ends the frames that are open, and frees the sets. */
WISPI_INTERNAL void wispi_end_frame_slices(wispi_frame_slices *frames, int64_t last_time);

#endif
