/* Just enough of MPICH's binary interface for a thousand ranks on a small machine. A message has no
 * bytes, and a rank hears only from the one before it. */
#ifndef SYNTHETIC_MPI_H
#define SYNTHETIC_MPI_H

enum { WORLD = 0x44000000, STATUS_WORDS = 5 };

/* Forks the ranks, and returns in each of them with its number. The caller only waits for them. */
int start_ranks(int count);

int MPI_Init(int *count, char ***arguments);
int MPI_Send(const void *bytes, int count, int type, int to, int tag, int comm);
int MPI_Recv(void *bytes, int count, int type, int from, int tag, int comm, int *status);
int MPI_Finalize(void);

#endif
