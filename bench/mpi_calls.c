/* One rank that sends itself messages, with three calls for each: mpi_calls COUNT */
#include <mpi.h>
#include <stdlib.h>

int main(int count, char **arguments)
{
    int sent = 1, received = 0;
    MPI_Request request;
    MPI_Init(&count, &arguments);
    for (long left = count > 1 ? strtol(arguments[1], NULL, 10) / 3 : 0; left; left--) {
        MPI_Irecv(&received, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
        MPI_Send(&sent, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    return MPI_Finalize();
}
