/* Reads a request's parameters. */
#include "tsp/tsp.h"

#ifdef CAN_SERVE_TSP

#include <math.h>

yajl_val member_of(yajl_val object, const char *key)
{
    yajl_val found = yajl_tree_get(object, (const char *[]){key, NULL}, yajl_t_any);
    return YAJL_IS_NULL(found) ? NULL : found;
}

int64_t integer_in(const tsp_call *call, yajl_val value, const char *name)
{
    if (YAJL_IS_INTEGER(value))
        return YAJL_GET_INTEGER(value);
    if (YAJL_IS_DOUBLE(value) && fabs(YAJL_GET_DOUBLE(value)) < 0x1p62)
        return llround(YAJL_GET_DOUBLE(value));
    set_error(call->api->status, "%s must be a whole number", name);
    return 0;
}

size_t count_items(yajl_val array)
{
    return YAJL_IS_ARRAY(array) ? array->u.array.len : 0;
}

static int64_t within(int64_t number, int64_t least, int64_t most)
{
    return WISPI_MIN(WISPI_MAX(number, least), most);
}

requested_times times_of(const tsp_call *call)
{
    enum { usual_count = 2000 };
    const int64_t end = WISPI_END_OF_TIME;
    yajl_val range = member_of(call->parameters, "requested_timerange"),
             count = member_of(range, "nbTimes");
    requested_times times = {
        .given = {within(integer_in(call, member_of(range, "start"), "requested_timerange.start"),
                         -end, end),
                  within(integer_in(call, member_of(range, "end"), "requested_timerange.end"), -end,
                         end)},
        .count =
            count ? (size_t)within(integer_in(call, count, "nbTimes"), 1, MAX_TIMES) : usual_count};
    if (times.given.from > times.given.to) {
        set_error(call->api->status, "requested_timerange ends before it starts");
        times.given.to = times.given.from;
    }
    times.range = (wispi_range){WISPI_MAX(times.given.from, 0), WISPI_MAX(times.given.to, 0)};
    times.level = level_for(times.range, times.count);
    return times;
}

const tree_entry *entry_with(const tsp_call *call, yajl_val id)
{
    const wispi_array *tree = call->opened->trees + call->output;
    uint64_t number = (uint64_t)integer_in(call, id, "an item");
    return number < tree->count ? WISPI_AT(tree_entry, *tree, number) : NULL;
}

int64_t id_of_entry(const tsp_call *call, const tree_entry *entry)
{
    return entry - WISPI_AT(tree_entry, call->opened->trees[call->output], 0);
}

#endif
