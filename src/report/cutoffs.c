#include "report/cutoffs.h"

#include "base/units.h"

bool keeps_row(pruning *cuts, uint64_t ns, size_t depth)
{
    if (100 * (double)ns < cuts->limits.percent * (double)cuts->whole)
        cuts->cut_by_percent = true;
    else if (ns < (uint64_t)cuts->limits.ns)
        cuts->cut_by_time = true;
    else if (cuts->limits.levels && depth >= cuts->limits.levels)
        cuts->cut_by_depth = true;
    else
        return true;
    return false;
}

bool put_cuts(output *out, const pruning *cuts)
{
    char bytes[128];
    if (cuts->cut_by_percent) {
        wispi_builder text = wispi_build(bytes, sizeof bytes);
        add_formatted(&text, "Rows under %g%% are left out; --min-percent 0 shows them.",
                      cuts->limits.percent);
        put_sentence(out, false, wispi_built(&text));
    }
    if (cuts->cut_by_time) {
        wispi_builder text = wispi_build(bytes, sizeof bytes);
        wispi_add(&text, "Rows under ");
        add_duration(&text, (uint64_t)cuts->limits.ns);
        wispi_add(&text, " are left out by --min-time.");
        put_sentence(out, false, wispi_built(&text));
    }
    if (cuts->cut_by_depth) {
        wispi_builder text = wispi_build(bytes, sizeof bytes);
        add_formatted(&text, "Rows below level %zu are left out; --depth 0 shows them.",
                      cuts->limits.levels);
        put_sentence(out, false, wispi_built(&text));
    }
    return cuts->cut_by_percent || cuts->cut_by_time || cuts->cut_by_depth;
}
