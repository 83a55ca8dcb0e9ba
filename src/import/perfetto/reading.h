/* What the parts of the reader of Perfetto's track events share. The numbers of fields are those in
 * Perfetto's protos/perfetto/trace. */
#ifndef PERFETTO_READING_H
#define PERFETTO_READING_H

#include "import/importer.h"
#include "import/protobuf.h"

typedef enum { CATEGORIES = 1, EVENT_NAMES = 2, ARG_NAMES = 3, ARG_TEXTS = 29 } interned_kind;

enum { BOOT_CLOCK = 6, FIRST_OWN_CLOCK = 64, END_OWN_CLOCK = 128 };

typedef struct own_clock {
    uint64_t id, value, unit, offset;
    bool is_incremental;
} own_clock;

/* The state of the packets that one writer sent. */
typedef struct packet_sequence {
    wispi_map interned; /* By kind and id: a string. */
    wispi_array clocks; /* own_clock */
    uint64_t usual_clock, usual_track;
    wispi_array counter_tracks[2]; /* uint64_t: the usual ones, of integers and of doubles. */
} packet_sequence;

typedef struct described_track {
    uint64_t uuid, parent, pid, tid;
    uint32_t name, thread_name, process_name; /* Strings. */
    bool is_thread, is_process, is_incremental, is_named;
    int64_t unit;
    double sum;
} described_track;

typedef struct perfetto_reader {
    importer *import;
    input_file input;
    wispi_map sequence_numbers, track_numbers, clock_numbers;
    wispi_array sequences;     /* packet_sequence */
    wispi_array tracks;        /* described_track */
    wispi_array clock_offsets; /* uint64_t: from each of the system's clocks to the trace's. */
    wispi_array numbers[2];    /* uint64_t, for any use. */
    uint64_t events;
} perfetto_reader;

/* ---- tracks.c ---- */

void describe_track(perfetto_reader *reader, wispi_bytes descriptor);
/* Sets the event's process and thread. A counter goes to the thread that its track is under. */
described_track *place_event(perfetto_reader *reader, uint64_t uuid, json_event *event);

/* ---- clocks.c ---- */

/* The first pass relates the system's clocks, and the second, which has a sequence, its own. */
void take_snapshot(perfetto_reader *reader, packet_sequence *sequence, wispi_bytes snapshot);
/* False if the clock is not known. */
bool time_of_packet(const perfetto_reader *reader, packet_sequence *sequence, uint64_t clock,
                    uint64_t stamp, int64_t *time);

/* ---- track_events.c ---- */

void intern_names(perfetto_reader *reader, packet_sequence *sequence, wispi_bytes data);
void import_track_event(perfetto_reader *reader, const packet_sequence *sequence, wispi_bytes event,
                        int64_t time);

#endif
