#include "symbols/ranges.h"

#include "base/memory.h"

void add_range(wispi_array *ranges, uint64_t start, uint64_t end, size_t item)
{
    if (start && start < end) /* The linker points what it discards at zero. */
        *WISPI_PUSH(address_range, *ranges) = (address_range){start, end, (uint32_t)item, 0};
}

static int outer_first(const void *first, const void *second)
{
    const address_range *a = first, *b = second;
    return a->start != b->start ? COMPARE(a->start, b->start)
           : a->end != b->end   ? COMPARE(b->end, a->end)
                                : COMPARE(a->item, b->item);
}

/* From this range, plus one, outwards. */
static uint32_t first_that_reaches(const address_range *all, uint32_t number, uint64_t address)
{
    while (number && all[number - 1].end <= address)
        number = all[number - 1].outer;
    return number;
}

void sort_ranges(wispi_array *ranges)
{
    address_range *all = ranges->items;
    sort_items(ranges, sizeof *all, outer_first);
    for (uint32_t i = 1; i < ranges->count; i++)
        all[i].outer = first_that_reaches(all, i, all[i].start);
}

const address_range *range_at(const wispi_array *ranges, uint64_t address)
{
    const address_range *all = ranges->items;
    size_t low = 0, high = ranges->count;
    WISPI_BISECT(low, high, all[middle].start <= address);
    low = first_that_reaches(all, (uint32_t)low, address);
    return low ? all + low - 1 : NULL;
}
