#include "capture/launch/runtimes.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "load/facts.h"

#include <stdlib.h>

void describe_machine(metadata_writer *writer)
{
    char *cores = format_text("%zu", core_count());
    store_fact(writer, WISPI_THREAD_TIMES_FACT, "noted by each thread");
    store_fact(writer, WISPI_CORES_FACT, cores);
    free(cores);
}

static bool has_category(const wispi_trace *trace, const char *name)
{
    uint32_t category = wispi_find_string(&trace->strings, wispi_c_string(name));
    for (uint32_t i = 0; i < trace->sites.ends.count; i++)
        if (wispi_site_at(trace, i)->category == category)
            return true;
    return false;
}

runtime_outcome check_runtimes(const wispi_trace *trace, uint32_t probes)
{
    static const struct {
        uint32_t probe;
        const char *category, *warning;
    } kinds[] = {
        {WISPI_PROBE_OPENMP, "openmp",
         "--openmp saw no OpenMP: it needs a runtime that is a shared library, and OMP_TOOL not to "
         "be disabled"},
        {WISPI_PROBE_MPI, "mpi",
         "--mpi saw no MPI_Init: it needs an MPI that is a shared library, and ranks on this host"},
        {WISPI_PROBE_BLAS, "blas",
         "--blas saw no call: it needs a BLAS that is a shared library, with the usual names"}};
    runtime_outcome outcome = {0};
    const wispi_fact *unseen = find_fact(trace, WISPI_UNSEEN_WAITS_FACT);
    if (unseen && probes & (WISPI_PROBE_OPENMP | WISPI_PROBE_MPI))
        wispi_intern(&outcome.warnings, wispi_trace_string(trace, unseen->text));
    for (size_t i = 0; i < WISPI_COUNT(kinds) && !unseen; i++)
        if (probes & kinds[i].probe && !has_category(trace, kinds[i].category))
            wispi_intern(&outcome.warnings, wispi_c_string(kinds[i].warning));
    outcome.replaced_openmp =
        wispi_find_string(&trace->strings, wispi_c_string(WISPI_REPLACED_RUNTIME)) != WISPI_NONE;
    return outcome;
}
