/* Records a mark, takes a snapshot for each argument, and prints the results. */
#include "wisp.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    WISP_MARK("secret");
    for (int i = 1; i < argc; i++)
        printf("%d\n", wisp_snapshot(argv[i]));
    return 0;
}
