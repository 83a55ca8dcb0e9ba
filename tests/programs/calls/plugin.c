/* A plug-in with a span, a constructor and a destructor. */
#include "cases.h"
#include "wisp.h"

__attribute__((constructor)) static void load(void)
{
    leaf();
}
__attribute__((destructor)) static void unload(void)
{
    leaf();
}

__attribute__((visibility("default"))) void visit(void (*inside)(void))
{
    WISP_SCOPE("plugin");
    WISP_BEGINF("call %d", 1);
    inside();
    WISP_END();
}
