/* Runs a program, and all that it starts, into one trace file. */
#ifndef CAPTURE_LAUNCH_H
#define CAPTURE_LAUNCH_H

#include "platform/os.h"

typedef struct launch_request {
    char **command;
    wisp_options options; /* Its path, categories, paused and limit. */
} launch_request;

typedef struct launch_result {
    int status; /* As a shell gives it. */
    int signal;
    uint32_t processes; /* That joined the recording. */
    uint64_t bytes;
    char path[WISPI_MAX_PATH];
    char json_path[WISPI_MAX_PATH]; /* Empty unless the path asked for JSON. */
} launch_result;

/* If the program cannot be run, says why and exits as a shell would, leaving the last trace. */
void launch(const launch_request *request, launch_result *result);

#endif
