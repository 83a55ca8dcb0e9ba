/* Numbers for a file's strings, sites, processes and threads. */
#include "base/memory.h"
#include "import/importer.h"

static inline uint64_t word_at(const char *bytes, size_t size)
{
    uint64_t word = 0;
    memcpy(&word, bytes, size);
    return word;
}

/* Text of up to 16 bytes is wholly known by its size and two words, which may overlap. */
static inline short_string shorten(wispi_string text)
{
    const char *at = text.bytes, *end = at + text.size;
    if (text.size >= 8)
        return (short_string){word_at(at, 8), word_at(end - 8, 8), (uint32_t)text.size, 0};
    if (text.size >= 4)
        return (short_string){word_at(at, 4), word_at(end - 4, 4), (uint32_t)text.size, 0};
    return (short_string){word_at(at, 1) << 8 | word_at(at + text.size / 2, 1), word_at(end - 1, 1),
                          (uint32_t)text.size, 0};
}

/* Most names and keys are short and come again and again. */
static uint32_t import_short_string(importer *import, wispi_string text)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    short_string key = shorten(text);
    short_string *recent = import->recent_strings +
                           (((key.first * odd >> 7) + key.last) * odd >> (64 - RECENT_STRING_BITS));
    if (recent->first != key.first || recent->last != key.last || recent->size != key.size) {
        *recent = key;
        recent->number = wispi_intern(&import->strings, text);
    }
    return recent->number;
}

uint32_t import_string(importer *import, wispi_string text)
{
    if (text.size && text.size <= 16)
        return import_short_string(import, text);
    text.size = WISPI_MIN(text.size, (size_t)WISP_MAX_TEXT + 1); /* One more shows the cut. */
    return wispi_intern(&import->strings, text);
}

uint32_t import_site(importer *import, uint32_t name, uint32_t category)
{
    uint32_t *last = item_at(&import->last_sites, sizeof *last, name);
    if (*last && imported_site_at(import, *last)->category == category)
        return *last;
    uint32_t *number = wispi_map_at(&import->site_numbers, wispi_key(category, name));
    if (!*number) {
        *WISPI_PUSH(imported_site, import->sites) = (imported_site){name, category, 0};
        *number = (uint32_t)import->sites.count;
    }
    return *last = *number;
}

static uint32_t import_process(importer *import, given_id pid)
{
    uint32_t number =
        wispi_intern(&import->process_ids, wispi_string_of((const char *)&pid, sizeof pid));
    if (number == import->processes.count)
        *WISPI_PUSH(imported_process, import->processes) =
            (imported_process){.pid = pid, .name = (uint32_t)pid.name};
    return number;
}

static uint32_t find_thread(importer *import, const given_id *pid, const given_id *tid)
{
    given_id ids[] = {*pid, *tid};
    uint32_t number =
        wispi_intern(&import->thread_ids, wispi_string_of((const char *)ids, sizeof ids));
    if (number == MAX_THREADS)
        set_error(import->request->status, "%s: it has more threads than the limit of %d",
                  import->request->path, MAX_THREADS);
    if (number == import->threads.count)
        *WISPI_PUSH(imported_thread, import->threads) =
            (imported_thread){.pid = *pid,
                              .tid = *tid,
                              .process = import_process(import, *pid),
                              .name = (uint32_t)tid->name,
                              .last_edge = INT64_MIN,
                              .last_start = INT64_MIN,
                              .last_end = INT64_MIN};
    return number;
}

static inline bool same_id(const given_id *a, const given_id *b)
{
    return a->number == b->number && a->name == b->name;
}

/* uftrace gives a main thread no tid. */
uint32_t import_thread(importer *import, const json_event *event)
{
    const given_id *pid = &event->pid, *tid = event->has_tid ? &event->tid : pid;
    uint64_t hash = pid->number * 8 + tid->number + tid->name;
    uint32_t *recent = import->recent_threads + hash % WISPI_COUNT(import->recent_threads);
    if (!import->threads.count || !same_id(&imported_thread_at(import, *recent)->tid, tid) ||
        !same_id(&imported_thread_at(import, *recent)->pid, pid))
        *recent = find_thread(import, pid, tid);
    return *recent;
}
