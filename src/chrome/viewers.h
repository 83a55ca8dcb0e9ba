/* What the viewers of timelines need alike, whatever the format. */
#ifndef WISPI_VIEWERS_H
#define WISPI_VIEWERS_H

#include "reader/events/walk.h"
#include "reader/index/render.h"

/* Ids must be distinct, positive and below 2^31. A system's are reused, and may be larger. */
typedef struct wispi_viewer_ids {
    wispi_map taken;
    uint32_t next_spare;
} wispi_viewer_ids;

/* Zero gets a spare one. */
WISPI_INTERNAL uint32_t wispi_distinct_id(wispi_viewer_ids *ids, bool is_thread, uint64_t wanted);

/* A trace may have millions of fibers, so a writer caches what it says of only this many. */
enum { WISPI_CACHED_FIBERS = 4096 };

/* Returns how many sites are worth caching. Each of the rest stands for one fiber's runs. */
WISPI_INTERNAL size_t wispi_sites_to_cache(const wispi_trace *trace);

typedef void wispi_argument_output(void *context, wispi_string key, wispi_value value);

/* A span's arguments, work and remark, under distinct keys. */
WISPI_INTERNAL void wispi_list_arguments(const wispi_trace *trace, const wispi_event *end,
                                         wispi_builder *scratch, wispi_argument_output *write,
                                         void *context);

#endif
