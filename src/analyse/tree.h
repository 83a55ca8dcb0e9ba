/* By which paths did the time go? */
#ifndef ANALYSE_TREE_H
#define ANALYSE_TREE_H

#include "analyse/cutoffs.h"
#include "analyse/paths.h"

typedef struct tree_request {
    paths_request paths; /* Its stacks are samples. */
    cutoffs limits;
    bool bottom_up;
} tree_request;

void show_tree(output *out, const tree_request *request);

#endif
