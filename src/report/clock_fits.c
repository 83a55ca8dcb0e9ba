#include "report/clock_fits.h"

#include "base/memory.h"
#include "base/units.h"
#include "load/clocks/fitting.h"
#include "load/open.h"

#include <math.h>

static cell error_cell(double ns)
{
    return ns < 1e18 ? DURATION_CELL(ceil(ns)) : NO_CELL;
}

void put_clock_error(output *out, const wispi_trace *trace)
{
    double error = 0, early = 0;
    char bytes[256];
    wispi_builder sentence = wispi_build(bytes, sizeof bytes);
    if (!trace->clock_fits.count)
        return;
    EACH (const clock_fit, fit, trace->clock_fits) {
        error = fmax(error, fit->error);
        early = fmax(early, fit->early);
    }
    put_fact(out, "clock_error_ns", NULL, error_cell(error));
    if (early >= 1) {
        wispi_add(&sentence, "No steady clocks fit these files: a message arrives ");
        add_duration(&sentence, (uint64_t)fmin(early, 1e18));
        wispi_add(&sentence, " before it was sent.");
    } else if (error < 1e18) {
        wispi_add(&sentence, "By their messages, the files' clocks agree to within ");
        add_duration(&sentence, (uint64_t)ceil(error));
        wispi_add(&sentence, ".");
    } else {
        wispi_add(
            &sentence,
            "Not all files have messages both ways, so the error of their clocks is not known.");
    }
    put_sentence(out, early >= 1, wispi_built(&sentence));
}

void put_clock_fits(output *out, const wispi_trace *trace)
{
    static const column columns[] = {
        {"path", "Clock of", true, 0},         {"messages", "Messages", false, 1},
        {NULL, "Moved by", false, 0},          {.key = "offset_ns"},
        {"drift_ppm", "Drift, ppm", false, 0}, {"error_ns", "Error", false, 0}};
    if (!trace->clock_fits.count)
        return;
    begin_table(out, "clocks", columns, WISPI_COUNT(columns));
    for (size_t i = 0; i < trace->clock_fits.count; i++) {
        const clock_fit *fit = WISPI_AT(clock_fit, trace->clock_fits, i);
        double size = fmin(fabs(fit->offset), 1e18);
        char bytes[32];
        wispi_builder moved = wispi_build(bytes, sizeof bytes);
        wispi_add(&moved, fit->offset <= -1 ? "-" : "");
        add_duration(&moved, (uint64_t)size);
        put_row(out, (cell[]){WORDS_CELL(file_of(WISPI_AT(wispi_source, trace->sources, i))->path),
                              COUNT_CELL(fit->messages), TEXT_CELL(wispi_built(&moved)),
                              VALUE_CELL(wispi_int((int64_t)copysign(size, fit->offset))),
                              VALUE_CELL(wispi_float(round(fit->drift * 1e8) / 100)),
                              error_cell(fit->error)});
    }
    end_table(out);
    put_clock_error(out, trace);
}
