/* What a timeline draws: spans, points and values, and the choice among those that share a cell. */
#ifndef ZOOM_ITEMS_H
#define ZOOM_ITEMS_H

#include "reader/events/walk.h"

/* After each: what its row's owner and detail are, and what its items' sites and values are. */
typedef enum {
    ROW_SPANS,   /* A track and a lane. Async spans all have lane 0, and their lane as depth. */
    ROW_MARKS,   /* A track. The value is WISPI_MARK or WISPI_NOTE. */
    ROW_SAMPLES, /* A track. The value is the stack. */
    ROW_STATES,  /* A track. The value is the core, and the flags are a thread_state. */
    ROW_ARROWS,  /* A track. A tail has depth 0 and a head 1. See arrow_tip. */
    ROW_LOST,    /* A track. The value is how many events. */
    ROW_FRAMES,  /* A process and the set's name. The value is the frame's number. */
    ROW_CORE,    /* One of the trace's sources and a core. The value is the track. */
    ROW_COUNTER, /* A process and a name. The value is a double's bits. */
    ROW_HEAP,    /* A process and a pool's name. The same. */
    ROW_KIND_COUNT
} row_kind;

typedef enum { STATE_RUNNING, STATE_PREEMPTED, STATE_BLOCKED } thread_state;

/* A cell of a counter keeps three items, at these depths. */
enum { GREATEST, LEAST, LATEST, COUNTER_DEPTHS };

enum { DEEPEST_SHOWN = 1024 };

static inline bool has_values(row_kind kind)
{
    return kind >= ROW_COUNTER;
}

typedef struct zoom_item {
    int64_t start, end;
    uint64_t value;
    uint32_t site;
    uint32_t text_at;
    uint16_t
        text_size; /* Its values for wispi_label, among its set's bytes, or else its details. */
    uint16_t depth;
    uint16_t flags; /* A span's. */
} zoom_item;

/* A flag beside those of a span: it has arguments, so its text is all of its details. */
enum { HAS_DETAILS = 1 << 15 };

/* Zero it. */
typedef struct item_set {
    wispi_array items; /* zoom_item */
    wispi_array bytes;
} item_set;

void set_text(item_set *set, zoom_item *item, wispi_bytes values);
void set_span_text(item_set *set, zoom_item *item, wispi_bytes details);
void add_item(item_set *set, zoom_item item, wispi_bytes values);
void empty_items(item_set *set);
void free_items(item_set *set);

static inline wispi_bytes text_of_item(const item_set *set, const zoom_item *item)
{
    const unsigned char *at =
        item->text_size ? (unsigned char *)set->bytes.items + item->text_at : NULL;
    return (wispi_bytes){at, at ? at + item->text_size : NULL};
}

static inline wispi_bytes values_of_item(const item_set *set, const zoom_item *item)
{
    wispi_bytes text = text_of_item(set, item);
    wispi_bytes values = text.at && item->flags & HAS_DETAILS ? wispi_begin_values(text) : text;
    return values.at == values.end ? (wispi_bytes){0} : values;
}

static inline double number_of_item(const zoom_item *item)
{
    return wispi_to_double(wispi_number(WISPI_FLOAT, item->value));
}

/* An arrow is an item at each of its ends, with this as its text. */
typedef struct arrow_tip {
    int64_t other_time;
    uint32_t other_track;
    uint32_t depth, other_depth; /* How many spans are open there. */
    int64_t span_start;          /* Of the span that this end belongs to. */
    uint32_t name;               /* A string. */
    uint32_t kind;               /* WISPI_WRITE, WISPI_SEND or WISPI_WAKE. */
} arrow_tip;

void add_tip(item_set *set, int64_t time, bool is_head, const arrow_tip *tip);
/* False if the index does not fit the trace. */
bool read_tip(const wispi_trace *trace, const item_set *set, const zoom_item *item, arrow_tip *tip);

/* These add to what is there. Decoding gives false for bytes that encoding cannot have made. */
void encode_items(const item_set *set, wispi_array *bytes);
bool decode_items(wispi_bytes bytes, item_set *set);

#endif
