#include "capture/sampling/kernel_events.h"

#if CAN_UNWIND

#include "base/memory.h"

enum { LONGEST_TEXT = 512 };

typedef struct pending_event {
    uint64_t ns;
    uint32_t offset, size; /* Among the encoded bytes, with no delta. */
} pending_event;

static wispi_value text_value(const char *text)
{
    return wispi_text(text, strlen(text));
}

static uint32_t add_site(kernel_events *log, uint32_t flags, const char *name, const char *file,
                         const char *category)
{
    wispi_value values[] = {wispi_uint(flags), wispi_uint(0), text_value(name), text_value(file),
                            text_value(category)};
    store_name(log->chunks.names, WISPI_SITE, ++log->last_site, values, WISPI_COUNT(values));
    return log->last_site;
}

static uint32_t site_of_module(kernel_events *log, uint32_t number)
{
    const code_module *module = module_at(log->code, number);
    uint32_t *site = wispi_map_at(&log->module_sites, number);
    if (number && !*site)
        *site = add_site(log, WISPI_SITE_MODULE, module->build_id, module->path, "");
    return *site;
}

void store_place_name(kernel_events *log, uint32_t number, const char *name)
{
    const code_place *place = place_at(log->code, number);
    if ((*wispi_map_at(&log->named, number))++)
        return;
    uint32_t module = site_of_module(log, place->module);
    wispi_string category =
        wispi_file_name(wispi_c_string(module_at(log->code, place->module)->path));
    uint32_t frame = add_site(log, WISPI_SITE_IN_STACK, name, "", category.bytes);
    store_name(log->chunks.names, WISPI_PLACE, module,
               (wispi_value[]){wispi_uint(place->address), wispi_uint(frame)}, 2);
}

static uint32_t add_stack(kernel_events *log, uint32_t caller, uint32_t number)
{
    const code_place *place = place_at(log->code, number);
    wispi_value values[] = {wispi_uint(caller), wispi_uint(site_of_module(log, place->module)),
                            wispi_uint(place->address)};
    if (place->name)
        store_place_name(log, number, place->name);
    store_name(log->chunks.names, WISPI_STACK, ++log->last_stack, values, WISPI_COUNT(values));
    return *wispi_map_at(&log->stacks, wispi_key(caller, number)) = log->last_stack;
}

static uint32_t stack_of_words(kernel_events *log, const char *module, const char *words)
{
    uint32_t place = named_place(log->code, module_without_file(log->code, module), 0, words);
    uint32_t stack = wispi_map_get(&log->stacks, wispi_key(0, place));
    return stack ? stack : add_stack(log, 0, place);
}

uint32_t store_stack(kernel_events *log, const uint32_t *places, size_t count)
{
    uint32_t stack = count ? 0 : stack_of_words(log, WISPI_KERNEL_MODULE, "(kernel)");
    while (count--) {
        uint32_t inner = wispi_map_get(&log->stacks, wispi_key(stack, places[count]));
        if (!inner && !has_room_for_stacks(log->chunks.names))
            return stack_of_words(log, "wisp", "(no room in the ring for this stack)");
        stack = inner ? inner : add_stack(log, stack, places[count]);
    }
    return stack;
}

void observe(kernel_events *log, uint32_t kind, uint64_t ns, uint32_t task,
             const wispi_value *values, uint32_t count)
{
    wispi_array *bytes = &log->encoded;
    wispi_reserve(bytes, bytes->count + wispi_event_bound(values, count, LONGEST_TEXT));
    uint32_t size = wispi_encode((unsigned char *)bytes->items + bytes->count, kind, 0, task,
                                 values, count, LONGEST_TEXT);
    *WISPI_PUSH(pending_event, log->pending) = (pending_event){ns, (uint32_t)bytes->count, size};
    bytes->count += size;
}

static int by_time(const void *first, const void *second)
{
    const pending_event *a = first, *b = second;
    return a->ns != b->ns ? COMPARE(a->ns, b->ns) : COMPARE(a->offset, b->offset);
}

void flush_kernel_events(kernel_events *log)
{
    sort_items(&log->pending, sizeof(pending_event), by_time);
    EACH (pending_event, next, log->pending) {
        const unsigned char *at = (unsigned char *)log->encoded.items + next->offset;
        wispi_raw_event event;
        wispi_take_event(&(wispi_bytes){at, at + next->size}, &event);
        add_kernel_event(&log->chunks, next->ns, event);
    }
    log->pending.count = log->encoded.count = 0;
    flush_kernel_chunk(&log->chunks);
}

void free_kernel_events(kernel_events *log)
{
    close_kernel_chunks(&log->chunks);
    wispi_map_free(&log->module_sites);
    wispi_map_free(&log->stacks);
    wispi_map_free(&log->named);
    wispi_array_free(&log->pending);
    wispi_array_free(&log->encoded);
}

#endif
