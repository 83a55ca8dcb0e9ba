/* What the interposers for exec, close, sigaction and seccomp need of the preloaded recorder. */
#ifndef PRELOAD_BRIDGE_H
#define PRELOAD_BRIDGE_H

#include "format/layout.h"
#include "preload/interpose.h"

#include <pthread.h>

/* Runs it behind a guard, on a stack with room. False if the recorder is confined. */
bool run_guarded(void (*work)(void *context), void *context);
/* The same with no guard, for work that takes the lock by itself. */
bool run_aside(void (*work)(void *context), void *context);
/* Is this thread doing the recorder's own work? */
bool is_in_recorder(void);

/* They surround a system call outside a guard. On false, none may be made. */
bool try_system_calls(void);
void end_system_calls(void);

/* These come before and after a seccomp filter is put in force, if it would forbid our calls. */
void confine_recorder(bool binds_all_threads, bool forbids_clock);
void release_recorder(bool forbade_clock);

/* For a constructor that may run before the recorder's own. */
void start_recorder(void);
/* Is there a recording that the environment asked for? The rest need one. */
bool is_recording(void);
/* Does it want more of a program than the events that it gives by itself? */
bool wants_probes(void);
/* False if the program has wisp.h in it. */
bool is_only_recorder(void);
/* This one needs no recording. */
bool is_probe_wanted(uint32_t probe);
/* The kernel stops sampling a program that gains privileges. */
bool is_sampled(void);
void note_gap(uint32_t gap);
/* The number that the trace's handle last had. */
int last_trace_handle(void);

/* Takes the result of a call that names a thread, and returns it. */
int note_thread_name(int error, pthread_t thread, const char *name);

/* The rest are called behind a guard. */
bool is_trace(int handle);
/* Negative if it has been closed, and cannot be opened again. */
int trace_handle(void);
/* Could a program that we start open it by its path? */
bool is_trace_at_path(void);
void rename_recorded_thread(uint64_t tid, const char *name);
bool is_readable(const void *bytes, size_t size);
void note_escape(uint32_t gap, const char *program, const char *why);

/* Takes our handler of SIGBUS away, if it is there, and puts it back. */
bool release_faults(void);
void catch_faults(void);

#endif
