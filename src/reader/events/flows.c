#include "reader/events/flows.h"

/* An open span that holds no point yet. Most never do, and leave nothing behind. They are numbered
 * from 1, and `outer` also links the free ones. */
typedef struct wispi_flow_span {
    int64_t start;
    wispi_tags tags;
    uint32_t outer, inner;
} wispi_flow_span;

/* Passes over begins and ends without decoding them, and may give the last as it gives any other.
 */
WISPI_PRIVATE bool wispi_take_after_short_events(wispi_bytes *events, wispi_raw_event *event)
{
    const unsigned char *at = events->at;
    while (events->end - at > 4 && (wispi_is_short_end(*at) || wispi_is_short_begin(*at)))
        at += wispi_is_short_end(*at) ? 2 : 4;
    events->at = at;
    return wispi_take_event(events, event);
}

WISPI_INTERNAL bool wispi_has_flows(const wispi_trace *trace)
{
    wispi_array buffer = {NULL, 0, 0};
    bool found = false;
    size_t i;
    for (i = 0; i < trace->chunks.count && !found; i++) {
        wispi_chunk *chunk = wispi_chunk_at(trace, i);
        wispi_raw_event event;
        wispi_bytes events;
        if (chunk->stream && wispi_load_chunk(trace, chunk, &buffer, &events))
            while (!found && wispi_take_after_short_events(&events, &event))
                found = wispi_is_flow(event.kind);
    }
    wispi_array_free(&buffer);
    return found;
}

WISPI_INTERNAL void wispi_flows_begin_paged(wispi_flows *flows, const wispi_trace *trace,
                                            wispi_pager *pager)
{
    uint32_t i;
    memset(flows, 0, sizeof *flows);
    flows->trace = trace;
    flows->pager = pager;
    wispi_use_pager(&flows->points, pager);
    wispi_use_pager(&flows->holders, pager);
    wispi_use_pager(&flows->edges, pager);
    wispi_use_pager(&flows->tracks, pager);
    wispi_use_pager(&flows->data, pager);
    wispi_use_pager(&flows->sends, pager);
    wispi_use_pager(&flows->key_nodes, pager);
    wispi_paged_extend(&flows->points, sizeof(wispi_point), 1);
    wispi_paged_extend(&flows->holders, sizeof(wispi_holder), trace->tracks.count + 1);
    wispi_paged_extend(&flows->edges, sizeof(wispi_edge), 1);
    wispi_paged_extend(&flows->tracks, sizeof(wispi_flow_track), trace->tracks.count);
    WISPI_PUSH(wispi_flow_span, flows->spans);
    for (i = 0; i < trace->tracks.count && wispi_trim_pager(pager); i++) {
        WISPI_EDIT(wispi_holder, flows->holders, i + 1)->track = i;
        WISPI_EDIT(wispi_flow_track, flows->tracks, i)->holder = i + 1;
    }
}

WISPI_PRIVATE uint32_t wispi_add_point(wispi_flows *flows, wispi_flow_track *track, int64_t time,
                                       wispi_tags tags)
{
    wispi_point point = {time, tags.stamp, tags.thread, track->point, track->holder, 0};
    *WISPI_APPEND(wispi_point, flows->points) = point;
    return track->point = (uint32_t)flows->points.count - 1;
}

WISPI_INLINE wispi_flow_span *wispi_flow_span_at(const wispi_flows *flows, uint32_t number)
{
    return WISPI_AT(wispi_flow_span, flows->spans, number);
}

WISPI_INLINE void wispi_free_flow_span(wispi_flows *flows, uint32_t number)
{
    wispi_flow_span_at(flows, number)->outer = flows->free_span;
    flows->free_span = number;
}

WISPI_PRIVATE void wispi_hold_open_spans(wispi_flows *flows, wispi_flow_track *track)
{
    while (track->outermost) {
        const wispi_flow_span *span = wispi_flow_span_at(flows, track->outermost);
        wispi_holder *holder = WISPI_APPEND(wispi_holder, flows->holders);
        holder->begin = wispi_add_point(flows, track, span->start, span->tags);
        holder->parent = track->holder;
        holder->track = wispi_holder_at(flows, track->holder)->track;
        holder->name = span->tags.name;
        track->holder = (uint32_t)flows->holders.count - 1;
        wispi_free_flow_span(flows, track->outermost);
        track->outermost = span->inner;
    }
    track->innermost = 0;
}

WISPI_PRIVATE uint32_t wispi_pin(wispi_flows *flows, wispi_flow_track *track, int64_t time,
                                 wispi_tags tags)
{
    wispi_hold_open_spans(flows, track);
    return wispi_add_point(flows, track, time, tags);
}

/* The first holders are the tracks themselves. */
WISPI_INLINE bool wispi_is_in_span(const wispi_flows *flows, const wispi_flow_track *track)
{
    return track->innermost || track->holder > flows->tracks.count;
}

WISPI_PRIVATE void wispi_add_seam(wispi_flows *flows, wispi_flow_track *track, int64_t time,
                                  wispi_tags tags, uint32_t before)
{
    uint32_t number;
    track->point = before;
    number = wispi_add_point(flows, track, time, tags);
    WISPI_EDIT(wispi_point, flows->points, number)->size = WISPI_SEAM;
}

WISPI_PRIVATE void wispi_enter_span(wispi_flows *flows, wispi_flow_track *track,
                                    const wispi_event *event, wispi_tags tags)
{
    int64_t time = event->time;
    wispi_flow_span span = {time, tags, track->innermost, 0};
    uint32_t number = flows->free_span;
    if (!number) {
        number = (uint32_t)flows->spans.count;
        WISPI_PUSH(wispi_flow_span, flows->spans);
    }
    flows->free_span = wispi_flow_span_at(flows, number)->outer;
    *wispi_flow_span_at(flows, number) = span;
    *(span.outer ? &wispi_flow_span_at(flows, span.outer)->inner : &track->outermost) = number;
    track->innermost = number;
    if (flows->is_for_path && wispi_site_at(flows->trace, event->site)->flags & WISPI_SITE_TASK) {
        wispi_hold_open_spans(flows, track);
        WISPI_EDIT(wispi_holder, flows->holders, track->holder)->is_task = true;
        wispi_add_seam(flows, track, time, tags, 0);
    }
    while (track->early_reads) {
        wispi_edge *edge = wispi_edit_edge(flows, track->early_reads);
        wispi_hold_open_spans(flows, track);
        if (!(edge->flags & WISPI_SITE_RUNTIME))
            WISPI_EDIT(wispi_holder, flows->holders, track->holder)->has_data = true;
        edge->to = track->point;
        edge->reader = track->holder;
        track->early_reads = edge->next;
    }
}

WISPI_PRIVATE void wispi_leave_span(wispi_flows *flows, wispi_flow_track *track, int64_t time,
                                    wispi_tags tags)
{
    if (track->innermost) {
        uint32_t outer = wispi_flow_span_at(flows, track->innermost)->outer;
        wispi_free_flow_span(flows, track->innermost);
        *(outer ? &wispi_flow_span_at(flows, outer)->inner : &track->outermost) = 0;
        track->innermost = outer;
    } else if (wispi_is_in_span(flows, track)) {
        wispi_holder *holder = WISPI_EDIT(wispi_holder, flows->holders, track->holder);
        holder->end = wispi_add_point(flows, track, time, tags);
        track->holder = holder->parent;
        if (holder->is_task)
            wispi_add_seam(flows, track, time, tags, holder->begin);
    }
}

WISPI_PRIVATE uint32_t wispi_add_edge(wispi_flows *flows, const wispi_event *event, wispi_use use)
{
    wispi_edge *edge = WISPI_APPEND(wispi_edge, flows->edges);
    edge->to = use.point;
    edge->name = wispi_site_at(flows->trace, event->site)->name;
    edge->kind = use.kind;
    edge->flags = use.flags;
    return (uint32_t)flows->edges.count - 1;
}

/* A runtime's wait may have no key, and that of one whose begin was lost is not known. */
WISPI_PRIVATE void wispi_end_wait(wispi_flows *flows, wispi_flow_track *track,
                                  const wispi_event *event, wispi_tags tags)
{
    wispi_bytes key = wispi_begin_values(event->values);
    uint16_t flags = (uint16_t)wispi_site_at(flows->trace, event->site)->flags;
    wispi_use use = {WISPI_WAKE, flags, 0, 0, 0, 0, 0, 0, event->span->start};
    if (key.at == key.end || *key.at == WISPI_NOTHING ||
        event->span->flags & (WISPI_SPAN_OPEN | WISPI_SPAN_CUT))
        return;
    if (flags & WISPI_SITE_ANY_WAKE)
        use.since = 0;
    use.point = wispi_pin(flows, track, event->time, tags);
    use.edge = wispi_add_edge(flows, event, use);
    wispi_add_use(flows, event, wispi_take_integer(&key), use);
}

/* A runtime's events come several at a time, and those share a point where they can. */
WISPI_PRIVATE uint32_t wispi_pin_flow(wispi_flows *flows, wispi_flow_track *track, int64_t time,
                                      wispi_tags tags, bool may_share)
{
    const wispi_point *last;
    wispi_hold_open_spans(flows, track);
    last = wispi_point_at(flows, track->point);
    return may_share && track->point && last->time == time && last->stamp == tags.stamp
               ? track->point
               : wispi_add_point(flows, track, time, tags);
}

WISPI_PRIVATE void wispi_note_size(wispi_flows *flows, uint32_t point, uint64_t size)
{
    uint64_t large = WISPI_LARGE_SIZE + WISPI_MIN(size >> 10, (uint64_t)WISPI_LARGE_SIZE - 2);
    WISPI_EDIT(wispi_point, flows->points, point)->size =
        (uint32_t)(size < WISPI_LARGE_SIZE ? size : large);
}

WISPI_PRIVATE void wispi_follow_flow(wispi_flows *flows, wispi_flow_track *track,
                                     const wispi_event *event, wispi_tags tags)
{
    uint16_t kind = (uint16_t)event->kind;
    uint16_t flags = (uint16_t)wispi_site_at(flows->trace, event->site)->flags;
    bool is_exact = (flags & WISPI_SITE_RUNTIME) != 0;
    bool takes = kind == WISPI_READ || kind == WISPI_READ_NEXT || kind == WISPI_RECEIVE;
    bool is_early =
        kind == WISPI_READ_NEXT || (takes && !is_exact && !wispi_is_in_span(flows, track));
    wispi_bytes values = event->values;
    uint64_t key = wispi_take_integer(&values);
    uint64_t size = kind == WISPI_SEND && !flows->is_for_path ? wispi_take_integer(&values) : 0;
    wispi_use use = {kind, flags, 0, 0, 0, 0, 0, 0, 0};
    if (takes)
        use.kind = kind == WISPI_RECEIVE ? WISPI_SEND : WISPI_WRITE;
    /* A send waits for its receiver only if that comes while the send is under way. */
    if (kind == WISPI_READ && event->span && flags & WISPI_SITE_SHARED &&
        !(flags & (WISPI_SITE_GATHERS | WISPI_SITE_ANY_WAKE)))
        use.since = event->span->start;
    flows->has_queues |= use.kind == WISPI_SEND;
    if (!is_early)
        use.point = wispi_pin_flow(flows, track, event->time, tags, is_exact && flows->is_for_path);
    if (size)
        wispi_note_size(flows, use.point, size);
    if (!is_early && !is_exact && kind != WISPI_WAKE && wispi_is_in_span(flows, track))
        WISPI_EDIT(wispi_holder, flows->holders, track->holder)->has_data = true;
    if (takes)
        use.edge = wispi_add_edge(flows, event, use);
    if (is_early) {
        wispi_edit_edge(flows, use.edge)->next = track->early_reads;
        track->early_reads = use.edge;
    } else if (takes) {
        wispi_edit_edge(flows, use.edge)->reader = track->holder;
    }
    wispi_add_use(flows, event, key, use);
}

WISPI_INTERNAL void wispi_flows_event(wispi_flows *flows, const wispi_event *event, wispi_tags tags)
{
    wispi_flow_track *track;
    if (!wispi_does_work(wispi_track_at(flows->trace, event->track)) ||
        !wispi_trim_pager(flows->pager))
        return;
    track = WISPI_EDIT(wispi_flow_track, flows->tracks, event->track);
    if (track->thread != tags.thread)
        wispi_pin(flows, track, event->time, tags);
    track->thread = tags.thread;
    if (wispi_is_flow(event->kind)) {
        wispi_follow_flow(flows, track, event, tags);
    } else if (event->kind == WISPI_BEGIN) {
        if (!(event->span->flags & (WISPI_SPAN_WAIT | WISPI_SPAN_MADE_UP)))
            wispi_enter_span(flows, track, event, tags);
    } else if (event->kind == WISPI_END) {
        if (event->span->flags & WISPI_SPAN_WAIT)
            wispi_end_wait(flows, track, event, tags);
        else if (!(event->span->flags & WISPI_SPAN_MADE_UP))
            wispi_leave_span(flows, track, event->time, tags);
    }
}

WISPI_INTERNAL void wispi_flows_point(wispi_flows *flows, uint32_t track, int64_t time,
                                      wispi_tags tags)
{
    if (wispi_trim_pager(flows->pager))
        wispi_pin(flows, WISPI_EDIT(wispi_flow_track, flows->tracks, track), time, tags);
}

WISPI_INTERNAL uint32_t wispi_add_junction(wispi_flows *flows, uint32_t last, uint32_t giver)
{
    wispi_point junction = {wispi_point_at(flows, giver)->time, 0, 0, last, 0, WISPI_SEAM};
    wispi_edge *edge = WISPI_APPEND(wispi_edge, flows->edges);
    *WISPI_APPEND(wispi_point, flows->points) = junction;
    edge->from = giver;
    return edge->to = (uint32_t)flows->points.count - 1;
}

/* Gives an edge its final ends, or returns false if it says nothing. */
WISPI_PRIVATE bool wispi_settle_edge(const wispi_flows *flows, wispi_edge *edge)
{
    const wispi_point *from = wispi_point_at(flows, edge->from);
    const wispi_holder *writer = wispi_holder_at(flows, from->holder);
    const wispi_holder *reader = wispi_holder_at(flows, edge->reader);
    int64_t start = wispi_point_at(flows, reader->begin)->time;
    bool may_join_tasks =
        flows->is_for_path && edge->flags & (WISPI_SITE_ANY_WAKE | WISPI_SITE_GATHERS);
    if (edge->kind == WISPI_WAKE)
        return edge->from &&
               (may_join_tasks ||
                writer->track !=
                    wispi_holder_at(flows, wispi_point_at(flows, edge->to)->holder)->track);
    /* Of what a runtime reads, only a message must have been given. */
    if (!edge->from)
        return !(edge->flags & WISPI_SITE_RUNTIME) ||
               (edge->kind == WISPI_SEND && !(edge->flags & WISPI_SITE_GATHERS));
    if (!edge->kind || edge->flags & WISPI_SITE_RUNTIME)
        return edge->to && (writer != reader || flows->is_for_path || edge->kind == WISPI_SEND);
    if (!edge->to || writer == reader)
        return false;
    if (writer->end && wispi_point_at(flows, writer->end)->time <= start) {
        edge->from = writer->end;
        edge->to = reader->begin;
    } else if (from->time < start) {
        edge->to = reader->begin;
    }
    return true;
}

WISPI_INTERNAL void wispi_flows_finish(wispi_flows *flows)
{
    size_t kept = 1, i;
    wispi_match_instant(flows);
    wispi_free_matching(flows);
    for (i = 1; i < flows->edges.count && wispi_trim_pager(flows->pager); i++) {
        wispi_edge edge = *wispi_edge_at(flows, i);
        if (wispi_settle_edge(flows, &edge))
            *wispi_edit_edge(flows, kept++) = edge;
    }
    flows->edges.count = kept;
}

WISPI_INTERNAL void wispi_flows_free(wispi_flows *flows)
{
    wispi_free_matching(flows);
    wispi_paged_free(&flows->points);
    wispi_paged_free(&flows->holders);
    wispi_paged_free(&flows->edges);
}
