/* Under Emscripten: what Module.wisp and wisp/web.h do, and the exit from Node. */
#include "os/wasm.h"
#include "recorder/core/process.h"
#include "recorder/storage/claim.h"

#ifdef WISPI_WASM

#include "wisp/web.h"

#include <errno.h>

typedef enum { WISPI_WEB_SAVE, WISPI_WEB_BYTES, WISPI_WEB_JSON, WISPI_WEB_REPLAY } wispi_web_use;

/* The lock guards these, except the text, which only the main thread's JavaScript fills. */
static struct {
    wispi_shared_page page;
    wispi_file file;
    char path[WISPI_MAX_PATH], json_path[WISPI_MAX_PATH];
    char text[WISPI_MAX_PATH];
} wispi_web;

WISPI_PRIVATE int wispi_save_as(const char *name, uint32_t how)
{
    int error = wispi_expand_path(name, wispi_web.path, wispi_web.json_path);
    const char *path = wispi_web.json_path[0] ? wispi_web.json_path : wispi_web.path;
    how |= WISPI_KEEPING_OLD | (wispi_web.json_path[0] ? (uint32_t)WISPI_AS_JSON : 0);
    if (!error && wispi_is_node() && wispi_os_is_at(wispi_web.file.handle, path))
        error = EBUSY;
    return error ? error : wispi_convert(&wispi_web.file, path, how);
}

WISPI_PRIVATE bool wispi_hand_over(void *unused, const char *bytes, size_t size)
{
    (void)unused;
    return wispi_js_on_main("collect", WISPI_TO_JS(bytes), (double)size, 0) >= 0;
}

WISPI_PRIVATE int wispi_read_out(wispi_web_use use, uint32_t how)
{
    uint64_t zero_ns;
    int error;
    wispi_js_on_main("forget", 0, 0, 0);
    error = wispi_convert_to(wispi_web.file.handle, wispi_web.page.header.written,
                             use == WISPI_WEB_BYTES ? how : how | WISPI_AS_JSON, wispi_hand_over,
                             &zero_ns);
    if (!error && use == WISPI_WEB_REPLAY)
        error = (int)-wispi_js_on_main("replay", (double)zero_ns, 0, 0);
    return error;
}

WISPI_PRIVATE int wispi_use_trace(wispi_web_use use, const char *name)
{
    wispi_file_header *header = &wispi_web.page.header;
    uint32_t attempts = 0, how;
    wispi_guard guard;
    int error;
    if (!wispi_begin_locked(&guard))
        return WISP_ERROR_MEMORY;
    wispi_web.file.handle = wispi_latest_trace();
    if (wispi_web.file.handle == WISPI_NO_FILE ||
        (wispi_process.current && wispi_has_sink(wispi_process.current)) ||
        wispi_os_read(wispi_web.file.handle, 0, header, sizeof *header) != sizeof *header) {
        wispi_end_locked(&guard);
        return WISP_ERROR_STOPPED;
    }
    wispi_web.file.id = header->id;
    wispi_web.file.page = &wispi_web.page;
    how = wispi_process.current ? (uint32_t)WISPI_WHILE_LIVE : 0;
    while (WISPI_SWAP(&wispi_process.unshared->reading, 1u))
        wispi_os_wait(attempts++);
    error = use == WISPI_WEB_SAVE ? wispi_save_as(name, how) : wispi_read_out(use, how);
    WISPI_RELEASE(&wispi_process.unshared->reading, 0u);
    if (error)
        wispi_warn(name ? "cannot save " : "cannot read the trace", name, ": ",
                   wispi_output_error_text(error));
    wispi_end_locked(&guard);
    return !error ? WISP_OK : error == ENOMEM ? WISP_ERROR_MEMORY : WISP_ERROR_OUTPUT;
}

WISP_API int wisp_web_save(const char *name)
{
    const char *usual = wispi_is_node() ? "snapshot.wisp" : "trace.wisp";
    return wispi_use_trace(WISPI_WEB_SAVE, name && *name ? name : usual);
}

WISP_API int wisp_web_replay(void)
{
    return wispi_use_trace(WISPI_WEB_REPLAY, NULL);
}

WISPI_PRIVATE int wispi_start_from_js(double ring)
{
    wisp_options options;
    memset(&options, 0, sizeof options);
    options.categories = wispi_web.text[0] ? wispi_web.text : NULL;
    if (!(ring >= 0 && ring <= (double)UINT32_MAX))
        return WISP_ERROR_INVALID;
    options.ring = (uint64_t)ring;
    return wisp_start(&options);
}

/* Emscripten runs no destructor without -sEXIT_RUNTIME, nor after a trap. */
WISPI_PRIVATE int wispi_leave_node(void)
{
    wispi_process.permanent = true;
    if (WISPI_LOAD(&wispi_process.copies))
        wispi_host_leave();
    return WISP_OK;
}

/* The numbers are those of COMMANDS in wasm_host.js. */
WISPI_PRIVATE int wispi_obey(int command, double number)
{
    enum { start, stop, save, bytes, json, replay, explain, leave, freeze, flush };
    switch (command) {
    case start:
        return wispi_start_from_js(number);
    case stop:
        return wisp_stop();
    case save:
        return wisp_web_save(wispi_web.text);
    case bytes:
        return wispi_use_trace(WISPI_WEB_BYTES, NULL);
    case json:
        return wispi_use_trace(WISPI_WEB_JSON, NULL);
    case replay:
        return wisp_web_replay();
    case explain:
        return (int)(uintptr_t)wisp_error_text((int)number);
    case leave:
        return wispi_leave_node();
    case freeze:
        wispi_freeze_trace();
        return WISP_OK;
    case flush:
        wispi_flush_trace();
        return WISP_OK;
    default:
        return WISP_ERROR_INVALID;
    }
}

__attribute__((constructor(101))) WISPI_PRIVATE void wispi_offer_to_js(void)
{
    wispi_js("install", WISPI_TO_JS(wispi_obey), WISPI_TO_JS(wispi_web.text), sizeof wispi_web.text,
             0);
}

#endif
