#include "cli/probing.h"

#include "base/message.h"
#include "symbols/binary.h"

void check_probe(const char *option, bool preloads)
{
    if (!CAN_UNWIND)
        fail("--%s works only on Linux, on x86-64 and arm64", option);
    if (!can_find_rules())
        fail("--%s needs libdw to read stacks, and this wisp was built without it", option);
    if (!preloads)
        fail("--%s loads a library into the program, which --no-preload forbids", option);
}

void tell_of_probes(const launch_request *request, const launch_result *result)
{
    const struct {
        bool is_asked;
        const char *option;
    } probes[] = {{request->probes & WISPI_PROBE_HEAP, "--heap"},
                  {request->probes & WISPI_PROBE_LOCKS, "--locks"},
                  {result->sampling.uses_timers, "--sample with timers"}};
    if (result->was_unsampled)
        say("warning: the kernel gave no samples of %s, as it never does of a program that is "
            "set-uid, set-gid or unreadable",
            request->command[0]);
    else if (request->sample_ns && (!request->is_quiet || result->sampling.was_refused))
        say("sampled %s", result->sampling.text);
    for (size_t i = 0; i < WISPI_COUNT(probes); i++)
        if (probes[i].is_asked && result->obstacle[0])
            say("warning: %s cannot watch %s: it %s, so no library can be preloaded",
                probes[i].option, request->command[0], result->obstacle);
    for (uint32_t i = 0; i < result->heap_faults.ends.count; i++) {
        wispi_string fault = wispi_string_at(&result->heap_faults, i);
        say("warning: %.*s", (int)fault.size, fault.bytes);
    }
}
