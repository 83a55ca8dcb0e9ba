#include "chrome/chrome.h"

#include "export/export.h"
#include "trace/ordered.h"

static bool write_bytes(void *file, const char *bytes, size_t size)
{
    return fwrite(bytes, 1, size, file) == size;
}

static bool write_event(void *context, const wispi_event *event)
{
    wispi_chrome *chrome = context;
    wispi_chrome_event(chrome, event);
    return !chrome->failed;
}

static bool survey_event(void *chrome, const wispi_event *event, const sighting *seen)
{
    wispi_chrome_survey(chrome, event, seen->shown);
    return true;
}

static bool write_if_shown(void *chrome, const wispi_event *event, const sighting *seen)
{
    (void)event;
    return !seen->shown || write_event(chrome, seen->shown);
}

void export_chrome(const export_request *request)
{
    const trace_filter *filter = request->filter;
    FILE *file = request->file;
    wispi_chrome chrome;
    setvbuf(file, NULL, _IONBF, 0); /* The writer has a buffer of its own. */
    wispi_chrome_begin(&chrome, filter->trace, write_bytes, file);
    if (wispi_has_flows(filter->trace)) {
        visit_everything(filter, "Matching", survey_event, &chrome);
        wispi_chrome_plan_arrows(&chrome, filter->range);
        visit_everything(filter, "Exporting", write_if_shown, &chrome);
    } else {
        visit_in_order(filter, "Exporting", write_event, &chrome);
    }
    wispi_chrome_end(&chrome);
}
