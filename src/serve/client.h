/* Tells whether a client still waits for its answer. civetweb neither does that, nor gives out a
 * connection's socket. */
#ifndef SERVE_CLIENT_H
#define SERVE_CLIENT_H

#include <stdbool.h>

/* Returns this process's socket between these two ports of the loopback address, or -1. */
int find_client(int own_port, int client_port);
/* Has the client closed its end? Always false for -1. */
bool has_hung_up(int client);

#endif
