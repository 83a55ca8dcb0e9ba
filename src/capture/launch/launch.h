/* Records a program, and all that it starts, into one trace file. */
#ifndef LAUNCH_LAUNCH_H
#define LAUNCH_LAUNCH_H

#include "capture/launch/children.h"
#include "capture/launch/runtimes.h"
#include "capture/sampling/sampler.h"
#include "capture/trigger/triggers.h"
#include "os/os.h"
#include "util/containers.h"

typedef struct launch_request {
    char **command;
    wisp_options options;  /* Its path, categories, paused and limit. */
    wispi_array *patterns; /* call_pattern */
    watcher *watch;
    uint32_t max_depth;
    int64_t min_ns;
    uint32_t probes;      /* WISPI_PROBE_HEAP and its like. */
    uint64_t heap_sample; /* As in wispi_probes. */
    double budget; /* The share that patched calls may add to the CPU time, or zero for any. */
    sampling_request sampling; /* Its duration is that of the whole recording. */
    bool preloads, waits_for_all, is_quiet, forces;
} launch_request;

typedef struct launch_result {
    program_end end;
    uint64_t bytes, events, lost;
    size_t patched; /* Functions. */
    const char
        *silence;     /* If no thread reached Wisp: why, in words that follow the program's name. */
    bool lacks_lines; /* There are named functions, and none has a file. */
    sampling_outcome sampling;
    bool has_agent;     /* So the obstacle does not apply to --calls. */
    bool has_allocator; /* Nor to --heap. */
    bool was_unsampled; /* The kernel told of none of its code. */
    char obstacle[512]; /* Empty, or what keeps the probes out, in words that follow its name. */
    wispi_strings heap_faults; /* Sentences on heaps that were not recorded. To be freed. */
    runtime_outcome runtimes;
    char path[WISPI_MAX_PATH];
    char json_path[WISPI_MAX_PATH]; /* Empty unless the path asked for JSON. */
} launch_result;

/* If the program cannot be run, says why and exits as a shell would, leaving the last trace. */
void launch(const launch_request *request, launch_result *result);

/* Records the running process that the request names, until that ends, the time is up or Ctrl-C. */
void attach(const launch_request *request, launch_result *result);

#endif
