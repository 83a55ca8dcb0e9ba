/* WebAssembly under Emscripten, in Node or in a page. wasm_files.c has memory and files. */
#include "os/wasm.h"

#ifdef WISPI_WASM

#include <emscripten/threading.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

static struct {
    bool is_known, is_node;
    double origin; /* Of the main thread's clock. */
    uint64_t id, identity;
    uint32_t threads;
    uint64_t latest_ns;
    char settings[2 * WISPI_MAX_PATH + 1024]; /* Each is NAME=value and a zero byte. */
} wispi_module_state;

/* The recorder's constructor comes here, on the main thread, before there is another. */
WISPI_PRIVATE void wispi_learn_host(void)
{
    wispi_builder settings;
    if (WISPI_LIKELY(wispi_module_state.is_known))
        return;
    settings = wispi_build(wispi_module_state.settings, sizeof wispi_module_state.settings - 1);
    wispi_js_text("settings", 0, &settings);
    wispi_module_state.is_node = wispi_js("isNode", 0, 0, 0, 0) > 0;
    wispi_module_state.origin = wispi_js("origin", 0, 0, 0, 0);
    wispi_module_state.id = (uint64_t)wispi_js("processId", 0, 0, 0, 0);
    wispi_module_state.identity = (uint64_t)wispi_js("random", 0, 0, 0, 0);
    wispi_module_state.is_known = true;
}

WISPI_INTERNAL bool wispi_is_node(void)
{
    wispi_learn_host();
    return wispi_module_state.is_node;
}

/* ---- Clocks ---- */

WISPI_INTERNAL uint32_t wispi_os_best_clock(void)
{
    return WISPI_CLOCK_MONOTONIC;
}

/* A page's clock is coarse, and each worker rounds it in its own way. So that effects still follow
 * their causes, every reading is later than all before it, if only by a nanosecond. */
WISPI_INTERNAL uint64_t wispi_os_monotonic_ns(void)
{
    bool is_fine = wispi_is_node();
    uint64_t latest = WISPI_LOAD(&wispi_module_state.latest_ns), next;
    uint64_t now = (uint64_t)wispi_js_clock(wispi_module_state.origin, (double)latest);
    if (is_fine)
        return now;
    do
        next = WISPI_MAX(now, latest + 1);
    while (!WISPI_CAS(&wispi_module_state.latest_ns, &latest, next));
    return next;
}

WISPI_INTERNAL uint64_t wispi_os_wall_ns(void)
{
    return (uint64_t)wispi_js("wallMs", 0, 0, 0, 0) * 1000000u;
}

/* ---- Threads: there are no signals and no forks ---- */

WISPI_INTERNAL bool wispi_os_wipe_on_fork(void *bytes, size_t size)
{
    (void)bytes;
    (void)size;
    return true;
}

WISPI_INTERNAL void wispi_os_after_fork(void (*in_child)(void))
{
    (void)in_child;
}

WISPI_INTERNAL void wispi_os_raise_signal_mask(wispi_signal_mask *signal_mask)
{
    signal_mask->host_errno = errno;
#ifdef __EMSCRIPTEN_PTHREADS__
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &signal_mask->cancel_state);
#endif
}

WISPI_INTERNAL void wispi_os_lower_signal_mask(const wispi_signal_mask *signal_mask)
{
#ifdef __EMSCRIPTEN_PTHREADS__
    pthread_setcancelstate(signal_mask->cancel_state, NULL);
#endif
    errno = signal_mask->host_errno;
}

WISPI_INTERNAL wispi_stack_range wispi_os_signal_stack(void)
{
    wispi_stack_range none = {0, 0};
    return none;
}

/* Asleep, the main thread serves the others' calls, which the lock's holder may be waiting for. */
WISPI_INTERNAL void wispi_os_wait(uint32_t attempts)
{
    enum { spins = 64, about_a_second = 10000 };
    if (attempts == about_a_second)
        wispi_js("giveUpIfExiting", 0, 0, 0, 0);
#ifdef __EMSCRIPTEN_PTHREADS__
    if (attempts >= spins) {
        emscripten_current_thread_process_queued_calls();
        emscripten_thread_sleep(0.1);
    }
#endif
}

/* No other process shares a word, so none changes. */
WISPI_INTERNAL bool wispi_os_await_change(const uint32_t *word, uint32_t value, uint32_t ms)
{
    (void)ms;
    return WISPI_LOAD(word) != value;
}

WISPI_INTERNAL void wispi_os_wake_all(const uint32_t *word)
{
    (void)word;
}

/* The system has none. As on Linux, the main thread's is the process's. */
WISPI_INTERNAL uint64_t wispi_os_thread_id(void)
{
    static WISPI_THREAD_LOCAL uint32_t number;
    if (!number && !emscripten_is_main_runtime_thread())
        number = WISPI_ADD(&wispi_module_state.threads, 1u);
    return wispi_os_process_id() + number;
}

WISPI_INTERNAL void wispi_os_thread_name(wispi_builder *name)
{
    (void)name;
}

static pthread_key_t wispi_exit_key;
static void (*wispi_exit_callback)(void);

/* Handlers run in rounds. Ours lets the program's have two. */
static const char wispi_exit_rounds[3] = {0};

WISPI_PRIVATE void wispi_thread_exiting(void *round)
{
    const char *next = (const char *)round + 1;
    if (next < wispi_exit_rounds + sizeof wispi_exit_rounds)
        pthread_setspecific(wispi_exit_key, next);
    else
        wispi_exit_callback();
}

/* The recorder is never unloaded, so the watching never has to end. */
WISPI_INTERNAL void wispi_os_on_thread_exit(void (*on_exit_of_thread)(void))
{
    if (on_exit_of_thread && !pthread_key_create(&wispi_exit_key, wispi_thread_exiting))
        wispi_exit_callback = on_exit_of_thread;
}

WISPI_INTERNAL void wispi_os_watch_thread(void)
{
    if (wispi_exit_callback)
        pthread_setspecific(wispi_exit_key, wispi_exit_rounds);
}

/* ---- The process ---- */

WISPI_INTERNAL uint64_t wispi_os_process_id(void)
{
    wispi_learn_host();
    return wispi_module_state.id;
}

WISPI_INTERNAL uint64_t wispi_os_parent_id(void)
{
    return (uint64_t)wispi_js("parentId", 0, 0, 0, 0);
}

WISPI_INTERNAL bool wispi_os_is_running(uint64_t process_id)
{
    return process_id == wispi_os_process_id();
}

WISPI_PRIVATE const char *wispi_find_setting(const char *name)
{
    const char *entry = wispi_module_state.settings;
    size_t size = strlen(name);
    wispi_learn_host();
    for (; *entry; entry += strlen(entry) + 1)
        if (!strncmp(entry, name, size) && entry[size] == '=')
            return entry + size + 1;
    return NULL;
}

WISPI_INTERNAL uint64_t wispi_recorder_id(void)
{
    const char *digits = wispi_find_setting("WISP_JOIN");
    return digits ? strtoull(digits, NULL, 10) : 0;
}

/* Joining a trace takes shared memory. So under `wisp record` the program writes one of its own
 * beside that, which the tool knows by this identity. */
WISPI_INTERNAL uint64_t wispi_os_process_identity(void)
{
    uint64_t recorder = wispi_recorder_id();
    return recorder ? recorder : wispi_module_state.identity;
}

WISPI_INTERNAL const char *wispi_os_setting(const char *name)
{
    return strcmp(name, "WISP_JOIN") != 0 ? wispi_find_setting(name) : NULL;
}

WISPI_INTERNAL void wispi_os_host_name(wispi_builder *name)
{
    wispi_js_text("hostName", 0, name);
}

WISPI_INTERNAL void wispi_os_command_line(wispi_builder *arguments)
{
    arguments->size +=
        (size_t)wispi_js_on_main("commandLine", WISPI_TO_JS(arguments->bytes + arguments->size),
                                 (double)(arguments->capacity - 1 - arguments->size), 0);
    arguments->bytes[arguments->size] = 0;
}

WISPI_INTERNAL void wispi_os_warn(const char *line, size_t size)
{
    wispi_js("warn", WISPI_TO_JS(line), (double)size, 0, 0);
}

WISPI_INTERNAL const char *wispi_os_error_text(int error)
{
    switch (error) {
    case ENOMEM:
        return "the module is short of memory; link with -sALLOW_MEMORY_GROWTH, or use a ring";
    case EINVAL:
        return "it is not an ordinary file";
    case EBUSY:
        return "it is the file of the recording itself";
    case ENOTSUP:
        return "only a page can download; in a worker, use Module.wisp.bytes()";
    default:
        return strerror(error);
    }
}

WISPI_INTERNAL void wispi_os_run_last(void (*finish)(void))
{
    finish();
}

/* ---- Loaded code: one module, with one recorder ---- */

/* It has no build id. The run's identity keeps its functions apart from another program's. */
WISPI_INTERNAL bool wispi_os_find_module(uintptr_t address, wispi_module *module)
{
    (void)address;
    memset(module, 0, sizeof *module);
    module->end = UINTPTR_MAX;
    module->name = "";
    module->build_id = wispi_string_of((const char *)&wispi_module_state.identity,
                                       sizeof wispi_module_state.identity);
    module->is_program = true;
    return true;
}

WISPI_INTERNAL void wispi_os_module_path(const wispi_module *module, wispi_builder *path)
{
    (void)module;
    wispi_js_text("modulePath", 0, path);
}

WISPI_INTERNAL void wispi_os_each_copy(void (*visit)(const wispi_copy *copy, bool in_main_program,
                                                     void *context),
                                       void *context)
{
    visit(&wispi_this_copy, true, context);
}

WISPI_INTERNAL void *wispi_os_hold_library(const void *address)
{
    (void)address;
    return NULL;
}

WISPI_INTERNAL void wispi_os_release_library(void *library)
{
    (void)library;
}

#endif
