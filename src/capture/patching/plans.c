#include "capture/patching/plans.h"

#include "base/memory.h"
#include "capture/patching/available.h"

bool can_plan_patches(void)
{
    return CAN_PATCH;
}

#if CAN_PATCH

#include "base/system.h"
#include "base/units.h"
#include "capture/patching/plan_cache.h"
#include "format/settings.h"
#include "symbols/kept_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* The recorder itself runs on some of these, and the rest would only drown a program's calls. */
static const char runtime[] =
    "ld-*,libc.so*,libc-2*,libm.so*,libm-2*,libmvec*,libpthread*,libdl*.so*,librt.so*,librt-2*,"
    "libgcc_s.so*,libunwind*,libstdc++.so*,libc++.so*,libc++abi.so*,lib*san.so*,libclang_rt*,"
    "libwisp*,linux-vdso*";

static const char *const reasons[LEAVING_REASONS] = {
    [HAS_NO_ROOM] = "no room for a jump",
    [HAS_DATA] = "data, or code that nothing leads to",
    [SHARES_CODE] = "code that is shared with another function",
    [HAS_UNKNOWN_JUMPS] = "jumps that could not be followed",
    [HAS_ODD_FRAME] = "an unusual use of the stack",
    [PASSES_FLAGS] = "results or arguments in the flags"};

/* A call costs more in a real program than in a loop, since it also takes room in the caches. And
 * taking probes away must fit in the budget too. */
uint32_t calls_within(double share)
{
    enum { READS = 2000, TRIES = 5, READS_PER_CALL = 10 };
    uint64_t least_ns = UINT64_MAX;
    for (int attempt = 0; attempt < TRIES; attempt++) {
        uint64_t start_ns = wispi_os_monotonic_ns();
        for (int i = 0; i < READS; i++)
            (void)wispi_time_event();
        least_ns = WISPI_MIN(least_ns, wispi_os_monotonic_ns() - start_ns);
    }
    double call_ns = (double)(WISPI_MAX(least_ns, READS) * READS_PER_CALL) / (double)READS;
    return (uint32_t)(1e6 * share / (1 + share) / call_ns) + 1;
}

static int seal_in_memory(const wispi_array *bytes)
{
    int handle = memfd_create("wisp-plan", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (handle < 0 || (write_at(handle, 0, bytes->items, bytes->count) == (int64_t)bytes->count &&
                       !fcntl(handle, F_ADD_SEALS, PLAN_SEALS)))
        return handle;
    close(handle);
    return -1;
}

known_plan *make_plan(const char *path, const char *build_id, binary *file,
                      function_test *is_wanted, void *context)
{
    known_plan *known = allocate(1, sizeof *known);
    *known = (known_plan){copy_text(path), file, .handle = -1};
    if (wispi_is_among(wispi_file_name(wispi_c_string(path)), runtime))
        return known;
    int handle = file ? open_kept_file(path, build_id) : -1;
    handle = handle < 0 && file ? open_to_read(path) : handle;
    known->plan = handle < 0  ? (module_plan){.refusal = "cannot be read"}
                  : is_wanted ? plan_module(handle, is_wanted, context)
                              : recall_or_plan(handle);
    if (known->plan.patched && (known->handle = seal_in_memory(&known->plan.bytes)) < 0)
        known->plan = (module_plan){.refusal = "has a plan that found no room"};
    wispi_array_free(&known->plan.bytes);
    return known;
}

static void describe_left(const known_plan *known, leaving_reason reason, metadata_writer *writer)
{
    enum { MAX_NAMED = 20 };
    const wispi_array *left = known->plan.left + reason;
    const char *module = wispi_file_name(wispi_c_string(known->path)).bytes;
    char bytes[4096], *key = format_text("left in %s, for %s", module, reasons[reason]);
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    for (size_t i = 0; i < WISPI_MIN(left->count, MAX_NAMED); i++) {
        uint64_t address = *WISPI_AT(uint64_t, *left, i);
        symbol found = {0};
        wispi_add(&text, i ? ", " : "");
        if (find_function(known->file, address, &found))
            add_formatted(&text, "%.150s", found.name);
        else
            add_formatted(&text, "%.100s+0x%" PRIx64, module, address);
        free_symbol(&found);
    }
    if (left->count > MAX_NAMED)
        add_formatted(&text, " and %zu more", left->count - MAX_NAMED);
    store_fact(writer, key, bytes);
    free(key);
}

void describe_plan(const known_plan *known, metadata_writer *writer)
{
    const module_plan *plan = &known->plan;
    size_t all = plan->patched;
    for (size_t reason = 0; reason < LEAVING_REASONS; reason++)
        all += plan->left[reason].count;
    char *key = format_text("patched in %s", known->path);
    char *text = plan->refusal ? format_text("nothing: it %s", plan->refusal)
                               : format_text("%zu of %zu functions", plan->patched, all);
    if (all || plan->refusal)
        store_fact(writer, key, text);
    for (size_t reason = 0; reason < LEAVING_REASONS; reason++)
        if (plan->left[reason].count)
            describe_left(known, (leaving_reason)reason, writer);
    free(key);
    free(text);
}

void free_plan(known_plan *known)
{
    if (known->handle >= 0)
        close(known->handle);
    free_module_plan(&known->plan);
    free(known->path);
    free(known);
}

#else

/* `wisp record` refuses --calls before it comes to these. */

uint32_t calls_within(double share)
{
    return (uint32_t)share;
}

known_plan *make_plan(const char *path, const char *build_id, binary *file,
                      function_test *is_wanted, void *context)
{
    (void)path, (void)build_id, (void)file, (void)is_wanted, (void)context;
    return NULL;
}

void describe_plan(const known_plan *known, metadata_writer *writer)
{
    (void)known, (void)writer;
}

void free_plan(known_plan *known)
{
    (void)known;
}

#endif
