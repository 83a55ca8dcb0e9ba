/* The smallest back end that is of use. */
#include <stdio.h>

#define WISP_ON_BEGIN(source, text) printf("%s{ ", text)
#define WISP_ON_END() printf("} ")
