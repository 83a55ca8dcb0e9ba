#include "export/parquet/encodings.h"

#include "export/parquet/thrift.h"

enum { BLOCK = 128, MINIBLOCKS = 4, MINIBLOCK = BLOCK / MINIBLOCKS };

/* The lowest bits come first. The count is a multiple of 8. */
static void pack_bits(wispi_array *out, const uint64_t *values, size_t count, unsigned width)
{
    size_t size = count / 8 * width;
    wispi_reserve(out, out->count + size + sizeof(uint64_t));
    unsigned char *at = (unsigned char *)out->items + out->count;
    uint64_t word = 0;
    unsigned used = 0;
    for (size_t i = 0; width && i < count; i++) {
        word |= values[i] << used;
        used += width;
        if (used >= 64) {
            memcpy(at, &word, sizeof word);
            at += sizeof word;
            used -= 64;
            word = used ? values[i] >> (width - used) : 0;
        }
    }
    memcpy(at, &word, sizeof word);
    out->count += size;
}

static void encode_block(wispi_array *out, uint64_t *deltas, size_t count)
{
    unsigned widths[MINIBLOCKS];
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < count; i++)
        least = WISPI_MIN(least, (int64_t)deltas[i]);
    for (size_t i = count; i < BLOCK; i++)
        deltas[i] = (uint64_t)least;
    put_zigzag(out, (uint64_t)least);
    for (size_t mini = 0; mini < MINIBLOCKS; mini++) {
        uint64_t bits = 0;
        for (size_t i = mini * MINIBLOCK; i < (mini + 1) * MINIBLOCK; i++)
            bits |= deltas[i] -= (uint64_t)least;
        widths[mini] = bits ? 64 - (unsigned)__builtin_clzll(bits) : 0;
        put_byte(out, widths[mini]);
    }
    for (size_t mini = 0; mini < MINIBLOCKS; mini++)
        pack_bits(out, deltas + mini * MINIBLOCK, MINIBLOCK, widths[mini]);
}

void encode_deltas(wispi_array *out, uint64_t *values, size_t count)
{
    pb_item(out, BLOCK);
    pb_item(out, MINIBLOCKS);
    pb_item(out, count);
    put_zigzag(out, values[0]);
    for (size_t i = 0; i + 1 < count; i++)
        values[i] = values[i + 1] - values[i];
    for (size_t i = 0; i + 1 < count; i += BLOCK)
        encode_block(out, values + i, WISPI_MIN(count - 1 - i, (size_t)BLOCK));
}

void encode_hybrid(wispi_array *out, uint64_t *values, size_t count, unsigned width)
{
    size_t groups = (count + 7) / 8;
    if (!memcmp(values, values + 1, (count - 1) * sizeof *values)) {
        pb_item(out, count << 1);
        memcpy(wispi_extend(out, 1, (width + 7) / 8), values, (width + 7) / 8);
        return;
    }
    memset(values + count, 0, (groups * 8 - count) * sizeof *values);
    pb_item(out, groups << 1 | 1);
    pack_bits(out, values, groups * 8, width);
}
