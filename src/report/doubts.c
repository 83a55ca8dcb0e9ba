#include "report/doubts.h"

#include "base/memory.h"
#include "base/units.h"
#include "report/clock_fits.h"
#include "report/common.h"
#include "report/traffic.h"

static void put_unseen_waits(output *out, const wispi_trace *trace)
{
    const wispi_fact *fact = find_fact(trace, WISPI_UNSEEN_WAITS_FACT);
    wispi_string why = wispi_trace_string(trace, fact ? fact->text : 0);
    char bytes[512];
    wispi_builder sentence = wispi_build(bytes, sizeof bytes);
    put_fact(out, "waits_uncertain", NULL, FLAG_CELL(fact != NULL));
    add_formatted(&sentence, "Threads that spin in a wait may count as working: %.*s.",
                  (int)WISPI_MIN(why.size, 400), why.bytes);
    if (fact)
        put_sentence(out, true, wispi_built(&sentence));
}

static void put_unseen_time(output *out, const work_clocks *clocks)
{
    char bytes[256];
    wispi_builder sentence = wispi_build(bytes, sizeof bytes);
    uint64_t busy = 0;
    for (size_t i = 0; i < clocks->filter->trace->tracks.count; i++)
        busy += clocks->tracks[i].busy;
    put_fact(out, "unseen_ns", NULL, DURATION_CELL(clocks->unseen));
    wispi_add(&sentence, "Threads that had not ended count as idle after their last events, for ");
    add_duration(&sentence, clocks->unseen);
    wispi_add(&sentence, ".");
    if (clocks->unseen > busy / 20)
        put_sentence(out, false, wispi_built(&sentence));
}

void put_doubts(output *out, const work_graph *graph)
{
    const wispi_trace *trace = graph->flows.trace;
    wispi_losses losses = wispi_count_losses(trace);
    bool is_doubtful = graph->flows.has_queues && (losses.events || losses.damage);
    put_losses(out, trace);
    put_fact(out, "queues_uncertain", NULL, FLAG_CELL(is_doubtful));
    if (is_doubtful)
        put_sentence(
            out, true,
            wispi_c_string("With events missing, a receive may be tied to the wrong send."));
    put_unseen_waits(out, trace);
    put_unseen_time(out, &graph->clocks);
    put_missing_ranks(out, trace);
    put_clock_error(out, trace);
    put_fact(out, "knows_time_off_core", NULL, FLAG_CELL(knows_time_off_core(&graph->clocks)));
}
