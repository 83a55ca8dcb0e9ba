/* Perfetto's own format: spans, instants, counters and arrows as track events. */
#include "export/perfetto.h"

#include "base/memory.h"
#include "base/units.h"
#include "export/timeline.h"
#include "model/heap/heap_sizes.h"

#include <inttypes.h>

enum track_event {
    EVENT_CATEGORY_IDS = 3,
    EVENT_ANNOTATIONS = 4,
    EVENT_TYPE = 9,
    EVENT_NAME_ID = 10,
    EVENT_TRACK_UUID = 11,
    EVENT_NAME = 23,
    EVENT_COUNTER_VALUE = 30,
    EVENT_SOURCE_LOCATION_ID = 34,
    EVENT_DOUBLE_COUNTER_VALUE = 44,
    EVENT_FLOW_IDS = 47,
    EVENT_TERMINATING_FLOW_IDS = 48
};
enum { SLICE_BEGIN = 1, SLICE_END = 2, INSTANT = 3, COUNTER = 4 };
enum debug_annotation {
    ANNOTATION_NAME_ID = 1,
    ANNOTATION_UINT = 3,
    ANNOTATION_INT = 4,
    ANNOTATION_DOUBLE = 5,
    ANNOTATION_STRING = 6
};
enum interned_data { CATEGORIES = 1, NAMES = 2, ANNOTATION_NAMES = 3, SOURCE_LOCATIONS = 4 };
enum source_location { SOURCE_FILE = 2, SOURCE_FUNCTION = 3, SOURCE_LINE = 4 };
enum chrome_event_bundle { BUNDLE_METADATA = 2 };
enum chrome_metadata { METADATA_NAME = 1, METADATA_TEXT = 2 };

/* Formatted names can all differ. Past this many bytes of them, new ones are written in full. */
enum { MAX_NAME_BYTES = 1 << 20 };

typedef struct site_ids {
    bool is_known;
    uint32_t name, category, location;
} site_ids;

static uint32_t intern(perfetto *writer, wispi_strings *known, unsigned field, wispi_string text)
{
    size_t count = known->ends.count;
    uint32_t id = wispi_intern(known, text) + 1;
    if (id > count)
        define_text(writer, field, id, text);
    return id;
}

static uint32_t define_location(perfetto *writer, uint32_t number)
{
    const wispi_site_info *site = wispi_site_at(writer->trace, number);
    protobuf *out = &writer->interned;
    if (!site->file)
        return 0;
    size_t location = pb_open(out, SOURCE_LOCATIONS);
    pb_varint(out, INTERNED_ID, number + 1);
    pb_string(out, SOURCE_FILE, wispi_trace_string(writer->trace, site->file));
    if (site->flags & WISPI_SITE_FUNCTION)
        pb_string(out, SOURCE_FUNCTION, wispi_trace_string(writer->trace, site->name));
    pb_varint(out, SOURCE_LINE, site->line);
    pb_close(out, location);
    return number + 1;
}

static site_ids *ids_of(perfetto *writer, uint32_t site)
{
    site_ids *ids = item_at(&writer->sites, sizeof *ids, site);
    if (WISPI_UNLIKELY(!ids->is_known)) {
        wispi_string category =
            wispi_trace_string(writer->trace, wispi_site_at(writer->trace, site)->category);
        ids->is_known = true;
        ids->category =
            category.size ? intern(writer, &writer->categories, CATEGORIES, category) : 0;
        ids->location = define_location(writer, site);
    }
    return ids;
}

static size_t open_event(perfetto *writer, unsigned type, uint32_t uuid, int64_t time)
{
    open_timed_packet(writer, time);
    size_t message = pb_open(&writer->out, PACKET_TRACK_EVENT);
    pb_varint(&writer->out, EVENT_TYPE, type);
    pb_varint(&writer->out, EVENT_TRACK_UUID, uuid);
    return message;
}

static void close_event(perfetto *writer, size_t message)
{
    pb_close(&writer->out, message);
    close_packet(writer);
}

static void put_name(perfetto *writer, wispi_string name)
{
    if (writer->names.bytes.count < MAX_NAME_BYTES ||
        wispi_find_string(&writer->names, name) != WISPI_NONE)
        pb_varint(&writer->out, EVENT_NAME_ID, intern(writer, &writer->names, NAMES, name));
    else
        pb_string(&writer->out, EVENT_NAME, name);
}

static void put_category(perfetto *writer, const char *category)
{
    pb_varint(&writer->out, EVENT_CATEGORY_IDS,
              intern(writer, &writer->categories, CATEGORIES, wispi_c_string(category)));
}

static void put_title(perfetto *writer, const wispi_event *event)
{
    if (WISPI_UNLIKELY(event->site >= writer->cached_sites)) {
        const wispi_site_info *run = wispi_site_at(writer->trace, event->site);
        wispi_string category = wispi_trace_string(writer->trace, run->category);
        put_name(writer, wispi_trace_string(writer->trace, run->name));
        pb_varint(&writer->out, EVENT_CATEGORY_IDS,
                  intern(writer, &writer->categories, CATEGORIES, category));
        return;
    }
    site_ids *ids = ids_of(writer, event->site);
    bool has_text = event->values.at != event->values.end;
    if (has_text || !ids->name) {
        wispi_builder scratch = wispi_build(writer->scratch, sizeof writer->scratch);
        wispi_string name = wispi_label(writer->trace, event->site, event->values, &scratch);
        if (has_text)
            put_name(writer, name);
        else
            ids->name = intern(writer, &writer->names, NAMES, name);
    }
    if (!has_text)
        pb_varint(&writer->out, EVENT_NAME_ID, ids->name);
    if (event->kind == WISPI_NOTE)
        put_category(writer, "note");
    else if (ids->category)
        pb_varint(&writer->out, EVENT_CATEGORY_IDS, ids->category);
    if (ids->location)
        pb_varint(&writer->out, EVENT_SOURCE_LOCATION_ID, ids->location);
}

static void put_argument(void *context, wispi_string key, wispi_value value)
{
    perfetto *writer = context;
    protobuf *out = &writer->out;
    size_t annotation = pb_open(out, EVENT_ANNOTATIONS);
    pb_varint(out, ANNOTATION_NAME_ID, intern(writer, &writer->keys, ANNOTATION_NAMES, key));
    if (!wispi_is_finite(value)) {
        wispi_builder text = wispi_build(writer->scratch, sizeof writer->scratch);
        wispi_render_value(&text, value);
        pb_string(out, ANNOTATION_STRING, wispi_built(&text));
    } else if (value.type == WISPI_FLOAT) {
        pb_double(out, ANNOTATION_DOUBLE, wispi_to_double(value));
    } else {
        pb_varint(out, value.type == WISPI_INT ? ANNOTATION_INT : ANNOTATION_UINT, value.as.bits);
    }
    pb_close(out, annotation);
}

/* Events that share an id form a chain, so each arrow has its own. */
static void put_tips(perfetto *writer, const wispi_tip *tips, size_t count)
{
    for (size_t i = 0; i < count; i++)
        pb_fixed64(&writer->out, tips[i].is_head ? EVENT_TERMINATING_FLOW_IDS : EVENT_FLOW_IDS,
                   tips[i].id);
}

/* An arrow can be tied only to an event, so a send, receive or wake with one is an instant. */
static void write_slice(perfetto *writer, const wispi_event *event, unsigned type,
                        const wispi_tip *tips, size_t count)
{
    perfetto_row *row = describe_row(writer, event->track, event->lane);
    row->depth -= type == SLICE_END;
    size_t message = open_event(writer, type, track_at_depth(writer, row, event), event->time);
    row->depth += type == SLICE_BEGIN;
    if (type == SLICE_END) {
        wispi_builder scratch = wispi_build(writer->scratch, sizeof writer->scratch);
        if (event->span->flags || event->values.at != event->values.end)
            wispi_list_arguments(writer->trace, event, &scratch, put_argument, writer);
    } else if (count && wispi_is_flow(event->kind)) {
        put_name(writer, wispi_trace_string(writer->trace, tips->name));
        put_category(writer, tips->category);
    } else {
        put_title(writer, event);
    }
    put_tips(writer, tips, count);
    close_event(writer, message);
}

static void write_counter(perfetto *writer, const wispi_event *event)
{
    wispi_value value = counter_value(event);
    if (!wispi_is_finite(value))
        return;
    size_t message = open_event(writer, COUNTER, describe_counter(writer, event), event->time);
    if (value.type == WISPI_INT)
        pb_varint(&writer->out, EVENT_COUNTER_VALUE, value.as.bits);
    else
        pb_double(&writer->out, EVENT_DOUBLE_COUNTER_VALUE, wispi_to_double(value));
    close_event(writer, message);
}

static void write_frame_step(void *context, const wispi_frame_step *step)
{
    perfetto *writer = context;
    size_t message = open_event(writer, step->begins ? SLICE_BEGIN : SLICE_END,
                                describe_frames(writer, step), step->time);
    if (step->begins) {
        put_name(writer, wispi_trace_string(writer->trace, step->name));
        put_category(writer, "frame");
        put_argument(writer, wispi_c_string("index"), wispi_uint(step->index));
    } else if (step->remark) {
        put_argument(writer, wispi_c_string("wisp"),
                     wispi_text(step->remark, strlen(step->remark)));
    }
    close_event(writer, message);
}

static void write_event(void *context, const wispi_event *event, const wispi_tip *tips,
                        size_t count)
{
    perfetto *writer = context;
    uint32_t kind = event->kind;
    if (kind == WISPI_BEGIN || kind == WISPI_END)
        write_slice(writer, event, kind == WISPI_BEGIN ? SLICE_BEGIN : SLICE_END, tips, count);
    else if (kind == WISPI_MARK || kind == WISPI_NOTE || count)
        write_slice(writer, event, INSTANT, tips, count);
    else if (kind == WISPI_COUNTER || kind == HEAP_SIZE)
        write_counter(writer, event);
    else if (kind == WISPI_FRAME_BEGIN || kind == WISPI_FRAME_END)
        wispi_slice_frame(&writer->frames, writer->trace, event, writer->time);
    else if (kind == WISPI_SAMPLE)
        write_perf_sample(writer, event);
    else if (wispi_is_switch(kind))
        write_sched_switch(writer, event);
}

/* Perfetto lists these on its page of information. */
static void write_facts(perfetto *writer)
{
    protobuf *out = &writer->out;
    EACH (wispi_fact, fact, writer->trace->facts) {
        open_packet(writer);
        size_t bundle = pb_open(out, PACKET_CHROME_EVENTS), entry = pb_open(out, BUNDLE_METADATA);
        pb_string(out, METADATA_NAME, wispi_trace_string(writer->trace, fact->key));
        pb_string(out, METADATA_TEXT, wispi_trace_string(writer->trace, fact->text));
        pb_close(out, entry);
        pb_close(out, bundle);
        close_packet(writer);
    }
}

static void write_losses(perfetto *writer)
{
    uint64_t lost = wispi_count_losses(writer->trace).events;
    if (!lost)
        return;
    wispi_builder name = wispi_build(writer->scratch, sizeof writer->scratch);
    add_formatted(&name, "wisp: %" PRIu64 " events were lost", lost);
    size_t message = open_event(writer, INSTANT, 0, writer->time);
    put_name(writer, wispi_built(&name));
    close_event(writer, message);
}

void export_perfetto(const export_request *request)
{
    const wispi_trace *trace = request->filter->trace;
    perfetto writer = {.trace = trace,
                       .file = request->file,
                       .cached_sites = wispi_sites_to_cache(trace),
                       .frames = {.write = write_frame_step, .context = &writer}};
    begin_packets(&writer);
    for (uint32_t i = 0; i < trace->tracks.count; i++)
        if (wispi_track_at(trace, i)->is_thread && !wispi_track_at(trace, i)->hidden)
            describe_row(&writer, i, 0);
    read_timeline(request, &(timeline_reader){
                               .write = write_event, .context = &writer, .failed = &writer.failed});
    wispi_end_frame_slices(&writer.frames, writer.time);
    write_losses(&writer);
    write_facts(&writer);
    end_packets(&writer);

    free_tracks(&writer);
    wispi_strings_free(&writer.names);
    wispi_strings_free(&writer.categories);
    wispi_strings_free(&writer.keys);
    wispi_array_free(&writer.sites);
    wispi_map_free(&writer.defined);
    wispi_array_free(&writer.stack);
    wispi_array_free(&writer.cores);
}
