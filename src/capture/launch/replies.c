#include "capture/launch/replies.h"

#include "base/memory.h"
#include "base/message.h"
#include "base/system.h"
#include "capture/launch/live_file.h"
#include "capture/memory/scan.h"
#include "capture/patching/plans.h"
#include "os/os.h"

#include <stdlib.h>
#include <sys/stat.h>

/* A process that holds the question's place for this long was killed in it. */
enum { ABANDONED_MS = 1000 };

/* The answer is our process id and a handle. A file with no build id may have been rebuilt. */
static uint64_t give_plan(reply_server *server, shelved_module *module)
{
    if (!*module->build_id)
        forget_plan(module);
    make_plan(server->shelf, module, FOR_PRELOADED);
    return module->handle < 0
               ? 0
               : wispi_key((uint32_t)wispi_os_process_id(), (uint32_t)module->handle);
}

/* The answer is the size of the whole plan. */
static uint64_t give_piece(wispi_request *request, const shelved_module *module, uint64_t offset)
{
    struct stat status;
    return module->handle < 0 || fstat(module->handle, &status) ||
                   read_at(module->handle, offset, request->path, sizeof request->path) <= 0
               ? 0
               : (uint64_t)status.st_size;
}

static uint64_t answer(reply_server *server)
{
    wispi_request request = *server->request;
    request.build_id[sizeof request.build_id - 1] = request.path[sizeof request.path - 1] = 0;
    if (request.kind == WISPI_ASK_SCAN) {
        scan_ending_process(server->writer, server->root,
                            (uint32_t)strtoul(request.build_id, NULL, 10), request.address);
        return 0;
    }
    shelved_module *module = module_on_shelf(server->shelf, request.path, request.build_id);
    /* A return address may already belong to what follows the call. */
    if (request.kind == WISPI_ASK_NESTING)
        return module->file ? nesting_at(module->file, request.address - 1) : 0;
    if (request.kind == WISPI_ASK_RULE && CAN_UNWIND && can_find_rules())
        return (packed_rule){.rule = rule_at(module->file, request.address)}.bits;
    if (request.kind == WISPI_ASK_PLAN)
        return give_plan(server, module);
    if (request.kind == WISPI_ASK_PIECE)
        return give_piece(server->request, module, request.address);
    if (request.kind != WISPI_ASK_WANTED)
        return 0;
    return is_function_wanted(server->shelf, module, request.address) ? WISPI_WANTED
                                                                      : WISPI_UNWANTED;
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

void start_replying(reply_server *server, metadata_writer *writer, module_shelf *shelf,
                    uint32_t root)
{
    *server = (reply_server){writer, writer->recording, root, &writer->recording->page->request,
                             .shelf = shelf};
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
}
