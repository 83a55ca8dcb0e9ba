/* How `wisp record` talks to its agent: a recorder that needs no loader and no C library, which it
 * puts into a running or static program. This never enters a trace. */
#ifndef FORMAT_AGENT_H
#define FORMAT_AGENT_H

#include "format/patch_plan.h"

#define AGENT_FILE "libwisp-agent.so"
#define DESK_SECTION "wisp_desk"

/* A thread of the program runs one when it is sent to the agent's entry. */
typedef enum {
    ERRAND_ARRIVE, /* Joins the trace that has the handle. */
    ERRAND_PLACE,  /* Maps the plan that has the handle, for the module. */
    ERRAND_STOP,   /* Ends the recording. After that, the agent changes no code. */
    ERRAND_DEPART  /* Frees all but its own image. No thread may be in it, or come to it again. */
} errand_kind;

/* The agent asks no loader where the modules are, so `wisp record` adds each to this table. */
typedef struct listed_module {
    uint64_t start, end, bias;
    uint32_t id_size;
    char build_id[68], path[1024];
} listed_module;

typedef struct module_list {
    uint64_t count;
    listed_module modules[2048]; /* The newest one at an address counts. */
} module_list;

typedef struct agent_desk {
    uint32_t errand, has_succeeded;
    uint32_t
        has_arrived; /* And has not departed. A kill of `wisp record` can leave it either way. */
    int32_t handle;
    uint32_t id_offset;   /* From a thread's pointer to the C library's note of its id. */
    uint32_t is_attached; /* So it leaves by itself if `wisp record` is killed. */
    uint32_t is_busy;     /* It could not depart, since a thread is yet to come back to it. */
    uint64_t trace_id;
    module_list *listed;
    patched_module module;
    patched_module *first_module;
    char trace_path[8192], trace_alias[48];
} agent_desk;

#endif
