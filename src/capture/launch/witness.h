/* Nothing in a signal says whether it was sent to a process or to its group. So a second process
 * stands in our group, and what reaches it too was sent to the group. It is for POSIX systems. */
#ifndef LAUNCH_WITNESS_H
#define LAUNCH_WITNESS_H

#include <stdbool.h>
#include <sys/types.h>

/* Call it with all signals blocked, and none ignored. Returns 0 or an error. */
int start_witness(pid_t program, char *const *command);
void stop_witness(void);
bool is_witness(pid_t process);
pid_t witness_id(void);

/* Has the group had this signal? Each one is told of once, and by then we have had it too. */
bool was_witnessed(int number);

/* Until the next question, the witness sends us SIGCONT whenever the program is not stopped. */
void wake_with_program(void);

/* Removes one blocked signal from those that wait for this process. Returns whether it was there.
 */
bool take_pending(int number);

#endif
