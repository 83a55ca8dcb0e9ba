/* Accounts for the memory of the process that had the most. */
#ifndef REPORT_RESIDENT_H
#define REPORT_RESIDENT_H

#include "model/heap/heap_tallies.h"
#include "table/table.h"

void put_resident(output *out, const heap_tallies *found);

#endif
