#include "serve/server.h"

#if HAVE_CIVETWEB

#include "base/memory.h"
#include "base/system.h"
#include "base/units.h"
#include "serve/http.h"

#include <stdlib.h>

enum { TOKEN_BYTES = 16, TOKEN_SIZE = sizeof "//" + (size_t)2 * TOKEN_BYTES };
enum { MAX_PARAMETERS = 32 };
#define PAGE_HEADERS                                                                               \
    "Referrer-Policy: no-referrer\r\nCross-Origin-Resource-Policy: same-origin\r\n"                \
    "Content-Security-Policy: default-src 'self'; base-uri 'none'; frame-ancestors 'none'\r\n"

static const view_settings *settings;
/* Tokens between slashes: that of every path, and one that leads to it once. */
static char prefix[TOKEN_SIZE], ticket[TOKEN_SIZE];
static uint32_t is_ticket_used;

static int send_json(struct mg_connection *connection, int status, output *out)
{
    end_output(out);
    send_bytes(connection, status, "application/json", PAGE_HEADERS, out->memory->items,
               out->memory->count);
    wispi_array_free(out->memory);
    return status;
}

static int send_error(struct mg_connection *connection, int status, const char *message)
{
    output out = {.format = AS_JSON, .memory = &(wispi_array){0}};
    put_fact(&out, "error", NULL, WORDS_CELL(message));
    return send_json(connection, status, &out);
}

static int send_status(struct mg_connection *connection)
{
    view_session *session = settings->session;
    output out = {.format = AS_JSON, .memory = &(wispi_array){0}};
    uint64_t done = WISPI_LOAD(&session->progress.done),
             total = WISPI_LOAD(&session->progress.total);
    pthread_mutex_lock(&session->lock);
    const viewed_trace *viewed = session->current;
    bool is_ready = viewed && (*session->failure || !WISPI_LOAD(&session->needs_rebuild));
    bool is_live = viewed && viewed->is_live && !*session->failure;
    put_fact(&out, "ready", NULL, FLAG_CELL(is_ready));
    put_fact(&out, "progress", NULL,
             SHARE_CELL(is_ready ? 1 : (double)done / (double)WISPI_MAX(total, 1)));
    put_fact(&out, "generation", NULL, COUNT_CELL(viewed ? viewed->generation : 0));
    put_fact(&out, "opening_ns", NULL, DURATION_CELL(WISPI_LOAD(&session->opening_ns)));
    put_fact(&out, "live", NULL, FLAG_CELL(is_live));
    put_fact(&out, "changed", NULL, FLAG_CELL(is_ready && !is_live && has_changed_on_disk(viewed)));
    put_fact(&out, "failure", NULL, *session->failure ? WORDS_CELL(session->failure) : NO_CELL);
    pthread_mutex_unlock(&session->lock);
    return send_json(connection, OK, &out);
}

static const route routes[] = {{"trace", answer_outline, false},  {"items", answer_items, false},
                               {"item", answer_item, false},      {"span", answer_span, false},
                               {"stack", answer_stack, false},    {"source", answer_source, false},
                               {"search", answer_search, true},   {"count", answer_count, true},
                               {"longest", answer_longest, true}, {"kind", answer_kind, true},
                               {"frames", answer_frames, true},   {"causes", answer_causes, true},
                               {"run", answer_command, true},     {"sql", answer_sql, true},
                               {"diff", answer_diff, true}};

/* Returns named_option items that point into the query, which it changes. */
static wispi_array split_query(char *query)
{
    struct mg_header fields[MAX_PARAMETERS];
    wispi_array parameters = {0};
    int count = *query ? mg_split_form_urlencoded(query, fields, MAX_PARAMETERS) : 0;
    for (int i = 0; i < count; i++)
        *WISPI_PUSH(named_option, parameters) = (named_option){
            fields[i].name ? fields[i].name : "", fields[i].value ? fields[i].value : ""};
    return parameters;
}

static int send_outcome(struct mg_connection *connection, api_job *job)
{
    if (!await_answer(mg_get_request_info(connection), job))
        return send_error(connection, BAD_REQUEST, "the connection was closed before the answer");
    if (job->call.found_damage) {
        WISPI_STORE(&settings->session->needs_rebuild, true);
        return send_error(connection, BUSY, "the index was damaged, and is being built again");
    }
    const char *error = error_of(&job->status);
    return error ? send_error(connection, BAD_REQUEST, error)
                 : send_json(connection, OK, &job->out);
}

static int send_answer(struct mg_connection *connection, const route *to)
{
    const char *given = mg_get_request_info(connection)->query_string;
    viewed_trace *viewed = use_trace(settings->session);
    if (!viewed)
        return send_error(connection, BUSY, "the trace is being indexed");
    char *query = copy_text(given ? given : "");
    wispi_array parameters = split_query(query);
    api_job *job = start_job(to, settings, viewed, parameters, NULL);
    int status = send_outcome(connection, job);
    free_job(job);
    give_back_trace(settings->session, viewed);
    wispi_array_free(&parameters);
    free(query);
    return status;
}

/* It takes as long however much of the token is right. */
static bool has_token(const char *path, const char *token)
{
    unsigned differences = !path || strlen(path) < strlen(token);
    for (size_t i = 0, size = differences ? 0 : strlen(token); i < size; i++)
        differences |= (unsigned char)(path[i] ^ token[i]);
    return !differences;
}

static int handle(struct mg_connection *connection)
{
    const struct mg_request_info *request = mg_get_request_info(connection);
    if (!is_our_host(mg_get_header(connection, "Host")))
        return send_error(connection, FORBIDDEN,
                          "the viewer answers only to 127.0.0.1 and localhost");
    if (has_token(request->local_uri, ticket) && !WISPI_SWAP(&is_ticket_used, 1u)) {
        mg_send_http_redirect(connection, prefix, SEE_OTHER);
        return SEE_OTHER;
    }
    if (!has_token(request->local_uri, prefix))
        return send_error(connection, FORBIDDEN, "use the whole address that `wisp view` printed");
    if (strcmp(request->request_method, "GET") != 0 && strcmp(request->request_method, "HEAD") != 0)
        return send_error(connection, BAD_METHOD, "the viewer takes only GET");
    const char *path = request->local_uri + strlen(prefix);
    if (!strcmp(path, "api/reopen"))
        open_again(settings->session);
    if (!strcmp(path, "api/status") || !strcmp(path, "api/reopen"))
        return send_status(connection);
    for (size_t i = 0; !strncmp(path, "api/", 4) && i < WISPI_COUNT(routes); i++)
        if (!strcmp(path + 4, routes[i].name))
            return send_answer(connection, routes + i);
    for (const web_file *file = web_files; file->name; file++)
        if (!strcmp(*path ? path : "index.html", file->name))
            return send_bytes(connection, OK, mg_get_builtin_mime_type(file->name), PAGE_HEADERS,
                              file->bytes, *file->size);
    return send_error(connection, NOT_FOUND, "there is no such page");
}

static bool choose_token(char token[TOKEN_SIZE])
{
    unsigned char secret[TOKEN_BYTES];
    wispi_builder text = wispi_build(token, TOKEN_SIZE);
    if (!fill_with_secret(secret, sizeof secret))
        return false;
    wispi_add(&text, "/");
    for (size_t i = 0; i < sizeof secret; i++)
        add_formatted(&text, "%02x", secret[i]);
    wispi_add(&text, "/");
    return true;
}

bool start_server(const view_settings *given, uint16_t port, view_addresses *addresses,
                  work_status *status)
{
    settings = given;
    if (!choose_token(prefix) || !choose_token(ticket))
        return set_error(status, "the system gives no random numbers for the address");
    if (!listen_on_loopback(&port, (struct mg_callbacks){.begin_request = handle}, status))
        return false;
    snprintf(addresses->page, sizeof addresses->page, "http://127.0.0.1:%d%s", port, prefix);
    snprintf(addresses->once, sizeof addresses->once, "http://127.0.0.1:%d%s", port, ticket);
    return true;
}

#else

bool start_server(const view_settings *settings, uint16_t port, view_addresses *addresses,
                  work_status *status)
{
    (void)settings, (void)port, (void)addresses;
    return set_error(
        status,
        "this wisp was built without civetweb, which `wisp view` needs; `wisp export` writes for "
        "other viewers");
}

#endif
