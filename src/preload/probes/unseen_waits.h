#ifndef PROBES_UNSEEN_WAITS_H
#define PROBES_UNSEEN_WAITS_H

/* Runtimes spin while they wait. If one is loaded that no probe watches, the trace says so. */
void note_unseen_waits(void);

/* The same, with the reason. */
void tell_of_unseen_waits(const char *why);

#endif
