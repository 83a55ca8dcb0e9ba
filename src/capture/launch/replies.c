#include "capture/launch/replies.h"

#include "base/memory.h"
#include "base/message.h"
#include "base/system.h"
#include "capture/launch/live_file.h"
#include "capture/launch/patterns.h"
#include "capture/patching/plans.h"
#include "os/os.h"
#include "symbols/binary.h"
#include "symbols/kept_files.h"

#include <inttypes.h>
#include <stdlib.h>

/* A process that holds the question's place for this long was killed in it. */
enum { ABANDONED_MS = 1000 };

typedef struct served_module {
    binary *file; /* Or NULL. */
    known_plan *plan;
} served_module;

static served_module *module_for(reply_server *server, const wispi_request *request)
{
    char *key = format_text("%s %s", request->build_id, request->path);
    uint32_t number = wispi_intern(&server->keys, wispi_c_string(key));
    const char *why;
    free(key);
    if (number == server->modules.count) {
        keep_file_at(request->path);
        WISPI_PUSH(served_module, server->modules)->file =
            open_binary(request->path, request->build_id, UINT64_MAX, &why);
    }
    return WISPI_AT(served_module, server->modules, number);
}

typedef struct function_judge {
    wispi_array *patterns;
    binary *file;
    const char *path;
} function_judge;

static bool is_function_wanted(void *context, uint64_t address)
{
    const function_judge *judge = context;
    symbol found = {0};
    if (!judge->file || !find_function(judge->file, address, &found)) /* As the report shows it. */
        found.name = format_text("%s+0x%" PRIx64,
                                 wispi_file_name(wispi_c_string(judge->path)).bytes, address);
    bool wanted = is_wanted(judge->patterns, found.name, found.file, judge->path);
    free_symbol(&found);
    return wanted;
}

/* The answer is our process id and a handle. A file with no build id may have been rebuilt. */
static uint64_t give_plan(reply_server *server, served_module *module, const wispi_request *request,
                          function_judge *judge)
{
    if (module->plan && !*request->build_id) {
        free_plan(module->plan);
        module->plan = NULL;
    }
    if (!module->plan)
        module->plan = make_plan(request->path, request->build_id, module->file,
                                 server->patterns->count ? is_function_wanted : NULL, judge);
    return module->plan && module->plan->handle >= 0
               ? wispi_key((uint32_t)wispi_os_process_id(), (uint32_t)module->plan->handle)
               : 0;
}

static uint64_t answer(reply_server *server)
{
    wispi_request request = *server->request;
    request.build_id[sizeof request.build_id - 1] = request.path[sizeof request.path - 1] = 0;
    served_module *module = module_for(server, &request);
    function_judge judge = {server->patterns, module->file, request.path};
    /* A return address may already belong to what follows the call. */
    if (request.kind == WISPI_ASK_NESTING)
        return module->file ? nesting_at(module->file, request.address - 1) : 0;
    if (request.kind == WISPI_ASK_RULE && CAN_UNWIND && can_find_rules())
        return (packed_rule){.rule = rule_at(module->file, request.address)}.bits;
    if (request.kind == WISPI_ASK_PLAN)
        return give_plan(server, module, &request, &judge);
    if (request.kind != WISPI_ASK_WANTED)
        return 0;
    return is_function_wanted(&judge, request.address) ? WISPI_WANTED : WISPI_UNWANTED;
}

static void *serve(void *context)
{
    reply_server *server = context;
    wispi_request *request = server->request;
    while (!notice_overwriting(server->recording) && WISPI_LOAD(&request->is_served)) {
        uint32_t state = WISPI_ACQUIRE(&request->state), phase = state % WISPI_REQUEST_STATES;
        uint32_t next = state;
        if (phase == WISPI_REQUEST_ASKED) {
            WISPI_STORE(&request->answer, answer(server));
            next = state + 1;
        } else if (!wispi_os_await_change(&request->state, state, ABANDONED_MS) &&
                   phase != WISPI_REQUEST_FREE) {
            next = state - phase + 2 * WISPI_REQUEST_STATES;
        }
        if (next != state && !notice_overwriting(server->recording) &&
            WISPI_CAS(&request->state, &state, next))
            wispi_os_wake_all(&request->state);
    }
    return NULL;
}

void start_replying(reply_server *server, wispi_recording *recording, wispi_array *patterns)
{
    *server = (reply_server){
        .recording = recording, .request = &recording->page->request, .patterns = patterns};
    int error = start_background_thread(&server->thread, serve, server);
    if (error)
        fail("cannot start a thread: %s", strerror(error));
}

size_t stop_replying(reply_server *server, metadata_writer *writer)
{
    WISPI_STORE(&server->request->is_served, 0u);
    WISPI_ADD(&server->request->state, 2u * WISPI_REQUEST_STATES);
    wispi_os_wake_all(&server->request->state);
    pthread_join(server->thread, NULL);
    size_t patched = 0;
    EACH (served_module, module, server->modules) {
        if (module->plan) {
            patched += module->plan->plan.patched;
            describe_plan(module->plan, writer);
            free_plan(module->plan);
        }
        close_binary(module->file);
    }
    wispi_array_free(&server->modules);
    wispi_strings_free(&server->keys);
    return patched;
}
