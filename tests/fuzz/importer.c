/* A libFuzzer target: each input is imported, and what comes out must be a faultless trace.
 * It stands in for base/message.c. heavy/test_import_fuzz.py runs it. */
#include "base/memory.h"
#include "base/message.h"
#include "base/system.h"
#include "import/import.h"
#include "reader/events/walk.h"

#include <stdlib.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static scratch_file input, output;

void say(const char *format, ...)
{
    (void)format;
}

void fail(const char *format, ...)
{
    (void)format;
    abort();
}

static size_t read_output(void *context, uint64_t offset, void *bytes, size_t size)
{
    (void)context;
    return (size_t)read_at(output.handle, offset, bytes, size);
}

static void check_output(void)
{
    const uint32_t mended = WISPI_SPAN_CUT | WISPI_SPAN_RECOVERED;
    wispi_trace trace = {0};
    wispi_walk walk = {0};
    wispi_event event;
    uint32_t version;
    if (wispi_add_source(&trace, read_output, NULL, output.size, NULL, &version) != WISPI_OPENED)
        abort();
    wispi_finish_trace(&trace);
    for (uint32_t i = 0; i < trace.tracks.count; i++) {
        wispi_walk_track(&walk, &trace, i, wispi_all_time());
        while (wispi_walk_next(&walk, &event))
            if (!event.site || (event.kind == WISPI_END && event.span->flags & mended))
                abort();
    }
    wispi_losses losses = wispi_count_losses(&trace);
    if (losses.damage || losses.names || losses.unknown)
        abort();
    wispi_walk_free(&walk);
    wispi_free_trace(&trace);
}

static void refill(scratch_file *file, const uint8_t *data, size_t size)
{
    write_scratch(file, 0, data, size);
    if (ftruncate(file->handle, (off_t)size))
        abort();
    file->size = size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    work_status status = {0};
    uint64_t skipped[SKIPPED_KINDS] = {0};
    if (size >= 8 && (!memcmp(data, "PERFILE2", 8) || !memcmp(data, "2ELIFREP", 8)))
        return 0; /* That would only try perf. */
    refill(&input, data, size);
    refill(&output, NULL, 0);
    import_request request = {.path = "input",
                              .handle = input.handle,
                              .may_be_other = size % 8 == 7,
                              .run_records = size % 4, /* So that small inputs go to disk. */
                              .skipped = skipped,
                              .status = &status};
    if (import_trace(&request, &output))
        check_output();
    return 0;
}
