/* Tells the recorder of each dlclose, after which an address may mean another function. */
#include "probes/interpose.h"

unsigned libraries_closed;

int close_library(void *library)
{
    static any_function *next;
    return ((int (*)(void *))next_function(&next, "dlclose"))(library);
}

EXPORTED int dlclose(void *library)
{
    wispi_unloading(1);
    int result = close_library(library);
    WISPI_ADD(&libraries_closed, 1u);
    wispi_unloading(-1);
    forget_unloaded_code();
    return result;
}

__attribute__((constructor)) static void announce(void)
{
    wispi_unloading(0);
}
