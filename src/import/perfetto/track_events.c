/* Makes of a TrackEvent the event that Chrome JSON would have. */
#include "base/memory.h"
#include "base/units.h"
#include "import/fields.h"
#include "import/perfetto/reading.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    CATEGORY_ID = 3,
    ARG = 4,
    LEGACY = 6,
    TYPE = 9,
    NAME_ID = 10,
    TRACK = 11,
    MORE_INTEGERS = 12,
    CATEGORY = 22,
    NAME = 23,
    INTEGER = 30,
    TRACKS_OF_INTEGERS = 31,
    OLD_FLOWS = 36,
    OLD_LAST_FLOWS = 42,
    REAL = 44,
    TRACKS_OF_REALS = 45,
    MORE_REALS = 46,
    FLOWS = 47,
    LAST_FLOWS = 48
};
enum {
    ARG_NAME_ID = 1,
    ARG_BOOL = 2,
    ARG_UINT = 3,
    ARG_INT = 4,
    ARG_REAL = 5,
    ARG_TEXT = 6,
    ARG_POINTER = 7,
    ARG_JSON = 9,
    ARG_NAME = 10,
    ARG_MEMBER = 11,
    ARG_ITEM = 12,
    ARG_TEXT_ID = 17
};
enum { DEEPEST_ARG = 32 };

static uint64_t key_of(uint64_t kind, uint64_t id)
{
    return id << 8 | kind;
}

static uint32_t interned(const packet_sequence *sequence, interned_kind kind, uint64_t id)
{
    return wispi_map_get(&sequence->interned, key_of(kind, id));
}

void intern_names(perfetto_reader *reader, packet_sequence *sequence, wispi_bytes data)
{
    EACH_FIELD (field, data)
        if (field.number <= ARG_NAMES || field.number == ARG_TEXTS)
            *wispi_map_at(&sequence->interned,
                          key_of(field.number, find_field(field.bytes, 1).value)) =
                import_string(reader->import, as_string(find_field(field.bytes, 2).bytes));
}

/* ---- Arguments ---- */

static wispi_value text_value(wispi_string text)
{
    return wispi_text(text.size ? text.bytes : "", text.size);
}

static void add_value(importer *import, const packet_sequence *sequence, json_event *event,
                      wispi_string key, const pb_field *field)
{
    char copy[WISP_MAX_TEXT + 2];
    wispi_builder text = wispi_build(copy, sizeof copy);
    wispi_string known;
    wispi_value value;
    switch (field->number) {
    case ARG_BOOL:
        value = text_value(wispi_c_string(field->value ? "true" : "false"));
        break;
    case ARG_UINT:
    case ARG_POINTER:
    case ARG_INT:
    case ARG_REAL:
        value = wispi_number(field->number == ARG_REAL  ? WISPI_FLOAT
                             : field->number == ARG_INT ? WISPI_INT
                                                        : WISPI_UINT,
                             field->value);
        break;
    case ARG_TEXT:
    case ARG_JSON:
        value = text_value(as_string(field->bytes));
        break;
    case ARG_TEXT_ID: /* The strings may move when the key is added to them. */
        known = wispi_string_at(&import->strings, interned(sequence, ARG_TEXTS, field->value));
        wispi_add_bytes(&text, known.bytes, known.size);
        value = text_value(wispi_built(&text));
        break;
    default:
        return;
    }
    add_event_arg(import, event, key, value);
}

static void add_own_key(const importer *import, const packet_sequence *sequence, wispi_builder *key,
                        wispi_bytes arg)
{
    pb_field given = find_field(arg, ARG_NAME);
    wispi_string name =
        given.number
            ? as_string(given.bytes)
            : wispi_string_at(&import->strings,
                              interned(sequence, ARG_NAMES, find_field(arg, ARG_NAME_ID).value));
    wispi_add(key, key->size ? "." : "");
    wispi_add_bytes(key, name.bytes, name.size);
}

static void add_arg(importer *import, const packet_sequence *sequence, json_event *event,
                    wispi_bytes arg)
{
    struct {
        wispi_bytes rest;
        size_t key_size, items;
    } levels[DEEPEST_ARG];
    char bytes[LONGEST_KEY];
    wispi_builder key = wispi_build(bytes, sizeof bytes);
    add_own_key(import, sequence, &key, arg);
    levels[0].rest = arg, levels[0].key_size = key.size, levels[0].items = 0;
    for (size_t depth = 1; depth;) {
        pb_field field;
        key.size = levels[depth - 1].key_size;
        if (!take_field(&levels[depth - 1].rest, &field)) {
            depth--;
        } else if (field.number != ARG_MEMBER && field.number != ARG_ITEM) {
            add_value(import, sequence, event, wispi_built(&key), &field);
        } else if (depth == DEEPEST_ARG) {
            import->skipped[SKIPPED_SURPLUS_ARGS]++;
        } else {
            if (field.number == ARG_MEMBER)
                add_own_key(import, sequence, &key, field.bytes);
            else
                add_formatted(&key, "[%zu]", levels[depth - 1].items++);
            levels[depth].rest = field.bytes, levels[depth].key_size = key.size;
            levels[depth++].items = 0;
        }
    }
}

/* ---- Events ---- */

/* Chromium gives these for what only its JSON has a phase for. */
static void read_legacy(importer *import, const packet_sequence *sequence, json_event *event,
                        wispi_bytes legacy)
{
    enum {
        name_id = 1,
        phase = 2,
        duration = 3,
        id = 6,
        bind_id = 8,
        local_id = 10,
        global_id = 11
    };
    enum { binds_around = 12, direction = 13, flows_in = 1, flows_out = 2 };
    EACH_FIELD (field, legacy) {
        if (field.number == name_id) {
            event->name = interned(sequence, EVENT_NAMES, field.value);
        } else if (field.number == phase && !event->phase) {
            event->phase = (char)(field.value & 0x7f);
        } else if (field.number == duration) {
            event->has_duration = true;
            event->has_bad_duration = field.value >> 48 && field.value != UINT64_MAX;
            event->duration.ns = event->has_bad_duration ? 0 : (int64_t)field.value * 1000;
        } else if (field.number == id || field.number == local_id || field.number == global_id) {
            event->has_id = true;
            event->has_local_id = field.number == local_id;
            event->id = field.value;
            snprintf(import->id_text, sizeof import->id_text, "0x%" PRIx64, field.value);
        } else if (field.number == bind_id) {
            event->has_bind_id = true;
            event->bind_id = field.value;
        } else if (field.number == binds_around) {
            event->binds_around = field.value;
        } else if (field.number == direction) {
            event->flows_in = field.value & flows_in;
            event->flows_out = field.value & flows_out;
        }
    }
}

static void add_count_on(perfetto_reader *reader, uint64_t uuid, int64_t time, wispi_value value)
{
    importer *import = reader->import;
    json_event event = {.phase = 'C', .has_time = true, .time.ns = time};
    described_track *track = place_event(reader, uuid, &event);
    double number = wispi_to_double(value) * (double)(track->unit ? track->unit : 1);
    track->sum += number;
    if (track->is_incremental || track->unit)
        value = wispi_float(track->is_incremental ? track->sum : number);
    event.name = track->name;
    import->args.count = 0;
    add_event_arg(import, &event, wispi_c_string("value"), value);
    import_event(import, &event);
}

static void collect(wispi_array *numbers, wispi_bytes message, uint32_t number, bool is_fixed)
{
    EACH_FIELD (field, message)
        if (field.number == number)
            add_repeated(numbers, &field, is_fixed);
}

static void add_more_counts(perfetto_reader *reader, const packet_sequence *sequence,
                            wispi_bytes message, int64_t time, bool is_real)
{
    wispi_array *values = reader->numbers, *own = reader->numbers + 1;
    values->count = own->count = 0;
    collect(values, message, is_real ? MORE_REALS : MORE_INTEGERS, is_real);
    collect(own, message, is_real ? TRACKS_OF_REALS : TRACKS_OF_INTEGERS, false);
    const wispi_array *tracks = own->count ? own : sequence->counter_tracks + is_real;
    for (size_t i = 0; i < WISPI_MIN(values->count, tracks->count); i++)
        add_count_on(
            reader, *WISPI_AT(uint64_t, *tracks, i), time,
            wispi_number(is_real ? WISPI_FLOAT : WISPI_INT, *WISPI_AT(uint64_t, *values, i)));
}

static void add_flows(perfetto_reader *reader, const json_event *event, wispi_bytes message)
{
    wispi_array *ids = reader->numbers;
    for (int is_last = 1; is_last >= 0; is_last--) {
        ids->count = 0;
        collect(ids, message, is_last ? LAST_FLOWS : FLOWS, true);
        collect(ids, message, is_last ? OLD_LAST_FLOWS : OLD_FLOWS, false);
        EACH (uint64_t, id, *ids)
            add_chained_flow(reader->import, event, *id, is_last);
    }
}

static void add_category(importer *import, wispi_builder *list, const packet_sequence *sequence,
                         const pb_field *field)
{
    wispi_bytes packed = field->bytes;
    uint64_t id = field->value;
    for (bool has_one = field->type != PB_SIZED || field->number == CATEGORY;
         has_one || (field->number == CATEGORY_ID && packed.at && wispi_take_varint(&packed, &id));
         has_one = false) {
        wispi_string name =
            field->number == CATEGORY
                ? as_string(field->bytes)
                : wispi_string_at(&import->strings, interned(sequence, CATEGORIES, id));
        wispi_add(list, list->size ? "," : "");
        wispi_add_bytes(list, name.bytes, name.size);
    }
}

void import_track_event(perfetto_reader *reader, const packet_sequence *sequence,
                        wispi_bytes message, int64_t time)
{
    importer *import = reader->import;
    json_event event = {.has_time = true, .time.ns = time};
    uint64_t uuid = sequence->usual_track;
    wispi_bytes rest = message, legacy = {0};
    wispi_value count = wispi_int(0);
    bool has_flows = false, has_counts = false;
    char bytes[LONGEST_KEY];
    wispi_builder categories = wispi_build(bytes, sizeof bytes);
    import->args.count = 0;
    EACH_FIELD (field, rest) {
        uint32_t number = field.number;
        if (number == TYPE && field.value <= 4)
            event.phase = "\0BEiC"[field.value];
        else if (number == TRACK)
            uuid = field.value;
        else if (number == NAME_ID)
            event.name = interned(sequence, EVENT_NAMES, field.value);
        else if (number == NAME)
            event.name = import_string(import, as_string(field.bytes));
        else if (number == CATEGORY || number == CATEGORY_ID)
            add_category(import, &categories, sequence, &field);
        else if (number == ARG)
            add_arg(import, sequence, &event, field.bytes);
        else if (number == INTEGER || number == REAL)
            count = wispi_number(number == REAL ? WISPI_FLOAT : WISPI_INT, field.value);
        else if (number == LEGACY)
            legacy = field.bytes;
        has_flows |= number == OLD_FLOWS || number == OLD_LAST_FLOWS || number >= FLOWS;
        has_counts |= number == MORE_INTEGERS || number == MORE_REALS;
    }
    reader->events++;
    if (event.phase == 'C') {
        add_count_on(reader, uuid, time, count);
        return;
    }
    event.category = import_string(import, wispi_built(&categories));
    place_event(reader, uuid, &event);
    read_legacy(import, sequence, &event, legacy);
    if (has_flows && event.phase == 'E')
        add_flows(reader, &event, message);
    import_event(import, &event);
    if (has_flows && event.phase && strchr("BXiI", event.phase))
        add_flows(reader, &event, message);
    for (int is_real = 0; has_counts && is_real < 2; is_real++)
        add_more_counts(reader, sequence, message, time, is_real);
}
