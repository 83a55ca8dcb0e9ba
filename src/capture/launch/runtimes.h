/* The tool's part in --locks, --openmp, --mpi and --blas. */
#ifndef LAUNCH_RUNTIMES_H
#define LAUNCH_RUNTIMES_H

#include "writer/metadata.h"

typedef struct runtime_outcome {
    bool replaced_openmp;
    wispi_strings warnings; /* To be freed. */
} runtime_outcome;

/* Says that the threads note their time off the core, and how many cores they have. */
void describe_machine(metadata_writer *writer);

/* Finds which of the probes had nothing to watch. */
runtime_outcome check_runtimes(const wispi_trace *trace, uint32_t probes);

#endif
