/* Names the places of one module. naming.c opens the module and says what went wrong. */
#ifndef LOAD_PLACES_H
#define LOAD_PLACES_H

#include "reader/index/trace.h"
#include "symbols/binary.h"

/* What has been looked up. Zero it. */
typedef struct place_cache {
    wispi_map firsts;   /* By address: its first frame, plus one. */
    wispi_array frames; /* symbol. One with no name follows each address's last. */
} place_cache;

/* One that was stored as module+offset does too: a debug file may have come since. */
bool wants_name(const wispi_trace *trace, const wispi_place *place);
void name_place(place_cache *cache, binary *file, wispi_trace *trace, wispi_place *place);
void free_place_cache(place_cache *cache);

/* As a site with its name, file and line. */
wispi_site_info intern_symbol(wispi_trace *trace, const symbol *found);

#endif
