/* What `wisp record` checks and says about --heap, --locks and --sample. */
#ifndef CLI_PROBING_H
#define CLI_PROBING_H

#include "capture/launch/launch.h"

/* Fails unless this wisp, on this system, can do what the option asks. */
void check_sampling(const char *what);
void check_patching(const char *option, bool preloads, bool attaches);
void check_probe(const char *option, bool preloads);
/* Warns of what could not be watched. */
void tell_of_probes(const launch_request *request, const launch_result *result);

/* Returns the id of a running process, or fails. */
uint32_t read_process_id(const char *text);

#endif
