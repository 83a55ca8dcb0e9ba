/* What the interposers of MPI share. They have no mpi.h, since each family of MPI has its own
 * binary interface. Handles and all other arguments are words, and `abi` says how to read them. */
#ifndef LIBRARIES_MPI_H
#define LIBRARIES_MPI_H

#include "preload/libraries/targets.h"
#include "preload/runtime_events.h"

#pragma GCC visibility push(hidden)

typedef uintptr_t word;

/* ---- mpi_world.c ---- */

typedef struct mpi_abi {
    size_t handle_size, status_size;
    size_t source_offset; /* In a status. The tag follows. */
    word no_status;
    int32_t no_process;
} mpi_abi;

enum { MAX_STATUS_SIZE = 24 };

typedef struct mpi_world {
    bool is_ready; /* MPI has begun, and is of a family that Wisp knows. */
    bool has_threads;
    mpi_abi abi;
    uint64_t job;
    int32_t rank;
    word handle;
    int (*type_size)(word type, int64_t *size);
    int (*test_cancelled)(const void *status, int *flag);
} mpi_world;

extern mpi_world world;

typedef struct communicator {
    struct communicator *next;
    word handle;
    uint64_t id;     /* The same in all of its processes. */
    uint64_t rounds; /* Its collective calls so far. */
    int32_t rank, peer_count;
    int32_t *peers; /* Their ranks in the world, or NULL if this is the world. */
    uint32_t users;
    bool is_described, is_inter;
} communicator;

/* Before MPI begins, and after. The second takes the function that began it. */
void find_job(void);
void join_world(const void *init);

/* These guard the tables of communicators and requests. */
void lock_tables_now(void);
void unlock_tables_now(void);

/* May give NULL. */
communicator *find_communicator(word handle);
/* `seed` tells it from others with the same members. */
void add_communicator(word handle, uint64_t seed);
void forget_communicator(word handle);
void release_communicator(communicator *comm);

static inline void lock_tables(void)
{
    if (world.has_threads)
        lock_tables_now();
}

static inline void unlock_tables(void)
{
    if (world.has_threads)
        unlock_tables_now();
}

static inline uint64_t mix(uint64_t sum, uint64_t more)
{
    sum = ((sum << 23 | sum >> 41) + more + UINT64_C(0xc2b2ae3d27d4eb4f)) *
          UINT64_C(0x9e3779b97f4a7c15);
    return sum ^ sum >> 32;
}

static inline word as_handle(word given)
{
    return world.abi.handle_size == sizeof(word) ? given : (uint32_t)given;
}

static inline word handle_at(word array, size_t index)
{
    return world.abi.handle_size == sizeof(word) ? ((const word *)array)[index]
                                                 : ((const uint32_t *)array)[index];
}

/* Negative if there is no such peer. */
static inline int32_t rank_in_world(const communicator *comm, int32_t peer)
{
    return !comm || peer < 0 || peer >= comm->peer_count ? -1
           : comm->peers                                 ? comm->peers[peer]
                                                         : peer;
}

/* ---- mpi.c ---- */

/* A call under way. */
typedef struct mpi_call {
    any_function *next;
    wisp_site *site;
    uint32_t detail; /* Its handler's. */
    bool is_large;   /* Its counts have 64 bits. */
    uint32_t token;
    event_time time; /* For the next event after the real call. */
    word *words;
} mpi_call;

typedef int mpi_handler(mpi_call *call);

int forward(const mpi_call *call);
/* The same for a call that does not block, and that tells by this number whether it found anything.
 * Calls that fail in a row are one wait. It begins the span only if this one succeeds. */
int poll_once(mpi_call *call, const int32_t *found);

static inline void begin_call(mpi_call *call)
{
    call->token = begin_runtime_wait(call->site, NULL);
}

/* Takes what the real call returned. */
static inline int end_call(const mpi_call *call, int result)
{
    end_runtime_span(call->token, call->time);
    return result;
}

/* Records what a call took from other ranks. All of that has one time, with the call's end. */
static inline void record_taking(mpi_call *call, uint32_t kind, wisp_site *site, uint64_t key)
{
    record_number(kind, site, call->time, key);
    call->time = AT_LAST_EVENT;
}

#define MPI_FLOW(name, flags)                                                                      \
    PROBE_SITE(name, "mpi", WISPI_SITE_RUNTIME | WISPI_SITE_SHARED | (flags))

/* ---- mpi_messages.c ---- */

/* The details of sends and receives. */
enum {
    SYNCHRONOUS = 1,
    NONBLOCKING = 2,
    PERSISTENT = 4,
    REPLACES = 8,
    POLLS = 16,
    MATCHES = 32,
    BUFFERED = 64
};

/* A message to send. */
typedef struct outgoing {
    uint64_t channel, bytes;
    int32_t to;
    bool may_wait; /* For its receiver. */
} outgoing;

mpi_handler handle_send, handle_receive, handle_sendrecv, handle_probe;

void record_send(const outgoing *message);
void record_ready(void);
void record_sent(mpi_call *call, const outgoing *message);
/* `order` is that of the receive's request, or UINT64_MAX. */
void record_received(mpi_call *call, const communicator *comm, const void *status, uint64_t order);

/* Messages with one channel arrive in the order in which they were sent. It is never zero. */
static inline uint64_t channel_of(const communicator *comm, int32_t from, int32_t to, int32_t tag)
{
    return mix(mix(comm->id, (uint64_t)(uint32_t)from << 32 | (uint32_t)to), (uint32_t)tag) >> 8 |
           1;
}

/* ---- mpi_requests.c ---- */

/* The details of calls that complete requests, with POLLS. */
enum { OF_ONE, OF_ANY, OF_ALL, OF_SOME, OF_MASK = 3 };

typedef enum { SENDS, RECEIVES, COLLECTS } request_kind;

typedef struct mpi_request {
    struct mpi_request *next; /* With the same hash of the handle. */
    struct mpi_request *earlier,
        *later; /* Receives under way, with the same hash of the channel. */
    word handle;
    request_kind kind;
    outgoing message;   /* A receive has only the channel, or zero for a wildcard. */
    communicator *comm; /* Of a receive. */
    wisp_site *site;    /* Of a collective, whose key is in the place of the channel. */
    uint64_t order;
    bool is_persistent, is_active, is_listed, is_recorded, was_cancelled;
} mpi_request;

mpi_handler handle_completion, handle_start, handle_cancel, handle_request_free;

void add_request(mpi_request request);
/* Receives that were posted on a channel before this order have had the earlier messages. Marks
 * them as recorded, and returns how many were not. */
size_t take_earlier_receives(uint64_t channel, uint64_t order);

#pragma GCC visibility pop

#endif
