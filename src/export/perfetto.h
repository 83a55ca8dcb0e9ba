/* What the files of the Perfetto writer share. Field numbers are from Perfetto's .proto files, and
 * each enum is named after its message. All packets are in one sequence. */
#ifndef EXPORT_PERFETTO_H
#define EXPORT_PERFETTO_H

#include "chrome/frames.h"
#include "chrome/viewers.h"
#include "export/protobuf.h"

#include <stdio.h>

enum trace_packet {
    PACKET_FTRACE_EVENTS = 1,
    PACKET_CHROME_EVENTS = 5,
    PACKET_CLOCK_SNAPSHOT = 6,
    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE_ID = 10,
    PACKET_TRACK_EVENT = 11,
    PACKET_INTERNED_DATA = 12,
    PACKET_SEQUENCE_FLAGS = 13,
    PACKET_COMPRESSED_PACKETS = 50,
    PACKET_DEFAULTS = 59,
    PACKET_TRACK_DESCRIPTOR = 60,
    PACKET_PERF_SAMPLE = 66,
    PACKET_FIRST_ON_SEQUENCE = 87
};

/* Every interned message begins with its id, and most are just a text. */
enum { INTERNED_ID = 1, INTERNED_TEXT = 2 };

/* Blocks of packets are compressed this many at a time, on all cores. */
enum { BLOCKS_AT_ONCE = 16 };

/* A row of slices. Perfetto's tracks are numbered from 1, and zero is the global one. */
typedef struct perfetto_row {
    uint32_t uuid;
    uint32_t depth; /* Of the slices that are open. */
} perfetto_row;

typedef struct perfetto_thread {
    uint32_t tid;  /* Zero if the track is no thread. */
    uint32_t core; /* That last ran it. */
} perfetto_thread;

typedef struct perfetto_process {
    uint32_t uuid, pid;
} perfetto_process;

typedef struct perfetto {
    const wispi_trace *trace;
    FILE *file;
    bool failed;

    protobuf out;      /* The block that is being filled. */
    protobuf interned; /* What the open packet defines. */
    size_t packet;
    int64_t time; /* Of the last packet that has one. */
    protobuf blocks[BLOCKS_AT_ONCE], deflated[BLOCKS_AT_ONCE];
    size_t block_count;

    wispi_viewer_ids ids;
    uint32_t last_uuid;
    wispi_array processes;
    wispi_array rows, threads; /* By track. A row is its first lane. */
    wispi_array lane_rows;
    wispi_map lane_numbers;           /* By lane and track. */
    wispi_map deep_tracks;            /* By a row's uuid and a depth: the uuid that continues it. */
    wispi_map frame_tracks, counters; /* By process and name: a uuid. */
    wispi_strings counter_names;
    wispi_frame_slices frames;

    wispi_strings names, categories, keys;
    wispi_array sites;
    size_t cached_sites;

    wispi_map defined; /* By field of InternedData and id, for samples. */
    wispi_array stack, cores;
    char scratch[WISPI_MAX_RENDERED];
} perfetto;

/* ---- perfetto_packets.c ---- */

void begin_packets(perfetto *writer);
/* Packets do not nest. Their fields go to `out`, and their times never run back. */
void open_packet(perfetto *writer);
void open_timed_packet(perfetto *writer, int64_t time);
void close_packet(perfetto *writer);
/* Adds to what the next packet that is closed defines. */
void define_text(perfetto *writer, unsigned field, uint64_t id, wispi_string text);
void end_packets(perfetto *writer);

/* ---- perfetto_tracks.c: each of these may write packets ---- */

const perfetto_process *describe_process(perfetto *writer, uint32_t process);
/* It lasts until the next row is described. */
perfetto_row *describe_row(perfetto *writer, uint32_t track, uint32_t lane);
/* Describes the track's row too. The pointer lasts until another thread is described. */
perfetto_thread *describe_thread(perfetto *writer, uint32_t track);
/* Returns the track for a slice at the row's depth. */
uint32_t track_at_depth(perfetto *writer, perfetto_row *row, const wispi_event *event);
uint32_t describe_frames(perfetto *writer, const wispi_frame_step *step);
uint32_t describe_counter(perfetto *writer, const wispi_event *event);
void free_tracks(perfetto *writer);

/* ---- perfetto_kernel.c ---- */

void write_perf_sample(perfetto *writer, const wispi_event *sample);
void write_sched_switch(perfetto *writer, const wispi_event *event);

#endif
