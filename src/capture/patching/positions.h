/* Arguments that --args names by position, as in `query@sql=2:str@result:int`. */
#ifndef PATCHING_POSITIONS_H
#define PATCHING_POSITIONS_H

#include "format/patch_plan.h"
#include "util/containers.h"

/* Takes the text from the first @ on, and adds planned_argument items. Their places are positions
 * from zero among their kind. Returns NULL, or why it cannot be read. */
const char *add_positions(wispi_array *arguments, wispi_string fields);

/* For a function of which nothing is known. */
#define ALL_REGISTERS "@1@2@3@4@5@6@result"

/* Turns a position into a register or a place on the stack. */
planned_argument place_argument(planned_argument argument, bool is_arm64);

#endif
