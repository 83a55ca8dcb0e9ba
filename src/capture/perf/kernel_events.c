#include "capture/perf/kernel_events.h"

enum { FULL_CHUNK = 64 * 1024 };

static wispi_value text_value(const char *text)
{
    return wispi_text(text, strlen(text));
}

static uint32_t add_site(kernel_events *log, uint32_t flags, const char *name, const char *file,
                         const char *category)
{
    wispi_value values[] = {wispi_uint(flags), wispi_uint(0), text_value(name), text_value(file),
                            text_value(category)};
    store_name(log->names, WISPI_SITE, ++log->last_site, values, WISPI_COUNT(values));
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

static uint32_t add_stack(kernel_events *log, uint32_t caller, uint32_t module, uint64_t address)
{
    wispi_value values[] = {wispi_uint(caller), wispi_uint(module), wispi_uint(address)};
    store_name(log->names, WISPI_STACK, ++log->last_stack, values, WISPI_COUNT(values));
    return log->last_stack;
}

static uint32_t kernel_stack(kernel_events *log)
{
    if (!log->kernel_stack) {
        uint32_t module = add_site(log, WISPI_SITE_MODULE, "", "kernel", "");
        uint32_t frame = add_site(log, WISPI_SITE_IN_STACK, "(kernel)", "", "kernel");
        store_name(log->names, WISPI_PLACE, module,
                   (wispi_value[]){wispi_uint(0), wispi_uint(frame)}, 2);
        log->kernel_stack = add_stack(log, 0, module, 0);
    }
    return log->kernel_stack;
}

uint32_t store_stack(kernel_events *log, const uint32_t *places, size_t count)
{
    uint32_t stack = count ? 0 : kernel_stack(log);
    while (count--) {
        uint32_t *inner = wispi_map_at(&log->stacks, wispi_key(stack, places[count]));
        if (!*inner) {
            const code_place *place = place_at(log->code, places[count]);
            *inner = add_stack(log, stack, site_of_module(log, place->module), place->address);
        }
        stack = *inner;
    }
    return stack;
}

/* Cores may finish their records a moment out of order. */
void observe(kernel_events *log, uint32_t kind, uint64_t ns, uint32_t task,
             const wispi_value *values, uint32_t count)
{
    wispi_array *chunk = &log->chunk;
    ns = WISPI_MAX(ns, log->last_ns);
    if (!log->events++) {
        log->start_ns = log->last_ns = ns;
        chunk->count = sizeof(wispi_chunk_header);
    }
    wispi_reserve(chunk, chunk->count + wispi_event_bound(values, count, 0));
    chunk->count += wispi_encode((unsigned char *)chunk->items + chunk->count, kind,
                                 ns - log->last_ns, task, values, count, 0);
    log->last_ns = ns;
    if (chunk->count > FULL_CHUNK)
        flush_kernel_events(log);
}

void count_lost(kernel_events *log, uint64_t events)
{
    WISPI_ADD(&log->names->recording->page->header.lost, events);
}

/* Its serial comes after its names are written, so a reader of the live file has those too. */
static int append_chunk(kernel_events *log)
{
    wispi_recording *recording = log->names->recording;
    wispi_chunk_header *header = log->chunk.items;
    uint64_t offset;
    *header = (wispi_chunk_header){.magic = WISPI_CHUNK_MAGIC,
                                   .kind = WISPI_CHUNK_KERNEL,
                                   .stream = WISPI_KERNEL_STREAM,
                                   .sequence = log->sequence,
                                   .events_before = log->events_before,
                                   .start.ns = log->start_ns,
                                   .serial = WISPI_ADD(&recording->page->header.chunks, 1u),
                                   .cursor = (uint64_t)log->events << 32 | log->chunk.count};
    header->check = wispi_chunk_check(header);
    wispi_seal(header, header + 1);
    return wispi_file_append(&recording->file, header, (uint32_t)log->chunk.count,
                             WISPI_CHUNK_ALIGNMENT, &offset);
}

/* Once any names are lost, later events could not be read. */
void flush_kernel_events(kernel_events *log)
{
    if (!log->events)
        return;
    if (flush_names(log->names) || append_chunk(log)) {
        count_lost(log, log->events);
    } else {
        log->sequence++;
        log->events_before += log->events;
    }
    log->events = 0;
}

void free_kernel_events(kernel_events *log)
{
    wispi_map_free(&log->module_sites);
    wispi_map_free(&log->stacks);
    wispi_array_free(&log->chunk);
}
