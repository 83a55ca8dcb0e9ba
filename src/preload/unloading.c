/* Tells the recorder of each dlclose, after which an address may mean another function. */
#include "preload/interpose.h"

#include <dlfcn.h>

unsigned libraries_closed;

EXPORTED int dlclose(void *library)
{
    wispi_unloading(1);
    int result = NEXT(dlclose)(library);
    WISPI_ADD(&libraries_closed, 1u);
    wispi_unloading(-1);
    forget_unloaded_code();
    return result;
}

__attribute__((constructor)) static void announce(void)
{
    wispi_unloading(0);
}
