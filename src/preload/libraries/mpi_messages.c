/* MPI's sends, receives and probes. */
#include "preload/libraries/mpi.h"

/* Every MPI sends a smaller message without its receiver. */
enum { MOST_EAGER_BYTES = 4000, MAX_PROBED = 64, ANY_TAG = -1 };

/* Where the arguments of a plain send or receive are. The last is a status or a request. */
enum { COUNT = 1, TYPE, PEER, TAG, COMM, RESULT };

static wisp_site message_site = MPI_FLOW("MPI message", 0);
static wisp_site ready_site = MPI_FLOW("MPI receiver", 0);
static wisp_site bytes_site = PROBE_SITE("bytes", "mpi", 0);

/* The channels whose next message a probe has found, and so recorded. */
static uint64_t probed[MAX_PROBED];
static uint32_t probed_count;

typedef struct status_room {
    uint64_t words[MAX_STATUS_SIZE / sizeof(uint64_t)];
} status_room;

static uint64_t key_of_rank(int32_t rank)
{
    return (world.job & 0xffff) << 24 ^ (uint32_t)rank;
}

static outgoing describe_message(const mpi_call *call, const communicator *comm)
{
    const word *words = call->words;
    int64_t count = call->is_large ? (int64_t)words[COUNT] : (int32_t)words[COUNT], size = 0;
    outgoing message = {.to = rank_in_world(comm, (int32_t)words[PEER])};
    if (message.to < 0)
        return message;
    if (count > 0)
        world.type_size(words[TYPE], &size);
    message.channel = channel_of(comm, world.rank, message.to, (int32_t)words[TAG]);
    message.bytes = size > 0 ? (uint64_t)count * (uint64_t)size : 0;
    message.may_wait = message.to != world.rank && !(call->detail & BUFFERED) &&
                       (call->detail & SYNCHRONOUS || message.bytes > MOST_EAGER_BYTES);
    return message;
}

void record_send(const outgoing *message)
{
    if (message->to < 0)
        return;
    record_numbers(WISPI_SEND, &message_site, AT_LAST_EVENT,
                   (const uint64_t[]){message->channel, message->bytes, (uint64_t)message->to}, 3);
    record_number(WISPI_WORK, &bytes_site, AT_LAST_EVENT, message->bytes);
}

/* A send that waits for this rank goes on from here. */
void record_ready(void)
{
    record_number(WISPI_WRITE, &ready_site, AT_LAST_EVENT, key_of_rank(world.rank));
}

void record_sent(mpi_call *call, const outgoing *message)
{
    if (message->may_wait)
        record_taking(call, WISPI_READ, &ready_site, key_of_rank(message->to));
}

/* Returns whether a probe had found the channel's next message. `stays` says if it still has. */
static bool exchange_probed(uint64_t channel, bool stays, bool *is_noted)
{
    uint32_t i = 0;
    lock_tables();
    while (i < probed_count && probed[i] != channel)
        i++;
    bool was_probed = i < probed_count;
    *is_noted = i < MAX_PROBED;
    if (was_probed && !stays)
        probed[i] = probed[--probed_count];
    else if (!was_probed && stays && *is_noted)
        probed[probed_count++] = channel;
    unlock_tables();
    return was_probed;
}

/* The reader ties each receive to the oldest send that is left. So the receives that were posted
 * earlier are recorded first, though the program has yet to complete them. */
static void record_arrival(mpi_call *call, const communicator *comm, const void *status,
                           uint64_t order, bool stays)
{
    const int32_t *source_and_tag =
        (const int32_t *)((const char *)status + world.abi.source_offset);
    int32_t from = rank_in_world(comm, source_and_tag[0]);
    bool is_noted = true;
    if (from < 0)
        return;
    uint64_t channel = channel_of(comm, from, world.rank, source_and_tag[1]);
    size_t count = take_earlier_receives(channel, order) + 1;
    if (WISPI_UNLIKELY(stays || WISPI_LOAD(&probed_count)))
        count -= exchange_probed(channel, stays, &is_noted) || (stays && !is_noted);
    while (count--)
        record_taking(call, WISPI_RECEIVE, &message_site, channel);
}

void record_received(mpi_call *call, const communicator *comm, const void *status, uint64_t order)
{
    record_arrival(call, comm, status, order, false);
}

/* The source and the tag of a wildcard are known only from a status. */
static const void *supply_status(mpi_call *call, size_t place, status_room *room)
{
    if (call->words[place] == world.abi.no_status)
        call->words[place] = (word)room;
    return (const void *)call->words[place];
}

int handle_send(mpi_call *call)
{
    outgoing message = describe_message(call, find_communicator(call->words[COMM]));
    bool is_persistent = call->detail & PERSISTENT;
    if (!is_persistent) {
        begin_call(call);
        record_send(&message);
    }
    int result = forward(call);
    if (!result && (is_persistent || (call->detail & NONBLOCKING && message.may_wait)))
        add_request((mpi_request){.handle = handle_at(call->words[RESULT], 0),
                                  .kind = SENDS,
                                  .message = message,
                                  .is_persistent = is_persistent});
    else if (!result)
        record_sent(call, &message);
    return end_call(call, result);
}

static void post_receive(const mpi_call *call, communicator *comm)
{
    int32_t peer = (int32_t)call->words[PEER], tag = (int32_t)call->words[TAG];
    int32_t from = rank_in_world(comm, peer);
    if (comm && peer != world.abi.no_process)
        add_request((mpi_request){.handle = handle_at(call->words[RESULT], 0),
                                  .kind = RECEIVES,
                                  .message.channel = from < 0 || tag == ANY_TAG
                                                         ? 0
                                                         : channel_of(comm, from, world.rank, tag),
                                  .comm = comm,
                                  .is_persistent = call->detail & PERSISTENT});
}

int handle_receive(mpi_call *call)
{
    communicator *comm = find_communicator(call->words[COMM]);
    bool blocks = !(call->detail & (NONBLOCKING | PERSISTENT));
    status_room room;
    const void *status = blocks ? supply_status(call, RESULT, &room) : NULL;
    if (!(call->detail & PERSISTENT)) {
        begin_call(call);
        record_ready();
    }
    int result = forward(call);
    if (!result && blocks)
        record_received(call, comm, status, UINT64_MAX);
    else if (!result)
        post_receive(call, comm);
    return end_call(call, result);
}

int handle_sendrecv(mpi_call *call)
{
    size_t comm_place = call->detail & REPLACES ? 7 : 10;
    const communicator *comm = find_communicator(call->words[comm_place]);
    outgoing message = describe_message(call, comm);
    status_room room;
    const void *status = supply_status(call, comm_place + 1, &room);
    begin_call(call);
    record_send(&message);
    record_ready();
    int result = forward(call);
    if (!result) {
        record_sent(call, &message);
        record_received(call, comm, status, UINT64_MAX);
    }
    return end_call(call, result);
}

/* It is the probe that waits for the message, so the edge ends here and not at the receive. */
int handle_probe(mpi_call *call)
{
    enum { PROBE_COMM = 2, PROBE_FLAG };
    const communicator *comm = find_communicator(call->words[PROBE_COMM]);
    bool polls = call->detail & POLLS, matches = call->detail & MATCHES;
    const int32_t *found = (const int32_t *)call->words[PROBE_FLAG];
    status_room room;
    const void *status = supply_status(call, (size_t)PROBE_FLAG + polls + matches, &room);
    if (!polls)
        begin_call(call);
    int result = polls ? poll_once(call, found) : forward(call);
    if (!result && (!polls || *found))
        record_arrival(call, comm, status, UINT64_MAX, !matches);
    return end_call(call, result);
}
