/* The size and shape of a ring's file. */
#include "recorder/storage/ring.h"

#include <errno.h>

/* Small segments serve many threads, and large ones are changed less often. */
enum {
    WISPI_SMALLEST_SEGMENT = 2048,
    WISPI_DEFAULT_SEGMENT = 16384,
    WISPI_LARGEST_SEGMENT = 1 << 20,
    WISPI_FEW_SEGMENTS = 128,
    WISPI_MANY_SEGMENTS = 4096
};

WISPI_INTERNAL void wispi_plan_ring(wispi_shared_page *page, uint64_t size)
{
    uint32_t segment = WISPI_SMALLEST_SEGMENT;
    while (segment < WISPI_LARGEST_SEGMENT &&
           size / segment / 2 >=
               (segment < WISPI_DEFAULT_SEGMENT ? WISPI_FEW_SEGMENTS : WISPI_MANY_SEGMENTS))
        segment *= 2;
    page->limit = size;
    page->ring.segment_size = segment;
    page->ring.segments = (uint32_t)((size - WISPI_PAGE) / segment);
    page->header.flags |= WISPI_FILE_RING;
    page->header.check = wispi_file_check(&page->header);
}

WISPI_INTERNAL int wispi_open_ring(wispi_recording *recording)
{
    wispi_shared_page *page = recording->page;
    uint64_t size = (uint64_t)page->ring.segments * page->ring.segment_size, left, offset;
    int error = size > SIZE_MAX ? ENOMEM : 0;
    if (!size)
        return 0;
    recording->segment_size = page->ring.segment_size;
    while (!error && (left = page->limit - WISPI_LOAD(&page->reserved)) != 0)
        error = wispi_file_append(&recording->file, NULL, (uint32_t)WISPI_MIN(left, 1u << 30), 1,
                                  &offset);
    if (!error)
        recording->segments =
            (unsigned char *)wispi_os_map(recording->file.handle, WISPI_PAGE, (size_t)size);
    recording->segment_count = recording->segments ? (uint32_t)(size / recording->segment_size) : 0;
    return error ? error == ERANGE ? ENOSPC : error : recording->segments ? 0 : ENOMEM;
}

WISPI_INTERNAL void wispi_unmap_ring(wispi_recording *recording)
{
    if (recording->segments)
        wispi_os_free(recording->segments,
                      (size_t)recording->segment_count * recording->segment_size);
    recording->segment_count = 0;
    recording->segments = NULL;
}
