/* Pairs each B with its E, into one record. */
#include "base/memory.h"
#include "import/importer.h"

typedef struct open_span {
    sorted_record record;
    uint64_t place;
    size_t args; /* Among its thread's. */
} open_span;

static void begin_span(importer *import, const sorted_record *begin, wispi_bytes args)
{
    imported_thread *thread = imported_thread_at(import, begin->group);
    if (thread->open.count == WISP_MAX_DEPTH) {
        set_error(import->request->status,
                  "%s: a thread has more spans open at once than the limit of %d",
                  import->request->path, WISP_MAX_DEPTH);
        return;
    }
    if ((thread->open.count + 1) * sizeof(open_span) > thread->open.capacity)
        wispi_reserve(&thread->open, (thread->open.count + 1) * sizeof(open_span));
    open_span *span = WISPI_AT(open_span, thread->open, thread->open.count++);
    *span = (open_span){*begin, keep_place(&import->records), thread->open_args.count};
    span->record.args_size = size_of_bytes(args) & 0xffffff;
    append_bytes(&thread->open_args, args);
    thread->live_args += size_of_bytes(args);
}

/* A span that ends under others leaves a hole among their arguments. */
static void close_holes(imported_thread *thread)
{
    char *bytes = thread->open_args.items;
    thread->open_args.count = 0;
    EACH (open_span, span, thread->open) {
        if (bytes)
            memmove(bytes + thread->open_args.count, bytes + span->args, span->record.args_size);
        span->args = thread->open_args.count;
        thread->open_args.count += span->record.args_size;
    }
}

/* Wisp's export shows frames as the spans of a made-up thread. False if this is not one. */
static bool restore_frame(importer *import, const imported_thread *thread, const open_span *span,
                          wispi_bytes args)
{
    uint32_t category = imported_site_at(import, span->record.site)->category;
    if (!wispi_same(wispi_string_at(&import->strings, category), wispi_c_string("frame")) ||
        !starts_with(wispi_string_at(&import->strings, thread->name), "Frames: "))
        return false;
    wispi_value index = find_event_arg(import, args, "index"),
                remark = find_event_arg(import, args, "wisp");
    if (index.type != WISPI_INT)
        return false;
    bool has_end = span->record.end != NEVER_ENDS &&
                   (!wispi_is_text(remark) ||
                    starts_with(wispi_string_of(remark.as.text, remark.size), "begin"));
    sorted_record begin = span->record, end = span->record;
    begin.kind = WISPI_FRAME_BEGIN;
    end.kind = WISPI_FRAME_END;
    begin.end = begin.time;
    end.time = end.end;
    end.order = end.extra;
    begin.extra = end.extra = index.as.bits;
    fill_place(&import->records, span->place, &begin, (wispi_bytes){0});
    if (has_end)
        add_with_value(import, &end, wispi_uint((uint64_t)begin.time));
    return true;
}

static void close_span(importer *import, imported_thread *thread, open_span *span,
                       const sorted_record *end, wispi_bytes end_args)
{
    wispi_bytes args = bytes_in(&thread->open_args, span->args, span->record.args_size);
    if (size_of_bytes(end_args)) {
        import->joined_args.count = 0;
        append_bytes(&import->joined_args, args);
        append_bytes(&import->joined_args, end_args);
        args = bytes_in(&import->joined_args, 0, import->joined_args.count);
    }
    span->record.end = end->time;
    span->record.extra = end->order;
    if (!args.at || !restore_frame(import, thread, span, args))
        fill_place(&import->records, span->place, &span->record, args);
    thread->live_args -= span->record.args_size;
    open_span *top = WISPI_AT(open_span, thread->open, --thread->open.count);
    if (span == top)
        thread->open_args.count = span->args;
    else
        memmove(span, span + 1, (size_t)(top - span) * sizeof *span);
    if (thread->open_args.count > 2 * thread->live_args + thread->open.count)
        close_holes(thread);
}

static void end_span(importer *import, const sorted_record *end, wispi_bytes args)
{
    imported_thread *thread = imported_thread_at(import, end->group);
    for (size_t i = 1; i <= WISPI_MIN(thread->open.count, (size_t)MAX_SEARCHED); i++) {
        open_span *span = WISPI_AT(open_span, thread->open, thread->open.count - i);
        if (span->record.site == end->site || sites_agree(import, span->record.site, end->site)) {
            close_span(import, thread, span, end, args);
            return;
        }
    }
    import->skipped[SKIPPED_STRAY_ENDS]++;
}

static void pair_edge(void *context, const sorted_record *edge, wispi_bytes args)
{
    (edge->kind == WISPI_BEGIN ? begin_span : end_span)(context, edge, args);
}

void add_edge(importer *import, const sorted_record *edge, wispi_bytes args)
{
    imported_thread *thread = imported_thread_at(import, edge->group);
    if (import->sorts_edges)
        add_record(&import->edges, edge, args);
    else if (edge->time < thread->last_edge)
        import->has_unsorted_edges = true;
    else
        pair_edge(import, edge, args);
    thread->last_edge = edge->time;
}

void finish_edges(importer *import)
{
    const sorted_record never = {.time = NEVER_ENDS, .order = UINT64_MAX};
    drain_sorter(&import->edges, pair_edge, import);
    EACH (imported_thread, thread, import->threads)
        while (thread->open.count)
            close_span(import, thread, WISPI_AT(open_span, thread->open, thread->open.count - 1),
                       &never, (wispi_bytes){0});
}
