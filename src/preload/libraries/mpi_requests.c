/* The requests that will end in an edge, from their start to the call that completes them. */
#include "preload/libraries/mpi.h"

enum { BUCKETS = 4096, REQUESTS_AT_ONCE = 128, ON_THE_STACK = 32 };

typedef struct receive_list {
    mpi_request *first, *last;
} receive_list;

static mpi_request *by_handle[BUCKETS], *free_requests;
static receive_list by_channel[BUCKETS];
static uint64_t last_order;
static size_t request_count;

/* ---- With the lock ---- */

static mpi_request **link_to(word handle)
{
    mpi_request **link = by_handle + mix(0, handle) % BUCKETS;
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    return link;
}

static void activate(mpi_request *request)
{
    receive_list *list = by_channel + request->message.channel % BUCKETS;
    request->is_active = true;
    request->is_recorded = request->was_cancelled = false;
    request->order = ++last_order;
    request->is_listed = request->kind == RECEIVES && request->message.channel;
    if (!request->is_listed)
        return;
    request->earlier = list->last;
    request->later = NULL;
    *(list->last ? &list->last->later : &list->first) = request;
    list->last = request;
}

static void unlist(mpi_request *request)
{
    receive_list *list = by_channel + request->message.channel % BUCKETS;
    if (!request->is_listed)
        return;
    *(request->earlier ? &request->earlier->later : &list->first) = request->later;
    *(request->later ? &request->later->earlier : &list->last) = request->earlier;
    request->is_listed = false;
}

/* The caller takes over its share of the communicator. */
static void remove_request(mpi_request **link)
{
    mpi_request *request = *link;
    unlist(request);
    *link = request->next;
    request->next = free_requests;
    free_requests = request;
    request_count--;
}

/* ---- Without it ---- */

static void forget_request(word handle)
{
    lock_tables();
    mpi_request **link = link_to(handle);
    communicator *comm = *link ? (*link)->comm : NULL;
    if (*link)
        remove_request(link);
    unlock_tables();
    release_communicator(comm);
}

void add_request(mpi_request request)
{
    forget_request(request.handle);
    lock_tables();
    mpi_request *more = free_requests ? NULL : take_memory(REQUESTS_AT_ONCE * sizeof *more);
    for (size_t i = 0; more && i < REQUESTS_AT_ONCE; i++) {
        more[i].next = free_requests;
        free_requests = more + i;
    }
    mpi_request *fresh = free_requests;
    if (fresh) {
        free_requests = fresh->next;
        *fresh = request;
        *link_to(request.handle) = fresh;
        request_count++;
        if (request.comm && request.comm->handle)
            WISPI_ADD(&request.comm->users, 1u);
        if (!request.is_persistent)
            activate(fresh);
    }
    unlock_tables();
}

size_t take_earlier_receives(uint64_t channel, uint64_t order)
{
    const receive_list *list = by_channel + channel % BUCKETS;
    size_t count = 0;
    if (WISPI_LIKELY(!WISPI_LOAD(&request_count)))
        return 0;
    lock_tables();
    for (mpi_request *each = list->first, *later; each && each->order < order; each = later) {
        later = each->later;
        if (each->message.channel == channel && !each->was_cancelled) {
            unlist(each);
            each->is_recorded = true;
            count++;
        }
    }
    unlock_tables();
    return count;
}

static void finish_request(mpi_call *call, word handle, const void *status)
{
    lock_tables();
    mpi_request **link = link_to(handle), *request = *link;
    mpi_request done = request ? *request : (mpi_request){0};
    if (request && request->is_persistent) {
        unlist(request);
        request->is_active = false;
    } else if (request) {
        remove_request(link);
    }
    unlock_tables();
    int is_void = !done.is_active || done.is_recorded;
    if (!is_void && done.was_cancelled)
        world.test_cancelled(status, &is_void);
    if (!is_void && done.kind == SENDS)
        record_sent(call, &done.message);
    else if (!is_void && done.kind == RECEIVES)
        record_received(call, done.comm, status, done.order);
    else if (!is_void)
        record_taking(call, WISPI_READ, done.site, done.message.channel);
    if (!done.is_persistent)
        release_communicator(done.comm);
}

/* Where the arguments of a wait or a test are. */
typedef struct completion {
    size_t count, status_count;
    word *requests, *statuses;
    const int32_t *found;   /* For a test: is not zero if anything was completed. */
    const int32_t *indices; /* Of those that were, unless all were. */
    const int32_t *how_many;
} completion;

static completion read_completion(mpi_call *call)
{
    word *words = call->words;
    size_t count = (size_t)WISPI_MAX((int32_t)words[0], 0), flag = (call->detail & POLLS) != 0;
    const int32_t *second = (const int32_t *)words[1], *third = (const int32_t *)words[2],
                  *fourth = (const int32_t *)words[3];
    switch (call->detail & OF_MASK) {
    case OF_ONE:
        return (completion){1, 1, words, words + 1 + flag, second, NULL, NULL};
    case OF_ANY:
        return (completion){count, 1, words + 1, words + 3 + flag, fourth, third, NULL};
    case OF_ALL:
        return (completion){count, count, words + 1, words + 2 + flag, third, NULL, NULL};
    default:
        return (completion){count, count, words + 1, words + 4, third, fourth, third};
    }
}

static void finish_requests(mpi_call *call, const completion *places, word handles)
{
    int32_t count = places->how_many ? *places->how_many : (int32_t)places->status_count;
    for (int32_t i = 0; i < count; i++) {
        int32_t index = places->indices ? places->indices[i] : i;
        if (index >= 0 && (size_t)index < places->count)
            finish_request(call, handle_at(handles, (size_t)index),
                           (const char *)*places->statuses + (size_t)i * world.abi.status_size);
    }
}

/* A thread keeps what it needed for its longest list, since it may poll that over and over. */
static word *room_for_list(size_t size)
{
    static WISPI_THREAD_LOCAL word *room;
    static WISPI_THREAD_LOCAL size_t room_size;
    if (size > room_size) {
        return_memory(room, room_size);
        room = take_memory(2 * size);
        room_size = room ? 2 * size : 0;
    }
    return room;
}

/* MPI clears the handles of the requests that it completes, so they are copied first. */
int handle_completion(mpi_call *call)
{
    enum { WORDS_EACH = 1 + MAX_STATUS_SIZE / sizeof(word) };
    completion places = read_completion(call);
    bool polls = call->detail & POLLS;
    word few[ON_THE_STACK * WORDS_EACH];
    word *copy = !WISPI_LOAD(&request_count) || !*places.requests ? NULL
                 : places.count <= ON_THE_STACK
                     ? few
                     : room_for_list(places.count * WORDS_EACH * sizeof *few);
    if (copy)
        memcpy(copy, (const void *)*places.requests, places.count * world.abi.handle_size);
    if (copy && *places.statuses == world.abi.no_status)
        *places.statuses = (word)(copy + places.count);
    if (!polls)
        begin_call(call);
    if (copy && !polls)
        record_ready();
    int result = polls ? poll_once(call, places.found) : forward(call);
    if (copy && !result && (!polls || *places.found))
        finish_requests(call, &places, (word)copy);
    return end_call(call, result);
}

int handle_start(mpi_call *call)
{
    bool is_one = call->detail == OF_ONE;
    int32_t count = is_one ? 1 : (int32_t)call->words[0];
    word handles = call->words[!is_one];
    begin_call(call);
    record_ready();
    for (int32_t i = 0; i < count && handles; i++) {
        lock_tables();
        mpi_request *request = *link_to(handle_at(handles, (size_t)i));
        outgoing message =
            request && request->kind == SENDS ? request->message : (outgoing){.to = -1};
        if (request && !request->is_active)
            activate(request);
        unlock_tables();
        record_send(&message);
    }
    return end_call(call, forward(call));
}

int handle_cancel(mpi_call *call)
{
    lock_tables();
    mpi_request *request = call->words[0] ? *link_to(handle_at(call->words[0], 0)) : NULL;
    if (request)
        request->was_cancelled = true;
    unlock_tables();
    return forward(call);
}

int handle_request_free(mpi_call *call)
{
    if (call->words[0])
        forget_request(handle_at(call->words[0], 0));
    return forward(call);
}
