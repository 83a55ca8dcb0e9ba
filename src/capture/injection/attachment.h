/* Records the calls of programs that no library can be preloaded into: those that are running, and
 * those that are static. */
#ifndef INJECTION_ATTACHMENT_H
#define INJECTION_ATTACHMENT_H

#include "capture/patching/shelf.h"
#include "writer/metadata.h"

typedef struct attachment attachment;

/* False in a build that cannot do this. */
bool can_inject(void);

/* The agent's path may be NULL. Returns NULL if it cannot be read. The writer must have a recording
 * before any process is patched. */
attachment *open_attachment(const char *agent, module_shelf *shelf, metadata_writer *writer);
void close_attachment(attachment *self);

/* The functions that return a text give NULL, or why they failed in words that follow "it". */

/* Checks and plans, and changes nothing but for what a killed `wisp record` has left. */
const char *prepare_attachment(attachment *self, uint32_t pid);
/* Patches what is new in that process and its descendants. Returns false once all have ended. */
bool tend_attachment(attachment *self);
/* Restores them all, and warns of any that could not be. Returns the longest pause. */
uint64_t leave_attachment(attachment *self);

/* These come before and after our child is let go to exec a static program. */
void hold_child(attachment *self, uint32_t pid);
const char *patch_child(attachment *self, uint32_t pid);

/* Adds the uint32_t ids of the processes that have the agent. */
void list_hosts(const attachment *self, wispi_array *pids);

#endif
