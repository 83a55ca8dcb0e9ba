/* Follows a JSON text's tokens, and gathers them into events. */
#ifndef IMPORT_FIELDS_H
#define IMPORT_FIELDS_H

#include "import/importer.h"

enum { DEEPEST_JSON = 256, LONGEST_KEY = 256 };

typedef struct json_level {
    size_t key_size; /* Of the flattened key of the object or array itself. */
    uint64_t items;
    bool is_array;
} json_level;

typedef struct json_reader {
    importer *import;
    bool is_muted;  /* The tokens are not the file's. */
    bool is_trace;  /* It has shown itself to be one. */
    bool is_other;  /* It has shown itself not to be. */
    bool has_token; /* Since this was last cleared. */
    bool is_array, is_complete, in_event, event_has_keys;
    uint32_t depth;
    uint32_t event_depth; /* That of an event's keys, while the list of events is open. */
    uint32_t field, last_category;
    json_event event;
    json_event blank; /* Copying it is faster than the instruction that GCC zeroes one with. */
    wispi_builder key;
    char key_bytes[LONGEST_KEY];
    json_level levels[DEEPEST_JSON + 1];
} json_reader;

#if HAVE_YAJL
#include <yajl/yajl_parse.h>

/* Their context is a json_reader. */
extern const yajl_callbacks field_callbacks;
#endif

#endif
