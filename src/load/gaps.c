#include "load/gaps.h"

#include "base/memory.h"
#include "base/message.h"
#include "load/facts.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_PROGRAMS = 3, OF_PROGRAMS = WISPI_GAP_ESCAPED | WISPI_GAP_UNREACHED };

static const struct {
    uint32_t gaps;
    unsigned evidence;
    const char *words;
} kinds[] = {
    {WISPI_GAP_ESCAPED, MALLOC_EVENTS | CPU_SAMPLES, "a program ran without Wisp's probes"},
    {WISPI_GAP_UNREACHED, ALL_EVIDENCE, "a program could not open the trace"},
    {WISPI_GAP_CONFINED, ALL_EVIDENCE,
     "recording stopped in a process whose seccomp filter forbids the recorder's system calls"},
    {WISPI_GAP_TRUNCATED, ALL_EVIDENCE, "the trace was truncated while it was being recorded"},
    {WISPI_GAP_DISK, ALL_EVIDENCE,
     "the trace stopped growing because the disk was nearly full; free some, or set a limit that "
     "fits"},
    {WISPI_GAP_UNANSWERED, ALL_EVIDENCE,
     "`wisp record` ended before the program, so stacks are cut short or calls were not filtered"},
    {WISPI_GAP_UNSAMPLED, CPU_SAMPLES,
     "`wisp record` did not sample the program to its end, so samples are missing"},
    {WISPI_GAP_SAMPLED, MALLOC_EVENTS,
     "only a sample of malloc's blocks was recorded, so their sums are estimates"},
    {~(2u * WISPI_GAP_SAMPLED - 1), ALL_EVIDENCE,
     "the trace lacks something that only a newer wisp can name"}};

bool has_patched_calls(const wispi_trace *trace)
{
    return wispi_find_string(&trace->strings, wispi_c_string(WISPI_BUDGET_FACT)) != WISPI_NONE;
}

static uint32_t gaps_of(const wispi_trace *trace)
{
    uint32_t gaps = 0;
    EACH (wispi_source, source, trace->sources) {
        bool goes_on = source->is_live || source->header.taken_ns;
        if (!source->header_damaged)
            gaps |= source->header.gaps & ~(goes_on ? (uint32_t)WISPI_GAP_UNSAMPLED : 0);
    }
    return gaps;
}

static void add_sentence(wispi_strings *sentences, char *text)
{
    wispi_intern(sentences, wispi_c_string(text));
    free(text);
}

static void list_programs(const wispi_trace *trace, wispi_strings *sentences)
{
    size_t start = strlen(WISPI_ESCAPE_FACT);
    EACH (wispi_fact, fact, trace->facts) {
        wispi_string key = wispi_trace_string(trace, fact->key);
        wispi_string why = wispi_trace_string(trace, fact->text);
        if (key.size > start && !memcmp(key.bytes, WISPI_ESCAPE_FACT, start))
            add_sentence(sentences,
                         format_text("%.*s was not recorded: it %.*s", (int)(key.size - start),
                                     key.bytes + start, (int)why.size, why.bytes));
    }
}

/* The first `programs` of them name a program each. A ring may have overwritten those names. */
static wispi_strings list_gaps(const wispi_trace *trace, unsigned evidence, size_t *programs)
{
    wispi_strings sentences = {0};
    uint32_t gaps = 0;
    for (size_t i = 0; i < WISPI_COUNT(kinds); i++)
        gaps |= kinds[i].evidence & evidence ? kinds[i].gaps & gaps_of(trace) : 0;
    gaps |= has_patched_calls(trace) ? gaps_of(trace) & WISPI_GAP_ESCAPED : 0;
    if (gaps & OF_PROGRAMS)
        list_programs(trace, &sentences);
    *programs = sentences.ends.count;
    gaps &= *programs ? ~(uint32_t)OF_PROGRAMS : UINT32_MAX;
    for (size_t i = 0; i < WISPI_COUNT(kinds); i++)
        if (gaps & kinds[i].gaps)
            wispi_intern(&sentences, wispi_c_string(kinds[i].words));
    return sentences;
}

bool has_unwatched_blocks(const wispi_trace *trace)
{
    return gaps_of(trace) & WISPI_GAP_PAUSED;
}

wispi_strings list_incomplete_names(const wispi_trace *trace)
{
    wispi_strings names = {0};
    EACH (uint32_t, site, trace->removed_probes)
        wispi_intern(&names, wispi_trace_string(trace, wispi_site_at(trace, *site)->name));
    return names;
}

static void warn_of_removed_probes(const wispi_trace *trace)
{
    wispi_strings names = list_incomplete_names(trace);
    wispi_string first = names.ends.count ? wispi_string_at(&names, 0) : wispi_c_string("");
    char *others = format_text(" and %zu more", names.ends.count - 1);
    if (names.ends.count)
        say("warning: the calls of %.*s%s are incomplete, since they cost more than the budget; "
            "their time is in their callers' Self. --budget none keeps all, and --sample shows "
            "where the time goes",
            (int)WISPI_MIN(first.size, 100), first.bytes, names.ends.count > 1 ? others : "");
    free(others);
    wispi_strings_free(&names);
}

void warn_of_gaps(const wispi_trace *trace)
{
    warn_of_removed_probes(trace);
    size_t programs;
    wispi_strings sentences = list_gaps(trace, ALL_EVIDENCE, &programs);
    for (uint32_t i = 0; i < sentences.ends.count; i++) {
        wispi_string sentence = wispi_string_at(&sentences, i);
        if (i < MAX_PROGRAMS || i >= programs)
            say("warning: %.*s", (int)sentence.size, sentence.bytes);
        else if (i == MAX_PROGRAMS)
            say("warning: `wisp info` lists %zu more that were not recorded", programs - i);
    }
    wispi_strings_free(&sentences);
}

bool tells_of_no_heap(const wispi_trace *trace, const wispi_fact *fact)
{
    return wispi_same(wispi_trace_string(trace, fact->key), wispi_c_string(WISPI_NO_HEAP_FACT));
}

uint64_t lost_by_sampler(const wispi_trace *trace)
{
    uint64_t events = 0;
    for (uint32_t i = 0; i < trace->processes.count; i++) {
        int64_t count = number_in_fact(trace, i, WISPI_SAMPLER_LOSS_FACT);
        events += (uint64_t)WISPI_MAX(count, 0);
    }
    return events;
}

static char *why_lossy(const wispi_trace *trace, unsigned evidence)
{
    wispi_losses losses = wispi_count_losses(trace);
    if (!(evidence & CPU_SAMPLES) && losses.events == lost_by_sampler(trace))
        losses.events = 0;
    if (losses.damage)
        return copy_text("the trace is damaged");
    if (losses.events)
        return format_text(losses.by_design ? "this ring or snapshot no longer holds %" PRIu64
                                              " of its events"
                                            : "%" PRIu64 " events were lost",
                           losses.events);
    EACH (wispi_source, source, trace->sources)
        if (source->is_live)
            return copy_text("the trace is still being recorded");
    return NULL;
}

char *why_incomplete(const wispi_trace *trace, unsigned evidence)
{
    size_t programs;
    wispi_strings sentences = list_gaps(trace, evidence, &programs);
    EACH (wispi_fact, fact, trace->facts) {
        wispi_string why = wispi_trace_string(trace, fact->text);
        if (evidence & MALLOC_EVENTS && tells_of_no_heap(trace, fact))
            add_sentence(&sentences,
                         format_text("a heap was not recorded: %.*s", (int)why.size, why.bytes));
        if (evidence & CPU_SAMPLES &&
            wispi_same(wispi_trace_string(trace, fact->key), wispi_c_string(WISPI_REFUSAL_FACT)))
            add_sentence(&sentences,
                         format_text("Wisp could not look into %.*s", (int)why.size, why.bytes));
    }
    wispi_string first = sentences.ends.count ? wispi_string_at(&sentences, 0) : wispi_c_string("");
    char *why =
        first.size ? format_text("%.*s", (int)first.size, first.bytes) : why_lossy(trace, evidence);
    wispi_strings_free(&sentences);
    return why;
}
