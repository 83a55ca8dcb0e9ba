#include "base/memory.h"
#include "reader/index/render.h"
#include "serve/api.h"

#include <inttypes.h>
#include <stdlib.h>

const char *find_parameter(const api_call *call, const char *name)
{
    return find_option(&call->parameters, name);
}

const char *text_parameter(const api_call *call, const char *name)
{
    const char *value = find_parameter(call, name);
    if (!value)
        set_error(call->status, "the parameter %s is missing", name);
    return value ? value : "";
}

uint64_t number_parameter(const api_call *call, const char *name, uint64_t most)
{
    const char *value = text_parameter(call, name);
    uint64_t number = strtoull(value, NULL, 10);
    if (*value && !value[strspn(value, "0123456789")] && number <= most)
        return number;
    set_error(call->status, "%s must be a whole number from 0 to %" PRIu64, name, most);
    return 0;
}

int64_t time_parameter(const api_call *call, const char *name)
{
    return (int64_t)number_parameter(call, name, WISPI_END_OF_TIME);
}

const zoom_row *row_with_id(const api_call *call, uint64_t id)
{
    uint32_t number = wispi_map_get(&call->viewed->row_numbers, id);
    return number ? WISPI_AT(const zoom_row, call->viewed->index.rows, number - 1) : NULL;
}

const zoom_row *row_parameter(const api_call *call)
{
    const zoom_row *row = row_with_id(call, number_parameter(call, "row", INT64_MAX));
    if (!row)
        set_error(call->status, "the trace has no such row");
    return row;
}

cell process_id_cell(const api_call *call, uint32_t process)
{
    return COUNT_CELL(id_of_process(call->viewed, process));
}

cell row_id_cell(const api_call *call, const zoom_row *row)
{
    const zoom_row *first = call->viewed->index.rows.items;
    return COUNT_CELL(*WISPI_AT(uint64_t, call->viewed->row_ids, row - first));
}

cell track_id_cell(const api_call *call, uint32_t track)
{
    return COUNT_CELL(*WISPI_AT(uint64_t, call->viewed->track_ids, track));
}
