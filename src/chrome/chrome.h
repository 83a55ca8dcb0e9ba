/* Writes Chrome's JSON so that both Perfetto and Trace Compass read it rightly.
 * docs/analysis/export.md lists the rules and their reasons. */
#ifndef WISPI_CHROME_H
#define WISPI_CHROME_H

#include "chrome/arrows.h"
#include "chrome/frames.h"
#include "chrome/viewers.h"

/* Output goes in whole blocks where it can, which Linux caches in fewer and larger pieces. */
enum { WISPI_CHROME_BLOCK = 256 * 1024, WISPI_CHROME_BUFFER = WISPI_CHROME_BLOCK + 32 * 1024 };

/* Lanes that no trace has, for a track's rows of another sort. */
#define WISPI_SAMPLE_LANE (WISPI_NONE - 1)
#define WISPI_COUNTER_LANE (WISPI_NONE - 2)

/* JSON that is written again and again. */
typedef struct wispi_phrase {
    size_t start, size; /* Among the phrases. */
} wispi_phrase;

typedef struct wispi_chrome {
    const wispi_trace *trace;
    wispi_output *write;
    void *context;
    bool for_compass; /* Where the viewers differ, suit Trace Compass. */
    bool failed, has_events, has_arguments;
    char *at;
    wispi_array buffer; /* `write` may exchange it for another as large. */
    int64_t last_time;
    uint64_t ties; /* Earlier events at that time. */
    /* How an event begins, up to the whole microseconds of the last time. */
    char stamp[48];
    size_t stamp_size;
    uint64_t stamped_time;

    wispi_array phrases;   /* Bytes. */
    wispi_array titles;    /* wispi_phrase, by site: for a begin, then for an end. */
    wispi_array pids;      /* uint32_t, by process */
    wispi_array rows;      /* wispi_phrase: how each row's events name it. */
    wispi_array tids;      /* uint32_t, by track: of the fibers that are not among the rows. */
    wispi_map row_numbers; /* By lane and track, plus one. */
    wispi_map frame_rows;  /* By process and set, plus one. */
    uint64_t last_row_key;
    wispi_phrase last_row;
    wispi_viewer_ids ids;
    wispi_frame_slices frames;
    char scratch[WISPI_MAX_RENDERED];
} wispi_chrome;

WISPI_INTERNAL void wispi_chrome_begin(wispi_chrome *chrome, const wispi_trace *trace,
                                       bool for_compass, wispi_output *write, void *context);
/* A wispi_tipped_output, whose context is the writer. */
WISPI_INTERNAL void wispi_chrome_event(void *context, const wispi_event *event,
                                       const wispi_tip *tips, size_t count);
/* A finite number at the event's time, on its row. */
WISPI_INTERNAL void wispi_chrome_counter(wispi_chrome *chrome, const wispi_event *event,
                                         wispi_string name, const char *key, wispi_value value);
/* Frees the writer, and returns false if any write failed. */
WISPI_INTERNAL bool wispi_chrome_end(wispi_chrome *chrome);

#endif
