#include "capture/launch/control.h"

#include "base/message.h"
#include "base/system.h"
#include "load/open.h"
#include "recorder/storage/recording.h"

#include <stdlib.h>

recording_state control_recording(const char *path, const control_request *request)
{
    wispi_file_header header = read_trace_header(path);
    static wispi_file file;
    char *real = whole_path(path);
    wispi_builder name = wispi_build(file.path, sizeof file.path);
    wispi_add(&name, real ? real : path);
    free(real);
    on_lost_mapping("wisp: the trace was cut short while it was being switched\n");
    int error = header.size == WISPI_PAGE ? wispi_file_join(&file, header.id, 0) : 0;
    if (error)
        fail("%s: %s", path, wispi_os_error_text(error));
    if (!file.page || !wispi_os_is_in_use(file.handle))
        fail("%s: no program is recording to this file", path);

    if (request->categories)
        wispi_page_set_categories(file.page, request->categories);
    if (request->pauses || request->resumes)
        wispi_page_pause(file.page, request->pauses);
    uint32_t control = WISPI_ACQUIRE(&file.page->control);
    recording_state state = {.is_paused = control & WISPI_CONTROL_PAUSED,
                             .ring_bytes = file.page->ring.segments ? file.page->limit : 0};
    memcpy(state.categories, file.page->categories[(control & WISPI_CONTROL_LIST) != 0],
           sizeof state.categories - 1);
    on_lost_mapping(NULL);
    wispi_file_close(&file);
    return state;
}
