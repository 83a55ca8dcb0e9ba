#include "tsp/server.h"

#include "tsp/tsp.h"

#ifdef CAN_SERVE_TSP

#include "base/parallel.h"

#include <stdlib.h>

enum { LARGEST_BODY = 8 << 20, DEEPEST_BODY = 32, LONGEST_ID = 64, LONGEST_ORIGIN = 200 };

static const struct {
    const char *id, *name, *type, *description;
} outputs[OUTPUT_COUNT] = {
    {"wisp.flamechart", "Flame Chart", "TIME_GRAPH",
     "Each thread's spans and samples, with frames, marks and arrows"},
    {"wisp.threads", "Thread States", "TIME_GRAPH",
     "When each thread was running, preempted or blocked"},
    {"wisp.counters", "Counters", "TREE_TIME_XY", "Counters, and the size of the heap"},
    {"wisp.histogram", "Histogram", "TREE_TIME_XY", "How many events there are over time"},
    {"wisp.statistics", "Statistics", "DATA_TREE", "Counts and times by name"},
    {"wisp.events", "Events Table", "TABLE",
     "Spans, marks, samples, frames and counters in time order"}};

static wispi_array allowed_folders;

static void answer_health(tsp_call *call)
{
    put_json(call, "{'status':'UP'}");
}

static void answer_identifier(tsp_call *call)
{
    PUT_JSON(call,
             "{'productId':'wisp','version':?,'tspVersion':'0.6.0','os':'Linux','cpuCount':?}",
             WORDS_CELL(WISP_VERSION), COUNT_CELL(core_count()));
}

static void answer_none(tsp_call *call)
{
    put_json(call, "[]");
}

static void get_output(tsp_call *call)
{
    PUT_JSON(call, "{'id':?,'name':?,'type':?,'description':?}",
             WORDS_CELL(outputs[call->output].id), WORDS_CELL(outputs[call->output].name),
             WORDS_CELL(outputs[call->output].type), WORDS_CELL(outputs[call->output].description));
}

/* A chart that would be empty is not offered. */
static void list_outputs(tsp_call *call)
{
    put_json(call, "[");
    for (call->output = FLAME_CHART; call->output < OUTPUT_COUNT; call->output++) {
        if (call->output <= COUNTERS && call->opened->trees[call->output].count < 2)
            continue;
        put_comma(call);
        get_output(call);
    }
    put_json(call, "]");
}

enum {
    ANY_OUTPUT = (1 << OUTPUT_COUNT) - 1,
    TIME_GRAPHS = 1 << FLAME_CHART | 1 << THREAD_STATES,
    LINE_CHARTS = 1 << COUNTERS | 1 << HISTOGRAM,
    IS_MODEL = 1 << OUTPUT_COUNT, /* The answer is wrapped, with a status. */
    IS_SLOW = IS_MODEL << 1
};

typedef struct tsp_route {
    const char *method,
        *path; /* A star is an id: of a trace or an experiment, and then of an output. */
    tsp_answer *answer;
    unsigned flags;
} tsp_route;

#define OUTPUTS "/experiments/*/outputs"

static const tsp_route routes[] = {
    {"GET", "/health", answer_health, 0},
    {"GET", "/identifier", answer_identifier, 0},
    {"GET", "/config/types", answer_none, 0},
    {"GET", "/traces", list_traces, 0},
    {"POST", "/traces", post_trace, 0},
    {"GET", "/traces/*", get_trace, 0},
    {"DELETE", "/traces/*", delete_trace, 0},
    {"GET", "/experiments", list_experiments, 0},
    {"POST", "/experiments", post_experiment, 0},
    {"GET", "/experiments/*", get_experiment, 0},
    {"DELETE", "/experiments/*", delete_experiment, 0},
    {"GET", "/experiments/*/bookmarks", answer_none, 0},
    {"GET", OUTPUTS, list_outputs, 0},
    {"GET", OUTPUTS "/markerSets", answer_none, IS_MODEL},
    {"GET", OUTPUTS "/*", get_output, ANY_OUTPUT},
    {"GET", OUTPUTS "/*/configTypes", answer_none, ANY_OUTPUT},
    {"GET", OUTPUTS "/*/annotations", answer_categories, IS_MODEL | ANY_OUTPUT},
    {"POST", OUTPUTS "/*/annotations", answer_annotations, IS_MODEL | ANY_OUTPUT},
    {"POST", OUTPUTS "/*/style", answer_styles, IS_MODEL | ANY_OUTPUT},
    {"POST", OUTPUTS "/timeGraph/*/tree", answer_tree, IS_MODEL | TIME_GRAPHS},
    {"POST", OUTPUTS "/timeGraph/*/states", answer_states, IS_MODEL | TIME_GRAPHS},
    {"POST", OUTPUTS "/timeGraph/*/tooltip", answer_tooltip, IS_MODEL | TIME_GRAPHS},
    {"POST", OUTPUTS "/timeGraph/*/arrows", answer_arrows, IS_MODEL | TIME_GRAPHS},
    {"POST", OUTPUTS "/XY/*/tree", answer_tree, IS_MODEL | LINE_CHARTS},
    {"POST", OUTPUTS "/XY/*/xy", answer_series, IS_MODEL | IS_SLOW | LINE_CHARTS},
    {"POST", OUTPUTS "/data/*/tree", answer_statistics, IS_MODEL | IS_SLOW | 1 << STATISTICS},
    {"POST", OUTPUTS "/table/*/columns", answer_columns, IS_MODEL | 1 << EVENTS},
    {"POST", OUTPUTS "/table/*/lines", answer_lines, IS_MODEL | IS_SLOW | 1 << EVENTS}};

typedef struct tsp_request {
    struct mg_connection *connection;
    char headers[LONGEST_ORIGIN + 200];
    const tsp_route *to;
    char ids[2][LONGEST_ID];
    wispi_array body;
    tsp_call call;
} tsp_request;

static bool follows(const char *path, const char *pattern, char (*ids)[LONGEST_ID])
{
    for (; *pattern; pattern++) {
        size_t size = *pattern == '*' ? strcspn(path, "/") : *pattern == *path;
        if (!size)
            return false;
        if (*pattern == '*')
            snprintf(*ids++, LONGEST_ID, "%.*s", (int)size, path);
        path += size;
    }
    return !*path || !strcmp(path, "/");
}

/* With a charset after the type, the client finds no model. */
static int send_json(const tsp_request *request, int code, const wispi_array *json)
{
    return send_bytes(request->connection, code, "application/json", request->headers, json->items,
                      json->count);
}

static int send_error(const tsp_request *request, int code, const char *message)
{
    wispi_array json = {0};
    fill_json(&(output){.memory = &json}, "{'title':?}", &WORDS_CELL(message));
    send_json(request, code, &json);
    wispi_array_free(&json);
    return code;
}

/* yajl frees its tree by recursion. */
static bool is_too_deep(const char *json)
{
    bool in_text = false;
    for (int depth = 0; *json; json++) {
        in_text ^= *json == '"';
        json += in_text && *json == '\\' && json[1];
        depth += in_text ? 0 : (*json == '[' || *json == '{') - (*json == ']' || *json == '}');
        if (depth > DEEPEST_BODY)
            return true;
    }
    return false;
}

static void answer_request(api_call *api)
{
    tsp_request *request = api->context;
    tsp_call *call = &request->call;
    const char *text = request->body.items;
    yajl_val body = *text && !is_too_deep(text) ? yajl_tree_parse(text, NULL, 0) : NULL;
    bool is_model = request->to->flags & IS_MODEL;
    call->api = api;
    call->parameters = member_of(body, "parameters");
    if (*text && !body) {
        set_error(api->status, "the body is not JSON, or is nested more than %d deep",
                  DEEPEST_BODY);
        return;
    }
    put_json(call, is_model ? "{'status':'COMPLETED','statusMessage':'Completed','model':" : "");
    request->to->answer(call);
    put_json(call, is_model ? "}" : "");
    if (api->found_damage)
        mend_experiment(call);
    yajl_tree_free(body);
}

static int send_answer(tsp_request *request)
{
    static const view_settings no_settings;
    const route quick = {.answer = answer_request},
                slow = {.answer = answer_request, .is_slow = true};
    const experiment *opened = request->call.opened;
    api_job *job = start_job(request->to->flags & IS_SLOW ? &slow : &quick, &no_settings,
                             opened ? opened->session.current : NULL, (wispi_array){0}, request);
    int code = !await_answer(mg_get_request_info(request->connection), job)
                   ? send_error(request, BAD_REQUEST, "the connection was closed before the answer")
               : error_of(&job->status)
                   ? send_error(request, request->call.code, error_of(&job->status))
                   : send_json(request, OK, &job->json);
    free_job(job);
    return code;
}

static int route_request(tsp_request *request, const char *method, const char *path)
{
    tsp_call *call = &request->call;
    bool is_known = false;
    for (size_t i = 0; i < WISPI_COUNT(routes) && !request->to; i++) {
        bool fits = follows(path, routes[i].path, request->ids);
        is_known |= fits;
        request->to = fits && !strcmp(method, routes[i].method) ? routes + i : NULL;
    }
    if (!request->to)
        return send_error(request, is_known ? BAD_METHOD : NOT_FOUND, "wisp does not serve this");
    *call = (tsp_call){.folders = &allowed_folders, .id = request->ids[0], .code = BAD_REQUEST};
    while (request->to->flags & ANY_OUTPUT &&
           strcmp(outputs[call->output].id, request->ids[1]) != 0)
        if (++call->output == OUTPUT_COUNT)
            return send_error(request, NOT_FOUND, "there is no such output");
    if (request->to->flags & ANY_OUTPUT && !(request->to->flags & 1u << call->output))
        return send_error(request, BAD_METHOD, "that output is of another type");
    if (!strncmp(request->to->path, "/experiments/", 13) &&
        !(call->opened = use_experiment(call->id)))
        return send_error(request, NOT_FOUND, "there is no such experiment");
    int code = send_answer(request);
    give_back_experiment(call->opened);
    return code;
}

static bool read_body(tsp_request *request)
{
    enum { step = 1 << 14 };
    wispi_array *body = &request->body;
    for (int got = 1; got > 0 && body->count <= LARGEST_BODY;
         body->count += (size_t)WISPI_MAX(got, 0)) {
        wispi_reserve(body, body->count + step + 1);
        got = mg_read(request->connection, (char *)body->items + body->count, step);
    }
    *WISPI_AT(char, *body, body->count) = '\0';
    return body->count <= LARGEST_BODY;
}

/* An editor's page comes from this machine, or is one of VS Code's own. */
static bool is_our_origin(const char *origin)
{
    static const char webview[] = "vscode-webview://";
    if (strlen(origin) > LONGEST_ORIGIN)
        return false;
    if (!strncmp(origin, webview, strlen(webview)))
        return !origin[strlen(webview) +
                       strspn(origin + strlen(webview), "abcdefghijklmnopqrstuvwxyz0123456789-")];
    return !strncmp(origin, "http://", 7) && is_our_host(origin + 7);
}

/* Finding the user takes milliseconds, so it is done once for each connection. */
static int begin_connection(const struct mg_connection *connection, void **data)
{
    (void)connection;
    *data = NULL;
    return 0;
}

static bool is_from_own_user(struct mg_connection *connection)
{
    const struct mg_request_info *info = mg_get_request_info(connection);
    if (!mg_get_user_connection_data(connection) && !strcmp(info->remote_addr, "127.0.0.1") &&
        is_own_user(info->server_port, info->remote_port))
        mg_set_user_connection_data(connection, &allowed_folders);
    return mg_get_user_connection_data(connection);
}

static int handle(struct mg_connection *connection)
{
    const struct mg_request_info *info = mg_get_request_info(connection);
    const char *origin = mg_get_header(connection, "Origin"), *path = info->local_uri;
    tsp_request request = {.connection = connection};
    if (!is_our_host(mg_get_header(connection, "Host")))
        return send_error(&request, FORBIDDEN,
                          "the server answers only to 127.0.0.1 and localhost");
    if (origin && !is_our_origin(origin))
        return send_error(&request, FORBIDDEN, "the server answers only pages from this machine");
    if (!is_from_own_user(connection))
        return send_error(&request, FORBIDDEN, "the server answers only the user who started it");
    if (origin)
        snprintf(request.headers, sizeof request.headers,
                 "Access-Control-Allow-Origin: %s\r\nVary: Origin\r\nAccess-Control-Allow-Methods: "
                 "GET, POST, DELETE\r\n"
                 "Access-Control-Allow-Headers: Content-Type\r\n",
                 origin);
    int code = !read_body(&request)
                   ? send_error(&request, TOO_LARGE, "the body is larger than the limit of 8 MiB")
               : !strcmp(info->request_method, "OPTIONS")
                   ? send_json(&request, OK, &(wispi_array){0})
               : !path || strncmp(path, TSP_BASE, strlen(TSP_BASE)) != 0
                   ? send_error(&request, NOT_FOUND, "every path begins with " TSP_BASE)
                   : route_request(&request, info->request_method, path + strlen(TSP_BASE));
    wispi_array_free(&request.body);
    return code;
}

bool start_trace_server(wispi_array folders, uint16_t *port, work_status *status)
{
    allowed_folders = folders;
    return listen_on_loopback(
        port, (struct mg_callbacks){.begin_request = handle, .init_connection = begin_connection},
        status);
}

#else

/* NOLINTNEXTLINE(readability-non-const-parameter): the real one writes to it. */
bool start_trace_server(wispi_array folders, uint16_t *port, work_status *status)
{
    (void)folders, (void)port;
    return set_error(status, "`wisp tsp` needs Linux, which tells who is connecting, and a wisp "
                             "that was built with civetweb and yajl");
}

#endif
