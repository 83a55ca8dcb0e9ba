/* The files that clients have named, and the experiments that they have made of them. */
#include "tsp/tsp.h"

#ifdef CAN_SERVE_TSP

#include "base/system.h"
#include "load/facts.h"
#include "load/open.h"

#include <stdlib.h>

typedef struct known_trace {
    char uuid[UUID_SIZE], *name, *path;
    int64_t end;
    uint64_t events;
} known_trace;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static wispi_array traces;      /* known_trace */
static wispi_array experiments; /* experiment * */

/* The same text gives the same id after a restart, as an editor's saved views need. */
static void make_uuid(char uuid[UUID_SIZE], const char *text)
{
    uint32_t words[4];
    for (size_t i = 0; i < WISPI_COUNT(words); i++) {
        uint64_t hash = i;
        for (const char *at = text; *at; at++)
            hash = ((hash ^ hash >> 29) + (unsigned char)*at) * UINT64_C(0x9e3779b97f4a7c15);
        words[i] = (uint32_t)(hash >> 32);
    }
    snprintf(uuid, UUID_SIZE, "%08x-%04x-8%03x-8%03x-%04x%08x", words[0], words[1] >> 16,
             words[1] & 0xfff, words[2] >> 20, words[2] & 0xffff, words[3]);
}

static bool refuse(tsp_call *call, int code, const char *message)
{
    call->code = should_stop(call->api->status) ? call->code : code;
    return set_error(call->api->status, "%s", message);
}

/* ---- Traces ---- */

static known_trace copy_trace(const known_trace *trace)
{
    known_trace copy = *trace;
    copy.name = copy_text(trace->name);
    copy.path = copy_text(trace->path);
    return copy;
}

static void free_trace(known_trace *trace)
{
    free(trace->name);
    free(trace->path);
}

static known_trace *find_trace(const wispi_array *among, const char *uuid)
{
    EACH (known_trace, trace, *among)
        if (uuid && !strcmp(trace->uuid, uuid))
            return trace;
    return NULL;
}

static void put_trace(const tsp_call *call, const known_trace *trace)
{
    PUT_JSON(call,
             "{'UUID':?,'name':?,'path':?,'start':0,'end':?,'nbEvents':?,'indexingStatus':'"
             "COMPLETED','properties':{}}",
             WORDS_CELL(trace->uuid), WORDS_CELL(trace->name), WORDS_CELL(trace->path),
             TIME_CELL(trace->end), COUNT_CELL(trace->events));
}

static void put_traces(const tsp_call *call, const wispi_array *list)
{
    put_json(call, "[");
    EACH (known_trace, trace, *list) {
        put_comma(call);
        put_trace(call, trace);
    }
    put_json(call, "]");
}

/* Returns the path behind any links, to be freed, or NULL. A refusal does not tell what exists. */
static char *allowed_path(tsp_call *call, const char *given)
{
    char *path = whole_path(given);
    EACH (char *, folder, *call->folders) {
        size_t size = strcmp(*folder, "/") ? strlen(*folder) : 0;
        if (path && !strncmp(path, *folder, size) && (!path[size] || path[size] == '/'))
            return path;
    }
    free(path);
    refuse(call, NOT_FOUND, "there is no such file under the folders that `wisp tsp` was given");
    return NULL;
}

static char *path_of_uri(tsp_call *call, const char *uri)
{
    char *decoded = copy_text(uri);
    if (!strncmp(uri, "file://", 7))
        mg_url_decode(uri + 7, (int)strlen(uri + 7), decoded, (int)strlen(uri), false);
    char *path = allowed_path(call, decoded);
    free(decoded);
    return path;
}

static bool open_files(tsp_call *call, wispi_trace *trace, const char *const *paths, size_t count)
{
    if (!open_trace(trace, paths, count, (open_options){0}, call->api->status)) {
        call->code = NOT_ACCEPTABLE;
        return false;
    }
    if (has_timeline(trace))
        return true;
    close_trace(trace);
    return refuse(call, NOT_ACCEPTABLE,
                  "this profile has no timeline; `wisp view` shows its totals");
}

void post_trace(tsp_call *call)
{
    yajl_val given_uri = member_of(call->parameters, "uri"),
             given_name = member_of(call->parameters, "name");
    const char *uri = YAJL_GET_STRING(given_uri), *name = YAJL_GET_STRING(given_name);
    known_trace added = {.path = uri ? path_of_uri(call, uri) : NULL};
    wispi_trace trace;
    if (!uri)
        refuse(call, BAD_REQUEST, "the parameter uri is missing");
    if (!added.path || !open_files(call, &trace, (const char *[]){added.path}, 1)) {
        free(added.path);
        return;
    }
    make_uuid(added.uuid, added.path);
    added.name = copy_text(name ? name : wispi_file_name(wispi_c_string(added.path)).bytes);
    added.end = trace.end;
    EACH (wispi_chunk, chunk, trace.chunks)
        added.events += chunk->events;
    close_trace(&trace);
    put_trace(call, &added);
    pthread_mutex_lock(&lock);
    known_trace *known = find_trace(&traces, added.uuid);
    if (known)
        free_trace(known);
    *(known ? known : WISPI_PUSH(known_trace, traces)) = added;
    pthread_mutex_unlock(&lock);
}

void list_traces(tsp_call *call)
{
    pthread_mutex_lock(&lock);
    put_traces(call, &traces);
    pthread_mutex_unlock(&lock);
}

static void answer_with_trace(tsp_call *call, bool deletes)
{
    pthread_mutex_lock(&lock);
    known_trace *trace = find_trace(&traces, call->id);
    if (trace)
        put_trace(call, trace);
    else
        refuse(call, NOT_FOUND, "there is no such trace");
    EACH (experiment *, opened, experiments)
        if (deletes && find_trace(&(*opened)->traces, call->id))
            refuse(call, CONFLICT, "an experiment has this trace; delete that first");
    if (deletes && trace && !should_stop(call->api->status)) {
        free_trace(trace);
        *trace = *WISPI_AT(known_trace, traces, --traces.count);
    }
    pthread_mutex_unlock(&lock);
}

void get_trace(tsp_call *call)
{
    answer_with_trace(call, false);
}

void delete_trace(tsp_call *call)
{
    answer_with_trace(call, true);
}

/* ---- Experiments ---- */

static experiment **find_experiment(const char *uuid)
{
    EACH (experiment *, opened, experiments)
        if (!strcmp((*opened)->uuid, uuid))
            return opened;
    return NULL;
}

experiment *use_experiment(const char *uuid)
{
    pthread_mutex_lock(&lock);
    experiment **found = find_experiment(uuid), *opened = found ? *found : NULL;
    if (opened)
        opened->users++;
    pthread_mutex_unlock(&lock);
    return opened;
}

void give_back_experiment(experiment *opened)
{
    pthread_mutex_lock(&lock);
    bool is_unused = opened && !--opened->users;
    pthread_mutex_unlock(&lock);
    if (!is_unused)
        return;
    free_entries(opened);
    give_back_trace(&opened->session, opened->session.current);
    pthread_mutex_destroy(&opened->session.lock);
    EACH (known_trace, trace, opened->traces)
        free_trace(trace);
    wispi_array_free(&opened->traces);
    free(opened->name);
    free(opened);
}

static void put_experiment(const tsp_call *call, const experiment *opened)
{
    const viewed_trace *viewed = opened->session.current;
    PUT_JSON(
        call,
        "{'UUID':?,'name':?,'start':0,'end':?,'nbEvents':?,'indexingStatus':'COMPLETED','traces':",
        WORDS_CELL(opened->uuid), WORDS_CELL(opened->name), TIME_CELL(viewed->trace.end),
        COUNT_CELL(count_events(&viewed->index)));
    put_traces(call, &opened->traces);
    put_json(call, "}");
}

static experiment *new_experiment(const char *name)
{
    experiment *opened = allocate(1, sizeof *opened);
    opened->name = copy_text(name);
    opened->users = 1;
    pthread_mutex_init(&opened->session.lock, NULL);
    return opened;
}

/* It takes the place of one with the same name and files, which may have been recorded anew. */
static void open_experiment(tsp_call *call, experiment *opened)
{
    wispi_array paths = {0};
    wispi_trace trace;
    make_uuid(opened->uuid, opened->name);
    EACH (known_trace, each, opened->traces) {
        char both[2 * UUID_SIZE];
        snprintf(both, sizeof both, "%s%s", opened->uuid, each->uuid);
        make_uuid(opened->uuid, both);
        *WISPI_PUSH(char *, paths) = allowed_path(call, each->path);
    }
    if (!should_stop(call->api->status) && open_files(call, &trace, paths.items, paths.count) &&
        begin_session(&opened->session, &trace, call->api->status)) {
        list_entries(opened);
        put_experiment(call, opened);
        pthread_mutex_lock(&lock);
        experiment **known = find_experiment(opened->uuid), *added = opened;
        opened = known ? *known : NULL;
        *(known ? known : WISPI_PUSH(experiment *, experiments)) = added;
        pthread_mutex_unlock(&lock);
    }
    give_back_experiment(opened);
    EACH (char *, path, paths)
        free(*path);
    wispi_array_free(&paths);
}

void post_experiment(tsp_call *call)
{
    yajl_val uuids = member_of(call->parameters, "traces"),
             name = member_of(call->parameters, "name");
    if (!YAJL_IS_STRING(name) || !count_items(uuids)) {
        refuse(call, BAD_REQUEST, "an experiment needs a name and traces");
        return;
    }
    experiment *opened = new_experiment(name->u.string);
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < count_items(uuids); i++) {
        const known_trace *trace = find_trace(&traces, YAJL_GET_STRING(uuids->u.array.values[i]));
        if (!trace)
            refuse(call, NOT_FOUND, "there is no such trace");
        else if (!find_trace(&opened->traces, trace->uuid))
            *WISPI_PUSH(known_trace, opened->traces) = copy_trace(trace);
    }
    pthread_mutex_unlock(&lock);
    open_experiment(call, opened);
}

void mend_experiment(tsp_call *call)
{
    experiment *opened = new_experiment(call->opened->name);
    opened->session.needs_rebuild = true;
    EACH (known_trace, trace, call->opened->traces)
        *WISPI_PUSH(known_trace, opened->traces) = copy_trace(trace);
    open_experiment(call, opened);
    refuse(call, SERVER_ERROR, "the index was damaged, and has been built again; ask once more");
}

void list_experiments(tsp_call *call)
{
    put_json(call, "[");
    pthread_mutex_lock(&lock);
    EACH (experiment *, opened, experiments) {
        put_comma(call);
        put_experiment(call, *opened);
    }
    pthread_mutex_unlock(&lock);
    put_json(call, "]");
}

void get_experiment(tsp_call *call)
{
    put_experiment(call, call->opened);
}

void delete_experiment(tsp_call *call)
{
    put_experiment(call, call->opened);
    pthread_mutex_lock(&lock);
    experiment **known = find_experiment(call->id), *opened = known ? *known : NULL;
    if (known)
        *known = *WISPI_AT(experiment *, experiments, --experiments.count);
    pthread_mutex_unlock(&lock);
    give_back_experiment(opened);
}

#endif
