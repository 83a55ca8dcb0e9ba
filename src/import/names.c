/* Numbers for a file's strings, sites, processes and threads. */
#include "base/memory.h"
#include "base/message.h"
#include "import/importer.h"

uint32_t import_string(importer *import, wispi_string text)
{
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
        *WISPI_PUSH(imported_site, import->sites) = (imported_site){name, category};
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

static inline bool same_id(given_id a, given_id b)
{
    return a.number == b.number && a.name == b.name;
}

/* uftrace gives a main thread no tid. */
uint32_t import_thread(importer *import, const json_event *event)
{
    given_id ids[] = {event->pid, event->has_tid ? event->tid : event->pid};
    uint32_t *recent = import->recent_threads + (ids[0].number * 8 + ids[1].number + ids[1].name) %
                                                    WISPI_COUNT(import->recent_threads);
    if (import->threads.count && same_id(imported_thread_at(import, *recent)->tid, ids[1]) &&
        same_id(imported_thread_at(import, *recent)->pid, ids[0]))
        return *recent;
    *recent = wispi_intern(&import->thread_ids, wispi_string_of((const char *)ids, sizeof ids));
    if (*recent == MOST_THREADS)
        fail("%s: it has more threads than the limit of %d", import->request->path, MOST_THREADS);
    if (*recent == import->threads.count)
        *WISPI_PUSH(imported_thread, import->threads) =
            (imported_thread){.pid = ids[0],
                              .tid = ids[1],
                              .process = import_process(import, ids[0]),
                              .name = (uint32_t)ids[1].name,
                              .last_edge = INT64_MIN,
                              .last_start = INT64_MIN,
                              .last_end = INT64_MIN};
    return *recent;
}
