/* Finishes a read or a write that our stop has cut short. Without a signal, a blocking write to a
 * pipe or a socket writes all its bytes, and many programs count on that. So while the thread is
 * stopped, we move the rest between its memory and its file. */
#ifndef PROC_TRANSFERS_H
#define PROC_TRANSFERS_H

#include "capture/proc/proc_files.h"

#include <poll.h>

typedef struct transfer transfer;

/* Takes a call that has returned `done`. Returns NULL if it could have done so without us. */
transfer *begin_transfer(uint32_t pid, uint32_t tid, const system_call *call, uint64_t done);
/* Moves one more piece without blocking, and returns its size. */
uint64_t advance_transfer(transfer *rest);
/* After that gave zero: would the call itself go on waiting? */
bool can_go_further(const transfer *rest);
struct pollfd what_transfer_awaits(const transfer *rest);
void free_transfer(transfer *rest);

#endif
