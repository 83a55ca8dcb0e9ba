/* What a process or a thread says about itself. In a ring, a thread's goes beside its chunks, so
 * that names do not pile up as threads come and go. */
#include "recorder/core/process.h"

enum { WISPI_KEPT_TEXT = WISPI_KEPT_NAME / 2, WISPI_THREAD_END_SIZE = 56 };

/* It is written again only if the process has changed its title. */
WISPI_INTERNAL void wispi_write_process(wispi_recording *recording)
{
    char bytes[1024];
    wispi_builder arguments = wispi_build(bytes, sizeof bytes);
    wispi_value values[5];
    uint32_t check;
    wispi_os_command_line(&arguments);
    check = wispi_checksum(bytes, arguments.size) | 1;
    if (recording->command_check && (check == recording->command_check || !arguments.size))
        return;
    if (!recording->command_check)
        recording->event_ticks = wispi_measure_events(recording);
    recording->command_check = check;
    if (!*wispi_process.program) {
        wispi_builder program = wispi_build(wispi_process.program, sizeof wispi_process.program);
        wispi_add(&program, wispi_file_name(wispi_c_string(bytes)).bytes);
        if (program.overflowed)
            *wispi_process.program = 0;
    }
    values[0] = wispi_uint(wispi_os_process_id());
    values[1] = wispi_uint(wispi_os_parent_id());
    values[2] = wispi_text(bytes, arguments.size);
    if (arguments.size == sizeof bytes - 1)
        values[2].type |= WISPI_CUT;
    values[3] = wispi_uint(recording->event_ticks);
    values[4] = wispi_text(wispi_process.program, strlen(wispi_process.program));
    wispi_write_name(recording, WISPI_PROCESS, 0, values, WISPI_COUNT(values));
}

/* False if a ring's labels are full. They always keep room for the thread's end. */
WISPI_PRIVATE bool wispi_put_label_of(wispi_stream *root, uint32_t kind, const wispi_value *values,
                                      uint32_t count)
{
    unsigned char bytes[2 * WISPI_LABELS_SLOT]; /* More than enough, as GCC cannot tell. */
    wispi_chunk_header *chunk;
    wispi_slot slot;
    uint32_t size, used;
    if (!wispi_is_ring(root->recording)) {
        wispi_write_name(root->recording, kind, root->number, values, count);
        return true;
    }
    if (!root->owner || wispi_event_bound(values, count, WISPI_KEPT_TEXT) > WISPI_LABELS_SLOT)
        return true;
    slot = wispi_labels_slot(root->recording, root->owner);
    chunk = wispi_chunk_in(&slot);
    used = wispi_used(chunk->cursor);
    size = wispi_encode(bytes, kind, 0, root->number, values, count, WISPI_KEPT_TEXT);
    if (WISPI_SLOT_HEAD + used + size + (kind == WISPI_THREAD_END ? 0 : WISPI_THREAD_END_SIZE) >
        slot.size)
        return false;
    memcpy((unsigned char *)chunk + used, bytes, size);
    WISPI_RELEASE(&chunk->cursor, (uint64_t)used + size);
    return true;
}

WISPI_PRIVATE bool wispi_put_system_name(wispi_stream *root)
{
    wispi_value values[2];
    values[0] = wispi_uint(root->tid);
    values[1] = wispi_text(root->system_name, strlen(root->system_name));
    return wispi_put_label_of(root, WISPI_THREAD, values, 2);
}

WISPI_INTERNAL void wispi_describe_thread(wispi_stream *root)
{
    wispi_bytes kept = {root->name, root->name + root->name_size};
    wispi_value values[1 + WISP_MAX_VALUES];
    wispi_raw_event name;
    uint32_t count = 0;
    if (root->owner) {
        wispi_slot slot = wispi_labels_slot(root->recording, root->owner);
        wispi_slot_empty(&slot);
        wispi_slot_prepare(root->recording, &slot, 0, WISPI_LABELS_SEQUENCE + root->number, 0, 0);
        wispi_slot_publish(&slot);
    }
    wispi_put_system_name(root);

    values[0] = wispi_int(root->order);
    if (root->has_order)
        wispi_put_label_of(root, WISPI_THREAD_ORDER, values, 1);
    if (!wispi_take_event(&kept, &name))
        return;
    while (name.values.at < name.values.end && count < WISPI_COUNT(values))
        values[count++] = wispi_take_value(&name.values);
    wispi_put_label_of(root, WISPI_THREAD_NAME, values, count);
}

WISPI_INTERNAL void wispi_note_system_name(wispi_stream *root, const char *name)
{
    wispi_builder kept;
    if (!*name || !root->number || !strcmp(name, root->system_name))
        return;
    kept = wispi_build(root->system_name, sizeof root->system_name);
    wispi_add(&kept, name);
    if (!wispi_put_system_name(root))
        wispi_describe_thread(root);
}

WISPI_INTERNAL void wispi_refresh_system_names(const wispi_recording *recording)
{
#ifdef __linux__
    wispi_stream *root;
    for (root = wispi_process.unshared->streams; root; root = root->next) {
        char bytes[sizeof root->system_name];
        wispi_builder name = wispi_build(bytes, sizeof bytes);
        if (root->recording == recording && root != wispi_me.stream)
            wispi_os_name_of_thread(root->tid, &name);
        wispi_note_system_name(root, bytes);
    }
#else
    (void)recording;
#endif
}

WISPI_INTERNAL void wispi_write_thread_end(wispi_stream *root)
{
    wispi_sync_point now = wispi_read_pair(root->recording);
    wispi_value values[3];
    char bytes[sizeof root->system_name];
    wispi_builder name = wispi_build(bytes, sizeof bytes);
    wispi_os_thread_name(&name);
    wispi_note_system_name(root, bytes);
    values[0] = wispi_uint(now.tick + root->clock_offset);
    values[1] = wispi_uint(now.ns);
    values[2] = wispi_uint(wispi_events_so_far(root));
    wispi_put_label_of(root, WISPI_THREAD_END, values, 3);
}

WISPI_PRIVATE void wispi_keep_label(wispi_stream *root, uint32_t kind, const wispi_value *values,
                                    uint32_t count)
{
    if (kind == WISPI_THREAD_ORDER) {
        root->has_order = true;
        root->order = (int64_t)values[0].as.bits;
    } else {
        bool fits = wispi_event_bound(values, count, WISPI_KEPT_TEXT) <= sizeof root->name;
        root->name_size =
            fits ? wispi_encode(root->name, kind, 0, 0, values, count, WISPI_KEPT_TEXT) : 0;
    }
}

typedef struct wispi_label_event {
    uint32_t kind, key, count;
    const wispi_value *values;
} wispi_label_event;

WISPI_PRIVATE uint64_t wispi_labelling_side_task(void *subject, uintptr_t event, uintptr_t unused)
{
    wispi_stream *stream = (wispi_stream *)subject;
    const wispi_label_event *label = (const wispi_label_event *)event;
    bool is_about_thread = label->kind == WISPI_THREAD_NAME || label->kind == WISPI_THREAD_ORDER;
    wispi_guard guard;
    (void)unused;
    if (!wispi_begin_locked(&guard))
        return false;
    if (is_about_thread)
        wispi_keep_label(stream->root, label->kind, label->values, label->count);
    if (WISPI_LOAD(&stream->recording->closed)) {
        /* Too late. */
    } else if (!is_about_thread) {
        wispi_write_name(stream->recording, label->kind, label->key, label->values, label->count);
    } else if (!wispi_put_label_of(stream->root, label->kind, label->values, label->count)) {
        wispi_describe_thread(stream->root);
    }
    wispi_end_locked(&guard);
    return true;
}

WISPI_INTERNAL void wispi_write_label(uint32_t kind, wisp_site *key, const wispi_value *values,
                                      uint32_t count)
{
    wispi_stream *stream = wispi_enter(WISPI_TOKEN_NONE);
    wispi_label_event label = {kind, 0, count, values};
    if (!stream)
        return;
    if (!key || wispi_define_site(stream, key)) {
        label.key = key ? key->id : 0;
        wispi_run_aside(wispi_labelling_side_task, stream, &label, 0);
    }
    wispi_leave(stream);
}
