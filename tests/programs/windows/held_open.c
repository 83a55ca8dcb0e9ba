/* SHARING: records four times, and holds trace.wisp.old open, as a viewer would. */
#include <windows.h>

#include "../scenario.h"
#include "wisp.h"

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    for (int run = 0; run < 4; run++) {
        CHECK(wisp_start(NULL) == WISP_OK);
        WISP_MARK("run %d", run);
        CHECK(wisp_stop() == WISP_OK);
        if (run == 1)
            CHECK(CreateFileA("trace.wisp.old", FILE_READ_DATA, strtoul(argv[1], NULL, 10), NULL,
                              OPEN_EXISTING, 0, NULL) != INVALID_HANDLE_VALUE);
    }
    return 0;
}
