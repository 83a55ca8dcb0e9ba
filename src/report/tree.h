/* By which paths did the time or the memory go? */
#ifndef REPORT_TREE_H
#define REPORT_TREE_H

#include "report/common.h"
#include "report/cutoffs.h"
#include "report/profile.h"

typedef struct tree_request {
    profile_kind kind;
    paths_request paths;
    cutoffs limits;
    bool bottom_up;
} tree_request;

void show_tree(output *out, const tree_request *request);

#endif
