/* The recorder and the hooks as `wisp record` preloads them. */
#define WISPI_PRELOADED 1
#define WISPI_UNHIDDEN(name) "next_" name
#if defined(__x86_64__) || defined(__aarch64__)
#define WISPI_TIMES_THREADS
#endif
#define WISP_FUNCTION_HOOKS
#define WISP_IMPLEMENTATION
#include "wisp.h"

/* NOLINTBEGIN(bugprone-suspicious-include): these need what is private to the recorder. */
#include "preload/recorder/bridge.c"
#include "preload/recorder/budget.c"
#include "preload/recorder/call_arguments.c"
#include "preload/recorder/patched_calls.c"
#include "preload/recorder/plan_requests.c"
#include "preload/recorder/probe_events.c"

#include "preload/recorder/heap_events.c"
#include "preload/recorder/runtime_events.c"
#include "preload/recorder/sampled_blocks.c"
#include "preload/recorder/thread_times.c"
#include "preload/recorder/unwinder.c"
/* NOLINTEND(bugprone-suspicious-include) */
