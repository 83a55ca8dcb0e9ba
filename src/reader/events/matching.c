/* Events of one instant come in no useful order across tracks. So they wait until time moves on,
 * and then a read first lets every other track catch up to its writes of that datum. */
#include "reader/events/flows.h"

typedef struct wispi_datum {
    uint32_t latest; /* A point: the last write or wake. */
    uint32_t first_send,
        last_send; /* The backlog: points, or if `is_owed` early receives' edges. */
    uint32_t first_giver, last_giver; /* Among the uses of this instant. */
    bool is_owed;
} wispi_datum;

typedef struct wispi_queued {
    uint32_t item, next;
} wispi_queued;

/* The keys of one process, kind and name. Each has a datum's number, from 1. */
typedef struct wispi_key_scope {
    wispi_map keys;
    uint64_t max_key;    /* Of those. */
    uint32_t later_keys; /* The root of a paged map. */
} wispi_key_scope;

/* Processes' clocks differ a little, so a receive may seem to come this long before its send. */
enum { WISPI_MAX_LEAD_NS = 1000000 };

WISPI_PRIVATE wispi_use *wispi_use_at(const wispi_flows *flows, uint32_t number)
{
    return WISPI_AT(wispi_use, flows->uses, number - 1);
}

WISPI_PRIVATE wispi_flow_track *wispi_track_of_use(const wispi_flows *flows, uint32_t number)
{
    return WISPI_EDIT(wispi_flow_track, flows->tracks, wispi_use_at(flows, number)->track);
}

WISPI_INLINE wispi_datum *wispi_edit_datum(wispi_flows *flows, uint32_t number)
{
    return WISPI_EDIT(wispi_datum, flows->data, number - 1);
}

/* The first keys go in hash tables, which are faster, and the rest where they can leave memory. */
WISPI_INLINE uint32_t *wispi_find_key(wispi_flows *flows, wispi_key_scope *scope, uint64_t key)
{
#ifndef WISPI_SINGLE_HEADER
    enum { hashed_keys = 1 << 17 };
    if (flows->pager && flows->data.count >= hashed_keys) {
        wispi_map_entry *entry =
            scope->keys.count && key <= scope->max_key ? wispi_map_probe(&scope->keys, key) : NULL;
        return entry && entry->taken
                   ? &entry->value
                   : wispi_paged_map_at(&flows->key_nodes, &scope->later_keys, key);
    }
    scope->max_key = WISPI_MAX(scope->max_key, key);
#endif
    (void)flows;
    return wispi_map_at(&scope->keys, key);
}

WISPI_PRIVATE uint32_t wispi_datum_number(wispi_flows *flows, const wispi_event *event,
                                          wispi_use use, uint64_t key)
{
    uint32_t process =
        use.flags & WISPI_SITE_SHARED ? 0 : wispi_track_at(flows->trace, event->track)->process + 1;
    uint32_t name = wispi_site_at(flows->trace, event->site)->name;
    uint32_t family = use.kind == WISPI_WRITE ? 0 : use.kind == WISPI_SEND ? 1 : 2;
    uint32_t scope = wispi_map_index(&flows->scope_numbers, wispi_key(3 * process + family, name));
    uint32_t *number;
    if (scope == flows->scopes.count)
        WISPI_PUSH(wispi_key_scope, flows->scopes);
    number = wispi_find_key(flows, WISPI_AT(wispi_key_scope, flows->scopes, scope), key);
    if (!*number) {
        WISPI_APPEND(wispi_datum, flows->data);
        *number = (uint32_t)flows->data.count;
    }
    return *number;
}

WISPI_INTERNAL void wispi_add_use(wispi_flows *flows, const wispi_event *event, uint64_t key,
                                  wispi_use use)
{
    wispi_flow_track *track = WISPI_EDIT(wispi_flow_track, flows->tracks, event->track);
    wispi_datum *datum;
    uint32_t number;
    if (event->time != flows->instant)
        wispi_match_instant(flows);
    flows->instant = event->time;
    use.track = event->track;
    use.datum = wispi_datum_number(flows, event, use, key);
    *WISPI_PUSH(wispi_use, flows->uses) = use;
    number = (uint32_t)flows->uses.count;
    *(track->next_use ? &wispi_use_at(flows, track->last_use)->next_on_track : &track->next_use) =
        number;
    track->last_use = number;
    if (use.edge)
        return;
    datum = wispi_edit_datum(flows, use.datum);
    *(datum->first_giver ? &wispi_use_at(flows, datum->last_giver)->next_giver
                         : &datum->first_giver) = number;
    datum->last_giver = number;
}

WISPI_PRIVATE void wispi_enqueue(wispi_flows *flows, wispi_datum *datum, uint32_t item)
{
    WISPI_APPEND(wispi_queued, flows->sends)->item = item;
    *(datum->first_send ? &WISPI_EDIT(wispi_queued, flows->sends, datum->last_send - 1)->next
                        : &datum->first_send) = (uint32_t)flows->sends.count;
    datum->last_send = (uint32_t)flows->sends.count;
}

WISPI_PRIVATE uint32_t wispi_dequeue(wispi_flows *flows, wispi_datum *datum)
{
    const wispi_queued *oldest = WISPI_GET(wispi_queued, flows->sends, datum->first_send - 1);
    datum->first_send = oldest->next;
    datum->is_owed = datum->is_owed && datum->first_send;
    return oldest->item;
}

WISPI_PRIVATE void wispi_give(wispi_flows *flows, const wispi_use *use, wispi_datum *datum)
{
    if (use->kind != WISPI_SEND) {
        datum->latest = use->flags & WISPI_SITE_GATHERS && flows->is_for_path
                            ? wispi_add_junction(flows, datum->latest, use->point)
                            : use->point;
        return;
    }
    while (datum->is_owed) {
        wispi_edge *edge = wispi_edit_edge(flows, wispi_dequeue(flows, datum));
        if (flows->instant - wispi_point_at(flows, edge->to)->time <= WISPI_MAX_LEAD_NS) {
            edge->from = use->point;
            return;
        }
    }
    wispi_enqueue(flows, datum, use->point);
}

WISPI_PRIVATE void wispi_take(wispi_flows *flows, const wispi_use *use, wispi_datum *datum)
{
    wispi_edge *edge = wispi_edit_edge(flows, use->edge), more;
    if (use->kind != WISPI_SEND) {
        if (wispi_point_at(flows, datum->latest)->time >= use->since)
            edge->from = datum->latest;
    } else if (datum->first_send && !datum->is_owed) {
        edge->from = wispi_dequeue(flows, datum);
        for (more = *edge; use->flags & WISPI_SITE_GATHERS && datum->first_send;) {
            more.from = wispi_dequeue(flows, datum);
            *WISPI_APPEND(wispi_edge, flows->edges) = more;
        }
    } else if (use->flags & WISPI_SITE_SHARED) {
        datum->is_owed = true;
        wispi_enqueue(flows, datum, use->edge);
    }
}

/* Has a use's track match its uses up to that one, unless the track is itself being held up. */
WISPI_PRIVATE void wispi_make_due(wispi_flows *flows, uint32_t number)
{
    wispi_flow_track *track = wispi_track_of_use(flows, number);
    if (!track->is_due)
        *WISPI_PUSH(uint32_t, flows->due) = number;
    track->is_due = true;
}

WISPI_PRIVATE void wispi_match_next(wispi_flows *flows, wispi_flow_track *track)
{
    const wispi_use *use = wispi_use_at(flows, track->next_use);
    wispi_datum *datum = wispi_edit_datum(flows, use->datum);
    uint32_t giver = datum->first_giver;
    if (use->edge && giver && (!datum->first_send || use->flags & WISPI_SITE_GATHERS)) {
        datum->first_giver = wispi_use_at(flows, giver)->next_giver;
        wispi_make_due(flows, giver);
        return;
    }
    if (use->edge)
        wispi_take(flows, use, datum);
    else
        wispi_give(flows, use, datum);
    track->next_use = use->next_on_track;
}

WISPI_INTERNAL void wispi_match_instant(wispi_flows *flows)
{
    uint32_t number;
    /* A single use is by far the most usual. */
    if (flows->uses.count == 1 && wispi_track_of_use(flows, 1)->next_use) {
        wispi_match_next(flows, wispi_track_of_use(flows, 1));
        wispi_edit_datum(flows, wispi_use_at(flows, 1)->datum)->first_giver = 0;
        flows->uses.count = 0;
    }
    for (number = 1; number <= flows->uses.count; number++) {
        wispi_make_due(flows, number);
        while (flows->due.count) {
            uint32_t goal = *WISPI_AT(uint32_t, flows->due, flows->due.count - 1);
            wispi_flow_track *track = wispi_track_of_use(flows, goal);
            if (track->next_use && track->next_use <= goal) {
                wispi_match_next(flows, track);
            } else {
                track->is_due = false;
                flows->due.count--;
            }
        }
    }
    for (number = 1; number <= flows->uses.count; number++)
        wispi_edit_datum(flows, wispi_use_at(flows, number)->datum)->first_giver = 0;
    flows->uses.count = 0;
}

WISPI_INTERNAL void wispi_free_matching(wispi_flows *flows)
{
    size_t i;
    for (i = 0; i < flows->scopes.count; i++)
        wispi_map_free(&WISPI_AT(wispi_key_scope, flows->scopes, i)->keys);
    wispi_array_free(&flows->scopes);
    wispi_map_free(&flows->scope_numbers);
    wispi_array_free(&flows->spans);
    wispi_paged_free(&flows->tracks);
    wispi_paged_free(&flows->data);
    wispi_paged_free(&flows->sends);
    wispi_paged_free(&flows->key_nodes);
    wispi_array_free(&flows->uses);
    wispi_array_free(&flows->due);
}
