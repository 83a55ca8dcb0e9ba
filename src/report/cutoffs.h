/* Which rows of a tree are too small or too deep to show? */
#ifndef REPORT_CUTOFFS_H
#define REPORT_CUTOFFS_H

#include "table/table.h"

/* All zeros cuts nothing. */
typedef struct cutoffs {
    double percent;
    int64_t ns;
    size_t levels;
} cutoffs;

/* Cut-offs at work on one tree. */
typedef struct pruning {
    cutoffs limits;
    uint64_t whole; /* The time that is 100%. */
    bool cut_by_percent, cut_by_time, cut_by_depth;
} pruning;

/* If it does not, the row and all that is under it are taken as left out. */
bool keeps_row(pruning *cuts, uint64_t ns, size_t depth);

/* Says what was left out, if anything, and how to see it. Returns whether anything was. */
bool put_cuts(output *out, const pruning *cuts);

#endif
