/* Brings the times of packets to one clock. Each of the system's clocks keeps the offset that it
 * was first seen with, so that its events stay in order. Differences wrap. */
#include "base/memory.h"
#include "import/perfetto/reading.h"

enum { CLOCKS = 1, ID = 1, VALUE = 2, IS_INCREMENTAL = 3, UNIT = 4, TIME_OF_DAY = 1 };

static own_clock read_clock(wispi_bytes clock)
{
    return (own_clock){.id = find_field(clock, ID).value,
                       .value = find_field(clock, VALUE).value,
                       .unit = WISPI_MAX(find_field(clock, UNIT).value, 1),
                       .is_incremental = find_field(clock, IS_INCREMENTAL).value};
}

static bool is_own(uint64_t clock)
{
    return clock >= FIRST_OWN_CLOCK && clock < END_OWN_CLOCK;
}

static const uint64_t *offset_of(const perfetto_reader *reader, uint64_t clock)
{
    uint32_t number = wispi_map_get(&reader->clock_numbers, clock);
    return number ? WISPI_AT(uint64_t, reader->clock_offsets, number - 1) : NULL;
}

static own_clock *find_own(const packet_sequence *sequence, uint64_t id)
{
    EACH (own_clock, clock, sequence->clocks)
        if (clock->id == id)
            return clock;
    return NULL;
}

/* Goes by a clock that is already known, or else by the time since boot, or else by any. */
static uint64_t time_of_snapshot(const perfetto_reader *reader, wispi_bytes snapshot)
{
    uint64_t time = 0;
    int best = 0;
    EACH_FIELD (field, snapshot) {
        own_clock clock = read_clock(field.bytes);
        const uint64_t *offset = offset_of(reader, clock.id);
        int rank = field.number != CLOCKS ? 0
                   : is_own(clock.id)     ? 1
                                          : 2 + (clock.id == BOOT_CLOCK) + 2 * (offset != NULL);
        if (rank > best)
            time = clock.value * clock.unit + (offset ? *offset : 0);
        best = WISPI_MAX(best, rank);
    }
    return time;
}

void take_snapshot(perfetto_reader *reader, packet_sequence *sequence, wispi_bytes snapshot)
{
    uint64_t time = time_of_snapshot(reader, snapshot);
    EACH_FIELD (field, snapshot) {
        own_clock clock = read_clock(field.bytes);
        clock.offset = time - clock.value * clock.unit;
        if (field.number == CLOCKS && sequence && is_own(clock.id)) {
            own_clock *known = find_own(sequence, clock.id);
            *(known ? known : WISPI_PUSH(own_clock, sequence->clocks)) = clock;
        } else if (field.number == CLOCKS && !is_own(clock.id) && !offset_of(reader, clock.id)) {
            *WISPI_PUSH(uint64_t, reader->clock_offsets) = clock.offset;
            *wispi_map_at(&reader->clock_numbers, clock.id) = (uint32_t)reader->clock_offsets.count;
            if (clock.id == TIME_OF_DAY)
                reader->import->wall_ns = 0 - clock.offset;
        }
    }
}

bool time_of_packet(const perfetto_reader *reader, packet_sequence *sequence, uint64_t clock,
                    uint64_t stamp, int64_t *time)
{
    const uint64_t *offset = offset_of(reader, clock);
    own_clock *own = is_own(clock) ? find_own(sequence, clock) : NULL;
    if (own && own->is_incremental)
        stamp = own->value += stamp;
    *time = (int64_t)(own ? stamp * own->unit + own->offset : stamp + (offset ? *offset : 0));
    return (own || !is_own(clock)) && *time > -(INT64_C(1) << 62) && *time < INT64_C(1) << 62;
}
