/* From the addresses that a hook is given to a site: a module and an offset in it. */
#include "recorder/calls/calls.h"

#ifndef WISPI_SINGLE_HEADER
wispi_hook *wispi_hook_table[WISPI_HOOK_TABLE];
#endif

static struct {
    uint32_t used;
    uint32_t unloading; /* Calls of dlclose under way. */
    uint32_t watched;   /* Every dlclose is reported. */
} wispi_hooks;

WISPI_PRIVATE wisp_site *wispi_site_for(const void *name, size_t name_size, const char *file,
                                        uint32_t flags, size_t extra)
{
    const char *category = flags & WISPI_SITE_PROBE      ? "thread"
                           : flags & WISPI_SITE_FUNCTION ? "function"
                                                         : "";
    wisp_site model = {0, 0, 0, flags, 0, (uint32_t)name_size, (const char *)name, file, category};
    return wispi_intern_site(&model, strlen(file), strlen(category), extra);
}

WISPI_PRIVATE uint64_t wispi_describe_module(void *subject, uintptr_t first, uintptr_t second)
{
    const wispi_module *module = (const wispi_module *)subject;
    char id_bytes[WISPI_MAX_BUILD_ID], path_bytes[WISPI_MAX_PATH];
    wispi_builder id = wispi_build(id_bytes, sizeof id_bytes);
    wispi_builder path = wispi_build(path_bytes, sizeof path_bytes);
    size_t i;
    (void)first, (void)second;
    for (i = 0; i < 2 * module->build_id.size; i++) {
        unsigned byte = (unsigned char)module->build_id.bytes[i / 2];
        wispi_add_bytes(&id, &"0123456789abcdef"[i % 2 ? byte & 15 : byte >> 4], 1);
    }
    wispi_os_module_path(module, &path);
    return (uintptr_t)wispi_site_for(id_bytes, id.size, path_bytes, WISPI_SITE_MODULE, 0);
}

WISPI_PRIVATE wisp_site *wispi_module_site(wispi_module *module)
{
    wisp_site *key = wispi_site_for(module->build_id.bytes, module->build_id.size, module->name,
                                    WISPI_KEY_MODULE, sizeof(wisp_site *));
    wisp_site **known = key ? (wisp_site **)wispi_site_extra(key) : NULL;
    if (known && !WISPI_ACQUIRE(known))
        WISPI_RELEASE(known,
                      (wisp_site *)(uintptr_t)wispi_run_aside(wispi_describe_module, module, 0, 0));
    return known ? WISPI_ACQUIRE(known) : NULL;
}

WISPI_INTERNAL bool wispi_locate(uintptr_t address, wispi_function_key *key)
{
    wispi_module module;
    key->module = NULL;
    key->address = address;
    if (!address || !wispi_os_find_module(address, &module))
        return true;
    key->module = wispi_module_site(&module);
    key->address -= module.bias;
    return key->module != NULL;
}

/* Its extra word is the answer of `wisp record` about it. */
WISPI_PRIVATE wisp_site *wispi_site_of_function(wispi_function_key key, uint32_t flags)
{
    return wispi_site_for(&key, sizeof key, "",
                          flags | WISPI_SITE_FUNCTION | (uint32_t)WISPI_SITE_SCOPED,
                          sizeof(uint32_t));
}

WISPI_INTERNAL wisp_site *wispi_function_site(uintptr_t address, uint32_t flags)
{
    wispi_function_key key;
    return wispi_locate(address, &key) ? wispi_site_of_function(key, flags) : NULL;
}

/* Another library may come to the same address, so a hook is cached only if we would hear of it. */
WISPI_PRIVATE WISPI_NOINLINE bool wispi_may_cache(uintptr_t place)
{
    wispi_module module;
    if (WISPI_LOAD(&wispi_hooks.watched) && !WISPI_ADD(&wispi_hooks.unloading, 0u))
        return true;
    if (wispi_os_find_module(place, &module) && module.is_program)
        return true;
    wispi_os_watch_unloading(wispi_host_unloading);
    return false;
}

WISPI_PRIVATE void wispi_cache_hook(wispi_hook *hook, uintptr_t place)
{
    uintptr_t probe = 0;
    while (probe < WISPI_HOOK_PROBES && WISPI_LOAD(wispi_hook_entry(place, probe)))
        probe++;
    WISPI_STORE(&wispi_hooks.used, 1u);
    WISPI_RELEASE(wispi_hook_entry(place, probe % WISPI_HOOK_PROBES), hook);
}

WISPI_PRIVATE WISPI_NOINLINE uint64_t wispi_look_up_hook(void *subject, uintptr_t place,
                                                         uintptr_t function)
{
    wispi_stream *stream = (wispi_stream *)subject;
    uint64_t start = wispi_ticks(stream->recording);
    wisp_site *site = wispi_function_site(function ? function : place, 0), *node = NULL;
    uintptr_t key[] = {place, function, (uintptr_t)site};
    wispi_hook *hook;
    if (site)
        node = wispi_site_for(key, sizeof key, "", WISPI_KEY_HOOK, sizeof *hook);
    if (!node)
        return 0;
    hook = (wispi_hook *)wispi_site_extra(node);
    if (!WISPI_ACQUIRE(&hook->site)) {
        WISPI_STORE(&hook->place, place);
        WISPI_STORE(&hook->function, function);
        WISPI_RELEASE(&hook->site, site);
        stream->own_ticks += wispi_ticks(stream->recording) - start;
    }
    return (uintptr_t)hook;
}

/* One that cannot be cached comes here on every call, which is too often for a side task. */
WISPI_INTERNAL wispi_hook *wispi_find_hook(wispi_stream *stream, uintptr_t place,
                                           uintptr_t function)
{
    wispi_hook *hook;
    if (!wispi_may_cache(place))
        return (wispi_hook *)(uintptr_t)wispi_look_up_hook(stream, place, function);
    hook = (wispi_hook *)(uintptr_t)wispi_run_aside(wispi_look_up_hook, stream, place, function);
    if (hook && wispi_may_cache(place))
        wispi_cache_hook(hook, place);
    return hook;
}

WISPI_PRIVATE bool wispi_is_filtered(wispi_stream *stream, wisp_site *site)
{
    uint32_t *answer = (uint32_t *)wispi_site_extra(site);
    if (!stream->recording->page->calls.has_patterns)
        return false;
    if (!WISPI_LOAD(answer))
        WISPI_STORE(answer, wispi_ask(stream, WISPI_ASK_WANTED, site));
    return WISPI_LOAD(answer) == WISPI_UNWANTED;
}

WISPI_INTERNAL wispi_site_state wispi_check_hook(wispi_stream *stream, wispi_hook *hook)
{
    uint32_t control = WISPI_ACQUIRE(&stream->recording->page->control);
    wisp_site *site = WISPI_LOAD(&hook->site);
    wispi_site_state state;
    if (WISPI_ACQUIRE(&hook->stamp) == control)
        return WISPI_SITE_ON;
    if (control & WISPI_CONTROL_PAUSED)
        return WISPI_SITE_OFF;
    if (wispi_is_filtered(stream, site)) {
        WISPI_STORE(&hook->stamp, control | WISPI_STAMP_OFF);
        return WISPI_SITE_OFF;
    }
    state = wispi_check_site(stream, site);
    if (state == WISPI_SITE_ON)
        WISPI_STORE(&hook->id, site->id);
    /* The site's stamp, since the control word may have changed meanwhile. */
    control = WISPI_ACQUIRE(&site->stamp);
    if (state == WISPI_SITE_ON || control & WISPI_STAMP_OFF)
        WISPI_RELEASE(&hook->stamp, control);
    return state;
}

WISPI_INTERNAL bool wispi_traces_calls(void)
{
    return WISPI_LOAD(&wispi_hooks.used) != 0;
}

WISPI_INTERNAL void wispi_host_unloading(int step)
{
    size_t i;
    WISPI_STORE(&wispi_hooks.watched, 1u);
    if (step > 0)
        WISPI_ADD(&wispi_hooks.unloading, 1u);
    for (i = 0; step && i < WISPI_HOOK_TABLE && WISPI_LOAD(&wispi_hooks.used); i++)
        if (WISPI_LOAD(wispi_hook_table + i))
            WISPI_STORE(wispi_hook_table + i, (wispi_hook *)NULL);
    if (step)
        WISPI_ADD(&wispi_process.unloads, 1u);
    if (step < 0)
        WISPI_ADD(&wispi_hooks.unloading, UINT32_MAX);
}
