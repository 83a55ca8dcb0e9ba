#include "format/settings.h"
#include "recorder/storage/recording.h"

WISPI_INTERNAL void wispi_choose_clock(wispi_recording *recording, wispi_file_header *header)
{
    const wisp_options *options = &recording->options;
    const char *wish = wispi_os_setting("WISP_CLOCK");
    bool wants_system = wish && wispi_is_among(wispi_trim(wish), "monotonic,system");
    if (wish && !wants_system && !wispi_is_among(wispi_trim(wish), "auto,"))
        wispi_warn("ignoring WISP_CLOCK=", wish, ": it is neither auto nor monotonic", NULL);

    if (options->clock) {
        header->clock = WISPI_CLOCK_CUSTOM;
        header->ticks_per_second = options->ticks_per_second;
        recording->first_tick = options->clock(options->context);
    } else {
        header->clock = wants_system ? (uint32_t)WISPI_CLOCK_MONOTONIC : wispi_os_best_clock();
        header->ticks_per_second = header->clock == WISPI_CLOCK_MONOTONIC ? 1000000000 : 0;
    }
    recording->clock = header->clock;
}

/* Counts from zero at the start, so that only a narrow counter can wrap. */
WISPI_PRIVATE uint64_t wispi_custom_ticks(wispi_recording *recording)
{
    const wisp_options *options = &recording->options;
    uint64_t before, now;
    if (!options->clock_bits || options->clock_bits == 64)
        return options->clock(options->context) - recording->first_tick;
    /* Loaded before the counter is read: a later value would look like a whole lap. */
    before = WISPI_ACQUIRE(&recording->widened_tick);
    do {
        uint64_t step = options->clock(options->context) - recording->first_tick - before;
        now = before + (step & ((UINT64_C(1) << options->clock_bits) - 1));
    } while (!WISPI_CAS(&recording->widened_tick, &before, now));
    return now;
}

WISPI_INTERNAL uint64_t wispi_other_ticks(wispi_recording *recording)
{
    return recording->clock == WISPI_CLOCK_CUSTOM ? wispi_custom_ticks(recording)
                                                  : wispi_os_monotonic_ns();
}

/* Of three tries, the one that was least interrupted. */
WISPI_INTERNAL wispi_sync_point wispi_read_pair(wispi_recording *recording)
{
    wispi_sync_point best = {0, 0};
    uint64_t narrowest = UINT64_MAX, before = wispi_ticks(recording);
    int attempt;
    best.tick = before;
    if (recording->clock == WISPI_CLOCK_MONOTONIC)
        best.ns = before;
    if (recording->clock == WISPI_CLOCK_MONOTONIC || recording->options.ticks_per_second)
        return best;
    for (attempt = 0; attempt < 3; attempt++) {
        uint64_t ns = wispi_os_monotonic_ns(), after = wispi_ticks(recording);
        if (after - before <= narrowest) {
            narrowest = after - before;
            best.tick = (int64_t)narrowest < 0 ? after : before + narrowest / 2;
            best.ns = ns;
        }
        before = after;
    }
    return best;
}

/* Runs the inlined path on a writer of its own. With another clock, the reads are most of it. */
WISPI_INTERNAL uint64_t wispi_measure_events(wispi_recording *recording)
{
    enum { spans = 16, rounds = 4 };
    uint64_t chunk[(sizeof(wispi_chunk_header) + 6 * (size_t)spans) / 8], least = UINT64_MAX;
    wispi_active_span frames[2];
    wispi_writer writer;
    int round, i;
    for (round = 0; round < rounds && recording->clock != WISPI_CLOCK_CUSTOM; round++) {
        uint64_t start = wispi_ticks(recording), ticks;
        memset(&writer, 0, sizeof writer);
        writer.chunk = (unsigned char *)chunk;
        wispi_publish(&writer, writer.chunk, sizeof(wispi_chunk_header));
        writer.limit = sizeof chunk;
        writer.stack = frames;
        writer.max_depth = 1;
        writer.last = start;
        for (i = 0; i < spans; i++) {
            if (!wispi_uses_cpu_ticks(recording))
                (void)wispi_ticks(recording), (void)wispi_ticks(recording);
            else if (!wispi_try_begin(&writer, 1, 1, 1) || !wispi_try_end(&writer, 1))
                break;
        }
        ticks = wispi_ticks(recording) - start;
        least = i == spans ? WISPI_MIN(least, ticks) : least;
    }
    return least == UINT64_MAX ? 0 : least * 256 / (2 * spans + 1);
}
