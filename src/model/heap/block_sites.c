#include "model/heap/block_sites.h"

#include "base/memory.h"
#include "base/names.h"
#include "format/settings.h"
#include "query/stacks.h"

/* They only pass a request on, so as a site they would say nothing. */
static const char usual_wrappers[] =
    "malloc,calloc,realloc,reallocarray,xmalloc,xcalloc,xrealloc,xmemdup,xstrdup,xstrndup,"
    "zmalloc,zcalloc,zrealloc,zstrdup,emalloc,ecalloc,erealloc,estrdup,xmlMalloc*,xmlRealloc*,"
    "strdup,strndup,__strdup,__strndup,g_strdup,g_strndup,av_malloc*,av_realloc*,CRYPTO_*alloc,"
    "*_xmalloc,*_xcalloc,*_xrealloc,xnmalloc,xzalloc,x2realloc,x2nrealloc,xreallocarray,ximalloc,"
    "xicalloc,xirealloc,xpalloc,xmallocz,xmemdupz,do_xmalloc*,"
    "zmalloc_*,zcalloc_*,zrealloc_*,ztrymalloc*,ztrycalloc*,ztryrealloc*,"
    "g_malloc*,g_realloc*,g_try_malloc*,g_try_realloc*,g_memdup*,g_slice_alloc*,"
    "Perl_safesys*alloc,*PyMem_*alloc,*PyObject_*alloc,sqlite3*Malloc*,sqlite3*Realloc*,"
    "sqlite3_malloc64,sqlite3_realloc64,ngx_alloc,ngx_memalign,uv__malloc,my_malloc,"
    "safe_malloc,safe_calloc,safe_realloc,checked_malloc,luaM_malloc_,luaM_realloc_,tc_*alloc*,"
    "operator new*,__gnu_cxx::new_allocator*,tbb::*allocate*,je_*alloc*,mi_*alloc*,mi_new*,"
    "__rust_*alloc*,__rdl_*,__rg_*,__rustc::__r*,alloc::alloc::*,alloc::raw_vec::*,"
    "<alloc::*,<* as core::alloc::*,<* as alloc::*,alloc::vec::*,alloc::slice::*,"
    "hashbrown::*,<hashbrown::*";

static bool is_usual_wrapper(const wispi_trace *trace, uint32_t frame)
{
    const wispi_site_info *site = wispi_site_at(trace, frame);
    wispi_string name = wispi_trace_string(trace, site->name), plain = {name.bytes, 0};
    while (plain.size < name.size && !strchr("(.", name.bytes[plain.size]))
        plain.size++;
    return wispi_is_among(plain, usual_wrappers) ||
           wispi_is_among(wispi_trace_string(trace, site->category), ALLOCATOR_MODULES);
}

static bool is_wrapper(const wispi_trace *trace, uint32_t frame, const wrapper_choice *wrappers)
{
    wispi_string name = wispi_trace_string(trace, wispi_site_at(trace, frame)->name);
    EACH (const char *const, pattern, wrappers->patterns)
        if (is_called(name, *pattern))
            return true;
    return is_runtime_frame(trace, frame) ||
           (!wrappers->has_none && is_usual_wrapper(trace, frame));
}

/* Returns the end of the place's frames if all are wrappers. */
static uint32_t first_own_frame(const wispi_trace *trace, const wispi_place *place,
                                const wrapper_choice *wrappers)
{
    uint32_t i = 0;
    while (i < place->frame_count && is_wrapper(trace, frame_at(trace, place, i), wrappers))
        i++;
    return i;
}

/* A listing asks about every event, and there are many patterns. */
static uint32_t recall_own_frame(const wispi_trace *trace, wispi_place *place)
{
    if (!WISPI_LOAD(&place->first_own))
        WISPI_STORE(&place->first_own, 1 + first_own_frame(trace, place, &(wrapper_choice){0}));
    return WISPI_LOAD(&place->first_own) - 1;
}

uint32_t allocating_frame(const wispi_trace *trace, uint32_t stack, const wrapper_choice *wrappers)
{
    bool is_usual = !wrappers || (!wrappers->patterns.count && !wrappers->has_none);
    for (uint32_t at = stack; at; at = wispi_stack_at(trace, at)->parent) {
        wispi_place *place = wispi_place_at(trace, wispi_stack_at(trace, at)->place);
        uint32_t own =
            is_usual ? recall_own_frame(trace, place) : first_own_frame(trace, place, wrappers);
        if (own < place->frame_count)
            return frame_at(trace, place, own);
    }
    return own_frame(trace, stack);
}

bool is_allocators_mapping(const wispi_trace *trace, uint32_t stack)
{
    static const char names[] = "*pages_map*,*extent_alloc_*,*mi_unix_mmap*,*_mi_os_*,*unix_mmap*,"
                                "*SysAllocator::*,*LowLevelAlloc*,sysmalloc*,*new_heap,"
                                "allocate_stack,*pthread_create*,_dl_*,__libc_setup_tls";
    if (!stack)
        return false;
    const wispi_place *place = wispi_place_at(trace, wispi_stack_at(trace, stack)->place);
    for (uint32_t i = 0; i < place->frame_count; i++) {
        const wispi_site_info *site = wispi_site_at(trace, frame_at(trace, place, i));
        if (wispi_is_among(wispi_trace_string(trace, site->category), ALLOCATOR_MODULES) ||
            wispi_is_among(wispi_trace_string(trace, site->name), names))
            return true;
    }
    return false;
}
