/* MPI programs whose work and critical path are known, each of which checks its results: mpi SCENE
 */
#include "burn.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define CHECK(condition) ((condition) ? (void)0 : abort())

static int rank, ranks;
static char large[1 << 20];

/* Two ranks take turns, and `receive` is how each waits for its turn. */
static void take_turns(void (*receive)(int *turn))
{
    for (int turn = 0; turn < 10; turn++) {
        int given = turn;
        if (turn % 2 == rank) {
            burn(20);
            MPI_Send(&given, 1, MPI_INT, !rank, turn, WORLD);
        } else {
            given = -1;
            receive(&given);
            CHECK(given == turn);
        }
    }
}

static void by_wildcard(int *turn)
{
    MPI_Recv(turn, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
}

static void by_polling(int *turn)
{
    MPI_Request request;
    MPI_Irecv(turn, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request);
    for (int is_done = 0; !is_done;)
        MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
} /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker): a test that succeeds is a wait. */

static void by_probing(int *turn)
{
    MPI_Status status;
    MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    MPI_Probe(status.MPI_SOURCE, status.MPI_TAG, WORLD, &status);
    MPI_Recv(turn, 1, MPI_INT, status.MPI_SOURCE, status.MPI_TAG, WORLD, &status);
}

static void by_persistent(int *turn)
{
    MPI_Request requests[2] = {MPI_REQUEST_NULL};
    int which = -1;
    MPI_Recv_init(turn, 1, MPI_INT, !rank, MPI_ANY_TAG, WORLD, requests + 1);
    MPI_Start(requests + 1);
    MPI_Waitany(2, requests, &which, MPI_STATUS_IGNORE);
    CHECK(which == 1);
    MPI_Request_free(requests + 1);
}

/* The second receive is completed first, and it is the one that needs the late message. */
static void out_of_order(void)
{
    int numbers[2] = {1, 2};
    MPI_Request requests[2], never;
    if (!rank) {
        MPI_Send(numbers, 1, MPI_INT, 1, 0, WORLD);
        burn(100);
        MPI_Send(numbers + 1, 1, MPI_INT, 1, 0, WORLD);
        MPI_Send(numbers, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
        return;
    }
    MPI_Irecv(numbers, 1, MPI_INT, 0, 5, WORLD, &never);
    MPI_Cancel(&never);
    MPI_Wait(&never, MPI_STATUS_IGNORE);
    for (int i = 0; i < 2; i++)
        MPI_Irecv(numbers + i, 1, MPI_INT, 0, 0, WORLD, requests + i);
    MPI_Wait(requests + 1, MPI_STATUS_IGNORE);
    burn(100);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
}

static void late_receiver(void)
{
    if (rank) {
        burn(100);
        MPI_Recv(large, sizeof large, MPI_CHAR, 0, 0, WORLD, MPI_STATUS_IGNORE);
    } else {
        MPI_Send(large, sizeof large, MPI_CHAR, 1, 0, WORLD);
        burn(100);
    }
}

/* Each rank in turn is the one that works, and a collective of another kind follows. */
static void collectives(void)
{
    int number = 1, sum = 0;
    MPI_Request request;
    burn(rank == 0 ? 50 : 0);
    MPI_Bcast(&number, 1, MPI_INT, 0, WORLD);
    burn(rank == 1 ? 50 : 0);
    MPI_Reduce(&number, &sum, 1, MPI_INT, MPI_SUM, 2, WORLD);
    burn(rank == 2 ? 50 : 0);
    MPI_Iallreduce(&number, &sum, 1, MPI_INT, MPI_SUM, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    burn(rank == 3 ? 50 : 0);
    MPI_Barrier(WORLD);
    CHECK(sum == ranks);
}

/* The even and the odd ranks each exchange messages, with their order turned round. */
static void halves(void)
{
    MPI_Comm half;
    MPI_Request requests[2];
    int own = 0;
    MPI_Comm_split(WORLD, rank % 2, -rank, &half);
    MPI_Comm_rank(half, &own);
    for (int round = 0; round < 5; round++) {
        burn(round % 2 == own ? 20 : 10);
        MPI_Irecv(large, 100, MPI_DOUBLE, !own, 0, half, requests);
        MPI_Isend(large + 800, 10 + rank, MPI_DOUBLE, !own, 0, half, requests + 1);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Sendrecv_replace(&own, 1, MPI_INT, !own, 1, !own, 1, half, MPI_STATUS_IGNORE);
    MPI_Comm_free(&half);
}

/* There is under a microsecond of work between two probes. */
static void test_while_working(void)
{
    for (double end = used_ms() + 100; used_ms() < end;) {
        int is_found;
        for (int i = 0; i < 1500; i++)
            __asm__ volatile("");
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &is_found, MPI_STATUS_IGNORE);
    }
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*receive)(int *turn);
        void (*run)(void);
    } scenes[] = {{"wildcard", by_wildcard, NULL},      {"polling", by_polling, NULL},
                  {"probing", by_probing, NULL},        {"persistent", by_persistent, NULL},
                  {"order", NULL, out_of_order},        {"receiver", NULL, late_receiver},
                  {"collectives", NULL, collectives},   {"halves", NULL, halves},
                  {"working", NULL, test_while_working}};
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        if (!strcmp(arguments[1], scenes[i].name))
            scenes[i].run ? scenes[i].run() : take_turns(scenes[i].receive);
    return MPI_Finalize();
}
