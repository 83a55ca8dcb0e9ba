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
    "<alloc::*,<* as core::alloc::*,<* as alloc::*,alloc::vec::*,alloc::slice::*";

static bool is_wrapper(const wispi_trace *trace, uint32_t frame, const wrapper_choice *wrappers)
{
    const wispi_site_info *site = wispi_site_at(trace, frame);
    wispi_string name = wispi_trace_string(trace, site->name), plain = {name.bytes, 0};
    for (size_t i = 0; wrappers && i < wrappers->patterns.count; i++)
        if (is_called(name, *WISPI_AT(const char *, wrappers->patterns, i)))
            return true;
    while (plain.size < name.size && !strchr("(.", name.bytes[plain.size]))
        plain.size++;
    return !(wrappers && wrappers->has_none) &&
           (wispi_is_among(plain, usual_wrappers) ||
            wispi_is_among(wispi_trace_string(trace, site->category), ALLOCATOR_MODULES));
}

uint32_t allocating_frame(const wispi_trace *trace, uint32_t stack, const wrapper_choice *wrappers)
{
    for (uint32_t at = stack; at; at = wispi_stack_at(trace, at)->parent) {
        const wispi_place *place = wispi_place_at(trace, wispi_stack_at(trace, at)->place);
        for (uint32_t i = 0; i < place->frame_count; i++) {
            uint32_t frame = frame_at(trace, place, i);
            if (!is_runtime_frame(trace, frame) && !is_wrapper(trace, frame, wrappers))
                return frame;
        }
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
