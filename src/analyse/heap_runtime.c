/* Valgrind has the libraries free their own blocks at exit. That is not safe in a program whose
 * other threads still run, so here they are told by their stacks. The rules hold whether or not the
 * C library has its debug symbols. */
#include "analyse/heap_runtime.h"

#include "format/settings.h"
#include "trace/stacks.h"

#define LOADER "ld-*"
#define C_LIBRARY LOADER ",libc.so*,libc-2*,libpthread*,libdl*.so*,libnss_*,libresolv*"
#define RUNTIME C_LIBRARY ",libstdc++.so*,libc++.so*,libc++abi.so*,libgcc_s.so*,libwisp-*.so"

enum { ANY_DEPTH = WISPI_MAX_STACK + 1, THREAD_START_DEPTH = 2 };

/* Functions that hand memory to their caller. Inside the library their names get prefixes and
 * suffixes. Some also fill caches, but only further down than they allocate their result. */
static const struct {
    const char *names;
    uint32_t depth;
} givers[] = {
    {"*strdup*,*strndup*,*wcsdup*,*asprintf*,*getline*,*getdelim*,*reallocarray*", ANY_DEPTH},
    {"*fopen*,*fdopen*,*popen*,*fmemopen*,*open_memstream*,*open_wmemstream*,*tmpfile*", ANY_DEPTH},
    {"*opendir*,*alloc_dir*,*scandir*,*fts_*,*fts64_*,*setmntent*", ANY_DEPTH},
    {"*realpath*,*canonicalize_file_name*,*getcwd*,*get_current_dir_name*,*tempnam*", ANY_DEPTH},
    {"*regcomp*,*regexec*,*re_compile*,*tsearch*,*hcreate*,*obstack*,*argz_*,*envz_*", ANY_DEPTH},
    {"*getifaddrs*,*if_nameindex*,*backtrace_symbols*,*sched_cpualloc*,*duplocale*", ANY_DEPTH},
    {"*spawn_file_actions*,*pthread_getattr_np*,*pthread_attr_set*", ANY_DEPTH},
    {"glob,glob64,glob@*,glob64@*,*_glob,*_glob64,*wordexp*", 3},
    {"*iconv_open*", 2},
    {"*getaddrinfo*,*newlocale*,*scanf*", 1},
};

static const wispi_place *place_of(const wispi_trace *trace, uint32_t stack)
{
    return wispi_place_at(trace, wispi_stack_at(trace, stack)->place);
}

static wispi_string module_path(const wispi_trace *trace, uint32_t stack)
{
    return wispi_trace_string(trace, wispi_site_at(trace, place_of(trace, stack)->module)->file);
}

static bool is_in(const wispi_trace *trace, uint32_t stack, const char *modules)
{
    return wispi_is_among(wispi_file_name(module_path(trace, stack)), modules);
}

/* What these allocate goes with a module that the C library loaded, and may keep loaded. */
static bool is_in_loader_or_converter(const wispi_trace *trace, uint32_t stack)
{
    return is_in(trace, stack, LOADER) || wispi_is_among(module_path(trace, stack), "*/gconv/*");
}

/* The function that was called, not one that was inlined in it. */
static bool is_one_of(const wispi_trace *trace, uint32_t stack, const char *names)
{
    const wispi_place *place = place_of(trace, stack);
    uint32_t frame = frame_at(trace, place, place->frame_count - 1);
    return place->is_named &&
           wispi_is_among(wispi_trace_string(trace, wispi_site_at(trace, frame)->name), names);
}

static bool is_giver(const wispi_trace *trace, uint32_t stack, uint32_t depth)
{
    for (size_t i = 0; i < WISPI_COUNT(givers); i++)
        if (depth <= givers[i].depth && is_one_of(trace, stack, givers[i].names))
            return true;
    return false;
}

bool is_runtime_block(const wispi_trace *trace, uint32_t stack)
{
    uint32_t at = stack, outermost = 0, depth = 0;
    bool has_giver = false;
    if (!stack)
        return false;
    /* A stream's buffer, or the reserve for exceptions of a C++ library that is linked in. */
    if (is_one_of(trace, stack, "_GLOBAL__sub_I_eh_alloc*,*_doallocate"))
        return true;
    for (; at && is_in(trace, at, C_LIBRARY); at = wispi_stack_at(trace, at)->parent) {
        outermost = at;
        has_giver = is_giver(trace, at, ++depth) || has_giver;
    }
    uint32_t caller = at;
    for (at = stack; at; at = wispi_stack_at(trace, at)->parent) {
        if (is_in_loader_or_converter(trace, at))
            return true;
        if (!is_in(trace, at, RUNTIME))
            break;
    }
    if (!at) /* Unless a thread's function ended in a tail call, which leaves no frame. */
        return !has_giver && (caller || depth > THREAD_START_DEPTH);
    if (!depth || (depth == 1 && !place_of(trace, stack)->is_named))
        return false;
    return !is_giver(trace, outermost, depth);
}
