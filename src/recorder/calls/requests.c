/* Asks `wisp record` what only debug information can tell, through the trace's shared page. */
#include "recorder/calls/calls.h"

enum { WISPI_REQUEST_MS = 100, WISPI_MAX_WAITS = 600 };

/* `wisp record` holds the file's lock for as long as it lives. */
WISPI_PRIVATE bool wispi_is_answered_by_nobody(wispi_recording *recording)
{
    int handle;
    if (wispi_file_handle(&recording->file, &handle))
        return false;
    if (!wispi_os_try_lock(handle))
        return false;
    wispi_os_unlock(handle);
    return true;
}

WISPI_PRIVATE void wispi_write_request(wispi_request *request, uint32_t kind,
                                       const wispi_function_key *key)
{
    wispi_builder id = wispi_build(request->build_id, sizeof request->build_id);
    wispi_builder path = wispi_build(request->path, sizeof request->path);
    request->kind = kind;
    request->address = key->address;
    wispi_add(&id, key->module ? key->module->name : "");
    wispi_add(&path, key->module ? key->module->file : "");
}

WISPI_PRIVATE bool wispi_move_request(wispi_request *request, uint32_t from, uint32_t to)
{
    bool moved = WISPI_CAS(&request->state, &from, to);
    if (moved && to % WISPI_REQUEST_STATES != WISPI_REQUEST_TAKEN)
        wispi_os_wake_all(&request->state);
    return moved;
}

/* The state only counts up, so if the answerer takes the place back from a process that seems dead,
 * that process sees it and asks again. */
WISPI_PRIVATE uint64_t wispi_await_answer(wispi_recording *recording, uint32_t kind,
                                          const wispi_function_key *key, char *piece)
{
    wispi_request *request = &recording->page->request;
    uint32_t ours = 0, waits = 0;
    while (WISPI_LOAD(&request->is_served)) {
        uint32_t state = WISPI_ACQUIRE(&request->state);
        uint64_t answer = WISPI_LOAD(&request->answer);
        if (state % WISPI_REQUEST_STATES == WISPI_REQUEST_FREE) {
            if (!wispi_move_request(request, state, state + 1))
                continue;
            wispi_write_request(request, kind, key);
            ours = wispi_move_request(request, state + 1, state + 2) ? state + 3 : 0;
        } else if (state == ours) {
            if (piece)
                memcpy(piece, request->path, sizeof request->path);
            if (wispi_move_request(request, state, state + 1))
                return answer;
        } else if (!wispi_os_await_change(&request->state, state, WISPI_REQUEST_MS) &&
                   (++waits > WISPI_MAX_WAITS || wispi_is_answered_by_nobody(recording))) {
            WISPI_STORE(&request->is_served, 0u);
        }
    }
    return 0;
}

WISPI_PRIVATE uint64_t wispi_asking_side_task(void *recording, uintptr_t kind, uintptr_t key)
{
    return wispi_await_answer((wispi_recording *)recording, (uint32_t)kind,
                              (const wispi_function_key *)key, NULL);
}

/* Without its nesting a catch is only less exact, and a pool's block keeps its caller. */
WISPI_INTERNAL uint64_t wispi_ask_at(wispi_stream *stream, uint32_t kind, wispi_function_key key)
{
    wispi_recording *recording = stream->recording;
    wispi_shared_page *page = recording->page;
    uint64_t answer = 0;
    if (WISPI_LOAD(&page->request.is_served)) {
        uint64_t start = wispi_ticks(recording);
        answer = wispi_run_guarded(wispi_asking_side_task, recording, kind, &key);
        stream->own_ticks += wispi_ticks(recording) - start;
    }
    if (!answer && !WISPI_LOAD(&page->request.is_served) &&
        (kind == WISPI_ASK_WANTED || (kind == WISPI_ASK_RULE && page->probes.wanted)))
        wispi_note_gap(page, WISPI_GAP_UNANSWERED);
    return answer;
}

WISPI_INTERNAL uint32_t wispi_ask(wispi_stream *stream, uint32_t kind, const wisp_site *site)
{
    wispi_function_key key;
    memcpy(&key, site->name, sizeof key);
    return (uint32_t)wispi_ask_at(stream, kind, key);
}
