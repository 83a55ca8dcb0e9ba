/* Traced calls in WebAssembly. A function is an index in the module's table, return addresses are
 * hidden, and many functions have no frame in memory. So calls are given made-up places on a
 * stack, and the real stack pointer serves only to find those that were left by an exception. */
#include "os/wasm.h"
#include "recorder/calls/calls.h"

#ifdef WISPI_WASM

/* The table of hooks expects addresses that are some bytes apart. */
enum { WISPI_INDEX_SHIFT = 3, WISPI_MADE_UP_FRAME = 16 };

WISPI_PRIVATE uintptr_t wispi_made_up_position(uint32_t depth)
{
    return (UINTPTR_MAX >> 1) + 1 - (uintptr_t)depth * WISPI_MADE_UP_FRAME;
}

/* A call's `call_site` is its stack pointer. While it lasts, no code runs above that. */
WISPI_PRIVATE uint32_t wispi_living_calls(uintptr_t stack)
{
    const wispi_stream *stream = wispi_me.stream;
    uint32_t count = stream ? stream->calls.count : 0;
    while (count && !stream->uses_fibers && stream->calls.stack[count].call_site < stack)
        count--;
    return count;
}

/* The tool reads no .wasm file, so the program stores each name as `wisp record` would. */
WISPI_PRIVATE WISPI_NOINLINE void wispi_write_symbol(wispi_stream *stream, wisp_site *site)
{
    static char bytes[WISP_MAX_TEXT];
    wispi_recording *recording = stream->recording;
    uint64_t start = wispi_ticks(recording);
    wispi_function_key key;
    wispi_value values[3];
    wispi_builder name;
    wispi_guard guard;
    if (!wispi_begin_locked(&guard))
        return;
    memcpy(&key, site->name, sizeof key);
    name = wispi_build(bytes, sizeof bytes);
    wispi_js_text("functionName", (double)(key.address >> WISPI_INDEX_SHIFT), &name);
    if (name.overflowed)
        wispi_mark_cut(&name);
    values[0] = wispi_uint(key.address);
    values[1] = wispi_uint(0);
    values[2] = wispi_text(bytes, name.size);
    if (!WISPI_LOAD(&recording->closed))
        wispi_write_name(recording, WISPI_SYMBOL, key.module->id, values, WISPI_COUNT(values));
    WISPI_STORE((uint32_t *)wispi_site_extra(site), recording->serial);
    wispi_end_locked(&guard);
    stream->own_ticks += wispi_ticks(recording) - start;
}

/* Nobody answers questions here, so a site's extra word is free: it is the recording that has the
 * function's name. */
WISPI_PRIVATE void wispi_name_call(uintptr_t function)
{
    wispi_stream *stream = wispi_me.stream;
    const wispi_hook *hook = stream ? wispi_cached_hook(function, function) : NULL;
    if (hook && stream->recording &&
        WISPI_ACQUIRE(&hook->site->defined_in) == stream->recording->serial &&
        WISPI_LOAD((uint32_t *)wispi_site_extra(hook->site)) != stream->recording->serial)
        wispi_write_symbol(stream, hook->site);
}

#ifdef __cplusplus
extern "C" {
#endif
WISP_API void wispi_web_call(uintptr_t index, uintptr_t stack, int enters);
#ifdef __cplusplus
}
#endif

WISP_API void wispi_web_call(uintptr_t index, uintptr_t stack, int enters)
{
    uintptr_t function = index << WISPI_INDEX_SHIFT;
    uint32_t depth;
    if (!wispi_is_awake())
        return;
    depth = wispi_living_calls(stack);
    if (enters) {
        wispi_enter_call(function, stack, function, wispi_made_up_position(depth + 1));
        wispi_name_call(function);
    } else {
        wispi_exit_call(function, 0, function, wispi_made_up_position(depth));
    }
}

#endif
