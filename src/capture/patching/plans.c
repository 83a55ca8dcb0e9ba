#include "capture/patching/plans.h"

#include "base/memory.h"
#include "capture/patching/available.h"

bool can_plan_patches(void)
{
    return CAN_PATCH;
}

bool has_patched_allocator(const module_shelf *shelf)
{
    EACH (shelved_module *, module, shelf->modules)
        if ((*module)->has_allocator)
            return true;
    return false;
}

#if CAN_PATCH

#include "base/system.h"
#include "base/units.h"
#include "capture/patching/plan_cache.h"
#include "capture/patching/positions.h"
#include "capture/patching/watches.h"
#include "format/settings.h"
#include "symbols/demangle.h"
#include "symbols/kept_files.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static const char untouchable[] = "ld-linux*,ld-2*,lib*san.so*,libclang_rt*,libwisp*,linux-vdso*";
/* These would only drown a program's calls, so their functions must be asked for by name. */
static const char runtime[] =
    "ld-musl*,libc.so*,libc-2*,libm.so*,libm-2*,libmvec*,libpthread*,libdl*.so*,librt.so*,librt-2*,"
    "libgcc_s.so*,libunwind*,libstdc++.so*,libc++.so*,libc++abi.so*,libgomp*,libomp.so*,"
    "libiomp5.so*";

static const char *const reasons[LEAVING_REASONS] = {
    [HAS_NO_ROOM] = "no room for a jump",
    [HAS_DATA] = "data, or code that nothing leads to",
    [SHARES_CODE] = "code that is shared with another function",
    [HAS_UNKNOWN_JUMPS] = "jumps that could not be followed",
    [HAS_ODD_FRAME] = "an unusual use of the stack",
    [PASSES_FLAGS] = "results or arguments in the flags",
    [HAS_SEQUENCE] = "a restartable sequence",
    [IS_INDIRECT] = "code that the loader picks for each processor"};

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

typedef struct planning {
    module_shelf *shelf;
    shelved_module *module;
    plan_reader reader;
    bool is_runtime, wants_calls;
    wispi_strings names; /* Of the run time's symbols that were chosen, */
    wispi_map chosen;    /* and by address one of those, plus one. */
} planning;

static bool takes_symbol(void *context, const char *raw, uint64_t address)
{
    planning *self = context;
    bool has_patterns = self->wants_calls && self->shelf->patterns->count;
    char *name = has_patterns ? readable_name(raw) : copy_text(raw);
    bool is_asked = has_patterns && is_asked_for(self->shelf->patterns, name, self->module->path);
    bool is_taken = is_asked || (self->reader != FOR_PRELOADED && watch_by_name(name));
    if (is_asked || (is_taken && !wispi_map_get(&self->chosen, address)))
        *wispi_map_at(&self->chosen, address) =
            wispi_intern(&self->names, wispi_c_string(name)) + 1;
    free(name);
    return is_taken;
}

static bool takes_address(void *context, uint64_t address, uint32_t size)
{
    planning *self = context;
    return is_function_wanted(self->shelf, self->module, address) ||
           (self->reader == FOR_AGENT_IN_STATIC && watch_at(self->module->file, address, size));
}

static void add_arguments_of(planning *self, const patch_plan *plan, planned_function *function,
                             wispi_array *arguments)
{
    uint64_t address = plan->base + function->start;
    const shelved_module *module = self->module;
    wispi_array *patterns = self->shelf->patterns, registers = {0};
    uint32_t chosen = wispi_map_get(&self->chosen, address);
    if (!chosen && (self->is_runtime || !self->wants_calls))
        return;
    symbol found =
        chosen
            ? (symbol){.name = (char *)copy_string(wispi_string_at(&self->names, chosen - 1)).bytes}
            : name_function(module, address);
    argument_kind watch =
        self->reader == FOR_AGENT_IN_STATIC ? watch_at(module->file, address, function->size)
        : self->reader == FOR_AGENT && self->is_runtime ? watch_by_name(found.name)
                                                        : 0;
    bool is_recorded = self->is_runtime ? is_asked_for(patterns, found.name, module->path)
                                        : is_wanted(patterns, found.name, found.file, module->path);
    is_recorded = is_recorded && self->wants_calls;
    if (watch)
        *WISPI_PUSH(planned_argument, *arguments) =
            (planned_argument){.kind = (uint8_t)watch, .is_alone = !is_recorded};
    function->is_pinned |= find_pattern(patterns, PINS, found.name, NULL, "") != NULL;
    call_pattern *pattern =
        find_pattern(patterns, GIVES_ARGUMENTS, found.name, found.file, module->path);
    free_symbol(&found);
    if (!pattern)
        return;
    if (!pattern->arguments.count && !find_parameters(module->file, address, arguments)) {
        pattern->lacked_types = true;
        add_positions(&registers, wispi_c_string(ALL_REGISTERS));
    }
    EACH (planned_argument, each, *(registers.count ? &registers : &pattern->arguments))
        *WISPI_PUSH(planned_argument, *arguments) = place_argument(*each, plan->is_arm64);
    wispi_array_free(&registers);
}

static bool has_patterns_to_mark(const wispi_array *patterns)
{
    EACH (const call_pattern, pattern, *patterns)
        if (pattern->kind >= GIVES_ARGUMENTS)
            return true;
    return false;
}

/* Adds what depends on this recording, and so is not in the cache. */
static void complete_plan(planning *self)
{
    shelved_module *module = self->module;
    wispi_array *bytes = &module->plan.bytes, arguments = {0};
    patch_plan *plan = bytes->items;
    bool may_have_any = has_patterns_to_mark(self->shelf->patterns) || self->is_runtime ||
                        self->reader == FOR_AGENT_IN_STATIC;
    for (uint32_t i = 0; may_have_any && i < plan->function_count; i++) {
        size_t first = arguments.count;
        add_arguments_of(self, plan, (planned_function *)functions_of(plan) + i, &arguments);
        for (; first < arguments.count; first++)
            WISPI_AT(planned_argument, arguments, first)->function = functions_of(plan)[i].start;
    }
    append_items(bytes, 1, arguments.items, arguments.count * sizeof(planned_argument));
    append_items(bytes, 1, module->build_id, strlen(module->build_id) + 1);
    append_items(bytes, 1, module->path, strlen(module->path) + 1);
    plan = bytes->items;
    plan->argument_count = (uint32_t)arguments.count;
    plan->is_runtime = self->is_runtime;
    module->has_allocator = plan->has_allocator;
    plan->size = (uint32_t)bytes->count;
    wispi_array_free(&arguments);
}

/* The sampler meets trampolines under the name that the kernel gives to this file. */
static int seal_in_memory(const wispi_array *bytes)
{
    static unsigned count;
    char *name = format_text(PLAN_FILE_NAME "%ld-%u", (long)getpid(), ++count);
    char *path = format_text("/memfd:%s", name);
    int handle = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (handle >= 0 && (write_at(handle, 0, bytes->items, bytes->count) != (int64_t)bytes->count ||
                        fcntl(handle, F_ADD_SEALS, PLAN_SEALS))) {
        close(handle);
        handle = -1;
    }
    if (handle >= 0)
        keep_file(path, "", copy_handle(handle));
    free(name);
    free(path);
    return handle;
}

static module_plan plan_file(planning *self, int handle, wispi_string name)
{
    const wispi_array *patterns = self->shelf->patterns;
    function_choice choice = {.context = self,
                              .wants_detours = self->shelf->probes & WISPI_PROBE_HEAP,
                              .is_library = wispi_is_among(name, "lib*.so*")};
    bool has_watches =
        self->reader == FOR_AGENT_IN_STATIC || (self->reader == FOR_AGENT && self->is_runtime);
    if (self->wants_calls && !self->is_runtime)
        choice.has_address = has_filters(patterns) ? takes_address : NULL;
    else if (has_watches || (self->wants_calls && patterns->count))
        choice.has_symbol = takes_symbol;
    else
        choice.wants_none = true;
    return choice.has_address || choice.has_symbol ? plan_module(handle, choice)
                                                   : recall_or_plan(handle, choice);
}

void make_plan(module_shelf *shelf, shelved_module *module, plan_reader reader)
{
    wispi_string name = wispi_file_name(wispi_c_string(module->path));
    planning self = {shelf, module, reader, .is_runtime = wispi_is_among(name, runtime),
                     .wants_calls = shelf->probes & WISPI_PROBE_CALLS};
    bool was_planned = module->is_planned;
    module->is_planned = true;
    if (was_planned || wispi_is_among(name, untouchable) || (self.is_runtime && !module->file))
        return;
    int handle = module->file ? open_kept_file(module->path, module->build_id) : -1;
    handle = handle < 0 && module->file ? open_to_read(module->path) : handle;
    if (handle < 0)
        module->plan.refusal = "cannot be read";
    else
        module->plan = plan_file(&self, handle, name);
    if (module->plan.patched || module->plan.detoured) {
        complete_plan(&self);
        module->handle = seal_in_memory(&module->plan.bytes);
    }
    if ((module->plan.patched || module->plan.detoured) && module->handle < 0) {
        module->plan.refusal = "has a plan that found no room";
        module->has_allocator = false;
        module->plan.patched = module->plan.detoured = 0;
    }
    /* The preloaded library stands before the C library's functions anyway. */
    if (self.is_runtime && reader == FOR_PRELOADED)
        module->plan.missed = 0;
    /* Functions that are only watched are none of the user's business. */
    const patch_plan *plan = module->plan.bytes.items;
    for (uint32_t i = 0; module->handle >= 0 && i < plan->argument_count; i++)
        module->plan.patched -= arguments_of(plan)[i].is_alone;
    wispi_array_free(&module->plan.bytes);
    wispi_strings_free(&self.names);
    wispi_map_free(&self.chosen);
}

static void describe_left(const shelved_module *known, leaving_reason reason,
                          metadata_writer *writer)
{
    enum { MAX_NAMED = 20 };
    const wispi_array *left = known->plan.left + reason;
    const char *module = wispi_file_name(wispi_c_string(known->path)).bytes;
    char bytes[4096], *key = format_text("left in %s, for %s", module, reasons[reason]);
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    for (size_t i = 0; i < WISPI_MIN(left->count, MAX_NAMED); i++) {
        symbol found = name_function(known, *WISPI_AT(uint64_t, *left, i));
        add_formatted(&text, "%s%.150s", i ? ", " : "", found.name);
        free_symbol(&found);
    }
    if (left->count > MAX_NAMED)
        add_formatted(&text, " and %zu more", left->count - MAX_NAMED);
    store_fact(writer, key, bytes);
    free(key);
}

static void describe_plan(const shelved_module *known, metadata_writer *writer)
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

size_t describe_plans(const module_shelf *shelf, metadata_writer *writer)
{
    size_t patched = 0;
    EACH (shelved_module *, module, shelf->modules) {
        const module_plan *plan = &(*module)->plan;
        patched += plan->patched;
        if (shelf->probes & WISPI_PROBE_CALLS)
            describe_plan(*module, writer);
        if (!plan->missed)
            continue;
        symbol missed = name_function(*module, plan->missed);
        char *why = format_text("%s in %s could not be patched%s%s", missed.name, (*module)->path,
                                plan->refusal ? ": it " : "", plan->refusal ? plan->refusal : "");
        free_symbol(&missed);
        store_fact(writer, WISPI_NO_HEAP_FACT, why);
        free(why);
    }
    return patched;
}

#else

/* `wisp record` refuses --calls before it comes to these. */

uint32_t calls_within(double share)
{
    return (uint32_t)share;
}

void make_plan(module_shelf *shelf, shelved_module *module, plan_reader reader)
{
    (void)shelf, (void)module, (void)reader;
}

size_t describe_plans(const module_shelf *shelf, metadata_writer *writer)
{
    (void)shelf, (void)writer;
    return 0;
}

#endif
