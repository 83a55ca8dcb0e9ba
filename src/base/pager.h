/* Keeps paged arrays (util/paged.h) within a budget of memory, by moving the pages that were not
 * used lately to a temporary file. No file is made while all of them fit. */
#ifndef BASE_PAGER_H
#define BASE_PAGER_H

#include "base/status.h"
#include "util/paged.h"

/* The budget is in bytes. Errors go to the status, and the pager gives up once that should stop. */
wispi_pager *open_pager(size_t budget, work_status *status);
/* The arrays must be freed first. */
void close_pager(wispi_pager *pager);

#endif
