/* Writes another tool's profile as a trace with samples, of one of its events. */
#ifndef PROFILES_BUILDER_H
#define PROFILES_BUILDER_H

#include "import/input.h"
#include "import/output.h"

typedef struct profile_builder {
    input_file *input;
    trace_output out;
    output_stream names, samples;

    /* The reader sets these. */
    const char *origin;      /* Such as "from a folded profile". */
    const char *stacks_note; /* A sentence on what the stacks do not tell, or NULL. */
    bool has_timeline;
    bool is_time;     /* Amounts are nanoseconds. */
    bool is_cpu_time; /* And those are of CPU time. */
    wispi_string unit;
    uint64_t wall_ns, lost;

    wispi_strings events;
    uint32_t chosen; /* Plus one. */

    uint32_t sites;
    wispi_map location_numbers, stack_numbers, task_numbers;
    wispi_array locations, stacks, tasks;
    wispi_strings task_names;
    uint64_t total, skipped[SKIPPED_KINDS];
    int64_t first_time;
    bool has_samples;
} profile_builder;

void begin_profile(profile_builder *profile, input_file *input, scratch_file *file);
void finish_profile(profile_builder *profile);

/* Lists an event, and tells whether it is the one to read: that which was asked for, or else the
 * first that `is_usual`. */
bool offer_event(profile_builder *profile, wispi_string name, bool is_usual);
/* False, with the error, if no event was the one. */
bool check_event(const profile_builder *profile);

typedef struct frame_name {
    wispi_string function, file, module;
    uint64_t line;
} frame_name;

/* These two return a location, from 1. */
uint32_t named_location(profile_builder *profile, frame_name name);
uint32_t location_in_module(profile_builder *profile, uint32_t module, uint64_t address);
/* Its functions are named later, from the file. */
uint32_t add_module(profile_builder *profile, wispi_string path, wispi_string build_id);

/* These two return a stack. Zero is the empty one. */
uint32_t inner_stack(profile_builder *profile, uint32_t caller, uint32_t location);
/* Takes an array of uint32_t, from the innermost out. */
uint32_t stack_of_locations(profile_builder *profile, const wispi_array *locations);

/* Returns a task, from 1. The last name that it is given holds. */
uint32_t profile_task(profile_builder *profile, uint32_t pid, uint32_t tid, wispi_string name);

typedef struct profile_sample {
    uint32_t task; /* Zero is the last, or if there is none, one for all threads. */
    uint32_t stack;
    int64_t time;
    uint64_t amount;
    uint64_t count; /* How many samples it stands for, or zero if that is not known. */
} profile_sample;

void add_sample(profile_builder *profile, profile_sample sample);
/* Adds a part of a call's cost that no sample has. The stack is of its caller and its callee. */
void add_cyclic_call(profile_builder *profile, uint32_t stack, uint64_t amount);

#endif
