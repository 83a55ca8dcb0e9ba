#include "model/spans/histogram.h"

#include "base/memory.h"

#include <stdlib.h>

enum { MAX_LISTED = 4096, STEP = 64 };

static void add_to_array(histogram *durations, uint32_t bucket, uint64_t count)
{
    if (bucket - durations->first >= durations->size) {
        uint32_t first = bucket / STEP * STEP, end = first + STEP;
        if (durations->size) {
            first = WISPI_MIN(first, durations->first);
            end = WISPI_MAX(end, durations->first + durations->size);
        }
        uint64_t *counts = allocate(end - first, sizeof *counts);
        if (durations->size)
            memcpy(counts + (durations->first - first), durations->counts,
                   durations->size * sizeof *counts);
        free(durations->counts);
        durations->counts = counts;
        durations->first = first;
        durations->size = end - first;
    }
    durations->counts[bucket - durations->first] += count;
}

static void add_to_list(histogram *durations, uint32_t bucket, uint16_t count)
{
    size_t size = durations->listed_count, low = 0, high = size;
    WISPI_BISECT(low, high, durations->listed[middle] >> 16 < bucket);
    if (low == size || durations->listed[low] >> 16 != bucket) {
        if (!(size & (size - 1)))
            durations->listed =
                wispi_resize(durations->listed, 0, 2 * (size + 1) * sizeof(uint32_t));
        memmove(durations->listed + low + 1, durations->listed + low,
                (size - low) * sizeof(uint32_t));
        durations->listed[low] = bucket << 16;
        durations->listed_count++;
    }
    durations->listed[low] += count;
    durations->listed_total += count;
}

void histogram_add_to_bucket(histogram *durations, uint32_t bucket, uint64_t count)
{
    if (!durations->size && durations->listed_total + count <= MAX_LISTED) {
        add_to_list(durations, bucket, (uint16_t)count);
        return;
    }
    for (size_t i = 0; i < durations->listed_count; i++)
        add_to_array(durations, durations->listed[i] >> 16, durations->listed[i] & 0xffff);
    durations->listed_count = 0;
    add_to_array(durations, bucket, count);
}

void histogram_merge(histogram *into, histogram *from)
{
    for (size_t i = 0; i < from->listed_count; i++)
        histogram_add_to_bucket(into, from->listed[i] >> 16, from->listed[i] & 0xffff);
    for (uint32_t i = 0; i < from->size; i++)
        if (from->counts[i])
            histogram_add_to_bucket(into, from->first + i, from->counts[i]);
    histogram_free(from);
}

static uint64_t middle_of(uint32_t bucket)
{
    unsigned shift = bucket < 128 ? 0 : bucket / 64 - 1;
    return ((uint64_t)(bucket - 64 * shift) << shift) + (UINT64_C(1) << shift) / 2;
}

uint64_t histogram_at_rank(const histogram *durations, uint64_t rank)
{
    uint64_t seen = 0;
    for (size_t i = 0; i < durations->listed_count; i++)
        if ((seen += durations->listed[i] & 0xffff) >= rank)
            return middle_of(durations->listed[i] >> 16);
    for (uint32_t i = 0; i < durations->size; i++)
        if ((seen += durations->counts[i]) >= rank)
            return middle_of(durations->first + i);
    return 0;
}

void histogram_free(histogram *durations)
{
    free(durations->counts);
    free(durations->listed);
    *durations = (histogram){0};
}
