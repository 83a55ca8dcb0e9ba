/* Valgrind has the libraries free their own blocks at exit. That is not safe in a program whose
 * other threads still run, so here they are told by their stacks. The rules hold whether or not the
 * C library has its debug symbols. */
#include "model/heap/heap_runtime.h"

#include "format/settings.h"
#include "model/heap/block_sites.h"
#include "query/stacks.h"

#define LOADER "ld-*"
#define C_LIBRARY LOADER ",libc.so*,libc-2*,libpthread*,libdl*.so*,libnss_*,libresolv*"
#define RUNTIME                                                                                    \
    C_LIBRARY ",libstdc++.so*,libc++.so*,libc++abi.so*,libgcc_s.so*,libwisp-*."                    \
              "so," ALLOCATOR_MODULES

enum { ANY_DEPTH = WISPI_MAX_STACK + 1, THREAD_START_DEPTH = 2, FOLDER_BUFFER = 32768 };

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
    {"*iconv_open*,*scanf*,*fclose*", 2},
    {"*getaddrinfo*,*newlocale*", 1},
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

/* Of the function that was called, not one that was inlined in it. */
static uint32_t name_of(const wispi_trace *trace, uint32_t stack)
{
    const wispi_place *place = place_of(trace, stack);
    return wispi_site_at(trace, frame_at(trace, place, place->frame_count - 1))->name;
}

static bool is_one_of(const wispi_trace *trace, uint32_t stack, const char *names)
{
    return wispi_is_among(wispi_trace_string(trace, name_of(trace, stack)), names);
}

static bool is_unnamed(const wispi_trace *trace, uint32_t stack)
{
    return is_one_of(trace, stack, "*+0x*");
}

/* It is the one unnamed function that the program calls and that calls tsearch. */
static uint32_t find_setenv(const wispi_trace *trace)
{
    for (uint32_t stack = 1; stack <= trace->stacks.count; stack++) {
        uint32_t caller = wispi_stack_at(trace, stack)->parent;
        uint32_t outer = caller ? wispi_stack_at(trace, caller)->parent : 0;
        if (outer && is_one_of(trace, stack, "tsearch,__tsearch") && is_unnamed(trace, caller) &&
            is_in(trace, caller, C_LIBRARY) && !is_in(trace, outer, C_LIBRARY))
            return name_of(trace, caller);
    }
    return WISPI_NONE;
}

/* A public function that ends in a tail call leaves no name in a stripped library. Those that then
 * allocate at once, such as fopen and scandir, hand the block out, except for setenv. One call
 * further down, opendir does, and atexit does not. */
static bool is_unnamed_giver(runtime_judge *judge, const wispi_trace *trace, uint32_t stack,
                             uint32_t depth, bool is_large)
{
    judge->setenv = judge->setenv ? judge->setenv : find_setenv(trace);
    return name_of(trace, stack) != judge->setenv && (depth == 1 || (depth == 2 && is_large));
}

static bool is_giver(const wispi_trace *trace, uint32_t stack, uint32_t depth)
{
    for (size_t i = 0; i < WISPI_COUNT(givers); i++)
        if (depth <= givers[i].depth && is_one_of(trace, stack, givers[i].names))
            return true;
    return false;
}

/* In a static program, only their names tell the C library's functions from the program's. */
static bool is_kept_by_linked_library(const wispi_trace *trace, uint32_t stack)
{
    static const char keepers[] = "_dl_*,allocate_dtv,decompose_rpath,fillin_rpath,_nl_*,__gconv*,"
                                  "__tz*,tzset_internal,__new_exitfn,__add_to_environ,__nss_*,"
                                  "start_fde_sort,init_object,search_object,_Unwind_Find_FDE,"
                                  "MallocExtension::*,TCMallocGuard::*";
    for (int depth = 0; stack && depth < 2; depth++, stack = wispi_stack_at(trace, stack)->parent)
        if (!is_in(trace, stack, RUNTIME) && is_one_of(trace, stack, keepers))
            return true;
    return false;
}

static block_owner judge_stack(runtime_judge *judge, const wispi_trace *trace, uint32_t stack,
                               bool is_large)
{
    uint32_t at = stack, outermost = 0, depth = 0;
    bool has_giver = false;
    if (!stack)
        return OF_PROGRAM;
    /* A stream's buffer, or the reserve for exceptions of a C++ library that is linked in. */
    if (is_one_of(trace, stack, "_GLOBAL__sub_I_eh_alloc*,*_doallocate"))
        return OF_LIBRARY_ALWAYS;
    if (!is_in(trace, stack, RUNTIME) && is_kept_by_linked_library(trace, stack))
        return OF_LIBRARY_ALWAYS;
    for (; at && is_in(trace, at, C_LIBRARY); at = wispi_stack_at(trace, at)->parent) {
        outermost = at;
        has_giver = is_giver(trace, at, ++depth) || has_giver;
    }
    uint32_t caller = at;
    for (at = stack; at; at = wispi_stack_at(trace, at)->parent) {
        if (is_in_loader_or_converter(trace, at))
            return OF_LIBRARY_ALWAYS;
        if (!is_in(trace, at, RUNTIME))
            break;
    }
    if (!at) /* Unless a thread's function ended in a tail call, which leaves no frame. */
        return !has_giver && (caller || depth > THREAD_START_DEPTH) ? OF_LIBRARY_ALWAYS
                                                                    : OF_PROGRAM;
    if (depth && is_unnamed(trace, outermost))
        return is_unnamed_giver(judge, trace, outermost, depth, is_large) ? OF_PROGRAM : OF_LIBRARY;
    return depth && !is_giver(trace, outermost, depth) ? OF_LIBRARY : OF_PROGRAM;
}

block_owner owner_of_block(runtime_judge *judge, const wispi_trace *trace, uint32_t stack,
                           uint64_t size)
{
    bool is_large = size >= FOLDER_BUFFER;
    uint32_t *verdict = wispi_map_at(&judge->verdicts, wispi_key(is_large, stack));
    *verdict = *verdict ? *verdict : 1u + judge_stack(judge, trace, stack, is_large);
    return (block_owner)(*verdict - 1);
}

void free_runtime_judge(runtime_judge *judge)
{
    wispi_map_free(&judge->verdicts);
}
