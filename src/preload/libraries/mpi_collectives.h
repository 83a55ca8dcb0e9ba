/* MPI's collective calls, among them those that begin and end it and that make communicators. */
#ifndef LIBRARIES_MPI_COLLECTIVES_H
#define LIBRARIES_MPI_COLLECTIVES_H

#include "preload/libraries/mpi.h"

/* Who needs whom. */
enum { ALL_NEED_ALL, ALL_NEED_ROOT, ROOT_NEEDS_ALL };

/* The detail of a collective. `comm` is the place of its communicator: a root comes just before,
 * and a request after. `count` is that of a count which, if it is not zero, makes the call wait for
 * those that it needs. It is ALWAYS for a barrier, and MAYBE if no one count says so. */
enum { MAYBE = 14, ALWAYS = 15, STARTS_ONLY = 1 << 12 };
#define COLLECTIVE(needs, comm, count) ((needs) << 8 | (count) << 4 | (comm))

/* The detail of handle_new_communicator is the place of the new one. */
__attribute__((visibility("hidden"))) mpi_handler handle_collective, handle_new_communicator,
    handle_comm_free, handle_init, handle_finalize;

#endif
