#include "sql/runs.h"

#include "base/memory.h"
#include "base/system.h"

#include <errno.h>

enum { WINDOW_SIZE = 8192 };

/* The key and the data follow it. */
typedef struct entry_head {
    uint32_t key_size, data_size;
} entry_head;

typedef struct sorted_run {
    file_window window; /* Has the whole of the last run, which is never written. */
    uint64_t next, end;
    /* Its current entry. If the data is large, it has yet to be read. */
    run_entry entry;
    uint32_t unread;
} sorted_run;

static bool file_error(sorted_runs *all, const char *verb)
{
    return set_error(all->status,
                     "cannot %s a temporary file in %s for GROUP BY: %s; " TEMPORARY_VARIABLE
                     " chooses its folder",
                     verb, temporary_folder(), strerror(errno));
}

static bool write_window(sorted_runs *all, file_window *window)
{
    if (!all->has_file && (all->handle = create_nameless_file()) < 0)
        return file_error(all, "make");
    all->has_file = true;
    for (size_t done = 0; done < window->bytes.count;) {
        int64_t size = write_at(all->handle, window->offset + done,
                                WISPI_AT(char, window->bytes, done), window->bytes.count - done);
        if (size <= 0)
            return file_error(all, "write");
        done += (size_t)size;
    }
    wispi_array_free(&window->bytes);
    return true;
}

bool add_sorted_run(sorted_runs *all, const run_entry *entries, size_t count)
{
    sorted_run *last =
        all->runs.count ? WISPI_AT(sorted_run, all->runs, all->runs.count - 1) : NULL;
    if (last && !write_window(all, &last->window))
        return false;
    sorted_run run = {.next = last ? last->end : 0};
    for (const run_entry *entry = entries; entry < entries + count; entry++) {
        entry_head head = {(uint32_t)(entry->key.end - entry->key.at),
                           (uint32_t)(entry->data.end - entry->data.at)};
        append_items(&run.window.bytes, 1, &head, sizeof head);
        append_items(&run.window.bytes, 1, entry->key.at, head.key_size);
        append_items(&run.window.bytes, 1, entry->data.at, head.data_size);
    }
    run.window.offset = run.next;
    run.end = run.next + run.window.bytes.count;
    *WISPI_PUSH(sorted_run, all->runs) = run;
    return true;
}

static bool is_in_window(const file_window *window, uint64_t offset, size_t size)
{
    return offset >= window->offset && offset + size <= window->offset + window->bytes.count;
}

/* Returns those bytes of the file, or NULL. It moves the window if they are not in it. */
static const unsigned char *bytes_at(sorted_runs *all, file_window *window, uint64_t offset,
                                     size_t size)
{
    if (!is_in_window(window, offset, size)) {
        size_t wanted = WISPI_MAX(size, (size_t)WINDOW_SIZE);
        wispi_reserve(&window->bytes, wanted);
        errno = EIO; /* For a file that is too short. */
        int64_t found = read_at(all->handle, offset, window->bytes.items, wanted);
        if (found < (int64_t)size) {
            file_error(all, "read");
            return NULL;
        }
        window->offset = offset;
        window->bytes.count = (size_t)found;
    }
    return WISPI_AT(unsigned char, window->bytes, offset - window->offset);
}

static bool read_entry(sorted_runs *all, sorted_run *run)
{
    entry_head head;
    const unsigned char *at = bytes_at(all, &run->window, run->next, sizeof head);
    if (!at)
        return false;
    memcpy(&head, at, sizeof head);
    size_t size = sizeof head + head.key_size + head.data_size;
    bool is_large = size > WINDOW_SIZE && !is_in_window(&run->window, run->next, size);
    run->unread = is_large ? head.data_size : 0;
    at = bytes_at(all, &run->window, run->next, size - run->unread);
    if (!at)
        return false;
    run->entry.key = (wispi_bytes){at + sizeof head, at + sizeof head + head.key_size};
    run->entry.data = (wispi_bytes){run->entry.key.end, at + size - run->unread};
    run->next += size;
    return true;
}

static bool comes_later(const sorted_runs *all, const sorted_run *run, const sorted_run *other)
{
    int order = all->compare(run->entry.key, other->entry.key);
    return order ? order > 0 : run > other;
}

/* Moves a run to its next entry, if it has one, and finds its place in the queue. */
static bool advance(sorted_runs *all, sorted_run *run)
{
    if (run->next == run->end)
        return true;
    if (!read_entry(all, run))
        return false;
    size_t low = 0, count = all->queue.count, high = count;
    WISPI_PUSH(sorted_run *, all->queue);
    sorted_run **queue = all->queue.items;
    WISPI_BISECT(low, high, comes_later(all, queue[middle], run));
    memmove(queue + low + 1, queue + low, (count - low) * sizeof(sorted_run *));
    queue[low] = run;
    return true;
}

bool next_merged_entry(sorted_runs *all, run_entry *entry)
{
    bool is_read = true;
    if (!all->is_merging) {
        EACH (sorted_run, run, all->runs)
            is_read = is_read && advance(all, run);
    } else if (all->queue.count) {
        is_read = advance(all, *WISPI_AT(sorted_run *, all->queue, --all->queue.count));
    }
    all->is_merging = true;
    if (!is_read || !all->queue.count)
        return false;
    const sorted_run *least = *WISPI_AT(sorted_run *, all->queue, all->queue.count - 1);
    *entry = least->entry;
    if (!least->unread)
        return true;
    const unsigned char *data =
        bytes_at(all, &all->large, least->next - least->unread, least->unread);
    if (data)
        entry->data = (wispi_bytes){data, data + least->unread};
    return data;
}

void free_sorted_runs(sorted_runs *all)
{
    EACH (sorted_run, run, all->runs)
        wispi_array_free(&run->window.bytes);
    wispi_array_free(&all->runs);
    wispi_array_free(&all->queue);
    wispi_array_free(&all->large.bytes);
    if (all->has_file)
        close_handle(all->handle);
}
