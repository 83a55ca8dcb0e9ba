/* Interposes MPI. Each function is there under both of its names, because the bindings for Fortran
 * call PMPI_. Only the outermost call is recorded, and all time in it is a wait. */
#include "preload/libraries/mpi_collectives.h"
#include "preload/probes/waiters.h"

/* Every argument is a word and is passed on as it came, so one type serves all. */
#define WORDS(each)                                                                                \
    each(0), each(1), each(2), each(3), each(4), each(5), each(6), each(7), each(8), each(9),      \
        each(10), each(11)
#define PARAMETER(n) word w##n
#define NAME(n) w##n
#define ITEM(n) words[n]
typedef int mpi_function(WORDS(PARAMETER));

typedef struct mpi_routine {
    wisp_site site;
    mpi_handler *handle;
    uint32_t detail;
} mpi_routine;

/* Polls that found nothing, with no work between them. */
typedef struct poll_run {
    wisp_site *site; /* NULL if there is none. */
    uint64_t start, end;
    uint64_t leeway; /* A longer pause before the next poll is work. */
} poll_run;

static WISPI_THREAD_LOCAL poll_run polls;
static WISPI_THREAD_LOCAL uint32_t outer_token;

int forward(const mpi_call *call)
{
    const word *words = call->words;
    outer_token = call->token;
    return ((mpi_function *)call->next)(WORDS(ITEM));
}

static void end_polls(void)
{
    enum { SHORTEST_MICROSECONDS = 5 };
    if (polls.end - polls.start > SHORTEST_MICROSECONDS * ticks_in_microsecond())
        end_span_at(begin_span_at(polls.site, polls.start), polls.end);
    polls.site = NULL;
}

/* A slow poll may have been off its core, which is noted only by an event at the present time. */
int poll_once(mpi_call *call, const int32_t *found)
{
    enum { SLOW_MICROSECONDS = 20 };
    uint64_t microsecond = ticks_in_microsecond(), before = read_ticks();
    if (polls.site && before - polls.end > polls.leeway)
        end_polls();
    if (!polls.site)
        before = polls.start = mark_ticks();
    int result = forward(call);
    polls.end = read_ticks();
    polls.site = call->site;
    polls.leeway = WISPI_MIN(microsecond / 10 + 2 * (polls.end - before), microsecond);
    if (result || *found || polls.end - before > SLOW_MICROSECONDS * microsecond) {
        call->token = begin_span_at(call->site, polls.start);
        polls.site = NULL;
    }
    return result;
}

static int handle_wait(mpi_call *call)
{
    begin_call(call);
    return end_call(call, forward(call));
}

/* An error handler may have left the last call by an exception, and so its span open. */
static int enter_mpi(call_targets *targets, mpi_routine *routine, bool is_large, const void *caller,
                     word *words)
{
    mpi_call call = {find_target(targets, caller),
                     &routine->site,
                     routine->detail,
                     is_large,
                     WISPI_TOKEN_NONE,
                     NOW,
                     words};
    bool is_on = WISPI_LIKELY(WISPI_ACQUIRE(&world.is_ready)) ||
                 (routine->handle == handle_init && is_probing(WISPI_PROBE_MPI));
    if (WISPI_UNLIKELY(!is_on || (uintptr_t)words < this_thread.mpi_frame))
        return ((mpi_function *)call.next)(WORDS(ITEM));
    if (WISPI_UNLIKELY(this_thread.mpi_frame))
        end_probed_span(outer_token);
    if (WISPI_UNLIKELY(polls.site) &&
        !((routine->handle == handle_completion || routine->handle == handle_probe) &&
          routine->detail & POLLS))
        end_polls();
    this_thread.mpi_frame = (uintptr_t)words;
    int result = routine->handle(&call);
    this_thread.mpi_frame = 0;
    return result;
}

#define INTERPOSE(symbol, name, is_large)                                                          \
    EXPORTED mpi_function symbol;                                                                  \
    int symbol(WORDS(PARAMETER))                                                                   \
    {                                                                                              \
        static call_targets targets = {#symbol, NULL, 0, NULL};                                    \
        return enter_mpi(&targets, &routine_##name, is_large, __builtin_return_address(0),         \
                         (word[]){WORDS(NAME)});                                                   \
    }

#define CALL(name, handler, detail)                                                                \
    static mpi_routine routine_##name = {                                                          \
        PROBE_SITE("MPI_" #name, "mpi", WISPI_SITE_WAIT | WISPI_SITE_SCOPED), handler, detail};    \
    INTERPOSE(MPI_##name, name, false)                                                             \
    INTERPOSE(PMPI_##name, name, false)

/* MPI 4 has a second form of these, for large counts. */
#define COUNTED(name, handler, detail)                                                             \
    CALL(name, handler, detail)                                                                    \
    INTERPOSE(MPI_##name##_c, name, true) INTERPOSE(PMPI_##name##_c, name, true)

#define TOGETHER(name, started, needs, comm, count)                                                \
    COUNTED(name, handle_collective, COLLECTIVE(needs, comm, count))                               \
    COUNTED(started, handle_collective, COLLECTIVE(needs, comm, count) | STARTS_ONLY)

CALL(Init, handle_init, 0)
CALL(Init_thread, handle_init, 0)
CALL(Finalize, handle_finalize, 0)

COUNTED(Send, handle_send, 0)
COUNTED(Bsend, handle_send, BUFFERED)
COUNTED(Rsend, handle_send, 0)
COUNTED(Ssend, handle_send, SYNCHRONOUS)
COUNTED(Isend, handle_send, NONBLOCKING)
COUNTED(Ibsend, handle_send, NONBLOCKING | BUFFERED)
COUNTED(Irsend, handle_send, NONBLOCKING)
COUNTED(Issend, handle_send, NONBLOCKING | SYNCHRONOUS)
COUNTED(Send_init, handle_send, PERSISTENT)
COUNTED(Bsend_init, handle_send, PERSISTENT | BUFFERED)
COUNTED(Rsend_init, handle_send, PERSISTENT)
COUNTED(Ssend_init, handle_send, PERSISTENT | SYNCHRONOUS)
COUNTED(Recv, handle_receive, 0)
COUNTED(Irecv, handle_receive, NONBLOCKING)
COUNTED(Recv_init, handle_receive, PERSISTENT)
COUNTED(Sendrecv, handle_sendrecv, 0)
COUNTED(Sendrecv_replace, handle_sendrecv, REPLACES)
CALL(Probe, handle_probe, 0)
CALL(Iprobe, handle_probe, POLLS)
CALL(Mprobe, handle_probe, MATCHES)
CALL(Improbe, handle_probe, POLLS | MATCHES)
COUNTED(Mrecv, handle_wait, 0)

CALL(Start, handle_start, OF_ONE)
CALL(Startall, handle_start, OF_ALL)
CALL(Wait, handle_completion, OF_ONE)
CALL(Waitany, handle_completion, OF_ANY)
CALL(Waitall, handle_completion, OF_ALL)
CALL(Waitsome, handle_completion, OF_SOME)
CALL(Test, handle_completion, OF_ONE | POLLS)
CALL(Testany, handle_completion, OF_ANY | POLLS)
CALL(Testall, handle_completion, OF_ALL | POLLS)
CALL(Testsome, handle_completion, OF_SOME | POLLS)
CALL(Cancel, handle_cancel, 0)
CALL(Request_free, handle_request_free, 0)

CALL(Barrier, handle_collective, COLLECTIVE(ALL_NEED_ALL, 0, ALWAYS))
CALL(Ibarrier, handle_collective, COLLECTIVE(ALL_NEED_ALL, 0, ALWAYS) | STARTS_ONLY)
TOGETHER(Bcast, Ibcast, ALL_NEED_ROOT, 4, 1)
TOGETHER(Scatter, Iscatter, ALL_NEED_ROOT, 7, MAYBE)
TOGETHER(Scatterv, Iscatterv, ALL_NEED_ROOT, 8, MAYBE)
TOGETHER(Reduce, Ireduce, ROOT_NEEDS_ALL, 6, 2)
TOGETHER(Gather, Igather, ROOT_NEEDS_ALL, 7, MAYBE)
TOGETHER(Gatherv, Igatherv, ROOT_NEEDS_ALL, 8, MAYBE)
TOGETHER(Allreduce, Iallreduce, ALL_NEED_ALL, 5, 2)
TOGETHER(Allgather, Iallgather, ALL_NEED_ALL, 6, 4)
TOGETHER(Allgatherv, Iallgatherv, ALL_NEED_ALL, 7, MAYBE)
TOGETHER(Alltoall, Ialltoall, ALL_NEED_ALL, 6, 4)
TOGETHER(Alltoallv, Ialltoallv, ALL_NEED_ALL, 8, MAYBE)
TOGETHER(Alltoallw, Ialltoallw, ALL_NEED_ALL, 8, MAYBE)
TOGETHER(Reduce_scatter, Ireduce_scatter, ALL_NEED_ALL, 5, MAYBE)
TOGETHER(Reduce_scatter_block, Ireduce_scatter_block, ALL_NEED_ALL, 5, 2)
TOGETHER(Scan, Iscan, ALL_NEED_ALL, 5, MAYBE)
TOGETHER(Exscan, Iexscan, ALL_NEED_ALL, 5, MAYBE)

CALL(Comm_dup, handle_new_communicator, 1)
CALL(Comm_dup_with_info, handle_new_communicator, 2)
CALL(Comm_create, handle_new_communicator, 2)
CALL(Comm_split, handle_new_communicator, 3)
CALL(Comm_split_type, handle_new_communicator, 4)
CALL(Cart_create, handle_new_communicator, 5)
CALL(Cart_sub, handle_new_communicator, 2)
CALL(Graph_create, handle_new_communicator, 5)
CALL(Dist_graph_create, handle_new_communicator, 8)
CALL(Dist_graph_create_adjacent, handle_new_communicator, 9)
CALL(Intercomm_merge, handle_new_communicator, 2)
CALL(Comm_free, handle_comm_free, 0)
CALL(Comm_disconnect, handle_comm_free, 0)

/* These are waits with no edges. */
CALL(Comm_create_group, handle_wait, 0)
CALL(Intercomm_create, handle_wait, 0)
CALL(Neighbor_allgather, handle_wait, 0)
CALL(Neighbor_allgatherv, handle_wait, 0)
CALL(Neighbor_alltoall, handle_wait, 0)
CALL(Neighbor_alltoallv, handle_wait, 0)
CALL(Neighbor_alltoallw, handle_wait, 0)
CALL(Win_create, handle_wait, 0)
CALL(Win_allocate, handle_wait, 0)
CALL(Win_allocate_shared, handle_wait, 0)
CALL(Win_free, handle_wait, 0)
CALL(Win_fence, handle_wait, 0)
CALL(Win_start, handle_wait, 0)
CALL(Win_complete, handle_wait, 0)
CALL(Win_wait, handle_wait, 0)
CALL(Win_lock, handle_wait, 0)
CALL(Win_unlock, handle_wait, 0)
CALL(Win_unlock_all, handle_wait, 0)
CALL(Win_flush, handle_wait, 0)
CALL(Win_flush_all, handle_wait, 0)
CALL(File_open, handle_wait, 0)
CALL(File_close, handle_wait, 0)
CALL(File_read_all, handle_wait, 0)
CALL(File_read_at_all, handle_wait, 0)
CALL(File_write_all, handle_wait, 0)
CALL(File_write_at_all, handle_wait, 0)
