/* Events that ids tie together across threads: async spans and flows. They are sorted by a part of
 * the id and then by time, so that only a small share of the ids is in memory at once.
 *
 * Until it is matched, a record has the id as its `end` and the thread as its `extra`. */
#include "import/importer.h"

enum { ID_GROUP_BITS = 8 };
/* Reads that need no write before them, since they may be the first of their chain. */
enum { NEXT_IN_CHAIN = COMPLETE_SPAN + 1, LAST_IN_CHAIN };

typedef struct open_async {
    uint64_t order;
    uint32_t thread, site;
    uint32_t earlier; /* With the same id, plus one. */
} open_async;

typedef struct linker {
    importer *import;
    uint32_t group;
    wispi_array spans; /* open_async */
    wispi_map latest;  /* By id: a span, plus one. */
    wispi_map writers; /* By id: the process of the flow's last step, plus one. */
} linker;

static uint64_t mixed(uint64_t id, uint64_t more)
{
    id = (id ^ id >> 32) * UINT64_C(0x9e3779b97f4a7c15) + more;
    return (id ^ id >> 29) * UINT64_C(0xd6e8feb86659fd93);
}

static uint64_t scoped_id(const importer *import, const json_event *event, uint32_t thread)
{
    uint32_t scope = event->has_local_id ? imported_thread_at(import, thread)->process + 1 : 0;
    return mixed(event->id, wispi_key(scope, event->category));
}

static void add_link(importer *import, sorted_record record, uint8_t kind, uint64_t id,
                     wispi_bytes args)
{
    record.kind = kind;
    record.end = (int64_t)id;
    record.extra = record.group;
    record.group = (uint32_t)(id >> (64 - ID_GROUP_BITS));
    add_record(&import->links, &record, args);
}

void add_async(importer *import, const json_event *event, sorted_record record, wispi_bytes args)
{
    bool begins = event->phase == 'b' || event->phase == 'S';
    add_link(import, record, begins ? WISPI_ASYNC_BEGIN : WISPI_ASYNC_END,
             scoped_id(import, event, record.group), args);
}

/* A flow is a datum that one span writes and others read. Its id holds only in its own file. */
static void add_step(importer *import, sorted_record record, uint8_t kind, uint64_t id)
{
    record.order = ++import->order;
    add_link(import, record, kind, mixed(id, import->request->file_number), (wispi_bytes){0});
}

void add_flow(importer *import, const json_event *event, sorted_record record)
{
    uint64_t id = mixed(scoped_id(import, event, record.group), event->name);
    if (event->phase != 's')
        add_step(import, record,
                 event->phase == 'f' && !event->binds_around ? WISPI_READ_NEXT : WISPI_READ, id);
    if (event->phase != 'f')
        add_step(import, record, WISPI_WRITE, id);
}

static uint32_t site_of_unnamed_flows(importer *import)
{
    return import_site(import, import_string(import, wispi_c_string("flow")), 0);
}

void add_bound_flows(importer *import, const json_event *event, sorted_record record)
{
    uint64_t id = mixed(event->bind_id, UINT64_MAX);
    record.group = import_thread(import, event);
    record.site = site_of_unnamed_flows(import);
    if (event->flows_in)
        add_step(import, record, WISPI_READ, id);
    if (event->flows_out)
        add_step(import, record, WISPI_WRITE, id);
}

void add_chained_flow(importer *import, const json_event *event, uint64_t id, bool is_last)
{
    sorted_record record = {.time = event->time.ns,
                            .group = import_thread(import, event),
                            .site = site_of_unnamed_flows(import)};
    add_step(import, record, is_last ? LAST_IN_CHAIN : NEXT_IN_CHAIN, mixed(id, UINT64_MAX));
    if (!is_last)
        add_step(import, record, WISPI_WRITE, mixed(id, UINT64_MAX));
}

static uint32_t process_of(const linker *links, uint32_t thread)
{
    return imported_thread_at(links->import, thread)->process;
}

/* What points to the latest span that the end agrees with, in its own process if there is one. */
static uint32_t *find_begin(linker *links, const sorted_record *end, uint64_t id)
{
    uint32_t *number = wispi_map_at(&links->latest, id), *elsewhere = NULL;
    for (int tried = 0; *number && tried < MAX_SEARCHED; tried++) {
        open_async *span = WISPI_AT(open_async, links->spans, *number - 1);
        if (sites_agree(links->import, span->site, end->site)) {
            if (process_of(links, span->thread) == process_of(links, end->group))
                return number;
            elsewhere = elsewhere ? elsewhere : number;
        }
        number = &span->earlier;
    }
    return elsewhere;
}

/* Each span gets an id of its own, and ends on the thread that began it. */
static bool match_async(linker *links, sorted_record *record, uint64_t id)
{
    if (record->kind == WISPI_ASYNC_BEGIN) {
        uint32_t *latest = wispi_map_at(&links->latest, id);
        *WISPI_PUSH(open_async, links->spans) =
            (open_async){record->order, record->group, record->site, *latest};
        *latest = (uint32_t)links->spans.count;
        record->extra = record->order;
        return true;
    }
    uint32_t *number = find_begin(links, record, id);
    if (!number) {
        links->import->skipped[SKIPPED_STRAY_ASYNC]++;
        return false;
    }
    const open_async *span = WISPI_AT(open_async, links->spans, *number - 1);
    *number = span->earlier;
    record->extra = span->order;
    record->group = span->thread;
    record->site = span->site;
    return true;
}

static bool match_flow(linker *links, sorted_record *record, uint64_t id)
{
    uint32_t *writer = wispi_map_at(&links->writers, id);
    uint32_t process = process_of(links, record->group) + 1;
    uint32_t kind = record->kind, before = *writer;
    record->extra = id;
    if (kind >= NEXT_IN_CHAIN)
        record->kind = WISPI_READ;
    *writer = kind == WISPI_WRITE ? process : kind == LAST_IN_CHAIN ? 0 : before;
    if (kind == WISPI_WRITE)
        return true;
    if (before && before != process)
        WISPI_AT(imported_site, links->import->sites, record->site - 1)->flags |=
            WISPI_SITE_SHARED | WISPI_SITE_ANY_WAKE;
    links->import->skipped[SKIPPED_STRAY_FLOWS] += !before && kind != NEXT_IN_CHAIN;
    return before;
}

static void forget_ids(linker *links)
{
    wispi_array_free(&links->spans);
    wispi_map_free(&links->latest);
    wispi_map_free(&links->writers);
}

static void match_link(void *context, const sorted_record *link, wispi_bytes args)
{
    linker *links = context;
    sorted_record record = *link;
    if (link->group != links->group)
        forget_ids(links);
    links->group = link->group;
    record.group = (uint32_t)link->extra;
    record.end = record.time;
    if ((wispi_is_flow(link->kind) || link->kind >= NEXT_IN_CHAIN ? match_flow : match_async)(
            links, &record, (uint64_t)link->end))
        add_record(&links->import->records, &record, args);
}

void finish_links(importer *import)
{
    linker links = {.import = import};
    drain_sorter(&import->links, match_link, &links);
    forget_ids(&links);
}
