#include "capture/launch/time_limit.h"

#include "base/memory.h"
#include "base/message.h"
#include "base/system.h"
#include "capture/launch/live_file.h"
#include "recorder/storage/recording.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MILLISECOND = 1000000, LONGEST_SLEEP_MS = 60000 };

void pause_at_end(metadata_writer *writer, const char *fact)
{
    char *now = format_text("%" PRIu64, wispi_os_monotonic_ns());
    wispi_shared_page *page = writer->recording->page;
    wispi_page_pause(page, true);
    if (page->probes.wanted & WISPI_PROBE_HEAP && !notice_overwriting(writer->recording))
        store_fact(writer, fact, now);
    free(now);
}

static void *keep_time(void *context)
{
    time_limit *limit = context;
    for (uint64_t now; (now = wispi_os_monotonic_ns()) < limit->end_ns;) {
        uint64_t ms = WISPI_MIN((limit->end_ns - now) / MILLISECOND + 1, LONGEST_SLEEP_MS);
        wispi_os_await_change(&limit->is_cancelled, 0, (uint32_t)ms);
        if (WISPI_ACQUIRE(&limit->is_cancelled))
            return NULL;
    }
    pause_at_end(limit->writer, WISPI_TIME_UP_FACT);
    limit->was_reached = true;
    if (!limit->is_quiet)
        say("the time is up, and the trace can be read; the program goes on until it ends, or "
            "Ctrl-C");
    return NULL;
}

void start_time_limit(time_limit *limit, metadata_writer *writer, int64_t ns, bool is_quiet)
{
    *limit = (time_limit){
        .writer = writer, .end_ns = wispi_os_monotonic_ns() + (uint64_t)ns, .is_quiet = is_quiet};
    int error = ns ? start_background_thread(&limit->thread, keep_time, limit) : 0;
    limit->is_running = ns && !error;
    if (error)
        say("warning: --for cannot be kept, for want of a thread: %s", strerror(error));
}

bool stop_time_limit(time_limit *limit)
{
    WISPI_RELEASE(&limit->is_cancelled, 1u);
    wispi_os_wake_all(&limit->is_cancelled);
    if (limit->is_running)
        pthread_join(limit->thread, NULL);
    limit->is_running = false;
    return limit->was_reached;
}
