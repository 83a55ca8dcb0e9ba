/* Reads a trace of Perfetto twice, since a track may be described after its events. */
#include "base/memory.h"
#include "import/perfetto/reading.h"

#include <inttypes.h>

enum {
    PACKET = 1,
    KERNEL_EVENTS = 1,
    SNAPSHOT = 6,
    STAMP = 8,
    SEQUENCE = 10,
    TRACK_EVENT = 11,
    INTERNED = 12,
    FLAGS = 13,
    HEAP_PROFILE = 37,
    WAS_CLEARED = 41,
    DEFLATED = 50,
    CHROME_SAMPLES = 54,
    CLOCK = 58,
    DEFAULTS = 59,
    DESCRIPTOR = 60,
    PERF_SAMPLE = 66,
    IN_ZSTD = 133
};
enum { CLEARS_STATE = 1, MAX_SEQUENCES = 1 << 20 };

typedef void packet_taker(perfetto_reader *reader, wispi_bytes packet);

static void survey_packet(perfetto_reader *reader, wispi_bytes packet)
{
    EACH_FIELD (field, packet)
        if (field.number == DESCRIPTOR)
            describe_track(reader, field.bytes);
        else if (field.number == SNAPSHOT)
            take_snapshot(reader, NULL, field.bytes);
}

static void clear_sequence(packet_sequence *sequence)
{
    wispi_map_free(&sequence->interned);
    wispi_array_free(sequence->counter_tracks);
    wispi_array_free(sequence->counter_tracks + 1);
    sequence->usual_clock = sequence->usual_track = 0;
}

static void take_defaults(packet_sequence *sequence, wispi_bytes defaults)
{
    enum { track = 11, tracks_of_integers = 31, tracks_of_reals = 45 };
    wispi_bytes of_events = find_field(defaults, TRACK_EVENT).bytes;
    sequence->usual_clock = find_field(defaults, CLOCK).value;
    sequence->usual_track = find_field(of_events, track).value;
    sequence->counter_tracks[0].count = sequence->counter_tracks[1].count = 0;
    EACH_FIELD (field, of_events)
        if (field.number == tracks_of_integers || field.number == tracks_of_reals)
            add_repeated(sequence->counter_tracks + (field.number == tracks_of_reals), &field,
                         false);
}

static void import_packet(perfetto_reader *reader, wispi_bytes packet)
{
    uint64_t *skipped = reader->import->skipped;
    pb_field stamp = {0}, event = {0}, names = {0}, defaults = {0}, snapshot = {0};
    uint64_t id = 0, clock = 0;
    bool clears = false;
    EACH_FIELD (field, packet) {
        uint32_t number = field.number;
        pb_field *kept = number == STAMP         ? &stamp
                         : number == TRACK_EVENT ? &event
                         : number == INTERNED    ? &names
                         : number == DEFAULTS    ? &defaults
                         : number == SNAPSHOT    ? &snapshot
                                                 : NULL;
        if (kept)
            *kept = field;
        id = number == SEQUENCE ? field.value : id;
        clock = number == CLOCK ? field.value : clock;
        clears |= (number == FLAGS || number == WAS_CLEARED) && field.value & CLEARS_STATE;
        skipped[SKIPPED_SYSTEM] += number == KERNEL_EVENTS;
        skipped[SKIPPED_SAMPLES] += number == PERF_SAMPLE || number == CHROME_SAMPLES;
        skipped[SKIPPED_MEMORY] += number == HEAP_PROFILE;
    }
    packet_sequence *sequence = item_at(&reader->sequences, sizeof *sequence,
                                        wispi_map_index(&reader->sequence_numbers, id));
    if (reader->sequences.count > MAX_SEQUENCES)
        refuse_input(&reader->input, "it has more sequences than the limit of %d", MAX_SEQUENCES);
    if (clears)
        clear_sequence(sequence);
    if (defaults.number)
        take_defaults(sequence, defaults.bytes);
    intern_names(reader, sequence, names.bytes);
    take_snapshot(reader, sequence, snapshot.bytes);
    clock = clock ? clock : sequence->usual_clock ? sequence->usual_clock : BOOT_CLOCK;
    int64_t time = 0;
    bool has_time = stamp.number && !snapshot.number &&
                    time_of_packet(reader, sequence, clock, stamp.value, &time);
    if (event.number && has_time)
        import_track_event(reader, sequence, event.bytes, time);
    skipped[SKIPPED_UNTIMED] += event.number && !has_time;
}

static void visit_packets(perfetto_reader *reader, packet_taker *take)
{
    wispi_array unpacked = {0};
    bool is_cut = false;
    for (pb_field packet;
         !reader->import->has_unsorted_edges && next_field(&reader->input, &packet, &is_cut);) {
        wispi_bytes rest = packet.bytes;
        unpacked.count = 0;
        EACH_FIELD (field, rest)
            if ((field.number == DEFLATED || field.number == IN_ZSTD) &&
                !unpack_block(field.number == IN_ZSTD ? BY_ZSTD : BY_GZIP, field.bytes,
                              LONGEST_FIELD, &unpacked))
                refuse_input(&reader->input,
                             "the packets before byte %" PRIu64 " cannot be unpacked: they are "
                             "damaged or past the limit of 64 MiB, or this wisp lacks the library",
                             reader->input.position);
        if (packet.number != PACKET || size_of_bytes(rest))
            refuse_input(&reader->input, "the packet before byte %" PRIu64 " is broken",
                         reader->input.position);
        take(reader, packet.bytes);
        rest = bytes_in(&unpacked, 0, unpacked.count);
        EACH_FIELD (inner, rest)
            if (!should_current_stop())
                take(reader, inner.bytes);
    }
    if (reader->input.fault)
        check_unpacking(&reader->input);
    reader->import->cut_at = is_cut || reader->input.is_cut ? reader->input.position : 0;
    wispi_array_free(&unpacked);
}

bool read_perfetto(importer *import)
{
    perfetto_reader reader = {.import = import};
    open_input(&reader.input, import->request);
    visit_packets(&reader, survey_packet);
    rewind_input(&reader.input);
    visit_packets(&reader, import_packet);
    if (!reader.events && (import->skipped[SKIPPED_SYSTEM] || import->skipped[SKIPPED_SAMPLES]))
        refuse_input(&reader.input,
                     "this trace of Perfetto has no track events, which are all that "
                     "wisp reads; `traceconv profile` converts its samples to pprof");
    close_input(&reader.input);
    EACH (packet_sequence, sequence, reader.sequences) {
        clear_sequence(sequence);
        wispi_array_free(&sequence->clocks);
    }
    for (size_t i = 0; i < WISPI_COUNT(reader.numbers); i++)
        wispi_array_free(reader.numbers + i);
    wispi_array_free(&reader.sequences);
    wispi_array_free(&reader.tracks);
    wispi_array_free(&reader.clock_offsets);
    wispi_map_free(&reader.sequence_numbers);
    wispi_map_free(&reader.track_numbers);
    wispi_map_free(&reader.clock_numbers);
    return true;
}
