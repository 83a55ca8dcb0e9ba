#include "serve/client.h"

#ifndef _WIN32

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/in.h>
#include <sys/socket.h>

enum { MAX_SEARCHED = 1 << 16 };

static bool has_port(int handle, bool is_peer, int port)
{
    struct sockaddr_in address = {0};
    socklen_t size = sizeof address;
    int error = is_peer ? getpeername(handle, (struct sockaddr *)&address, &size)
                        : getsockname(handle, (struct sockaddr *)&address, &size);
    return !error && address.sin_family == AF_INET && ntohs(address.sin_port) == port;
}

/* The system gives out the lowest handle that is free, so the search is short. */
int find_client(int own_port, int client_port)
{
    for (int handle = 0; handle < MAX_SEARCHED; handle++)
        if (has_port(handle, true, client_port) && has_port(handle, false, own_port))
            return handle;
    return -1;
}

bool has_hung_up(int client)
{
    char byte;
    ssize_t got = client < 0 ? 1 : recv(client, &byte, 1, MSG_PEEK | MSG_DONTWAIT);
    return !got || (got < 0 && errno == ECONNRESET);
}

#else

int find_client(int own_port, int client_port)
{
    (void)own_port, (void)client_port;
    return -1;
}

bool has_hung_up(int client)
{
    (void)client;
    return false;
}

#endif
