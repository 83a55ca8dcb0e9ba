/* Numbers the frames of each set. An end carries its frame's start, so it can be read alone. */
#include "recorder/core/process.h"

typedef struct wispi_frame_set {
    uint64_t begun;
    uint64_t start;  /* The open frame's tick plus one, or zero if none is being recorded. */
    uint32_t serial; /* Of the recording that these belong to. */
} wispi_frame_set;

WISPI_PRIVATE wispi_frame_set *wispi_frame_set_of(const wisp_site *site, uint32_t serial)
{
    wisp_site model = {0, 0, 0, WISPI_KEY_FRAME_SET, 0, site->name_size, site->name, NULL, NULL};
    wisp_site *key = wispi_intern_site(&model, 0, 0, sizeof(wispi_frame_set));
    wispi_frame_set *set = key ? (wispi_frame_set *)wispi_site_extra(key) : NULL;
    if (set && WISPI_LOAD(&set->serial) != serial && WISPI_SWAP(&set->serial, serial) != serial) {
        WISPI_STORE(&set->begun, UINT64_C(0));
        WISPI_STORE(&set->start, UINT64_C(0));
    }
    return set;
}

WISPI_PRIVATE bool wispi_end_frame(wispi_stream *stream, wispi_frame_set *set, wisp_site *site)
{
    uint64_t start = WISPI_SWAP(&set->start, UINT64_C(0));
    wispi_value values[2];
    values[0] = wispi_uint(WISPI_LOAD(&set->begun) - 1);
    values[1] = wispi_uint(start - 1);
    if (!start)
        return false;
    if (wispi_define_site(stream, site))
        return wispi_write(stream, WISPI_FRAME_END, site->id, values, 2);
    wispi_count_lost(stream, 1);
    return false;
}

WISPI_INTERNAL void wispi_host_frame(wisp_site *site, int ends, int begins)
{
    wispi_stream *stream = site ? wispi_enter(WISPI_TOKEN_NONE) : NULL;
    wispi_frame_set *set = stream ? wispi_frame_set_of(site, stream->recording->serial) : NULL;
    if (set) {
        wispi_site_state state = begins ? wispi_check_site(stream, site) : WISPI_SITE_OFF;
        bool ended = ends && wispi_end_frame(stream, set, site);
        /* Frames that are skipped keep their numbers. */
        wispi_value number = wispi_uint(WISPI_ADD(&set->begun, (uint64_t)(begins != 0)) - 1);
        uint32_t kind =
            ended ? (uint32_t)WISPI_FRAME_BEGIN | WISPI_AT_ONCE : (uint32_t)WISPI_FRAME_BEGIN;
        bool begun = state == WISPI_SITE_ON && wispi_write(stream, kind, site->id, &number, 1);
        if (begins)
            WISPI_STORE(&set->start, begun ? stream->writer.last + 1 : 0);
        if (state == WISPI_SITE_UNWRITABLE)
            wispi_count_lost(stream, 1);
    }
    if (stream)
        wispi_leave(stream);
    else if (site)
        wispi_count_unattached(1);
}
