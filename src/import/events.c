/* What each kind of event means. */
#include "import/importer.h"
#include "reader/events/walk.h"

static void put_value(wispi_array *out, uint32_t site, wispi_value value)
{
    uint32_t text_left = value.size;
    unsigned char *start = room_in(out, WISPI_MAX_VARINT + WISPI_VALUE_HEAD + value.size);
    unsigned char *end = wispi_put_value(wispi_put_varint(start, site), &value, &text_left);
    out->count += (size_t)(end - start);
}

void add_event_arg(importer *import, json_event *event, wispi_string key, wispi_value value)
{
    if (event->arg_count == WISPI_MAX_DETAILS) {
        import->skipped[SKIPPED_SURPLUS_ARGS]++;
        return;
    }
    event->arg_count++;
    put_value(&import->args, import_site(import, import_string(import, key), 0), value);
}

static wispi_string name_of_site(const importer *import, uint32_t site)
{
    return wispi_string_at(&import->strings, imported_site_at(import, site)->name);
}

wispi_value find_event_arg(const importer *import, wispi_bytes args, const char *key)
{
    uint32_t site;
    wispi_value value;
    while (take_event_arg(&args, &site, &value))
        if (wispi_same(name_of_site(import, site), wispi_c_string(key)))
            return value;
    return wispi_text(NULL, 0);
}

static bool make_number(wispi_value *value)
{
    return wispi_is_number(*value) ||
           (wispi_is_text(*value) &&
            parse_number(wispi_string_of(value->as.text, value->size), value));
}

void add_with_value(importer *import, const sorted_record *record, wispi_value value)
{
    import->joined_args.count = 0;
    put_value(&import->joined_args, 0, value);
    add_record(&import->records, record,
               bytes_in(&import->joined_args, 0, import->joined_args.count));
}

/* ---- Complete spans ---- */

/* Clang ends its file with a made-up span for the sum of each name. */
static bool is_total_of_clang(const importer *import, const sorted_record *span, wispi_bytes args)
{
    if (span->time)
        return false;
    wispi_string name = name_of_site(import, span->site);
    return starts_with(name, "Total ") && wispi_is_number(find_event_arg(import, args, "avg ms"));
}

static void keep_complete(importer *import, const sorted_record *span, wispi_bytes args)
{
    imported_thread *thread = imported_thread_at(import, span->group);
    thread->starts_fall |= span->time < thread->last_start;
    thread->ends_fall |= span->end < thread->last_end;
    thread->last_start = span->time;
    thread->last_end = span->end;
    add_record(&import->records, span, args);
}

/* Chromium gives a span that has not ended no duration, or -1. */
static void add_complete(importer *import, const json_event *event, sorted_record *span,
                         wispi_bytes args)
{
    bool is_open = !event->has_duration || event->duration.ns == -1000;
    if (event->has_bad_duration || (!is_open && event->duration.ns < 0)) {
        import->skipped[SKIPPED_NEGATIVE]++;
        return;
    }
    if (is_total_of_clang(import, span, args)) {
        import->skipped[SKIPPED_TOTALS]++;
        return;
    }
    span->kind = COMPLETE_SPAN;
    span->end = is_open ? NEVER_ENDS : rounded_sum(event->time, event->duration);
    if (!is_open)
        import->last_time = WISPI_MAX(import->last_time, span->end);
    keep_complete(import, span, args);
}

/* Since version 19, Clang writes each header as a "b" and then its "e", all with the id 0. */
static bool take_header_of_clang(importer *import, const json_event *event, sorted_record *record,
                                 wispi_bytes args)
{
    sorted_record *header = &import->header;
    if (event->name != event->category ||
        !wispi_same(wispi_string_at(&import->strings, event->name), wispi_c_string("Source")))
        return false;
    if (event->phase == 'b' && !header->kind) {
        *header = *record;
        header->kind = COMPLETE_SPAN;
        import->header_args.count = 0;
        append_bytes(&import->header_args, args);
        return true;
    }
    if (event->phase != 'e' || !header->kind || record->time < header->time)
        return false;
    header->end = record->time;
    header->site = import_site(import, event->name, 0);
    keep_complete(import, header, bytes_in(&import->header_args, 0, import->header_args.count));
    header->kind = 0;
    return true;
}

/* ---- Counters and metadata ---- */

static uint32_t site_of_series(importer *import, const json_event *event, uint32_t key_site)
{
    char bytes[WISP_MAX_TEXT + 2];
    wispi_builder name = wispi_build(bytes, sizeof bytes);
    wispi_string own = wispi_string_at(&import->strings, event->name);
    wispi_string key = name_of_site(import, key_site);
    wispi_add_bytes(&name, own.bytes, own.size);
    if (event->has_id) {
        wispi_add(&name, " ");
        wispi_add(&name, import->id_text);
    }
    if (!own.size || !wispi_same(key, wispi_c_string("value"))) {
        wispi_add(&name, name.size ? " " : "");
        wispi_add_bytes(&name, key.bytes, key.size);
    }
    return import_site(import, import_string(import, wispi_built(&name)), event->category);
}

static void add_counters(importer *import, const json_event *event, sorted_record *record,
                         wispi_bytes args)
{
    uint32_t key;
    wispi_value value;
    import->skipped[SKIPPED_COUNTERS] += !event->arg_count;
    for (; take_event_arg(&args, &key, &value); record->order = ++import->order) {
        if (!make_number(&value)) {
            import->skipped[SKIPPED_COUNTERS]++;
            continue;
        }
        record->kind = WISPI_COUNTER;
        record->site = site_of_series(import, event, key);
        add_with_value(import, record, value);
    }
}

static bool take_metadata(importer *import, const json_event *event, wispi_bytes args)
{
    imported_thread *thread = imported_thread_at(import, import_thread(import, event));
    imported_process *process = WISPI_AT(imported_process, import->processes, thread->process);
    wispi_string what = wispi_string_at(&import->strings, event->name);
    wispi_value name = find_event_arg(import, args, "name"),
                index = find_event_arg(import, args, "sort_index");
    bool has_name = wispi_is_text(name), has_index = make_number(&index) && index.type == WISPI_INT;
    if (has_name && wispi_same(what, wispi_c_string("thread_name"))) {
        thread->name = import_string(import, wispi_string_of(name.as.text, name.size));
    } else if (has_name && wispi_same(what, wispi_c_string("process_name"))) {
        process->name = import_string(import, wispi_string_of(name.as.text, name.size));
    } else if (has_index && wispi_same(what, wispi_c_string("thread_sort_index"))) {
        thread->order = (int64_t)index.as.bits;
        thread->has_order = true;
    } else if (has_index && wispi_same(what, wispi_c_string("process_sort_index"))) {
        process->order = (int64_t)index.as.bits;
    } else {
        return false;
    }
    return true;
}

/* ---- Any event ---- */

/* SKIPPED_KINDS if it is one to keep. */
static skipped_kind reason_to_skip(const json_event *event)
{
    switch (event->phase) {
    case 'B':
    case 'E':
    case 'X':
    case 'C':
    case 'i':
    case 'I':
    case 'R':
    case 'n':
        return event->has_time ? SKIPPED_KINDS : SKIPPED_UNTIMED;
    case 'b':
    case 'e':
    case 'S':
    case 'F':
    case 's':
    case 't':
    case 'f':
        if (!event->has_id)
            return SKIPPED_WITHOUT_ID;
        return event->has_time ? SKIPPED_KINDS : SKIPPED_UNTIMED;
    case 'M':
        return SKIPPED_METADATA;
    case 'P':
        return SKIPPED_SAMPLES;
    case 'N':
    case 'O':
    case 'D':
        return SKIPPED_OBJECTS;
    case 'V':
    case 'v':
        return SKIPPED_MEMORY;
    case 'T':
    case 'p':
        return SKIPPED_ASYNC_STEPS;
    default:
        return event->phase ? SKIPPED_UNKNOWN : SKIPPED_NO_EVENT;
    }
}

void import_event(importer *import, const json_event *event)
{
    wispi_bytes args = bytes_in(&import->args, 0, import->args.count);
    skipped_kind reason = reason_to_skip(event);
    if (reason != SKIPPED_KINDS) {
        import->skipped[reason] += event->phase != 'M' || !take_metadata(import, event, args);
        return;
    }
    int64_t time = rounded_sum(event->time, (exact_time){0});
    sorted_record record = {.time = time,
                            .end = time,
                            .order = ++import->order,
                            .group = import_thread(import, event),
                            .site = import_site(import, event->name, event->category)};
    import->first_time = WISPI_MIN(import->first_time, time);
    import->last_time = WISPI_MAX(import->last_time, time);
    switch (event->phase) {
    case 'B':
    case 'E':
        record.kind = event->phase == 'B' ? WISPI_BEGIN : WISPI_END;
        add_edge(import, &record, args);
        break;
    case 'X':
        add_complete(import, event, &record, args);
        break;
    case 'C':
        add_counters(import, event, &record, args);
        break;
    case 'b':
    case 'e':
    case 'S':
    case 'F':
        if (!take_header_of_clang(import, event, &record, args))
            add_async(import, event, record, args);
        break;
    case 's':
    case 't':
    case 'f':
        add_flow(import, event, record);
        break;
    default:
        record.kind = WISPI_MARK;
        import->skipped[SKIPPED_INSTANT_ARGS] += event->arg_count;
        add_record(&import->records, &record, (wispi_bytes){0});
    }
    if (event->has_bind_id)
        add_bound_flows(import, event, record);
}

void finish_events(importer *import)
{
    import->header.end = NEVER_ENDS;
    if (import->header.kind)
        keep_complete(import, &import->header,
                      bytes_in(&import->header_args, 0, import->header_args.count));
    finish_edges(import);
    finish_links(import);
}
