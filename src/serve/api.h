/* What the page asks, and the functions that answer in JSON. docs/reference/view-api.md describes
 * them. An answer that sets the error is replaced by that message. */
#ifndef SERVE_API_H
#define SERVE_API_H

#include "query/span_names.h"
#include "report/requests/options.h"
#include "serve/session.h"
#include "table/table.h"

typedef struct view_settings {
    view_session *session;
    wispi_array source_folders; /* const char * */
    const wispi_trace *old;     /* To compare with. May be NULL. */
} view_settings;

typedef struct api_call {
    const view_settings *settings;
    const viewed_trace *viewed;
    wispi_trace *trace;      /* The call's own view of it. */
    const zoom_index *index; /* Over that view. */
    wispi_trace *old;        /* Its view of the one to compare with. May be NULL. */
    option_list parameters;
    work_status *status;
    output *out;
    void *context;     /* The route's own. */
    bool found_damage; /* In the index. */
} api_call;

/* ---- parameters.c ---- */

/* Returns NULL if the parameter was not given. */
const char *find_parameter(const api_call *call, const char *name);
/* If the parameter is missing or wrong, these set the error and return "", zero or NULL. */
const char *text_parameter(const api_call *call, const char *name);
uint64_t number_parameter(const api_call *call, const char *name, uint64_t most);
int64_t time_parameter(const api_call *call, const char *name);
const zoom_row *row_parameter(const api_call *call);

const zoom_row *row_with_id(const api_call *call, uint64_t id);
cell process_id_cell(const api_call *call, uint32_t process);
cell row_id_cell(const api_call *call, const zoom_row *row);
cell track_id_cell(const api_call *call, uint32_t track);

/* ---- outline.c ---- */

/* Returns an array of uint32_t: the tracks in the order in which they are shown. */
wispi_array list_tracks(const wispi_trace *trace);

/* ---- The routes ---- */

void answer_outline(api_call *call);
void answer_items(api_call *call);
void answer_item(api_call *call);
void answer_span(api_call *call);
void answer_causes(api_call *call);
void answer_frames(api_call *call);
void answer_stack(api_call *call);
void answer_source(api_call *call);
void answer_search(api_call *call);
void answer_count(api_call *call);
void answer_longest(api_call *call);
void answer_kind(api_call *call);
void answer_command(api_call *call);
void answer_sql(api_call *call);
void answer_diff(api_call *call);

#endif
