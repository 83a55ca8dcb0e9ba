/* The way from C to wasm_host.js, whose text the single header has in place of its include. */
#include "os/wasm.h"

#ifdef WISPI_WASM

#include <emscripten/em_js.h>
#include <emscripten/em_macros.h>
#include <emscripten/threading.h>

#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wpedantic"
#pragma clang diagnostic ignored "-Wmissing-variable-declarations"
/* No line may begin with `module` or `import`: C++20 takes it for a directive, even in an #if. */
/* clang-format off */
EM_JS(void, wispi_js_load, (void), {
#include "os/wasm_host.js"
    return wispi_js_load.host = createWispHost({
        isNode: ENVIRONMENT_IS_NODE, module: Module,
        heap: () => HEAPU8,
        table: () => wasmTable,
        binary: () => (typeof wasmModule == "object" && wasmModule) || wasmBinary || wasmBinaryFile,
        file: () => wasmBinaryFile
    });
})

EM_JS(double, wispi_js_call, (double method, double a, double b, double c, double d), {
    return (wispi_js_load.host || wispi_js_load()).call(method, a, b, c, d);
})

EM_JS(double, wispi_js_now, (double origin, double latest), {
    return (wispi_js_load.host || wispi_js_load()).now(origin, latest);
})
/* clang-format on */
#pragma clang diagnostic pop

WISPI_INTERNAL double wispi_js(const char *method, double a, double b, double c, double d)
{
    return wispi_js_call(WISPI_TO_JS(method), a, b, c, d);
}

WISPI_INTERNAL double wispi_js_clock(double origin, double latest)
{
    return wispi_js_now(origin, latest);
}

typedef struct wispi_js_request {
    const char *method;
    double a, b, c, result;
} wispi_js_request;

WISPI_PRIVATE void wispi_serve(wispi_js_request *request)
{
    request->result = wispi_js(request->method, request->a, request->b, request->c, 0);
}

WISPI_INTERNAL double wispi_js_on_main(const char *method, double a, double b, double c)
{
    wispi_js_request request = {method, a, b, c, 0};
#ifdef __EMSCRIPTEN_PTHREADS__
    emscripten_sync_run_in_main_runtime_thread_(EM_FUNC_SIG_VI, (void *)(uintptr_t)wispi_serve,
                                                &request);
#else
    wispi_serve(&request);
#endif
    return request.result;
}

WISPI_INTERNAL void wispi_js_text(const char *method, double argument, wispi_builder *text)
{
    size_t room = text->capacity - 1 - text->size;
    double result =
        wispi_js(method, argument, WISPI_TO_JS(text->bytes + text->size), (double)room, 0);
    size_t size = result > 0 ? (size_t)result : 0;
    text->overflowed = text->overflowed || size > room;
    text->size += WISPI_MIN(size, room);
    text->bytes[text->size] = 0;
}

#endif
