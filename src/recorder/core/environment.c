/* Starts the recording that the environment asks for. */
#include "format/settings.h"
#include "recorder/core/process.h"

WISPI_PRIVATE void wispi_reject(const char *assignment, const char *value, const char *why)
{
    if (why)
        wispi_warn(assignment, value, " is ignored: ", why);
}

WISPI_INTERNAL void wispi_read_environment(void)
{
    const char *paused = wispi_os_setting("WISP_PAUSED"), *limit = wispi_os_setting("WISP_LIMIT");
    const char *ring = wispi_os_setting("WISP_RING");
    wisp_options options;
    bool is_paused = false;
    memset(&options, 0, sizeof options);
    options.path = wispi_os_setting("WISP_OUT");
    options.categories = wispi_os_setting("WISP_CATEGORIES");

    if (paused)
        wispi_reject("WISP_PAUSED=", paused, wispi_parse_switch(paused, &is_paused));
    options.paused = is_paused;
    if (limit)
        wispi_reject("WISP_LIMIT=", limit, wispi_parse_limit(limit, &options.limit));
    if (ring)
        wispi_reject("WISP_RING=", ring, wispi_parse_ring(ring, &options.ring));
    if (options.categories && strlen(options.categories) >= WISPI_MAX_CATEGORIES) {
        wispi_reject("WISP_CATEGORIES", NULL, "it is longer than 511 bytes");
        options.categories = NULL;
    }
    wispi_process.from_environment = options;
    if (options.categories)
        memcpy(wispi_process.categories, options.categories, strlen(options.categories) + 1);
    if (options.path)
        wispi_open_session(&options, true);
}
