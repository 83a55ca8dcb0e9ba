/* The public functions. Each hands its work to the host, which may be another copy. */
#include "recorder/core/host.h"

/* The size of wisp_options in the first release. */
#define WISPI_FIRST_OPTIONS_SIZE (offsetof(wisp_options, ring) + sizeof(uint64_t))

WISP_API int wispi_start(const wisp_options *options, size_t size)
{
    return wispi_find_host()->start(options, size);
}

WISP_API int(wisp_start)(const wisp_options *options)
{
    return wispi_start(options,
                       options && options->size ? options->size : WISPI_FIRST_OPTIONS_SIZE);
}

WISP_API int wisp_stop(void)
{
    return wispi_find_host()->stop();
}

WISP_API int wisp_pause(void)
{
    return wispi_find_host()->pause(1);
}

WISP_API int wisp_resume(void)
{
    return wispi_find_host()->pause(0);
}

WISP_API int wisp_set_categories(const char *list)
{
    return wispi_find_host()->set_categories(list);
}

WISP_API int wisp_snapshot(const char *path)
{
    return wispi_find_host()->snapshot(path);
}

WISP_API size_t wisp_buffer_used(void)
{
    return wispi_find_host()->buffer_used();
}

WISP_API void wisp_suppress_calls(void)
{
    wispi_find_host()->suppress_calls(1);
}

WISP_API void wisp_allow_calls(void)
{
    wispi_find_host()->suppress_calls(0);
}

WISP_API void wispi_unwind(uintptr_t target, uintptr_t catch_place)
{
    if (wispi_is_awake())
        wispi_find_host()->unwind(target, catch_place);
}

WISP_API void wispi_unloading(int step)
{
    wispi_find_host()->unloading(step);
}

WISP_API uint64_t wisp_now(void)
{
    return wispi_find_host()->now();
}

WISP_API wisp_site *wisp_site_create(const char *name, size_t name_size, const char *file,
                                     size_t file_size, uint32_t line, const char *category,
                                     size_t category_size)
{
    wisp_site model = {
        0, 0, 0, 0, line, (uint32_t)WISPI_MIN(name_size, (size_t)UINT32_MAX), name, file, category};
    return wispi_find_host()->intern(&model, file_size, category_size);
}

/* A track needs just what a site has: a number, and a name written on first use. */
WISP_API wisp_track *wisp_track_create(const char *name, size_t name_size)
{
    return (wisp_track *)(void *)wisp_site_create(name, name_size, NULL, 0, 0, NULL, 0);
}

WISP_API void wisp_span_at(wisp_track *track, wisp_site *site, uint64_t start_ns, uint64_t end_ns)
{
    if (wispi_is_awake())
        wispi_find_host()->span_at((wisp_site *)(void *)track, site, start_ns, end_ns);
}

WISP_API int wispi_is_recording(void)
{
    return wispi_is_awake() && WISPI_ACQUIRE(wispi_find_host()->awake);
}

WISP_API int wisp_enabled(wisp_site *site)
{
    const wispi_host *host = wispi_find_host();
    int enabled = host->enabled(site, NULL);
    wispi_relink(host);
    return enabled;
}

WISP_API int wispi_category_enabled(const char *category)
{
    return wispi_find_host()->enabled(NULL, category);
}

WISP_API int wispi_in_span_slow(void)
{
    return wispi_find_host()->in_span();
}

WISPI_INTERNAL uint32_t wispi_begin_with(wisp_site *site, const wispi_value *values, uint32_t count)
{
    const wispi_host *host = wispi_find_host();
    uint32_t token = host->begin(site, values, count);
    if (token == WISPI_TOKEN_NONE && !wispi_is_awake())
        return wispi_begin_asleep(site && site->flags & WISPI_SITE_SCOPED);
    wispi_relink(host);
    return token;
}

WISP_API WISPI_NOINLINE uint32_t wispi_begin_slow(wisp_site *site)
{
    return wispi_begin_with(site, NULL, 0);
}

WISP_API WISPI_NOINLINE void wispi_end_slow(uint32_t token, wisp_site *where)
{
    wispi_find_host()->end(token, where, wispi_thread.missed_begin != 0);
}

WISP_API void wisp_begin(wisp_site *site)
{
    (void)(site && wispi_is_awake() ? wispi_begin_awake(site, 0) : wispi_skip(0));
}

WISP_API void wisp_begin_text(wisp_site *site, const char *text, size_t size)
{
    wispi_value value = wispi_text(text, size);
    (void)(wispi_is_awake() ? wispi_begin_with(site, &value, text != NULL) : wispi_skip(0));
}

WISP_API void wisp_end(void)
{
    if (wispi_is_awake())
        wispi_end_awake(NULL);
}

WISPI_INTERNAL void wispi_deliver(uint32_t kind, wisp_site *site, const wispi_value *values,
                                  uint32_t count)
{
    if (wispi_is_awake())
        wispi_find_host()->event(kind, site, values, count);
}

WISP_API void wisp_frame(wisp_site *set)
{
    if (wispi_is_awake())
        wispi_find_host()->frame(set, 1, 1);
}

WISP_API void wisp_frame_begin(wisp_site *set)
{
    if (wispi_is_awake())
        wispi_find_host()->frame(set, 0, 1);
}

WISP_API void wisp_frame_end(wisp_site *set)
{
    if (wispi_is_awake())
        wispi_find_host()->frame(set, 1, 0);
}
