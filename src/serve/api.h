/* What the page asks, and the functions that answer in JSON. docs/reference/view-api.md describes
 * them. An answer that fails becomes an error with that message. */
#ifndef SERVE_API_H
#define SERVE_API_H

#include "serve/session.h"
#include "table/table.h"

/* Runs one of the tool's commands on a trace, as if these words followed `wisp`. */
typedef void command_runner(char **words, size_t count, const wispi_trace *trace, output *out);

typedef struct view_settings {
    view_session *session;
    wispi_array source_folders; /* const char * */
    command_runner *run_command;
} view_settings;

typedef struct parameter {
    const char *name, *value;
} parameter;

typedef struct api_call {
    const view_settings *settings;
    const viewed_trace *viewed;
    const wispi_trace *trace;
    const parameter *parameters;
    size_t parameter_count;
    output *out;
    bool found_damage; /* In the index. */
} api_call;

/* ---- parameters.c: these fail, naming the parameter, if it is wrong ---- */

/* NULL if it was not given. */
const char *find_parameter(const api_call *call, const char *name);
const char *text_parameter(const api_call *call, const char *name);
uint64_t number_parameter(const api_call *call, const char *name, uint64_t most);
int64_t time_parameter(const api_call *call, const char *name);
const zoom_row *row_with_id(const api_call *call, uint64_t id);
const zoom_row *row_parameter(const api_call *call);

cell row_id_cell(const api_call *call, const zoom_row *row);
cell track_id_cell(const api_call *call, uint32_t track);

/* The name under which `wisp report` counts it. The result may point into `scratch`. */
wispi_string group_of_item(const wispi_trace *trace, uint32_t site, wispi_bytes values,
                           wispi_builder *scratch);

/* ---- One file each ---- */

void answer_outline(api_call *call);
void answer_items(api_call *call);
void answer_span(api_call *call);
void answer_stack(api_call *call);
void answer_source(api_call *call);
void answer_search(api_call *call);
void answer_kind(api_call *call);
void answer_command(api_call *call);

#endif
