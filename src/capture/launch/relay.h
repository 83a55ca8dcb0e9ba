/* Gives the program the signals that reach us in its stead, and none that it has had itself. It is
 * for POSIX systems. */
#ifndef LAUNCH_RELAY_H
#define LAUNCH_RELAY_H

#include <signal.h>
#include <stdbool.h>

/* From one to the other, the caller keeps all signals blocked. */
void start_relay(pid_t program);
void stop_relay(void);

/* Waits a moment at most, and less if a signal comes. SIGCHLD may be left to another thread. */
void relay_signals(bool hears_of_children);
bool has_signals_to_relay(void);

/* Has a signal come that asks us to end? This goes on after the relay has stopped. */
bool had_signal_to_end(void);

#endif
