/* Each rank passes batches of messages to the next: ring_of_ranks RANKS MESSAGES */
#include "synthetic_mpi.h"

#include <stdlib.h>

enum { BATCH = 50 };

int main(int count, char **arguments)
{
    int ranks = count > 2 ? (int)strtol(arguments[1], NULL, 10) : 1, status[STATUS_WORDS];
    long batches = count > 2 ? strtol(arguments[2], NULL, 10) / ranks / BATCH : 0;
    int rank = start_ranks(ranks);
    MPI_Init(NULL, NULL);
    for (; batches; batches--) {
        for (int tag = 0; tag < BATCH; tag++)
            MPI_Send(NULL, 1, 0, (rank + 1) % ranks, tag, WORLD);
        for (int tag = 0; tag < BATCH; tag++)
            MPI_Recv(NULL, 1, 0, (rank + ranks - 1) % ranks, tag, WORLD, status);
    }
    return MPI_Finalize();
}
