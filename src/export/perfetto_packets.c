/* Frames packets, times them by the step from the last, and compresses them in blocks. */
#include "base/parallel.h"
#include "export/gzip.h"
#include "export/perfetto.h"

enum { TRACE_PACKET = 1 };
enum { STATE_CLEARED = 1, NEEDS_STATE = 2 };
enum { DEFAULTS_CLOCK_ID = 58 };
enum clock_snapshot { SNAPSHOT_CLOCKS = 1, SNAPSHOT_PRIMARY_CLOCK = 2 };
enum clock { CLOCK_FIELD_ID = 1, CLOCK_FIELD_TIMESTAMP = 2, CLOCK_FIELD_IS_INCREMENTAL = 3 };
enum { BOOT_CLOCK = 6, STEP_CLOCK = 64, SEQUENCE = 1 };

/* A packet of compressed packets must stay under 512 KB. */
enum { BLOCK_SIZE = 256 * 1024, LARGEST_DEFLATED = 500 * 1000 };

static void deflate_job(void *context, size_t worker, size_t job)
{
    perfetto *writer = context;
    protobuf *block = writer->blocks + job, *deflated = writer->deflated + job;
    (void)worker;
    if (!deflate_block(block, deflated) || deflated->count > LARGEST_DEFLATED)
        return;
    block->count = 0;
    size_t packet = pb_open(block, TRACE_PACKET);
    pb_bytes(block, PACKET_COMPRESSED_PACKETS, deflated->items, deflated->count);
    pb_close(block, packet);
}

static void write_blocks(perfetto *writer)
{
    run_jobs(WISPI_MIN(core_count(), writer->block_count), writer->block_count, deflate_job,
             writer);
    for (const protobuf *block = writer->blocks; writer->block_count; writer->block_count--) {
        writer->failed |= fwrite(block->items, 1, block->count, writer->file) != block->count;
        block++;
    }
}

static void end_block(perfetto *writer)
{
    protobuf spare = writer->blocks[writer->block_count];
    writer->blocks[writer->block_count++] = writer->out;
    writer->out = spare;
    writer->out.count = 0;
    if (writer->block_count == BLOCKS_AT_ONCE)
        write_blocks(writer);
}

static void put_clock(protobuf *out, unsigned id)
{
    size_t clock = pb_open(out, SNAPSHOT_CLOCKS);
    pb_varint(out, CLOCK_FIELD_ID, id);
    pb_varint(out, CLOCK_FIELD_TIMESTAMP, 0);
    pb_varint(out, CLOCK_FIELD_IS_INCREMENTAL, id == STEP_CLOCK);
    pb_close(out, clock);
}

/* The first packet is not compressed, since a reader tells the format by it. */
void begin_packets(perfetto *writer)
{
    protobuf *out = &writer->out;
    size_t packet = pb_open(out, TRACE_PACKET);
    pb_varint(out, PACKET_SEQUENCE_ID, SEQUENCE);
    pb_varint(out, PACKET_SEQUENCE_FLAGS, STATE_CLEARED | NEEDS_STATE);
    pb_varint(out, PACKET_FIRST_ON_SEQUENCE, true);
    size_t defaults = pb_open(out, PACKET_DEFAULTS);
    pb_varint(out, DEFAULTS_CLOCK_ID, STEP_CLOCK);
    pb_close(out, defaults);
    size_t snapshot = pb_open(out, PACKET_CLOCK_SNAPSHOT);
    put_clock(out, BOOT_CLOCK);
    put_clock(out, STEP_CLOCK);
    pb_varint(out, SNAPSHOT_PRIMARY_CLOCK, BOOT_CLOCK);
    pb_close(out, snapshot);
    pb_close(out, packet);
    fwrite(out->items, 1, out->count, writer->file);
    out->count = 0;
}

void open_packet(perfetto *writer)
{
    writer->packet = pb_open(&writer->out, TRACE_PACKET);
    pb_varint(&writer->out, PACKET_SEQUENCE_ID, SEQUENCE);
    pb_varint(&writer->out, PACKET_SEQUENCE_FLAGS, NEEDS_STATE);
}

void open_timed_packet(perfetto *writer, int64_t time)
{
    time = WISPI_MAX(time, writer->time);
    open_packet(writer);
    pb_varint(&writer->out, PACKET_TIMESTAMP, (uint64_t)(time - writer->time));
    writer->time = time;
}

void close_packet(perfetto *writer)
{
    if (writer->interned.count) {
        pb_bytes(&writer->out, PACKET_INTERNED_DATA, writer->interned.items,
                 writer->interned.count);
        writer->interned.count = 0;
    }
    pb_close(&writer->out, writer->packet);
    if (writer->out.count >= BLOCK_SIZE)
        end_block(writer);
}

void define_text(perfetto *writer, unsigned field, uint64_t id, wispi_string text)
{
    size_t entry = pb_open(&writer->interned, field);
    pb_varint(&writer->interned, INTERNED_ID, id);
    pb_string(&writer->interned, INTERNED_TEXT, text);
    pb_close(&writer->interned, entry);
}

void end_packets(perfetto *writer)
{
    if (writer->out.count)
        end_block(writer);
    if (writer->block_count)
        write_blocks(writer);
    for (size_t i = 0; i < BLOCKS_AT_ONCE; i++) {
        wispi_array_free(writer->blocks + i);
        wispi_array_free(writer->deflated + i);
    }
    wispi_array_free(&writer->out);
    wispi_array_free(&writer->interned);
}
