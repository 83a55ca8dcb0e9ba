#include "symbols/servers.h"

#include "base/message.h"
#include "base/system.h"

#include <stdlib.h>

#define SERVERS_VARIABLE "DEBUGINFOD_URLS"

static bool are_allowed;

static bool are_named(void)
{
    const char *servers = getenv(SERVERS_VARIABLE);
    return servers && *servers;
}

void allow_debug_servers(void)
{
    if (!are_allowed && !are_named())
        say("warning: --debuginfod has no server to ask, since " SERVERS_VARIABLE " names none");
    are_allowed = true;
}

/* To remove it would move the other variables under threads that are reading them. */
static void empty_variable(void)
{
    if (!are_allowed && are_named())
        set_variable(SERVERS_VARIABLE, "");
}

void hide_debug_servers(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, empty_variable);
}
