/* What the files of the Chrome writer share. */
#ifndef WISPI_CHROME_WRITING_H
#define WISPI_CHROME_WRITING_H

#include "chrome/chrome.h"

/* Every string makes sure of room for itself and for this much punctuation and numbers after it. */
enum { WISPI_CHROME_SLACK = 512, WISPI_LONGEST_ESCAPE = 6, WISPI_SHORT_PHRASE = 32 };

/* ---- json.c ---- */

/* Writes up to a block, and so leaves room for one. */
WISPI_INTERNAL void wispi_flush_json(wispi_chrome *chrome);
WISPI_INTERNAL void wispi_put_number(wispi_chrome *chrome, uint64_t number);
WISPI_INTERNAL void wispi_put_string(wispi_chrome *chrome, wispi_string text);
WISPI_INTERNAL void wispi_put_name(wispi_chrome *chrome, uint32_t string);
WISPI_INTERNAL void wispi_put_json_value(wispi_chrome *chrome, wispi_value value);
/* Moves what was put since `start`, with no flush between, from the output to the phrases. */
WISPI_INTERNAL wispi_phrase wispi_keep_phrase(wispi_chrome *chrome, char *start);
/* Ends a time that equals the last. */
WISPI_INTERNAL char *wispi_put_tie(wispi_chrome *chrome, char *at);
WISPI_INTERNAL void wispi_stamp_time(wispi_chrome *chrome, int64_t time);

/* ---- rows.c ---- */

/* Returns a row that is not cached, and first announces it if it is new. The phrase may last only
 * until the next is kept. */
WISPI_INTERNAL wispi_phrase wispi_make_row(wispi_chrome *chrome, uint32_t track, uint32_t lane,
                                           int64_t time);
WISPI_INTERNAL wispi_phrase wispi_row_of_frames(wispi_chrome *chrome, const wispi_frame_step *step);

WISPI_INLINE wispi_phrase wispi_row_of(wispi_chrome *chrome, const wispi_event *event)
{
    uint64_t key = wispi_key(event->lane, event->track);
    if (key != chrome->last_row_key || !chrome->last_row.size) {
        uint32_t number = wispi_map_get(&chrome->row_numbers, key);
        wispi_phrase row = number ? *WISPI_AT(wispi_phrase, chrome->rows, number - 1)
                                  : wispi_make_row(chrome, event->track, event->lane, event->time);
        chrome->last_row_key = key;
        chrome->last_row = row;
    }
    return chrome->last_row;
}

#define WISPI_PUT(chrome, literal) wispi_put(chrome, literal, sizeof(literal) - 1)

WISPI_INLINE void wispi_put(wispi_chrome *chrome, const char *bytes, size_t size)
{
    WISPI_MEMCPY(chrome->at, bytes, size);
    chrome->at += size;
}

WISPI_INLINE void wispi_need(wispi_chrome *chrome, size_t size)
{
    size_t used = (size_t)(chrome->at - (char *)chrome->buffer.items);
    if (WISPI_UNLIKELY(used + size + WISPI_CHROME_SLACK > WISPI_CHROME_BUFFER))
        wispi_flush_json(chrome);
}

WISPI_INLINE void wispi_put_phrase(wispi_chrome *chrome, wispi_phrase phrase)
{
    const char *bytes = WISPI_AT(const char, chrome->phrases, phrase.start);
    wispi_need(chrome, phrase.size);
    if (phrase.size <= WISPI_SHORT_PHRASE) /* A fixed size is a few moves, and there is slack. */
        WISPI_MEMCPY(chrome->at, bytes, WISPI_SHORT_PHRASE);
    else
        WISPI_MEMCPY(chrome->at, bytes, phrase.size);
    chrome->at += phrase.size;
}

/* Writes an event's start, up to the third decimal of its time, and returns where that ends. */
WISPI_INLINE char *wispi_put_head(wispi_chrome *chrome, char phase, int64_t time)
{
    enum { phase_place = sizeof ",\n{\"ph\":\"" - 1 };
    unsigned ns;
    char *at;
    if (WISPI_UNLIKELY((uint64_t)time - chrome->stamped_time >= 1000))
        wispi_stamp_time(chrome, time);
    ns = (unsigned)((uint64_t)time - chrome->stamped_time);
    wispi_need(chrome, 0);
    at = chrome->at;
    WISPI_MEMCPY(at, chrome->stamp, sizeof chrome->stamp);
    at[phase_place] = phase;
    at += chrome->stamp_size;
    at[0] = (char)('0' + ns / 100);
    at[1] = (char)('0' + ns / 10 % 10);
    at[2] = (char)('0' + ns % 10);
    return at + 3;
}

/* Both viewers multiply a double by 1000; one rounds and one truncates. A fourth decimal of 2 makes
 * both exact. */
WISPI_INLINE void wispi_open_event(wispi_chrome *chrome, char phase, int64_t time, wispi_phrase row)
{
    char *at = wispi_put_head(chrome, phase, time);
    if (WISPI_UNLIKELY(!chrome->has_events))
        *chrome->at = '[';
    *at = '2';
    if (WISPI_UNLIKELY(time == chrome->last_time && chrome->has_events)) {
        chrome->at = wispi_put_tie(chrome, at);
    } else {
        chrome->at = at + 1;
        chrome->ties = 0;
    }
    chrome->has_events = true;
    chrome->last_time = time;
    wispi_put_phrase(chrome, row);
}

#endif
