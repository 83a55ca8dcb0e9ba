/* What the files of the Chrome writer share. */
#ifndef WISPI_CHROME_WRITING_H
#define WISPI_CHROME_WRITING_H

#include "chrome/chrome.h"

typedef struct wispi_row {
    char text[48]; /* ,"pid":1,"tid":2 */
    size_t size;
} wispi_row;

#define WISPI_PUT(chrome, literal) wispi_put(chrome, literal, sizeof(literal) - 1)

WISPI_INLINE void wispi_put(wispi_chrome *chrome, const char *bytes, size_t size)
{
    WISPI_MEMCPY(chrome->at, bytes, size);
    chrome->at += size;
}

/* ---- chrome.c ---- */

WISPI_INTERNAL void wispi_put_number(wispi_chrome *chrome, uint64_t number);
WISPI_INTERNAL void wispi_put_string(wispi_chrome *chrome, wispi_string text);
WISPI_INTERNAL void wispi_put_name(wispi_chrome *chrome, uint32_t string);
WISPI_INTERNAL void wispi_open_event(wispi_chrome *chrome, char phase, int64_t time,
                                     const wispi_row *row);
/* Gives a row its ids and its name. A `tid` of zero gets a spare one. */
WISPI_INTERNAL void wispi_begin_row(wispi_chrome *chrome, wispi_row *row, uint32_t process,
                                    uint64_t tid, wispi_string name, int64_t time);
WISPI_INTERNAL const wispi_row *wispi_row_of(wispi_chrome *chrome, const wispi_event *event);
WISPI_INTERNAL void wispi_put_event(wispi_chrome *chrome, const wispi_event *event);

/* ---- arrows.c ---- */

/* Writes the events that were held back, and frees the arrows. */
WISPI_INTERNAL void wispi_close_arrows(wispi_chrome *chrome);

/* ---- frames.c ---- */

WISPI_INTERNAL void wispi_put_frame(wispi_chrome *chrome, const wispi_event *event);
/* Ends the frames that are open, and frees their rows. */
WISPI_INTERNAL void wispi_close_frame_rows(wispi_chrome *chrome);

#endif
