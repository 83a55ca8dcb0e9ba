#include "synthetic_mpi.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static struct {
    pthread_barrier_t all;
    sem_t inboxes[];
} * shared;
static int rank, ranks;

int start_ranks(int count)
{
    pthread_barrierattr_t between_processes;
    shared = mmap(NULL, sizeof *shared + (size_t)count * sizeof(sem_t), PROT_READ | PROT_WRITE,
                  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_barrierattr_init(&between_processes);
    pthread_barrierattr_setpshared(&between_processes, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&shared->all, &between_processes, (unsigned)count);
    for (ranks = 0; ranks < count; ranks++)
        sem_init(shared->inboxes + ranks, 1, 0);
    for (rank = 0; rank < count; rank++)
        if (!fork())
            return rank;
    while (wait(NULL) > 0)
        continue;
    exit(0);
}

int MPI_Init(int *count, char ***arguments)
{
    (void)count, (void)arguments;
    return pthread_barrier_wait(&shared->all) > 0;
}

int MPI_Finalize(void)
{
    return pthread_barrier_wait(&shared->all) > 0;
}

int MPI_Send(const void *bytes, int count, int type, int to, int tag, int comm)
{
    (void)bytes, (void)count, (void)type, (void)tag, (void)comm;
    return sem_post(shared->inboxes + to);
}

int MPI_Recv(void *bytes, int count, int type, int from, int tag, int comm, int *status)
{
    (void)bytes, (void)count, (void)type, (void)comm;
    status[2] = from;
    status[3] = tag;
    return sem_wait(shared->inboxes + rank);
}

/* What Wisp asks of any MPI. */
#define ANSWER(name, type, value)                                                                  \
    int name(int handle, __typeof__(type) *answer);                                                \
    int name(int handle, __typeof__(type) *answer)                                                 \
    {                                                                                              \
        (void)handle;                                                                              \
        *answer = value;                                                                           \
        return 0;                                                                                  \
    }
#define NOTHING(name)                                                                              \
    int name(void);                                                                                \
    int name(void)                                                                                 \
    {                                                                                              \
        return 0;                                                                                  \
    }

ANSWER(PMPI_Comm_rank, int, rank)
ANSWER(PMPI_Group_size, int, ranks)
ANSWER(PMPI_Type_size_x, long long, 8)
NOTHING(PMPI_Comm_group)
NOTHING(PMPI_Comm_test_inter)
NOTHING(PMPI_Comm_remote_group)
NOTHING(PMPI_Group_translate_ranks)
NOTHING(PMPI_Group_free)
NOTHING(PMPI_Query_thread)
NOTHING(PMPI_Test_cancelled)
NOTHING(MPIR_Dup_fn)
