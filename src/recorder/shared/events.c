/* The public functions that only put their values in order. */
#include "recorder/shared/recorder.h"

WISP_API const char *wisp_error_text(int error)
{
    static const char *const texts[] = {"no error",
                                        "an option or a list of categories is not valid",
                                        "already recording",
                                        "not recording",
                                        "the trace could not be written",
                                        "no memory could be mapped"};
    return (size_t)error < WISPI_COUNT(texts) ? texts[error] : "unknown error";
}

WISPI_PRIVATE void wispi_send(uint32_t kind, wisp_site *site, wispi_value value)
{
    wispi_deliver(kind, site, &value, 1);
}

WISP_API void wisp_arg_int(wisp_site *key, int64_t value)
{
    wispi_send(WISPI_ARG, key, wispi_int(value));
}

WISP_API void wisp_arg_float(wisp_site *key, double value)
{
    wispi_send(WISPI_ARG, key, wispi_float(value));
}

WISP_API void wisp_arg_str(wisp_site *key, const char *text, size_t size)
{
    wispi_send(WISPI_ARG, key, wispi_text(text, size));
}

WISP_API void wispi_arg_string(wisp_site *key, const char *text)
{
    wispi_send(WISPI_ARG, key, wispi_terminated_text(text, SIZE_MAX));
}

WISP_API void wisp_note(const char *text, size_t size)
{
    wispi_send(WISPI_NOTE, NULL, wispi_text(text, size));
}

WISP_API void wisp_work(wisp_site *unit, double amount)
{
    /* Most amounts are whole, and those take fewer bytes. */
    bool in_range = amount >= 0 && amount < 9e15;
    uint64_t whole = in_range ? (uint64_t)(int64_t)amount : 0;
    wispi_send(WISPI_WORK, unit,
               in_range && (double)whole >= amount ? wispi_uint(whole) : wispi_float(amount));
}

WISP_API void wisp_mark(wisp_site *site, const char *text, size_t size)
{
    wispi_send(WISPI_MARK, site, wispi_text(text, size));
}

WISP_API void wisp_counter_int(wisp_site *name, int64_t value)
{
    wispi_send(WISPI_COUNTER, name, wispi_int(value));
}

WISP_API void wisp_counter_uint(wisp_site *name, uint64_t value)
{
    wispi_send(WISPI_COUNTER, name, wispi_uint(value));
}

WISP_API void wisp_counter_float(wisp_site *name, double value)
{
    wispi_send(WISPI_COUNTER, name, wispi_float(value));
}

WISP_API void wisp_thread_order(int64_t order)
{
    wispi_send(WISPI_THREAD_ORDER, NULL, wispi_int(order));
}

/* A label is a format and its values, or nothing and plain text. */
WISPI_PRIVATE void wispi_send_plain_label(uint32_t kind, wisp_site *key, wispi_value text)
{
    wispi_value values[2];
    values[0] = wispi_text(NULL, 0);
    values[1] = text;
    wispi_deliver(kind, key, values, 2);
}

WISP_API void wisp_thread_name(const char *text, size_t size)
{
    wispi_send_plain_label(WISPI_THREAD_NAME, NULL, wispi_text(text, size));
}

WISP_API void wisp_info(wisp_site *key, const char *text, size_t size)
{
    if (key)
        wispi_send_plain_label(WISPI_INFO, key, wispi_text(text, size));
}

WISP_API void wisp_fiber_name(uint64_t id, const char *text, size_t size)
{
    wispi_value values[2];
    values[0] = wispi_text(NULL, 0);
    values[1] = wispi_text(text, size);
    wispi_deliver_fiber(WISPI_FIBER_NAME, id, values, 2);
}

WISP_API void wisp_fiber_end(uint64_t id)
{
    wispi_deliver_fiber(WISPI_FIBER_END, id, NULL, 0);
}

WISPI_PRIVATE void wispi_send_async(uint32_t kind, wisp_site *site, uint64_t id, wispi_value value)
{
    wispi_value values[2];
    values[0] = wispi_uint(id);
    values[1] = value;
    wispi_deliver(kind, site, values, value.type == WISPI_NOTHING ? 1 : 2);
}

WISP_API void wisp_async_begin(wisp_site *site, uint64_t id, const char *text, size_t size)
{
    wispi_send_async(WISPI_ASYNC_BEGIN, site, id, wispi_text(text, size));
}

WISP_API void wisp_async_end(wisp_site *site, uint64_t id)
{
    wispi_send_async(WISPI_ASYNC_END, site, id, wispi_text(NULL, 0));
}

WISP_API void wisp_async_arg_int(wisp_site *key, uint64_t id, int64_t value)
{
    wispi_send_async(WISPI_ASYNC_ARG, key, id, wispi_int(value));
}

WISP_API void wisp_async_arg_float(wisp_site *key, uint64_t id, double value)
{
    wispi_send_async(WISPI_ASYNC_ARG, key, id, wispi_float(value));
}

WISP_API void wisp_async_arg_str(wisp_site *key, uint64_t id, const char *text, size_t size)
{
    wispi_send_async(WISPI_ASYNC_ARG, key, id, wispi_text(text, size));
}

WISP_API void wispi_async_arg_string(wisp_site *key, uint64_t id, const char *text)
{
    wispi_send_async(WISPI_ASYNC_ARG, key, id, wispi_terminated_text(text, SIZE_MAX));
}

WISP_API void wisp_write(wisp_site *name, uint64_t key)
{
    wispi_deliver_flow(WISPI_WRITE, name, key);
}

WISP_API void wisp_read(wisp_site *name, uint64_t key)
{
    wispi_deliver_flow(WISPI_READ, name, key);
}

WISP_API void wisp_read_next(wisp_site *name, uint64_t key)
{
    wispi_deliver_flow(WISPI_READ_NEXT, name, key);
}

WISP_API void wisp_send(wisp_site *name, uint64_t key)
{
    wispi_deliver_flow(WISPI_SEND, name, key);
}

WISP_API void wisp_receive(wisp_site *name, uint64_t key)
{
    wispi_deliver_flow(WISPI_RECEIVE, name, key);
}

WISP_API void wisp_wake(wisp_site *name, uint64_t key)
{
    wispi_deliver_flow(WISPI_WAKE, name, key);
}

#if defined(WISP_BARE_METAL) || defined(__EMSCRIPTEN__)
#define WISPI_CALLER() 0
#else
#define WISPI_CALLER() (uintptr_t) WISPI_RETURN_ADDRESS()
#endif

WISP_API WISPI_NOINLINE void wisp_alloc(wisp_site *pool, uint64_t address, uint64_t size)
{
    wispi_value values[3];
    values[0] = wispi_uint(address);
    values[1] = wispi_uint(size);
    values[2] = wispi_uint(WISPI_CALLER());
    if (pool && address)
        wispi_deliver(WISPI_ALLOC, pool, values, WISPI_COUNT(values));
}

WISP_API void wisp_free(wisp_site *pool, uint64_t address)
{
    if (pool && address)
        wispi_send(WISPI_FREE, pool, wispi_uint(address));
}
