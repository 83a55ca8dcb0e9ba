#include "report/heap.h"

#include "base/memory.h"
#include "base/progress.h"
#include "base/units.h"
#include "format/settings.h"
#include "load/gaps.h"
#include "load/open.h"
#include "model/profile/stack_tally.h"
#include "report/common.h"
#include "report/heap_rows.h"
#include "report/resident.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_TOLD = 3, LONGEST_NAME = 100, LONGEST_SENTENCE = 1024 };

static void add_string(wispi_builder *out, const wispi_trace *trace, uint32_t string, size_t most)
{
    wispi_string text = wispi_trace_string(trace, string);
    wispi_add_bytes(out, text.bytes, WISPI_MIN(text.size, most));
}

static void add_process(wispi_builder *out, const wispi_trace *trace, uint32_t number)
{
    const wispi_process_info *process = wispi_process_at(trace, number);
    add_string(out, trace, process->program, LONGEST_NAME);
    if (process->pid)
        add_formatted(out, "%s(process %" PRIu64 ")", process->program ? " " : "", process->pid);
    else if (!process->program)
        wispi_add(out, "the program");
}

bool has_heap_probe(const wispi_trace *trace)
{
    uint32_t name = wispi_find_string(&trace->strings, wispi_c_string("malloc"));
    for (uint32_t i = 0; i < trace->sites.ends.count; i++)
        if (wispi_site_at(trace, i)->name == name &&
            wispi_site_at(trace, i)->flags & WISPI_SITE_PROBE)
            return true;
    return false;
}

static bool wants_probed_pool(const heap_request *request)
{
    return has_heap_probe(request->filter->trace) &&
           (!request->pool ||
            wispi_matches(wispi_c_string(request->pool), wispi_c_string("malloc"), false) ||
            !strcmp(request->pool, "mmap"));
}

static bool has_blocks(const heap_tallies *found)
{
    EACH (const block_origin, origin, found->blocks.origins)
        if (WISPI_AT(heap_state, found->heaps, origin->heap)->is_wanted ||
            !heap_at(&found->blocks, origin->heap)->is_mmap)
            return true;
    return false;
}

/* An empty answer must not pass for a program without leaks. */
static bool insist_on_heap(const heap_tallies *found, work_status *status)
{
    const wispi_trace *trace = found->request->filter->trace;
    const char *pool = found->request->pool;
    char bytes[LONGEST_SENTENCE];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    bool is_probed = has_heap_probe(trace);
    if (!has_timeline(trace))
        return set_error(
            status,
            "this profile has totals and no blocks; `wisp report` and `wisp tree` show them");
    EACH (wispi_fact, fact, trace->facts)
        if (tells_of_no_heap(trace, fact) && !text.size)
            add_string(&text, trace, fact->text, LONGEST_SENTENCE);
    if (!has_blocks(found) && text.size && is_probed)
        return set_error(status, "no heap was recorded: %s", bytes);
    char *why = found->blocks.origins.count || is_probed || text.size
                    ? NULL
                    : why_incomplete(trace, MALLOC_EVENTS);
    wispi_add(&text, why ? why : "");
    free(why);
    if (!found->blocks.origins.count && !is_probed)
        return set_error(
            status,
            "no heap was recorded: %s; to record a program's own allocator, use WISP_ALLOC and "
            "WISP_FREE",
            text.size ? bytes : "run `wisp record --heap PROGRAM`");
    if (!pool || wants_probed_pool(found->request))
        return true;
    for (uint32_t i = 0; i < found->heaps.count; i++)
        if (WISPI_AT(heap_state, found->heaps, i)->is_wanted)
            return true;
    return set_error(status, "no pool is called '%s'; `wisp heap --by pool` lists them", pool);
}

static bool was_killed(const wispi_trace *trace, uint32_t number)
{
    const wispi_process_info *process = wispi_process_at(trace, number);
    const wispi_source *source = wispi_source_of(trace, number);
    return process->state != WISPI_PROCESS_EXITED && source->has_result &&
           source->result_pid == process->pid && source->result_signal;
}

/* Why a process's live blocks may not be leaks, or NULL. */
static const char *doubt_of(const wispi_trace *trace, uint32_t number)
{
    const wispi_process_info *process = wispi_process_at(trace, number);
    const wispi_source *source = wispi_source_of(trace, number);
    bool has_result = source->has_result && source->result_pid == process->pid;
    if (was_killed(trace, number))
        return "was killed";
    for (size_t i = 0; i < process->end_count; i++)
        if (WISPI_AT(wispi_process_end, trace->process_ends, process->first_end + i)->stopped)
            return "stopped recording before it ended";
    if (process->state || has_result)
        return NULL;
    if (source->is_live || source->header.taken_ns || wispi_is_board(source))
        return "was still running";
    return "was killed or left by _exit";
}

static bool has_leaks_in(const heap_tallies *found, uint32_t process)
{
    for (uint32_t i = 0; i < found->heaps.count; i++)
        if (heap_at(&found->blocks, i)->process == process &&
            WISPI_AT(heap_state, found->heaps, i)->sums.leaked.blocks)
            return true;
    return false;
}

static bool add_unseen_allocator(wispi_builder *out, const heap_tallies *found)
{
    for (uint32_t i = 0; i < found->heaps.count; i++) {
        const heap_state *heap = WISPI_AT(heap_state, found->heaps, i);
        if (!heap->is_wanted || !heap->has_unseen_allocator)
            continue;
        add_process(out, found->request->filter->trace, heap_at(&found->blocks, i)->process);
        wispi_add(out,
                  " keeps freeing blocks that Wisp did not see it allocate. That happens when "
                  "-flto inlines an allocator into the program; link the allocator without it");
        return true;
    }
    return false;
}

/* Where the program itself ended the recording, or the user named a time, that is the end. */
static bool insist_on_evidence(const heap_tallies *found, work_status *status)
{
    const heap_request *request = found->request;
    const wispi_trace *trace = request->filter->trace;
    char *why =
        why_incomplete(trace, OWN_EVENTS | (wants_probed_pool(request) ? MALLOC_EVENTS : 0));
    if (why) {
        set_error(status, "--fail-on-leak cannot judge, because %s", why);
        free(why);
        return false;
    }
    char bytes[LONGEST_SENTENCE];
    wispi_builder name = wispi_build(bytes, sizeof bytes);
    if (add_unseen_allocator(&name, found))
        return set_error(status, "--fail-on-leak cannot judge, because %s", bytes);
    for (uint32_t i = 0; i < trace->processes.count && request->live_at == WISPI_END_OF_TIME; i++) {
        const wispi_process_info *process = wispi_process_at(trace, i);
        if (!process->pid || process->was_replaced || process->is_unjoined || !doubt_of(trace, i) ||
            (was_killed(trace, i) ? !has_leaks_in(found, i)
                                  : process->state || !wispi_source_of(trace, i)->header.taken_ns))
            continue;
        add_process(&name, trace, i);
        return set_error(status, "--fail-on-leak cannot judge, because %s %s", bytes,
                         doubt_of(trace, i));
    }
    return true;
}

/* Says why some leaked blocks are not known to be lost or not. False if all are. */
static bool add_why_unscanned(wispi_builder *out, const heap_tallies *found)
{
    const wispi_trace *trace = found->request->filter->trace;
    uint32_t number = 0;
    const wispi_fact *refusal = find_fact(trace, WISPI_UNSCANNED_FACT);
    while (number < found->heaps.count &&
           !WISPI_AT(heap_state, found->heaps, number)->sums.unscanned.blocks)
        number++;
    if (add_unseen_allocator(out, found))
        return true;
    if (number == found->heaps.count)
        return false;
    const block_heap *heap = heap_at(&found->blocks, number);
    const char *doubt = doubt_of(trace, heap->process);
    if (!heap->is_malloc) {
        wispi_add(out, "only the pool malloc is scanned for pointers, and not ");
        add_string(out, trace, heap->pool, LONGEST_NAME);
    } else if (heap->sample_size > 0) {
        wispi_add(out, "a sampled heap is not scanned for pointers");
    } else if (wispi_count_losses(trace).events || wispi_count_losses(trace).damage) {
        wispi_add(out, "the trace lacks events");
    } else if (refusal) {
        add_string(out, trace, refusal->text, LONGEST_SENTENCE);
    } else {
        add_process(out, trace, heap->process);
        add_formatted(out, " %s%swas not scanned for pointers", doubt ? doubt : "",
                      doubt ? ", and " : "");
    }
    return true;
}

static void put_doubts(output *out, const heap_tallies *found)
{
    const wispi_trace *trace = found->request->filter->trace;
    wispi_losses losses = wispi_count_losses(trace);
    char bytes[LONGEST_SENTENCE];
    wispi_map told = {0};
    size_t unrecorded = 0;
    if (losses.events || losses.damage)
        put_sentence(out, true,
                     wispi_c_string("Leaks and the peak are unsure, since allocations or frees may "
                                    "be among the lost events."));
    wispi_builder unseen = wispi_build(bytes, sizeof bytes);
    wispi_add(&unseen, "Allocations are missing, so all totals are too low: ");
    if (add_unseen_allocator(&unseen, found)) {
        wispi_add(&unseen, ".");
        put_sentence(out, true, wispi_built(&unseen));
    }
    if (has_unwatched_blocks(trace))
        put_sentence(out, true,
                     wispi_c_string("What was allocated while recording was paused or stopped is "
                                    "not counted."));
    for (uint32_t i = 0; i < found->heaps.count && told.count < MAX_TOLD; i++) {
        uint32_t process = heap_at(&found->blocks, i)->process;
        const char *doubt = doubt_of(trace, process);
        if (!doubt || !WISPI_AT(heap_state, found->heaps, i)->sums.leaked.blocks ||
            found->request->live_at != WISPI_END_OF_TIME || (*wispi_map_at(&told, process))++)
            continue;
        wispi_builder sentence = wispi_build(bytes, sizeof bytes);
        wispi_add(&sentence, "Leaks are unsure: ");
        add_process(&sentence, trace, process);
        add_formatted(&sentence, " %s, and might have freed them later.", doubt);
        if (memory_of(&found->memory, process)->is_scanned && find_fact(trace, WISPI_ATTACHED_FACT))
            continue;
        put_sentence(out, true, wispi_built(&sentence));
    }
    wispi_map_free(&told);
    wispi_builder unscanned = wispi_build(bytes, sizeof bytes);
    wispi_add(&unscanned, "Lost blocks are not told from the rest: ");
    if (find_fact(trace, WISPI_UNSCANNED_FACT) && found->request->live_at == WISPI_END_OF_TIME &&
        add_why_unscanned(&unscanned, found))
        put_sentence(out, true, wispi_built(&unscanned));
    EACH (wispi_fact, fact, trace->facts) {
        if (!tells_of_no_heap(trace, fact) || unrecorded++ >= MAX_TOLD)
            continue;
        wispi_builder sentence = wispi_build(bytes, sizeof bytes);
        wispi_add(&sentence, "A heap was not recorded: ");
        add_string(&sentence, trace, fact->text, LONGEST_SENTENCE);
        put_sentence(out, true, wispi_built(&sentence));
    }
}

/* `remark` follows the amount in text. Without one, the amount is not known. */
static void put_amount(output *out, const char *const keys[2], const char *title,
                       block_amount amount, const char *remark)
{
    char bytes[256];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    add_count(&text, amount.bytes);
    wispi_add(&text, amount.bytes == 1 ? " byte in " : " bytes in ");
    add_count(&text, amount.blocks);
    add_formatted(&text, " block%s%s", amount.blocks == 1 ? "" : "s", remark ? remark : "");
    put_fact(out, keys[0], NULL, remark ? COUNT_CELL(amount.blocks) : NO_CELL);
    put_fact(out, keys[1], NULL, remark ? BYTES_CELL(amount.bytes) : NO_CELL);
    put_fact(out, NULL, title, TEXT_CELL(wispi_built(&text)));
}

static void put_peak(output *out, const heap_state *highest, size_t heaps)
{
    char bytes[256];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    add_count(&text, highest->peak);
    wispi_add(&text, " bytes at ");
    add_time(&text, (uint64_t)highest->peak_time);
    if (heaps > 1)
        add_formatted(&text, ", in the largest of %zu heaps", heaps);
    put_fact(out, "peak_bytes", NULL, BYTES_CELL(highest->peak));
    put_fact(out, "peak_ns", NULL, heaps ? TIME_CELL(highest->peak_time) : NO_CELL);
    put_fact(out, NULL, "Peak", heaps ? TEXT_CELL(wispi_built(&text)) : NO_CELL);
}

static void put_mismatch(output *out, const char *key, const char *title, uint64_t count,
                         const char *one, const char *several)
{
    char bytes[256];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    add_count(&text, count);
    add_formatted(&text, " %s", count == 1 ? one : several);
    put_fact(out, key, NULL, COUNT_CELL(count));
    put_fact(out, NULL, count ? title : NULL, TEXT_CELL(wispi_built(&text)));
}

static bool was_any_scanned(const heap_tallies *found)
{
    EACH (const process_memory, memory, found->memory.processes)
        if (memory->is_scanned)
            return true;
    return false;
}

static heap_sums put_totals(output *out, const heap_tallies *found)
{
    heap_state all = {0};
    size_t heaps = 0;
    bool is_estimate = false;
    for (uint32_t i = 0; i < found->heaps.count; i++) {
        const heap_state *heap = WISPI_AT(heap_state, found->heaps, i);
        if (!heap->is_wanted)
            continue;
        is_estimate |= heap_at(&found->blocks, i)->sample_size > 0;
        add_heap_sums(&all.sums, &heap->sums);
        all.unknown_frees += heap->unknown_frees;
        all.missing_frees += heap->missing_frees;
        heaps += heap->sums.allocated.blocks != 0;
        if (heap->peak > all.peak) {
            all.peak = heap->peak;
            all.peak_time = heap->peak_time;
        }
    }
    const heap_sums *sums = &all.sums;
    char bytes[64];
    wispi_builder when = wispi_build(bytes, sizeof bytes);
    if (found->request->live_at != WISPI_END_OF_TIME) {
        wispi_add(&when, " at ");
        add_time(&when, (uint64_t)found->request->live_at);
    }
    put_amount(out, (const char *[]){"allocations", "allocated_bytes"}, "Allocated",
               sums->allocated, "");
    put_peak(out, &all, heaps);
    put_amount(out, (const char *[]){"leaked_blocks", "leaked_bytes"},
               when.size ? "Live" : "Leaked", sums->leaked, bytes);
    bool is_known = knows_what_is_lost(sums) && !when.size && was_any_scanned(found);
    put_amount(out, (const char *[]){"unreachable_blocks", "unreachable_bytes"},
               is_known && sums->leaked.blocks ? "Lost" : NULL, sums->lost,
               !is_known                ? NULL
               : sums->unscanned.blocks ? " of those, and not all were scanned"
                                        : " of those, which the program cannot reach");
    put_fact(out, "indirect_bytes", NULL, is_known ? BYTES_CELL(sums->indirect_bytes) : NO_CELL);
    put_amount(out, (const char *[]){"runtime_blocks", "runtime_bytes"},
               sums->runtime.blocks ? "Not leaks" : NULL, sums->runtime,
               " that the C or C++ library keeps");
    put_amount(out, (const char *[]){"suppressed_blocks", "suppressed_bytes"},
               sums->suppressed.blocks ? "Suppressed" : NULL, sums->suppressed, "");
    put_amount(out, (const char *[]){"mapped_blocks", "mapped_bytes"},
               found->mapped.blocks && !found->request->pool ? "Mapped" : NULL, found->mapped,
               ", which --pool mmap shows");
    put_fact(out, "short_lived", NULL, COUNT_CELL(sums->short_lived));
    put_fact(out, "estimated", NULL, FLAG_CELL(is_estimate));
    put_fact(out, NULL, is_estimate ? "Estimated" : NULL,
             WORDS_CELL("from a sample of the blocks"));
    if (find_fact(found->request->filter->trace, WISPI_ATTACHED_FACT))
        put_mismatch(out, "unmatched_frees", "Older", all.unknown_frees,
                     "free of a block from before the recording",
                     "frees of blocks from before the recording");
    else
        put_mismatch(out, "unmatched_frees", "Unmatched", all.unknown_frees,
                     "free with no allocation", "frees with no allocation");
    put_mismatch(out, "missing_frees", "Unmatched", all.missing_frees,
                 "block whose address was given out again with no free",
                 "blocks whose addresses were given out again with no free");
    put_resident(out, found);
    return all.sums;
}

static bool has_chosen_blocks(const heap_tallies *found)
{
    EACH (heap_state, heap, found->heaps)
        if (heap->is_wanted && heap->sums.allocated.blocks)
            return true;
    return false;
}

static bool can_answer(const heap_tallies *found, work_status *status)
{
    const heap_request *request = found->request;
    if (should_stop(status) || !insist_on_heap(found, status) ||
        (request->is_gate && !insist_on_evidence(found, status)))
        return false;
    char bytes[LONGEST_SENTENCE];
    wispi_builder why = wispi_build(bytes, sizeof bytes);
    if (request->wants_only_lost && add_why_unscanned(&why, found))
        return set_error(status, "--unreachable cannot tell which blocks are lost, because %s",
                         bytes);
    warn_of_damage(request->filter->trace);
    const char *fault = request->is_gate && !has_chosen_blocks(found)
                            ? option_without_subject(request->filter)
                            : NULL;
    return !fault || set_error(status, "%s, so --fail-on-leak has nothing to judge", fault);
}

uint64_t show_heap(output *out, const heap_request *request, work_status *status)
{
    const wispi_trace *trace = request->filter->trace;
    heap_tallies found;
    tally_heap(&found, request);
    progress_end();
    if (!can_answer(&found, status)) {
        free_heap_tallies(&found);
        return 0;
    }
    put_losses(out, trace);
    put_doubts(out, &found);
    heap_sums sums = put_totals(out, &found);
    put_heaps(out, &found);
    if (out->format == AS_JSON && request->by != HEAP_BY_SITE)
        put_heap_rows(out, &found, HEAP_BY_SITE);
    put_heap_rows(out, &found, request->by);
    if (!sums.allocated.blocks && is_filtering(request->filter))
        put_sentence(out, false, wispi_c_string("No allocation matches the filters."));
    free_heap_tallies(&found);
    return sums.leaked.blocks;
}
