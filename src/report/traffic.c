#include "report/traffic.h"

#include "base/memory.h"
#include "base/units.h"
#include "report/common.h"

#include <inttypes.h>

typedef struct route {
    uint32_t from, to;
    uint64_t messages, bytes, largest;
} route;

static void add_route(traffic *sums, route more)
{
    uint32_t number = wispi_map_index(&sums->numbers, wispi_key(more.from, more.to));
    route *sum = item_at(&sums->routes, sizeof *sum, number);
    *sum = (route){more.from, more.to, sum->messages + more.messages, sum->bytes + more.bytes,
                   WISPI_MAX(sum->largest, more.largest)};
}

void traffic_add(traffic *sums, const wispi_trace *trace, const wispi_event *event)
{
    const uint32_t of_message = WISPI_SITE_PROBE | WISPI_SITE_SHARED;
    wispi_bytes values = event->values;
    uint32_t from = wispi_track_at(trace, event->track)->rank;
    if (!from || (wispi_site_at(trace, event->site)->flags & of_message) != of_message)
        return;
    wispi_take_value(&values);
    uint64_t bytes = wispi_take_integer(&values);
    add_route(sums, (route){from - 1, (uint32_t)wispi_take_integer(&values), 1, bytes, bytes});
}

static void free_traffic(traffic *sums)
{
    wispi_map_free(&sums->numbers);
    wispi_array_free(&sums->routes);
}

void traffic_gather(traffic *into, traffic *from)
{
    EACH (route, each, from->routes)
        add_route(into, *each);
    free_traffic(from);
}

static int heaviest_first(const void *first, const void *second)
{
    const route *a = first, *b = second;
    int order =
        a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : COMPARE(b->messages, a->messages);
    return order ? order : COMPARE(wispi_key(a->from, a->to), wispi_key(b->from, b->to));
}

void put_missing_ranks(output *out, const wispi_trace *trace)
{
    wispi_map found = {0};
    int64_t ranks = 0;
    for (uint32_t i = 0; i < trace->processes.count; i++) {
        int64_t rank = number_in_fact(trace, i, WISPI_RANK_FACT);
        ranks = WISPI_MAX(ranks, number_in_fact(trace, i, WISPI_RANKS_FACT));
        if (rank >= 0)
            wispi_map_index(&found, (uint64_t)rank);
    }
    char bytes[256];
    wispi_builder sentence = wispi_build(bytes, sizeof bytes);
    add_formatted(&sentence,
                  "This has %zu of the job's %" PRId64 " ranks. Record on each host, and name all "
                  "the files.",
                  found.count, ranks);
    if ((int64_t)found.count < ranks)
        put_sentence(out, true, wispi_built(&sentence));
    wispi_map_free(&found);
}

void put_traffic(output *out, const wispi_trace *trace, traffic *sums, size_t top)
{
    static const column columns[] = {{"from_rank", "From rank", false, 0},
                                     {"to_rank", "To rank", false, 0},
                                     {"messages", "Messages", false, 0},
                                     {"bytes", "Bytes", false, 0},
                                     {"max_bytes", "Largest", false, 1}};
    size_t shown = top ? WISPI_MIN(top, sums->routes.count) : sums->routes.count;
    sort_items(&sums->routes, sizeof(route), heaviest_first);
    if (find_fact(trace, WISPI_RANK_FACT)) {
        begin_table(out, "traffic", columns, WISPI_COUNT(columns));
        for (size_t i = 0; i < shown; i++) {
            const route *row = WISPI_AT(route, sums->routes, i);
            put_row(out, (cell[]){VALUE_CELL(wispi_uint(row->from)),
                                  VALUE_CELL(wispi_uint(row->to)), COUNT_CELL(row->messages),
                                  BYTES_CELL(row->bytes), BYTES_CELL(row->largest)});
        }
        end_table(out);
        put_rows_left_out(out, sums->routes.count - shown, "--traffic");
        put_missing_ranks(out, trace);
    }
    free_traffic(sums);
}
