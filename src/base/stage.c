/* Compiled once for each tool: with WISP_DISABLE, and for wisp-traced. */
#include "base/stage.h"

#include "wisp.h"

#include <string.h>

void begin_stage(const char *name)
{
    wisp_begin(wisp_site_create(name, strlen(name), NULL, 0, 0, NULL, 0));
}

void end_stage(void)
{
    wisp_end();
}
