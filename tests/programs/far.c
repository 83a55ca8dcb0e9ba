/* OFFSET: records as if its file had already grown this far, and takes a snapshot if asked. */
#include "scenario.h"
#include "wisp.h"

#include <fcntl.h>
#include <unistd.h>

enum { RESERVED_AT = 192 }; /* In the file's first page: the end of the space given out. */

int main(int argc, char **argv)
{
    uint64_t offset = strtoull(argv[1], NULL, 10);
    CHECK(!wisp_start(NULL));
    int file = open("trace.wisp", O_RDWR);
    CHECK(pwrite(file, &offset, sizeof offset, RESERVED_AT) == sizeof offset);
    for (int i = 0; i < 200000; i++) {
        WISP_SCOPE("span");
    }
    return argc > 2 ? wisp_snapshot(argv[2]) : 0;
}
