#include "preload/probes/unseen_waits.h"

#include "preload/probe.h"

void tell_of_unseen_waits(const char *why)
{
    static wisp_site key = PROBE_SITE(WISPI_UNSEEN_WAITS_FACT, "lock", 0);
    wisp_info(&key, why, strlen(why));
}

void note_unseen_waits(void)
{
    const struct link_map *openmp = next_exporter("GOMP_parallel");
    bool is_llvm = openmp && exported_by(module_of(openmp), "__kmpc_fork_call");
    if (next_exporter("PMPI_Init") && !is_probing(WISPI_PROBE_MPI))
        tell_of_unseen_waits("the program has MPI, so record it with --mpi");
    else if (openmp && !is_probing(WISPI_PROBE_OPENMP))
        tell_of_unseen_waits("the program has OpenMP, so record it with --openmp");
    else if (openmp && !is_llvm)
        tell_of_unseen_waits("the program found GCC's OpenMP runtime by a path of its own, so "
                             "--openmp recorded nothing; add LLVM's libomp.so to LD_PRELOAD");
}
