/* The page that a recording's processes share: its header, pause flag and categories. */
#include "format/settings.h"
#include "recorder/storage/recording.h"

WISPI_INTERNAL void wispi_page_init(wispi_shared_page *page, wispi_recording *recording)
{
    wispi_file_header *header = &page->header;
    wispi_builder host = wispi_build(header->host, sizeof header->host);
    memcpy(header->magic, WISPI_FILE_MAGIC, sizeof header->magic);
    header->version = WISPI_FORMAT_VERSION;
    header->size = wispi_has_sink(recording) ? (uint32_t)sizeof *header : (uint32_t)WISPI_PAGE;
    header->start = wispi_read_pair(recording);
    header->wall_ns = wispi_os_wall_ns();
    wispi_os_host_name(&host);
    page->creator = wispi_os_process_identity();
    header->id = ((header->wall_ns ^ page->creator) * UINT64_C(0x9e3779b97f4a7c15) >> 8) | 1;
    header->check = wispi_file_check(header);
    header->written = page->reserved = header->size;
    page->limit = recording->options.limit;
    /* Begins at random, so that stamps from another recording do not match. */
    page->control = (uint32_t)(header->id >> 24) * WISPI_CONTROL_CHANGE | WISPI_CONTROL_VALID;
}

WISPI_INTERNAL void wispi_page_pause(wispi_shared_page *page, bool paused)
{
    uint32_t control = WISPI_LOAD(&page->control);
    if (paused != (control & WISPI_CONTROL_PAUSED))
        WISPI_STORE(paused ? &page->probes.paused_ns : &page->probes.resumed_ns,
                    wispi_os_monotonic_ns());
    while (!WISPI_CAS(&page->control, &control,
                      (control & ~(uint32_t)WISPI_CONTROL_PAUSED) | (uint32_t)paused))
        continue;
}

WISPI_INTERNAL void wispi_note_gap(wispi_shared_page *page, uint32_t gap)
{
    uint32_t gaps = WISPI_LOAD(&page->header.gaps);
    while (gap & ~gaps && !WISPI_CAS(&page->header.gaps, &gaps, gaps | gap))
        continue;
}

/* The new list goes where no one is reading, and one store puts it in force. A process that is
 * killed midway leaves the old one. */
WISPI_INTERNAL void wispi_page_set_categories(wispi_shared_page *page, const char *list)
{
    uint32_t control = WISPI_ACQUIRE(&page->control), flip = list ? WISPI_CONTROL_LIST : 0;
    do {
        char *idle = page->categories[!(control & WISPI_CONTROL_LIST)];
        size_t size = list ? WISPI_MIN(strlen(list) + 1, (size_t)WISPI_MAX_CATEGORIES) : 0, i;
        for (i = 0; i < size; i++)
            WISPI_STORE(idle + i, list[i]);
    } while (!WISPI_CAS(&page->control, &control, (control ^ flip) + WISPI_CONTROL_CHANGE));
}

WISPI_INTERNAL WISPI_NOINLINE bool wispi_page_chooses(const wispi_shared_page *page,
                                                      uint32_t control, const char *category)
{
    const char *shared = page->categories[(control & WISPI_CONTROL_LIST) != 0];
    char list[WISPI_MAX_CATEGORIES];
    size_t size = 0;
    while (size < sizeof list - 1 && (list[size] = WISPI_LOAD(shared + size)) != 0)
        size++;
    list[size] = 0;
    return wispi_chooses(list, wispi_c_string(category ? category : ""));
}
