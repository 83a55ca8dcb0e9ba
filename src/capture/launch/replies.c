#include "capture/launch/replies.h"

#include "base/memory.h"
#include "base/message.h"
#include "base/system.h"
#include "capture/launch/live_file.h"
#include "capture/launch/patterns.h"
#include "os/os.h"
#include "symbols/binary.h"
#include "symbols/kept_files.h"

#include <inttypes.h>
#include <stdlib.h>

/* A process that holds the question's place for this long was killed in it. */
enum { ABANDONED_MS = 1000 };

static binary *binary_for(reply_server *server, const wispi_request *request)
{
    char *key = format_text("%s %s", request->build_id, request->path);
    uint32_t number = wispi_intern(&server->modules, wispi_c_string(key));
    const char *why;
    free(key);
    if (number == server->binaries.count) {
        keep_file_at(request->path);
        *WISPI_PUSH(binary *, server->binaries) =
            open_binary(request->path, request->build_id, UINT64_MAX, &why);
    }
    return *WISPI_AT(binary *, server->binaries, number);
}

static uint64_t answer(reply_server *server)
{
    wispi_request request = *server->request;
    request.build_id[sizeof request.build_id - 1] = request.path[sizeof request.path - 1] = 0;
    binary *file = binary_for(server, &request);
    symbol found = {0};
    /* A return address may already belong to what follows the call. */
    if (request.kind == WISPI_ASK_NESTING)
        return file ? nesting_at(file, request.address - 1) : 0;
    if (request.kind == WISPI_ASK_RULE && CAN_UNWIND && can_find_rules())
        return (packed_rule){.rule = rule_at(file, request.address)}.bits;
    if (request.kind != WISPI_ASK_WANTED)
        return 0;
    if (!file || !find_function(file, request.address, &found)) /* As the report shows it. */
        found.name = format_text(
            "%s+0x%" PRIx64, wispi_file_name(wispi_c_string(request.path)).bytes, request.address);
    bool wanted = is_wanted(server->patterns, found.name, found.file, request.path);
    free_symbol(&found);
    return wanted ? WISPI_WANTED : WISPI_UNWANTED;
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

void stop_replying(reply_server *server)
{
    WISPI_STORE(&server->request->is_served, 0u);
    WISPI_ADD(&server->request->state, 2u * WISPI_REQUEST_STATES);
    wispi_os_wake_all(&server->request->state);
    pthread_join(server->thread, NULL);
    EACH (binary *, file, server->binaries)
        close_binary(*file);
    wispi_array_free(&server->binaries);
    wispi_strings_free(&server->modules);
}
