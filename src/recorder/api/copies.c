/* Chooses which copy of the recorder is the process's host, and holds this copy's globals. */
#include "os/loading.h"
#include "recorder/core/thread_table.h"

#include <errno.h>

#ifdef WISPI_PRELOADED
enum { WISPI_IS_PRELOADED = 1 };
#else
enum { WISPI_IS_PRELOADED = 0 };
#endif

static const uint32_t wispi_not_known_yet = 1; /* Sends the first event to the slow path. */

/* On macOS this is never touched. It keeps the loader from unloading a library with a copy, whose
 * fork handler could not be taken back. */
WISPI_USED WISPI_COPY_LOCAL wispi_thread_cache wispi_thread_2 = {&wispi_no_writer, 1, 0};
WISPI_EXPORTED const uint32_t *wispi_awake = &wispi_not_known_yet;

#ifdef WISPI_WINDOWS
WISP_API WISPI_NOINLINE wispi_thread_cache *wispi_this_thread(void)
{
    wispi_thread_cache *volatile cache = &wispi_thread; /* So that no call is saved. */
    return cache;
}
#endif

#ifdef WISPI_LAZY_LOCALS
intptr_t wispi_thread_offset;
#endif

#ifdef WISPI_FIXED_LOCALS
/* Not inlined, or the compiler might ask the loader for these addresses ahead of the test. */
WISPI_PRIVATE WISPI_NOINLINE void wispi_note_offsets(void)
{
    uintptr_t pointer = (uintptr_t)wispi_thread_pointer();
    WISPI_STORE(&wispi_thread_offset, (intptr_t)((uintptr_t)&wispi_thread_2 - pointer));
    WISPI_STORE(&wispi_process.state_offset, (intptr_t)((uintptr_t)&wispi_my_state - pointer));
}

static uint32_t wispi_locals_placed;

WISPI_PRIVATE WISPI_NOINLINE void wispi_place_locals(void)
{
#ifdef WISPI_SOUGHT_LOCALS
    int host_errno = errno;
    if (wispi_os_has_fixed_locals((uintptr_t)&wispi_no_writer))
        wispi_note_offsets();
    errno = host_errno;
#else
    wispi_note_offsets();
#endif
    WISPI_RELEASE(&wispi_locals_placed, 1u);
}

/* The variable at a fixed offset, or NULL if this copy has none. */
WISPI_INLINE void *wispi_fixed_local(const intptr_t *offset)
{
    if (WISPI_UNLIKELY(!WISPI_ACQUIRE(&wispi_locals_placed)))
        wispi_place_locals();
    return WISPI_LOAD(offset) ? wispi_thread_pointer() + WISPI_LOAD(offset) : NULL;
}
#else
#define wispi_fixed_local(offset) ((void)(offset), (void *)0)
#endif

#ifdef WISPI_SOUGHT_LOCALS
WISPI_PRIVATE WISPI_NOINLINE void *wispi_seek_local(const intptr_t *offset, size_t in_row)
{
    void *fixed = wispi_fixed_local(offset);
    return fixed ? fixed : (char *)wispi_seek_row() + in_row;
}

WISP_API WISPI_NOINLINE wispi_thread_cache *wispi_seek_thread(void)
{
    wispi_thread_row *row = wispi_quick_row();
    return row ? &row->cache
               : (wispi_thread_cache *)wispi_seek_local(&wispi_thread_offset,
                                                        offsetof(wispi_thread_row, cache));
}

WISPI_INTERNAL WISPI_NOINLINE wispi_thread_state *wispi_seek_state(void)
{
    wispi_thread_row *row = wispi_quick_row();
    return row ? &row->state
               : (wispi_thread_state *)wispi_seek_local(&wispi_process.state_offset,
                                                        offsetof(wispi_thread_row, state));
}
#elif defined(WISPI_LAZY_LOCALS)
WISP_API wispi_thread_cache *wispi_seek_thread(void)
{
    return (wispi_thread_cache *)wispi_fixed_local(&wispi_thread_offset);
}
#endif

WISPI_AT_LOAD_AND_UNLOAD(wispi_loaded, wispi_unloaded)

static const wispi_host wispi_own_host = {
    sizeof(wispi_host),        WISPI_LAYOUT,           &wispi_process.awake,
    wispi_host_arrive,         wispi_host_leave,       wispi_host_link,
    wispi_host_start,          wispi_host_stop,        wispi_host_pause,
    wispi_host_set_categories, wispi_host_buffer_used, wispi_host_now,
    wispi_host_intern,         wispi_host_enabled,     wispi_host_in_span,
    wispi_host_begin,          wispi_host_end,         wispi_host_event,
    wispi_host_span_at,        wispi_host_enter_call,  wispi_host_exit_call,
    wispi_host_suppress_calls, wispi_host_unwind,      wispi_host_unloading,
    wispi_host_frame,          wispi_host_snapshot,    wispi_host_switch_fiber,
    wispi_host_describe_fiber};

WISPI_USED wispi_copy wispi_this_copy = {NULL, &wispi_own_host, WISPI_IS_PRELOADED};

static const wispi_host *wispi_ready_host;
static void *wispi_held_library;

typedef struct wispi_election {
    const wispi_host *host;
    int rank;
    const wispi_host *preloaded;
} wispi_election;

/* A choice that was already made stands. Otherwise the best host is the newest, which is the one
 * that `wisp record` preloads, and then one that cannot be unloaded. Other libraries may not even
 * be relocated yet. */
WISPI_PRIVATE void wispi_consider(const wispi_copy *copy, bool in_main_program, void *context)
{
    wispi_election *election = (wispi_election *)context;
    const wispi_host *chosen = WISPI_ACQUIRE(&copy->chosen);
    int rank = chosen ? 3 : copy->preloaded ? 2 : in_main_program;
    if (rank > election->rank) {
        election->rank = rank;
        election->host = chosen ? chosen : copy->own;
    }
    if (copy->preloaded)
        election->preloaded = copy->own;
}

WISPI_PRIVATE WISPI_NOINLINE const wispi_host *wispi_elect_host(void)
{
    wispi_election election = {&wispi_own_host, 0, NULL};
    const wispi_host *unchosen = NULL;
    int host_errno = errno;
    WISPI_KEEP_CONSTRUCTOR();
#ifdef WISPI_FIXED_LOCALS
    wispi_place_locals(); /* Later, a signal handler might be the first to ask. */
#endif
    wispi_os_each_copy(wispi_consider, &election);
    if (!WISPI_CAS(&wispi_this_copy.chosen, &unchosen, election.host))
        return unchosen;
    if (election.host != &wispi_own_host && election.host != election.preloaded)
        wispi_held_library = wispi_os_hold_library(election.host);
    election.host->arrive();
    WISPI_RELEASE(&wispi_awake, election.host->awake);
    WISPI_RELEASE(&wispi_ready_host, election.host);
    errno = host_errno;
    return election.host;
}

WISPI_INTERNAL const wispi_host *wispi_find_host(void)
{
    const wispi_host *host = WISPI_ACQUIRE(&wispi_ready_host);
    return WISPI_LIKELY(host) ? host : wispi_elect_host();
}

/* Early, while the working directory and the environment are still those of the launch. */
WISPI_PRIVATE void wispi_loaded(void)
{
    wispi_find_host();
}

WISPI_PRIVATE void wispi_note_permanence(const wispi_copy *copy, bool in_main_program, void *unused)
{
    (void)unused;
    if (copy == &wispi_this_copy)
        wispi_process.permanent = in_main_program || copy->preloaded;
}

WISPI_PRIVATE void wispi_unloaded(void)
{
    const wispi_host *host = wispi_find_host();
    int host_errno = errno;
    if (host == &wispi_own_host)
        wispi_os_each_copy(wispi_note_permanence, NULL);
    host->leave();
    wispi_os_release_library(wispi_held_library);
    errno = host_errno;
}
