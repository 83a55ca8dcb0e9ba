/* Decides whether a site is on, and writes its name before its first event. */
#include "recorder/calls/calls.h"

WISPI_PRIVATE wispi_value wispi_site_text(const char *text)
{
    return wispi_text(text, text ? strlen(text) : 0);
}

/* With the lock. A function comes after its module. */
WISPI_PRIVATE bool wispi_name_site(wispi_recording *recording, wisp_site *site,
                                   const wispi_function_key *function)
{
    wispi_value values[7];
    size_t key_size = function ? sizeof *function : 0; /* A construct's kind follows its key. */
    if (site->defined_in == recording->serial)
        return true;
    if (!site->id)
        site->id = ++wispi_process.sites;
    values[0] = wispi_uint(site->flags);
    values[1] = wispi_uint(site->line);
    values[2] = wispi_text(site->name + key_size, site->name_size - key_size);
    values[3] = wispi_site_text(site->file);
    values[4] = wispi_site_text(site->category);
    values[5] = wispi_uint(function && function->module ? function->module->id : 0);
    values[6] = wispi_uint(function ? function->address : 0);
    if (WISPI_LOAD(&recording->closed) ||
        !wispi_write_name(recording, WISPI_SITE, site->id, values, function ? 7 : 5))
        return false;
    WISPI_RELEASE(&site->defined_in, recording->serial);
    return true;
}

WISPI_PRIVATE uint64_t wispi_write_site(void *subject, uintptr_t site_address, uintptr_t unused)
{
    wispi_stream *stream = (wispi_stream *)subject;
    wisp_site *site = (wisp_site *)site_address;
    wispi_recording *recording = stream->recording;
    uint64_t start = wispi_ticks(recording);
    bool is_function = site->flags & WISPI_SITE_FUNCTION, defined;
    wispi_function_key function = {NULL, 0};
    wispi_guard guard;
    (void)unused;
    if (is_function)
        memcpy(&function, site->name, sizeof function);
    if (!wispi_begin_locked(&guard))
        return false;
    defined = (!function.module || wispi_name_site(recording, function.module, NULL)) &&
              wispi_name_site(recording, site, is_function ? &function : NULL);
    wispi_end_locked(&guard);
    stream->own_ticks += wispi_ticks(recording) - start;
    return defined;
}

WISPI_INTERNAL bool wispi_define_site(wispi_stream *stream, wisp_site *site)
{
    return WISPI_ACQUIRE(&site->defined_in) == stream->recording->serial ||
           wispi_run_aside(wispi_write_site, stream, site, 0);
}

/* For a site that is on, but whose number the inlined path cannot write. No control word, and no
 * stamp that is new or off, looks like this. */
WISPI_INLINE uint32_t wispi_long_stamp(uint32_t control)
{
    return (control ^ WISPI_CONTROL_VALID) | WISPI_CONTROL_PAUSED |
           (control & WISPI_CONTROL_PAUSED) << 1;
}

WISPI_PRIVATE WISPI_NOINLINE wispi_site_state wispi_stamp_site(wispi_stream *stream,
                                                               wisp_site *site, uint32_t control)
{
    bool chosen = wispi_page_chooses(stream->recording->page, control, site->category);
    if (chosen && !wispi_define_site(stream, site))
        return WISPI_SITE_UNWRITABLE;
    if (chosen && site->id >= 1u << WISPI_SHORT_SITE_BITS)
        control = wispi_long_stamp(control);
    WISPI_RELEASE(&site->stamp, chosen ? control : control | WISPI_STAMP_OFF);
    return chosen ? WISPI_SITE_ON : WISPI_SITE_OFF;
}

WISPI_INTERNAL wispi_site_state wispi_check_site(wispi_stream *stream, wisp_site *site)
{
    uint32_t control = WISPI_ACQUIRE(&stream->recording->page->control);
    uint32_t stamp = site ? WISPI_ACQUIRE(&site->stamp) : control | WISPI_STAMP_OFF;
    if (WISPI_LIKELY(stamp == control) || stamp == wispi_long_stamp(control))
        return WISPI_SITE_ON;
    return wispi_is_off(stamp, control) || !wispi_still_has_file(stream->recording)
               ? WISPI_SITE_OFF
               : wispi_stamp_site(stream, site, control);
}

WISPI_INTERNAL int wispi_host_enabled(wisp_site *site, const char *category)
{
    wispi_stream *stream = wispi_enter(WISPI_TOKEN_NONE);
    uint32_t control;
    bool enabled;
    if (!stream) /* The event must be tried, to be counted. */
        return site && wispi_count_unattached(0);
    control = WISPI_ACQUIRE(&stream->recording->page->control);
    if (site)
        enabled = wispi_check_site(stream, site) != WISPI_SITE_OFF;
    else
        enabled = !(control & WISPI_CONTROL_PAUSED) &&
                  (!category || wispi_page_chooses(stream->recording->page, control, category));
    wispi_leave(stream);
    return enabled;
}
