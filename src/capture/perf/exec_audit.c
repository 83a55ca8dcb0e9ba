#include "capture/perf/exec_audit.h"

#include "format/unwinding.h"

#if CAN_UNWIND

#include "base/memory.h"
#include "base/system.h"
#include "capture/perf/perf_rings.h"
#include "format/settings.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { POLL_NS = 10000000 };

/* The kernel maps a program and its loader, and the loader maps our library before the C library.
 * So a process that was killed on the way is told from one that did without. */
typedef enum { UNWATCHED, STARTING, HAS_PROGRAM, HAS_LOADER, HAS_LIBC, STAGES } load_stage;

struct exec_audit {
    perf_rings rings;
    pthread_t thread;
    atomic_bool is_ending;
    wispi_map images; /* By process id: a stage, plus STAGES times the number of its path. */
    wispi_strings paths, escaped;
};

/* One that ends in an exec leaves no block behind, and so does not count. */
static void end_image(exec_audit *self, uint32_t pid)
{
    uint32_t image = wispi_map_get(&self->images, pid);
    if (image % STAGES == HAS_PROGRAM || image % STAGES == HAS_LIBC)
        wispi_intern(&self->escaped, wispi_string_at(&self->paths, image / STAGES));
    if (image)
        wispi_map_remove(&self->images, pid);
}

static void take_mapping(exec_audit *self, const mapping_record *record)
{
    uint32_t image = wispi_map_get(&self->images, record->pid);
    wispi_string path = wispi_c_string(record->path), name = wispi_file_name(path);
    if (!image || *record->path != '/')
        return;
    if (image == STARTING)
        image = wispi_intern(&self->paths, path) * STAGES + HAS_PROGRAM;
    if (wispi_is_among(name, "ld-*.so*"))
        image = image / STAGES * STAGES + HAS_LOADER;
    if (wispi_is_among(name, "libc.so*,libc-2*"))
        image = image / STAGES * STAGES + HAS_LIBC;
    *wispi_map_at(&self->images, record->pid) = image;
    if (wispi_is_among(name, "libwisp-*"))
        wispi_map_remove(&self->images, record->pid);
}

static void take_record(void *context, const struct perf_event_header *header, perf_origin origin,
                        uint32_t core)
{
    exec_audit *self = context;
    bool is_exec = header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC;
    (void)core;
    if (header->type == PERF_RECORD_LOST) /* What was lost may have been our library. */
        clear_map(&self->images);
    else if (header->type == PERF_RECORD_MMAP2)
        take_mapping(self, (const void *)header);
    else if (header->type == PERF_RECORD_EXIT && origin.tid == origin.pid)
        end_image(self, origin.pid);
    else if (is_exec)
        *wispi_map_at(&self->images, origin.pid) = STARTING;
}

static void *keep_auditing(void *context)
{
    exec_audit *self = context;
    for (bool goes_on = true; goes_on;) {
        goes_on = !self->is_ending;
        await_perf_records(&self->rings, goes_on ? POLL_NS : 0);
        drain_perf_rings(&self->rings, take_record, self);
    }
    return NULL;
}

exec_audit *start_exec_audit(void)
{
    exec_audit *self = allocate(1, sizeof *self);
    if (!open_perf_rings(&self->rings, &(perf_wishes){0}) &&
        !start_background_thread(&self->thread, keep_auditing, self))
        return self;
    close_perf_rings(&self->rings);
    free(self);
    return NULL;
}

wispi_strings stop_exec_audit(exec_audit *self)
{
    if (!self)
        return (wispi_strings){0};
    self->is_ending = true;
    pthread_join(self->thread, NULL);
    wispi_strings escaped = self->escaped;
    close_perf_rings(&self->rings);
    wispi_map_free(&self->images);
    wispi_strings_free(&self->paths);
    free(self);
    return escaped;
}

#else

exec_audit *start_exec_audit(void)
{
    return NULL;
}

wispi_strings stop_exec_audit(exec_audit *self)
{
    (void)self;
    return (wispi_strings){0};
}

#endif
