/* Start, stop, pause and categories, and the host's own arrival and exit. */
#include "format/settings.h"
#include "recorder/core/process.h"

WISPI_INTERNAL void wispi_host_arrive(void)
{
    static const char *const settings[] = {"WISP_OUT", "WISP_CATEGORIES", "WISP_PAUSED",
                                           "WISP_LIMIT", "WISP_RING"};
    wispi_guard guard;
    bool is_set = false;
    size_t i;
    WISPI_ADD(&wispi_process.copies, 1u);
    for (i = 0; i < WISPI_COUNT(settings); i++)
        is_set = is_set || wispi_os_setting(settings[i]);
    if (!is_set || !wispi_begin_locked(&guard))
        return;
    if (!wispi_process.read_environment)
        wispi_read_environment();
    wispi_process.read_environment = true;
    wispi_end_locked(&guard);
}

/* It says that the process has exited only if that needs no system call. */
WISPI_PRIVATE void wispi_finish_confined(void)
{
    enum { longest_end = 128 };
    wispi_recording *recording = wispi_process.unshared->joined ? wispi_process.current : NULL;
    const wispi_slot *names = recording ? &recording->names : NULL;
    if (!names || wispi_has_sink(recording) || WISPI_SWAP(&wispi_process.unshared->lock, 1u))
        return;
    if (wispi_slot_is_open(names) &&
        WISPI_SLOT_HEAD + wispi_used(wispi_chunk_in(names)->cursor) + longest_end <= names->size)
        wispi_write_process_end(recording, WISPI_PROCESS_EXITED);
    wispi_unlock();
}

/* A file needs nothing at exit. This only adds checksums and the time, so threads and later
 * destructors may go on recording. A sink may point at memory that is gone, and is left alone. */
WISPI_PRIVATE void wispi_finish(void)
{
    wispi_recording *recording;
    wispi_guard guard;
    if (!WISPI_ACQUIRE(&wispi_process.unshared))
        return;
    if (WISPI_LOAD(&wispi_process.confinements)) {
        wispi_finish_confined();
        return;
    }
    if (!wispi_begin_locked(&guard))
        return;
    recording = wispi_process.unshared->joined ? wispi_process.current : NULL;
    if (recording && !wispi_has_sink(recording)) {
        bool close = recording->json_path[0] || !wispi_process.permanent;
        if (close)
            wispi_halt_session(recording);
        wispi_end_session(recording, WISPI_PROCESS_EXITED, close);
    }
    wispi_end_locked(&guard);
}

WISPI_INTERNAL void wispi_host_leave(void)
{
    if (WISPI_ADD(&wispi_process.copies, UINT32_MAX))
        return;
    if (wispi_process.permanent) {
        wispi_os_run_last(wispi_finish);
    } else {
        wispi_finish();
        if (!WISPI_LOAD(&wispi_process.confinements))
            (void)wispi_os_release_faults();
        wispi_os_on_thread_exit(NULL);
        wispi_os_watch_unloading(NULL);
    }
}

WISPI_PRIVATE bool wispi_is_valid_list(const char *categories)
{
    return !categories || strlen(categories) < WISPI_MAX_CATEGORIES;
}

/* Fields that a newer program has and this recorder lacks must be at their default. */
WISPI_PRIVATE bool wispi_take_options(wisp_options *options, const wisp_options *given, size_t size)
{
    size_t i;
    memset(options, 0, sizeof *options);
    if (given)
        memcpy(options, given, WISPI_MIN(size, sizeof *options));
    for (i = sizeof *options; given && i < size; i++)
        if (((const char *)given)[i])
            return false;
    return (options->path != NULL) + (options->buffer != NULL) + (options->write != NULL) <= 1 &&
           (options->buffer ? options->buffer_size >= WISPI_PAGE : !options->buffer_size) &&
           (!options->limit || options->limit >= WISPI_MIN_LIMIT) && options->clock_bits <= 64 &&
           (options->clock || (!options->clock_bits && !options->ticks_per_second)) &&
           (!options->ring ||
            (options->ring >= WISPI_MIN_LIMIT && options->ring <= WISPI_MAX_RING &&
             !options->buffer && !options->write)) &&
           wispi_is_valid_list(options->categories);
}

WISPI_PRIVATE void wispi_join_environment(wispi_recording *recording, const wisp_options *options)
{
    if ((options->categories || wispi_process.categories_by_option) &&
        !wispi_process.from_environment.categories)
        wispi_page_set_categories(recording->page, options->categories ? options->categories
                                                                       : wispi_process.categories);
    wispi_process.categories_by_option = options->categories != NULL;
    if (options->paused || WISPI_LOAD(&wispi_process.paused_by_program))
        wispi_page_pause(recording->page, options->paused != 0);
    if (!WISPI_LOAD(&wispi_process.awake)) {
        wispi_write_process_end(recording, WISPI_PROCESS_RESTARTED);
        WISPI_RELEASE(&wispi_process.awake, 1u);
    }
}

WISPI_INTERNAL int wispi_host_start(const wisp_options *given, size_t size)
{
    const wisp_options *outside = &wispi_process.from_environment;
    wisp_options options;
    wispi_recording *recording;
    wispi_guard guard;
    int result = WISP_OK;
    if (!wispi_take_options(&options, given, size))
        return WISP_ERROR_INVALID;
    if (!wispi_begin_locked(&guard))
        return WISP_ERROR_MEMORY;
    recording = wispi_session();
    if (wispi_process.started) {
        result = WISP_ERROR_RECORDING;
    } else if (recording) {
        wispi_join_environment(recording, &options);
    } else {
        if (!options.categories || outside->categories)
            options.categories = wispi_process.categories;
        options.paused |= outside->paused;
        options.limit = outside->limit ? outside->limit : options.limit;
        options.ring = outside->ring ? outside->ring : options.ring;
        result = wispi_open_session(&options, false);
    }
    if (result == WISP_OK) {
        wispi_process.started = true;
        WISPI_STORE(&wispi_process.paused_by_program, options.paused != 0);
    }
    wispi_end_locked(&guard);
    return result;
}

WISPI_INTERNAL int wispi_host_stop(void)
{
    wispi_recording *recording;
    wispi_guard guard;
    int result = WISP_ERROR_STOPPED;
    if (!wispi_begin_locked(&guard))
        return result;
    recording = wispi_session();
    if (recording && WISPI_LOAD(&wispi_process.awake)) {
        wispi_halt_session(recording);
        result = wispi_end_session(recording, WISPI_PROCESS_STOPPED, !recording->from_environment);
    }
    wispi_process.started = false;
    wispi_end_locked(&guard);
    return result;
}

WISPI_INTERNAL int wispi_host_pause(int paused)
{
    wispi_stream *stream = wispi_enter(WISPI_TOKEN_NONE);
    if (!stream)
        return WISP_ERROR_STOPPED;
    wispi_page_pause(stream->recording->page, paused != 0);
    WISPI_STORE(&wispi_process.paused_by_program, paused != 0);
    wispi_leave(stream);
    return WISP_OK;
}

WISPI_INTERNAL int wispi_host_set_categories(const char *list)
{
    wispi_recording *recording;
    wispi_guard guard;
    if (!wispi_is_valid_list(list))
        return WISP_ERROR_INVALID;
    if (!wispi_begin_locked(&guard))
        return WISP_ERROR_MEMORY;
    list = list ? list : "";
    memcpy(wispi_process.categories, list, strlen(list) + 1);
    recording = wispi_session();
    if (recording)
        wispi_page_set_categories(recording->page, list);
    wispi_end_locked(&guard);
    return WISP_OK;
}

WISPI_INTERNAL size_t wispi_host_buffer_used(void)
{
    wispi_guard guard;
    size_t used = 0;
    if (wispi_begin_locked(&guard)) {
        used =
            wispi_process.current ? wispi_process.current->buffer_used : wispi_process.buffer_used;
        wispi_end_locked(&guard);
    }
    return used;
}

WISPI_INTERNAL uint64_t wispi_host_now(void)
{
    wispi_stream *stream = wispi_enter(WISPI_TOKEN_NONE);
    uint64_t rate = stream ? stream->recording->options.ticks_per_second : 0, ticks = 0;
    if (rate)
        ticks = wispi_ticks(stream->recording) + stream->clock_offset;
    if (stream)
        wispi_leave(stream);
    if (!rate)
        return wispi_os_monotonic_ns();
    return ticks / rate * 1000000000u + (uint64_t)((double)(ticks % rate) * 1e9 / (double)rate);
}
