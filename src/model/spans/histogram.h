/* Durations counted in buckets 1/64 of a power of two wide, so a percentile is within 0.8%. */
#ifndef SPANS_HISTOGRAM_H
#define SPANS_HISTOGRAM_H

#include "util/containers.h"

/* Most names are rare, and list only the buckets that they use. A common one gets an array. */
typedef struct histogram {
    uint64_t *counts;
    uint32_t first, size;
    uint32_t *listed; /* A bucket above a count, 16 bits each, in order. */
    uint16_t listed_count, listed_total;
} histogram;

void histogram_add_to_bucket(histogram *durations, uint32_t bucket, uint64_t count);
/* Frees `from`. */
void histogram_merge(histogram *into, histogram *from);
/* The duration at this rank, from 1. */
uint64_t histogram_at_rank(const histogram *durations, uint64_t rank);
void histogram_free(histogram *durations);

static inline void histogram_add(histogram *durations, uint64_t ns)
{
    unsigned shift = 57 - (unsigned)__builtin_clzll(ns | 64);
    uint32_t bucket = (shift << 6) + (uint32_t)(ns >> shift);
    if (WISPI_LIKELY(bucket - durations->first < durations->size))
        durations->counts[bucket - durations->first]++;
    else
        histogram_add_to_bucket(durations, bucket, 1);
}

#endif
