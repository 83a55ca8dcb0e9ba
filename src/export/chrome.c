#include "export/json_file.h"
#include "model/heap/heap_sizes.h"

static void write_heap_size(wispi_chrome *chrome, const wispi_event *event)
{
    char bytes[WISPI_MAX_RENDERED];
    wispi_builder scratch = wispi_build(bytes, sizeof bytes);
    wispi_chrome_counter(chrome, event, counter_name(chrome->trace, event, &scratch), "bytes",
                         counter_value(event));
}

static void write_event(void *chrome, const wispi_event *event, const wispi_tip *tips, size_t count)
{
    if (WISPI_UNLIKELY(event->kind == HEAP_SIZE))
        write_heap_size(chrome, event);
    else
        wispi_chrome_event(chrome, event, tips, count);
}

void export_chrome(const export_request *request)
{
    wispi_chrome chrome;
    write_json_file(request, &chrome, false, write_event, &chrome);
}
