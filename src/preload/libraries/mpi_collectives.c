/* Each rank that is needed writes as it enters, and each that needs others reads them all as it
 * leaves. The key counts the communicator's collective calls, which all of its ranks make in one
 * order. */
#include "preload/libraries/mpi_collectives.h"

/* A call at the second site may be left before those that it needs have come, so it says nothing of
 * the hosts' clocks. */
static wisp_site strict_site = MPI_FLOW("MPI collective", WISPI_SITE_GATHERS);
static wisp_site loose_site = MPI_FLOW("MPI collective", WISPI_SITE_GATHERS | WISPI_SITE_ANY_WAKE);

static uint64_t next_key(communicator *comm)
{
    return (comm->id << 24 >> 8) + ++comm->rounds;
}

int handle_collective(mpi_call *call)
{
    size_t place = call->detail & 15, count = call->detail >> 4 & 15, needs = call->detail >> 8 & 3;
    communicator *comm = find_communicator(call->words[place]);
    begin_call(call);
    if (!comm)
        return end_call(call, forward(call));
    bool is_rooted = needs != ALL_NEED_ALL && !comm->is_inter;
    bool is_root = is_rooted && (int32_t)call->words[place - 1] == comm->rank;
    bool gives = !is_rooted || is_root == (needs == ALL_NEED_ROOT), takes = !is_rooted || !gives;
    bool is_strict =
        !comm->is_inter && (count == ALWAYS || (count != MAYBE && (int32_t)call->words[count] > 0));
    wisp_site *site = is_strict ? &strict_site : &loose_site;
    uint64_t key = next_key(comm);
    if (gives)
        record_number(WISPI_WRITE, site, AT_LAST_EVENT, key);
    int result = forward(call);
    if (!result && takes && call->detail & STARTS_ONLY)
        add_request((mpi_request){.handle = handle_at(call->words[place + 1], 0),
                                  .kind = COLLECTS,
                                  .message.channel = key,
                                  .site = site});
    else if (!result && takes)
        record_taking(call, WISPI_READ, site, key);
    return end_call(call, result);
}

static int forward_with_all(mpi_call *call, wisp_site *site, uint64_t key)
{
    begin_call(call);
    record_number(WISPI_WRITE, site, AT_LAST_EVENT, key);
    int result = forward(call);
    record_taking(call, WISPI_READ, site, key);
    return end_call(call, result);
}

int handle_new_communicator(mpi_call *call)
{
    communicator *parent = find_communicator(call->words[0]);
    uint64_t key = parent ? next_key(parent) : 0;
    int result = parent ? forward_with_all(call, &loose_site, key) : forward(call);
    if (!result)
        add_communicator(handle_at(call->words[call->detail], 0), key);
    return result;
}

int handle_comm_free(mpi_call *call)
{
    if (call->words[0])
        forget_communicator(handle_at(call->words[0], 0));
    return forward(call);
}

/* Both families exchange their addresses here, so no rank leaves before all have come. */
int handle_init(mpi_call *call)
{
    find_job();
    int result = forward_with_all(call, &strict_site, world.job << 24 >> 8);
    if (!result)
        join_world((const void *)(uintptr_t)call->next);
    return result;
}

int handle_finalize(mpi_call *call)
{
    uint64_t key = next_key(find_communicator(world.handle));
    world.is_ready = false;
    return forward_with_all(call, &loose_site, key);
}
