/* A plug-in with a private copy of the recorder. */
#define WISP_IMPLEMENTATION
#include "wisp.h"

__attribute__((visibility("default"))) void visit(void (*inside)(void))
{
    WISP_SCOPE("plugin");
    WISP_BEGINF("call %d", 1);
    inside();
    WISP_ARG_INT("key", 1);
    WISP_END();
}
