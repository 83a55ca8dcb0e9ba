/* The files that a profiled process had mapped, for a profile that has only addresses. */
#ifndef PROFILES_MAPPINGS_H
#define PROFILES_MAPPINGS_H

#include "import/profiles/builder.h"
#include "symbols/binary.h"

typedef struct mapped_file {
    uint64_t start, end, offset;
    char *path, *build_id; /* The id may be empty. */
    binary *file;
    uint32_t module; /* Once it has been looked for. */
} mapped_file;

/* The mapping may be NULL. */
uint32_t location_at(profile_builder *profile, mapped_file *mapping, uint64_t address);
/* Takes an array of mapped_file. */
void free_mappings(wispi_array *mappings);

#endif
