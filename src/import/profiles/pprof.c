/* pprof's profile.proto. Its fields come in any order, so the samples are read in a second pass. */
#include "base/memory.h"
#include "import/profiles/mappings.h"
#include "import/profiles/readers.h"
#include "import/protobuf.h"

enum {
    SAMPLE_TYPE = 1,
    SAMPLE = 2,
    MAPPING = 3,
    LOCATION = 4,
    FUNCTION = 5,
    STRING = 6,
    TIME_OF_DAY = 9,
    USUAL_TYPE = 14
};
enum { MAX_TABLE_BYTES = 1 << 30 };

/* Messages of one kind, kept as they came. */
typedef struct message_table {
    wispi_array bytes;
    wispi_array ends; /* size_t */
    wispi_map by_id;  /* Plus one. */
} message_table;

typedef struct pprof_reader {
    profile_builder *profile;
    input_file *input;
    message_table tables[STRING + 1];
    uint64_t usual_type;
    size_t chosen, counted; /* Places among a sample's values. The second is plus one. */
    uint64_t scale;
    wispi_array mappings; /* mapped_file, by the table's numbers. */
    wispi_array firsts;   /* uint32_t by location: its first in `frames`, plus one. */
    wispi_array frames;   /* uint32_t: locations, with a zero after each run. */
    wispi_array ids, values, locations;
} pprof_reader;

static wispi_bytes message_at(const message_table *table, uint64_t number)
{
    if (number >= table->ends.count)
        return (wispi_bytes){0};
    size_t start = number ? *WISPI_AT(size_t, table->ends, number - 1) : 0;
    return bytes_in(&table->bytes, start, *WISPI_AT(size_t, table->ends, number) - start);
}

static wispi_bytes message_with(const message_table *table, uint64_t id)
{
    return message_at(table, (uint64_t)wispi_map_get(&table->by_id, id) - 1);
}

static wispi_string string_in(const pprof_reader *reader, wispi_bytes message, uint32_t field)
{
    return as_string(message_at(reader->tables + STRING, find_field(message, field).value));
}

static void keep_field(pprof_reader *reader, const pb_field *field)
{
    if (field->number == USUAL_TYPE)
        reader->usual_type = field->value;
    if (field->number == TIME_OF_DAY)
        reader->profile->wall_ns = field->value;
    if (field->number > STRING || field->number == SAMPLE)
        return;
    message_table *table = reader->tables + field->number;
    append_bytes(&table->bytes, field->bytes);
    *WISPI_PUSH(size_t, table->ends) = table->bytes.count;
    if (field->number > SAMPLE && field->number < STRING)
        *wispi_map_at(&table->by_id, find_field(field->bytes, 1).value) =
            (uint32_t)table->ends.count;
    if (table->bytes.count + table->ends.count * sizeof(size_t) > MAX_TABLE_BYTES)
        refuse_input(reader->input, "its names are larger than the limit of 1 GiB");
}

static uint64_t nanoseconds_in(wispi_string unit)
{
    static const char *const units[] = {"nanoseconds", "microseconds", "milliseconds", "seconds"};
    for (uint64_t i = 0, scale = 1; i < WISPI_COUNT(units); i++, scale *= 1000)
        if (wispi_same(unit, wispi_c_string(units[i])))
            return scale;
    return 0;
}

static bool choose_type(pprof_reader *reader)
{
    enum { type_field = 1, unit_field = 2 };
    profile_builder *profile = reader->profile;
    const message_table *types = reader->tables + SAMPLE_TYPE;
    wispi_string usual = as_string(message_at(reader->tables + STRING, reader->usual_type));
    for (size_t i = 0; i < types->ends.count; i++) {
        wispi_string name = string_in(reader, message_at(types, i), type_field);
        wispi_string unit = string_in(reader, message_at(types, i), unit_field);
        if (wispi_same(name, wispi_c_string("samples")))
            reader->counted = i + 1;
        if (!offer_event(profile, name.size ? name : wispi_c_string("events"),
                         usual.size ? wispi_same(name, usual) : i + 1 == types->ends.count))
            continue;
        reader->chosen = i;
        reader->scale = WISPI_MAX(nanoseconds_in(unit), 1);
        profile->is_time = nanoseconds_in(unit);
        profile->is_cpu_time = profile->is_time && wispi_same(name, wispi_c_string("cpu"));
        profile->unit = wispi_same(unit, wispi_c_string("bytes")) ? wispi_c_string("bytes")
                                                                  : wispi_c_string("");
    }
    return check_event(profile);
}

static mapped_file *mapping_with(pprof_reader *reader, uint64_t id)
{
    enum { start = 2, offset = 4, path = 5, build_id = 6 };
    uint32_t number = wispi_map_get(&reader->tables[MAPPING].by_id, id);
    mapped_file *mapping = number ? item_at(&reader->mappings, sizeof *mapping, number - 1) : NULL;
    wispi_bytes message = message_with(reader->tables + MAPPING, id);
    if (mapping && !mapping->path)
        *mapping = (mapped_file){
            .start = find_field(message, start).value,
            .offset = find_field(message, offset).value,
            .path = (char *)copy_string(string_in(reader, message, path)).bytes,
            .build_id = (char *)copy_string(string_in(reader, message, build_id)).bytes};
    return mapping;
}

/* A location has a line for each function that is open there, from the innermost out. */
static void list_frames_of(pprof_reader *reader, wispi_bytes location)
{
    enum {
        mapping_id = 2,
        address = 3,
        line = 4,
        function_id = 1,
        line_number = 2,
        name = 2,
        file = 4
    };
    mapped_file *mapping = mapping_with(reader, find_field(location, mapping_id).value);
    size_t before = reader->frames.count;
    wispi_bytes rest = location;
    EACH_FIELD (field, rest) {
        if (field.number != line || reader->frames.count - before == WISPI_MAX_STACK)
            continue;
        wispi_bytes function =
            message_with(reader->tables + FUNCTION, find_field(field.bytes, function_id).value);
        *WISPI_PUSH(uint32_t, reader->frames) = named_location(
            reader->profile,
            (frame_name){string_in(reader, function, name), string_in(reader, function, file),
                         wispi_file_name(wispi_c_string(mapping ? mapping->path : "")),
                         find_field(field.bytes, line_number).value});
    }
    if (reader->frames.count == before)
        *WISPI_PUSH(uint32_t, reader->frames) =
            location_at(reader->profile, mapping, find_field(location, address).value);
    *WISPI_PUSH(uint32_t, reader->frames) = 0;
}

static bool add_location(pprof_reader *reader, uint64_t id)
{
    enum { deepest = 1 << 20 };
    uint32_t number = wispi_map_get(&reader->tables[LOCATION].by_id, id);
    if (!number)
        return refuse_input(reader->input, "a sample has a location that the profile lacks");
    uint32_t *first = item_at(&reader->firsts, sizeof *first, number - 1);
    if (!*first) {
        *first = (uint32_t)reader->frames.count + 1;
        list_frames_of(reader, message_at(reader->tables + LOCATION, number - 1));
    }
    for (const uint32_t *frame = WISPI_AT(uint32_t, reader->frames, *first - 1); *frame; frame++)
        *WISPI_PUSH(uint32_t, reader->locations) = *frame;
    return reader->locations.count <= deepest ||
           refuse_input(reader->input, "a stack is deeper than the limit of %d", deepest);
}

static void add_field(pprof_reader *reader, const pb_field *sample)
{
    wispi_bytes rest = sample->bytes;
    if (sample->number != SAMPLE)
        return;
    reader->ids.count = reader->values.count = reader->locations.count = 0;
    EACH_FIELD (field, rest)
        if (field.number <= 2)
            add_repeated(field.number == 1 ? &reader->ids : &reader->values, &field, false);
    const uint64_t *values = reader->values.items;
    if (!values || reader->values.count != reader->tables[SAMPLE_TYPE].ends.count) {
        refuse_input(reader->input, "a sample does not have one value of each type");
        return;
    }
    if (values[reader->chosen] > INT64_MAX / reader->scale)
        refuse_input(reader->input, "a sample is negative, as in pprof's difference of two "
                                    "profiles, or too large; give the two to `wisp diff`");
    if (!values[reader->chosen])
        return;
    EACH (uint64_t, id, reader->ids)
        if (!add_location(reader, *id))
            return;
    add_sample(reader->profile,
               (profile_sample){.stack = stack_of_locations(reader->profile, &reader->locations),
                                .amount = values[reader->chosen] * reader->scale,
                                .count = reader->counted ? values[reader->counted - 1] : 0});
}

static bool visit_fields(pprof_reader *reader, void (*visit)(pprof_reader *, const pb_field *))
{
    bool is_cut = false;
    for (pb_field field; next_field(reader->input, &field, &is_cut);)
        visit(reader, &field);
    return is_cut ? refuse_input(reader->input, "the profile is cut short")
                  : check_unpacking(reader->input);
}

void read_pprof(profile_builder *profile, input_file *input)
{
    pprof_reader reader = {.profile = profile, .input = input};
    profile->origin = "from pprof";
    if (visit_fields(&reader, keep_field) && choose_type(&reader)) {
        rewind_input(input);
        visit_fields(&reader, add_field);
    }
    for (message_table *table = reader.tables; table <= reader.tables + STRING; table++) {
        wispi_array_free(&table->bytes);
        wispi_array_free(&table->ends);
        wispi_map_free(&table->by_id);
    }
    free_mappings(&reader.mappings);
    wispi_array_free(&reader.firsts);
    wispi_array_free(&reader.frames);
    wispi_array_free(&reader.ids);
    wispi_array_free(&reader.values);
    wispi_array_free(&reader.locations);
}
