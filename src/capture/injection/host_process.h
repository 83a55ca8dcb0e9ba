/* A process that has the agent in it, or is to get it. */
#ifndef INJECTION_HOST_PROCESS_H
#define INJECTION_HOST_PROCESS_H

#include "capture/injection/borrowing.h"
#include "capture/patching/plans.h"
#include "capture/proc/mappings.h"
#include "format/agent.h"

/* The agent's file. Its addresses count from its start. */
typedef struct agent_image {
    int handle;
    uint64_t entry, desk, size;
    wispi_array segments; /* Elf64_Phdr, of those that are loaded. */
} agent_image;

typedef struct host_process {
    process_pause pause;
    const agent_image *image;
    uint32_t tid;     /* One that was alive when it was last surveyed. */
    int memory;       /* It reads nothing after an exec. Its lock keeps other `wisp record`s out. */
    uint64_t stub;    /* Zero if there is no vDSO. */
    uint64_t agent;   /* Its address, or zero. */
    wispi_array code; /* process_mapping, of its modules' code, with paths of their own. */
    wispi_map settled; /* By the address of a module's code: a check of what needs nothing more. */
    uint64_t surveyed_at; /* The pause's resumptions then. */
    uint32_t listed;      /* A check of the code that the agent has been told of. */
    bool is_given_up;
} host_process;

/* A function here that returns a text gives NULL, or why it failed: words that follow "it", which
 * last until the next such failure. */

/* ---- host_process.c ---- */

/* Returns false if it is missing or damaged. */
bool open_agent_image(agent_image *image, const char *path);
void close_agent_image(agent_image *image);

const char *open_host(host_process *host, uint32_t pid, const agent_image *image);
void close_host(host_process *host);
/* Reads its mappings again. Returns false once it has ended, or become another program. */
bool survey_host(host_process *host);
/* Pauses it as pause_process does, and makes sure that the survey is of the paused process. Code
 * can be written only so: a thread that runs may unload a library, and load another in its place.
 */
int pause_and_survey(host_process *host, hazard avoided);
const char *describe_error(const host_process *host, int error);
/* Would a seccomp filter punish the agent's system calls? Its threads may be left stopped. */
const char *check_filters(host_process *host);

/* ---- errands.c: these leave a thread stopped ---- */

/* With an offset of zero, it is searched for. */
const char *inject_agent(host_process *host, const wispi_recording *recording, uint32_t id_offset,
                         bool is_attached);
bool read_desk(const host_process *host, agent_desk *desk, size_t size);
/* `plan` is the handle of ERRAND_PLACE. Sets `has_succeeded`, if it could be run at all. */
const char *run_errand(host_process *host, agent_desk *desk, int plan);
/* These two take out the patches and the agent. */
const char *remove_agent(host_process *host);
const char *remove_abandoned_agent(host_process *host);

/* ---- live_patching.c ---- */

enum { MAX_MODULES = 1 << 14 };

/* A patched_module of the process, with copies of what it points to. */
typedef struct live_module {
    uint64_t address;
    patched_module placed;
    patch_plan *plan;
    uint64_t start; /* Of the pages that have its patches. */
    size_t size;
    bool has_failed; /* Its code was no longer there, or not as the plan has it. */
} live_module;

/* Adds the process's modules, the newest first, until it comes to the one at `last`. */
void read_live_modules(const host_process *host, uint64_t last, wispi_array *modules);
void free_live_modules(wispi_array *modules);
/* Returns 0 or an errno value, as a pause does. The process may be left paused. */
int change_code(host_process *host, wispi_array *modules, bool restores);

/* ---- new_code.c ---- */

typedef struct patch_work {
    module_shelf *shelf;
    plan_reader reader;
    void (*tell_of_failure)(void *context, const char *path, const char *why);
    void *context;
    wispi_map *files; /* By inode and path: a module on the shelf plus one. */
} patch_work;

/* For a child that has its parent's patches. */
void settle_inherited_code(host_process *host);
/* Plans each module that is neither patched nor given up. Returns how many have a plan. */
size_t plan_new_code(host_process *host, const patch_work *work, wispi_array *found);
/* Tells the agent where each module is, so that it can read stacks. */
void list_modules(host_process *host, const patch_work *work);
/* Takes what that found. The agent must be there. */
void patch_new_code(host_process *host, const patch_work *work, wispi_array *found);

#endif
