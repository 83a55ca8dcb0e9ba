/* The size and shape of a ring's file. */
#include "recorder/storage/ring.h"

#include <errno.h>

/* Small cells serve many threads, and large ones are changed less often. */
enum {
    WISPI_SMALLEST_CELL = 2048,
    WISPI_USUAL_CELL = 16384,
    WISPI_LARGEST_CELL = 1 << 20,
    WISPI_FEW_CELLS = 128,
    WISPI_MANY_CELLS = 4096
};

WISPI_INTERNAL void wispi_plan_ring(wispi_shared_page *page, uint64_t size)
{
    uint32_t cell = WISPI_SMALLEST_CELL;
    while (cell < WISPI_LARGEST_CELL &&
           size / cell / 2 >= (cell < WISPI_USUAL_CELL ? WISPI_FEW_CELLS : WISPI_MANY_CELLS))
        cell *= 2;
    page->limit = size;
    page->ring.cell_size = cell;
    page->ring.cells = (uint32_t)((size - WISPI_PAGE) / cell);
    page->header.flags |= WISPI_FILE_RING;
    page->header.check = wispi_file_check(&page->header);
}

WISPI_INTERNAL int wispi_open_ring(wispi_recording *recording)
{
    wispi_shared_page *page = recording->page;
    uint64_t size = (uint64_t)page->ring.cells * page->ring.cell_size, left, offset;
    int error = size > SIZE_MAX ? ENOMEM : 0;
    if (!size)
        return 0;
    recording->cell_size = page->ring.cell_size;
    while (!error && (left = page->limit - WISPI_LOAD(&page->reserved)) != 0)
        error = wispi_file_append(&recording->file, NULL, (uint32_t)WISPI_MIN(left, 1u << 30), 1,
                                  &offset);
    if (!error)
        recording->cells =
            (unsigned char *)wispi_os_map(recording->file.handle, WISPI_PAGE, (size_t)size);
    recording->cell_count = recording->cells ? (uint32_t)(size / recording->cell_size) : 0;
    return error ? error == ERANGE ? ENOSPC : error : recording->cells ? 0 : ENOMEM;
}

WISPI_INTERNAL void wispi_unmap_ring(wispi_recording *recording)
{
    if (recording->cells)
        wispi_os_free(recording->cells, (size_t)recording->cell_count * recording->cell_size);
    recording->cell_count = 0;
    recording->cells = NULL;
}
