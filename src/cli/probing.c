#include "cli/probing.h"

#include "base/memory.h"
#include "base/message.h"
#include "capture/injection/attachment.h"
#include "capture/patching/plans.h"
#include "capture/proc/proc_files.h"
#include "cli/command.h"
#include "format/patch_plan.h"
#include "format/settings.h"
#include "symbols/binary.h"

#include <stdlib.h>

void check_sampling(const char *what)
{
    if (!CAN_UNWIND)
        fail("%s works only on Linux, on x86-64 and arm64", what);
    if (!can_find_rules())
        fail("%s needs libdw to read stacks, and this wisp was built without it", what);
}

void check_probe(const char *option, bool preloads)
{
    check_sampling(option);
    if (!preloads)
        fail("%s loads a library into the program, which --no-preload forbids", option);
}

void check_patching(const char *option, bool preloads, bool attaches)
{
    if (!CAN_BE_PATCHED)
        fail("%s works only on Linux, on x86-64 and arm64; elsewhere, build with "
             "-finstrument-functions",
             option);
    if (!can_plan_patches())
        fail("%s needs Zydis and libdw to read programs, and this wisp was built without one",
             option);
    if (attaches && !can_inject())
        fail("%s works with --pid only on x86-64", option);
    check_probe(option, preloads);
}

uint32_t read_process_id(const char *text)
{
    char *end;
    long long id = strtoll(text, &end, 10);
    if (end != text && wispi_trim(end).size && strtoll(end + 1, NULL, 10))
        fail("'%.80s' is several process ids; name one, whose children are included", text);
    if (end == text || wispi_trim(end).size || id <= 0 || id > INT32_MAX)
        fail("'%.80s' is no process id; `pgrep -a NAME` finds one", text);
#if CAN_UNWIND
    thread_status status;
    if (!read_status((uint32_t)id, &status) || status.pid == wispi_os_process_id())
        fail("there is no process %lld", id);
    wispi_array threads = {0};
    list_threads(status.pid, &threads);
    if (!status.has_memory && threads.count < 2)
        fail("process %lld %s", id, status.state == 'Z' ? "has ended" : "is part of the kernel");
    wispi_array_free(&threads);
    id = status.pid; /* It may have been a thread's. */
#endif
    return (uint32_t)id;
}

static void warn_of_each(const wispi_strings *sentences)
{
    for (uint32_t i = 0; i < sentences->ends.count; i++) {
        wispi_string sentence = wispi_string_at(sentences, i);
        say("warning: %.*s", (int)sentence.size, sentence.bytes);
    }
}

void tell_of_probes(const launch_request *request, const launch_result *result)
{
    const sampling_outcome *sampling = &result->sampling;
    const struct {
        bool is_asked;
        const char *option;
    } probes[] = {
        {request->probes & WISPI_PROBE_CALLS && !result->has_agent, "--calls"},
        {request->probes & WISPI_PROBE_HEAP && !result->has_allocator, "--heap"},
        {request->probes & WISPI_PROBE_LOCKS, request->probes & WISPI_PROBE_OPENMP ? "--openmp"
                                              : request->probes & WISPI_PROBE_MPI  ? "--mpi"
                                                                                   : "--locks"},
        {request->probes & WISPI_PROBE_BLAS, "--blas"}};
    if (result->was_unsampled)
        say("warning: the kernel gave no samples of %s, as it never does of a program that is "
            "set-uid, set-gid or unreadable",
            request->command[0]);
    else if (request->sampling.period_ns && !request->is_quiet)
        say("sampled %s", sampling->method);
    if (sampling->refusals && !result->was_unsampled)
        say("warning: waits or samples are missing, because Wisp could not look into %s%s",
            sampling->refusals > 1 ? "several processes, such as " : "", sampling->refusal);
    for (size_t i = 0; i < WISPI_COUNT(probes); i++)
        if (probes[i].is_asked && result->obstacle[0])
            say("warning: %s cannot watch %s: it %s, so no library can be preloaded",
                probes[i].option, request->command[0], result->obstacle);
    if (request->probes & WISPI_PROBE_CALLS && !result->patched &&
        (result->has_agent || !result->obstacle[0]) && !has_filters(request->patterns))
        say("warning: --calls patched no function; `wisp info` says why");
    warn_of_each(&result->heap_faults);
    if (!result->obstacle[0])
        warn_of_each(&result->runtimes.warnings);
    if (result->runtimes.replaced_openmp && !request->is_quiet)
        say("the program ran on LLVM's OpenMP runtime, since GCC's tells a tool nothing");
}
