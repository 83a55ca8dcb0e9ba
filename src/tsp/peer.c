/* Any user of this machine can connect, and the protocol has no token. */
#include "tsp/tsp.h"

#ifdef CAN_SERVE_TSP

#include <stdlib.h>
#include <unistd.h>

/* A line has: a number, the two ends as ADDRESS:PORT, the state, four more words, the user, another
 * word, and the inode. A socket that has been closed has inode 0, and seems to be root's. */
static bool is_ours(char *line, const char *client, const char *server)
{
    enum { words = 10, user = 7, inode = 9, end_size = sizeof "0100007F:1F90" - 1 };
    char *word[words], *rest;
    for (size_t i = 0; i < words; i++)
        if (!(word[i] = strtok_r(i ? NULL : line, " ", &rest)))
            return false;
    size_t size = strlen(word[1]);
    bool is_v4 = size == end_size || !strncmp(word[1], "0000000000000000FFFF0000", size - end_size);
    return size >= end_size && size == strlen(word[2]) && is_v4 &&
           !strcmp(word[1] + size - end_size, client) &&
           !strcmp(word[2] + size - end_size, server) && strtoul(word[inode], NULL, 10) &&
           strtoul(word[user], NULL, 10) == geteuid();
}

bool is_own_user(int own_port, int client_port)
{
    static const char *const tables[] = {"/proc/net/tcp", "/proc/net/tcp6"};
    char client[32], server[32], line[512];
    bool is_found = false;
    snprintf(client, sizeof client, "0100007F:%04X", client_port);
    snprintf(server, sizeof server, "0100007F:%04X", own_port);
    for (size_t i = 0; i < WISPI_COUNT(tables) && !is_found; i++) {
        FILE *table = fopen(tables[i], "re");
        while (table && !is_found && fgets(line, sizeof line, table))
            is_found = is_ours(line, client, server);
        if (table)
            fclose(table);
    }
    return is_found;
}

#endif
