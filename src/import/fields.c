#include "import/fields.h"

#if HAVE_YAJL

enum {
    OTHER_FIELD,
    /* Of an event. */
    PHASE,
    TIME,
    DURATION,
    NAME,
    CATEGORY,
    PID,
    TID,
    ARGS,
    ID,
    ID2,
    BINDING,
    BIND_ID,
    FLOW_IN,
    FLOW_OUT,
    /* Of the file. */
    EVENTS,
    BEGINNING,
    SAMPLES,
    SYSTEM_EVENTS,
    OTHER_DATA
};

typedef enum { A_NUMBER, A_STRING, A_WORD, A_NULL } scalar_kind;

#define IS(text, word)                                                                             \
    ((text).size == sizeof(word) - 1 && !memcmp((text).bytes, word, sizeof(word) - 1))

static inline uint32_t field_of_event(wispi_string key)
{
    switch (key.size) {
    case 2:
        return IS(key, "ts")   ? TIME
               : IS(key, "ph") ? PHASE
               : IS(key, "id") ? ID
               : IS(key, "bp") ? BINDING
                               : OTHER_FIELD;
    case 3:
        return IS(key, "pid")   ? PID
               : IS(key, "tid") ? TID
               : IS(key, "dur") ? DURATION
               : IS(key, "cat") ? CATEGORY
               : IS(key, "id2") ? ID2
                                : OTHER_FIELD;
    case 4:
        return IS(key, "name") ? NAME : IS(key, "args") ? ARGS : OTHER_FIELD;
    default:
        return IS(key, "bind_id")    ? BIND_ID
               : IS(key, "flow_in")  ? FLOW_IN
               : IS(key, "flow_out") ? FLOW_OUT
                                     : OTHER_FIELD;
    }
}

static uint32_t field_of_file(wispi_string key)
{
    return IS(key, "traceEvents")         ? EVENTS
           : IS(key, "beginningOfTime")   ? BEGINNING
           : IS(key, "samples")           ? SAMPLES
           : IS(key, "systemTraceEvents") ? SYSTEM_EVENTS
           : IS(key, "otherData")         ? OTHER_DATA
                                          : OTHER_FIELD;
}

/* ---- Arguments. Nested ones get keys such as a.b[0]. ---- */

static void cut_key(json_reader *reader, size_t size)
{
    reader->key.size = size;
    reader->key.overflowed = false;
}

static void name_item(json_reader *reader)
{
    json_level *level = reader->levels + reader->depth;
    if (reader->depth == reader->event_depth) {
        cut_key(reader, 0);
    } else if (level->is_array) {
        cut_key(reader, level->key_size);
        wispi_add(&reader->key, "[");
        wispi_add_number(&reader->key, level->items++);
        wispi_add(&reader->key, "]");
    }
}

static void take_arg(json_reader *reader, wispi_string text, scalar_kind kind)
{
    wispi_value value;
    name_item(reader);
    if (kind == A_NULL)
        return;
    if (kind != A_NUMBER || !parse_number(text, &value))
        value = wispi_text(text.bytes, text.size);
    add_event_arg(reader->import, &reader->event,
                  reader->key.size ? wispi_built(&reader->key) : wispi_c_string("args"), value);
}

/* ---- Other values ---- */

static inline given_id thread_id_in(json_reader *reader, wispi_string text)
{
    given_id id = {0};
    return parse_whole(text, &id.number) ? id : (given_id){0, import_string(reader->import, text)};
}

/* An id that is no number is known by its FNV-1a hash. */
static uint64_t id_in(wispi_string text)
{
    uint64_t id, hash = UINT64_C(0xcbf29ce484222325);
    if (parse_whole(text, &id))
        return id;
    for (size_t i = 0; i < text.size; i++)
        hash = (hash ^ (unsigned char)text.bytes[i]) * UINT64_C(0x100000001b3);
    return hash;
}

static void take_id(json_reader *reader, wispi_string text)
{
    wispi_builder copy = wispi_build(reader->import->id_text, sizeof reader->import->id_text);
    wispi_add_bytes(&copy, text.bytes, text.size);
    reader->event.id = id_in(text);
    reader->event.has_id = true;
}

static inline void take_field(json_reader *reader, wispi_string text)
{
    json_event *event = &reader->event;
    switch (reader->field) {
    case PHASE:
        event->phase = (char)(text.size == 1 ? *text.bytes : '?');
        reader->is_trace = true;
        break;
    case TIME:
        event->has_time = parse_time(text, &event->time);
        break;
    case DURATION:
        event->has_duration = parse_time(text, &event->duration);
        event->has_bad_duration = !event->has_duration;
        break;
    case NAME:
        event->name = import_string(reader->import, text);
        break;
    case CATEGORY:
        if (!wispi_same(text, wispi_string_at(&reader->import->strings, reader->last_category)))
            reader->last_category = import_string(reader->import, text);
        event->category = reader->last_category;
        break;
    case PID:
        event->pid = thread_id_in(reader, text);
        break;
    case TID:
        event->tid = thread_id_in(reader, text);
        event->has_tid = true;
        break;
    case ID:
        take_id(reader, text);
        break;
    case BINDING:
        event->binds_around = IS(text, "e");
        break;
    case BIND_ID:
        event->bind_id = id_in(text);
        event->has_bind_id = true;
        break;
    case FLOW_IN:
    case FLOW_OUT:
        *(reader->field == FLOW_IN ? &event->flows_in : &event->flows_out) =
            IS(text, "true") || IS(text, "1");
        break;
    default:
        break;
    }
}

static void take_outer_value(json_reader *reader, wispi_string text, scalar_kind kind)
{
    importer *import = reader->import;
    exact_time time;
    if (reader->depth + 1 == reader->event_depth)
        import->skipped[SKIPPED_NO_EVENT]++;
    else if (reader->field == BEGINNING && parse_time(text, &time) && time.ns > 0)
        import->wall_ns = (uint64_t)time.ns;
    else if (reader->field == SYSTEM_EVENTS && kind == A_STRING && reader->depth == 1)
        import->skipped[SKIPPED_SYSTEM] += text.size > 0;
    else if (reader->field == OTHER_DATA && reader->depth == 2 && IS(reader->key, "lost"))
        parse_whole(text, &import->lost); /* As Wisp's own export gives it. */
}

static inline int take_scalar(json_reader *reader, wispi_string text, scalar_kind kind)
{
    reader->has_token = true;
    if (!reader->in_event)
        take_outer_value(reader, text, kind);
    else if (reader->field == ARGS)
        take_arg(reader, text, kind);
    else if (kind != A_NULL && reader->depth == reader->event_depth)
        take_field(reader, text);
    else if (kind != A_NULL && reader->field == ID2)
        take_id(reader, text);
    return true;
}

/* ---- yajl's callbacks, which return false to stop it ---- */

static int on_null(void *context)
{
    return take_scalar(context, wispi_c_string("null"), A_NULL);
}

static int on_boolean(void *context, int is_true)
{
    return take_scalar(context, wispi_c_string(is_true ? "true" : "false"), A_WORD);
}

static int on_number(void *context, const char *text, size_t size)
{
    return take_scalar(context, wispi_string_of(text, size), A_NUMBER);
}

static int on_string(void *context, const unsigned char *text, size_t size)
{
    return take_scalar(context, wispi_string_of((const char *)text, size), A_STRING);
}

static void take_rare_key(json_reader *reader, wispi_string key)
{
    if (reader->is_muted)
        return;
    if (reader->in_event && reader->field == ARGS) {
        cut_key(reader, reader->levels[reader->depth].key_size);
        if (reader->key.size)
            wispi_add(&reader->key, ".");
        wispi_add_bytes(&reader->key, key.bytes, key.size);
    } else if (reader->in_event) {
        reader->event.has_local_id |= reader->field == ID2 && IS(key, "local");
    } else if (reader->depth == 1) {
        reader->field = field_of_file(key);
    } else {
        cut_key(reader, 0);
        wispi_add_bytes(&reader->key, key.bytes, key.size);
    }
}

static int on_key(void *context, const unsigned char *text, size_t size)
{
    json_reader *reader = context;
    wispi_string key = wispi_string_of((const char *)text, size);
    reader->has_token = reader->event_has_keys = true;
    if (reader->depth == reader->event_depth)
        reader->field = field_of_event(key);
    else
        take_rare_key(reader, key);
    return true;
}

static inline int go_in(json_reader *reader, bool is_array)
{
    reader->has_token = true;
    if (reader->is_muted)
        return true;
    if (reader->depth + 1 == reader->event_depth) {
        reader->event = reader->blank;
        reader->import->args.count = 0;
        reader->field = OTHER_FIELD;
        reader->in_event = true;
        reader->event_has_keys = is_array;
    } else if (reader->in_event) {
        if (reader->field == ARGS)
            name_item(reader);
    } else if (is_array && (!reader->depth || (reader->depth == 1 && reader->field == EVENTS))) {
        reader->is_array = !reader->depth;
        reader->is_trace |= !reader->is_array;
        reader->event_depth = reader->depth + 2;
    } else if (reader->depth == 2 && reader->field == SAMPLES) {
        reader->import->skipped[SKIPPED_SAMPLES]++;
    }
    if (++reader->depth > DEEPEST_JSON)
        return false;
    reader->levels[reader->depth] = (json_level){reader->key.size, 0, is_array};
    return true;
}

static int on_object(void *context)
{
    return go_in(context, false);
}

static int on_array(void *context)
{
    return go_in(context, true);
}

static int go_out(void *context)
{
    json_reader *reader = context;
    reader->has_token = true;
    if (reader->depth == reader->event_depth) {
        reader->in_event = false;
        if (reader->event_has_keys) /* Some writers end with {} to be rid of the last comma. */
            import_event(reader->import, &reader->event);
        reader->is_other =
            reader->event_has_keys && !reader->is_trace && reader->import->request->may_be_other;
    } else if (reader->depth + 1 == reader->event_depth) {
        reader->event_depth = 0;
        reader->field = OTHER_FIELD;
    }
    reader->is_complete = !--reader->depth;
    return !reader->is_other && !reader->import->has_unsorted_edges &&
           !should_stop(reader->import->request->status);
}

const yajl_callbacks field_callbacks = {.yajl_null = on_null,
                                        .yajl_boolean = on_boolean,
                                        .yajl_number = on_number,
                                        .yajl_string = on_string,
                                        .yajl_start_map = on_object,
                                        .yajl_map_key = on_key,
                                        .yajl_end_map = go_out,
                                        .yajl_start_array = on_array,
                                        .yajl_end_array = go_out};

#endif
