#include "preload/following.h"

#include "preload/bridge.h"
#include "preload/executable.h"
#include "preload/handles.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* The first three lead to the trace, and are passed on as we were given them. */
enum { OUT, JOIN, ALIAS, HANDLE, PRELOAD, ASAN, VARIABLES };
static const char *const names[VARIABLES] = {
    "WISP_OUT=", "WISP_JOIN=", "WISP_ALIAS=", "WISP_HANDLE=", "LD_PRELOAD=", "ASAN_OPTIONS="};

/* Copies, since some programs write their title over their environment. */
static char given[HANDLE][2 * PATH_MAX];

enum { LONGEST_NUMBER = 12 };

typedef struct plan {
    const launch *request;
    const char *theirs[VARIABLES];    /* Whole entries, or NULL. */
    const char *library;              /* Its name for LD_PRELOAD, or NULL to take it out. */
    int trace_handle, library_handle; /* Negative unless they are to be lent. */
    bool sets[VARIABLES];
    char library_by_handle[sizeof BY_HANDLE + LONGEST_NUMBER];
} plan;

static int variable_of(const char *entry)
{
    int variable = *entry == 'W' || *entry == 'L' || *entry == 'A' ? 0 : VARIABLES;
    while (variable < VARIABLES && strncmp(entry, names[variable], strlen(names[variable])) != 0)
        variable++;
    return variable;
}

static const char *value_of(const plan *self, int variable)
{
    return self->theirs[variable] ? self->theirs[variable] + strlen(names[variable]) : "";
}

/* Another library's constructor may start a program before ours has run. */
__attribute__((constructor)) static void remember_variables(void)
{
    static bool is_done;
    for (char **entry = environ; !is_done && entry && *entry; entry++) {
        int variable = variable_of(*entry);
        if (variable < HANDLE && strlen(*entry) < sizeof *given)
            memcpy(given[variable], *entry, strlen(*entry) + 1);
    }
    is_done = true;
}

static char *put_number(char *out, int number)
{
    int scale = 1;
    while (number / scale >= 10)
        scale *= 10;
    for (; scale; scale /= 10)
        *out++ = (char)('0' + number / scale % 10);
    *out = 0;
    return out;
}

static bool is_word(const char *word, size_t size, const char *text)
{
    return size == strlen(text) && !memcmp(word, text, size);
}

static bool is_our_library(const char *word, size_t size)
{
    const char *slash = memrchr(word, '/', size), *name = slash ? slash + 1 : word;
    size_t name_size = size - (size_t)(name - word);
    return is_word(word, size, own_library()->l_name) ||
           is_word(name, name_size, "libwisp-preload.so") ||
           is_word(name, name_size, "libwisp-probes.so") ||
           is_word(name, name_size, "libwisp-probes-parallel.so");
}

/* Moves past the next name in a list of libraries, and gives its size, or zero at the end. */
static size_t take_word(const char **list, const char **word)
{
    *word = *list + strspn(*list, " :");
    *list = *word + strcspn(*word, " :");
    return (size_t)(*list - *word);
}

/* The probes must come before any allocator that the user preloads. */
static bool must_be_first(void)
{
    return exported_by(module_of(own_library()), "malloc");
}

static bool needs_new_preload(const plan *self)
{
    const char *list = value_of(self, PRELOAD), *word;
    bool has_ours = false, is_first = true;
    for (size_t size; (size = take_word(&list, &word)); is_first = false) {
        if (self->library && is_word(word, size, self->library))
            return !is_first && must_be_first();
        has_ours = has_ours || is_our_library(word, size);
    }
    return self->library || has_ours;
}

/* Only access leaves out the capabilities that exec will drop, and only open heeds Landlock. */
static bool can_load(const char *path)
{
    int handle = access(path, R_OK) ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    return handle >= 0 && !close(handle);
}

static void find_library(plan *self)
{
    const char *path = own_library()->l_name;
    if (strncmp(path, BY_HANDLE, strlen(BY_HANDLE)) != 0 && !strpbrk(path, " :") &&
        can_load(path)) {
        self->library = path;
        return;
    }
    int handle = library_handle();
    if (handle < 0)
        return;
    put_number(stpcpy(self->library_by_handle, BY_HANDLE), handle);
    if (can_load(self->library_by_handle)) {
        self->library = self->library_by_handle;
        self->library_handle = handle;
    }
}

/* As execvp would. */
static const char *search_path(const char *file, char *found)
{
    const char *list = getenv("PATH"), *folders = list ? list : "/bin:/usr/bin";
    struct stat status;
    for (size_t size; !strchr(file, '/'); folders += size + 1) {
        size = strcspn(folders, ":");
        if (size + strlen(file) + 2 <= PATH_MAX) {
            stpcpy(stpcpy(mempcpy(found, folders, size), size ? "/" : ""), file);
            if (!access(found, X_OK) && !stat(found, &status) && S_ISREG(status.st_mode))
                return found;
        }
        if (!folders[size])
            break;
    }
    return file;
}

/* A launcher that names another trace, or none, means it. */
static bool is_redirected(const plan *self)
{
    return (self->theirs[OUT] && strcmp(self->theirs[OUT], given[OUT]) != 0) ||
           (self->theirs[JOIN] && strcmp(self->theirs[JOIN], given[JOIN]) != 0);
}

/* False if the program will not find it. */
static bool lead_to_trace(plan *self)
{
    char digits[LONGEST_NUMBER];
    for (int variable = 0; variable < HANDLE; variable++)
        self->sets[variable] = !self->theirs[variable] && *given[variable];
    if (is_trace_at_path())
        return true;
    self->trace_handle = trace_handle();
    put_number(digits, WISPI_MAX(self->trace_handle, 0));
    self->sets[HANDLE] = self->trace_handle >= 0 && strcmp(value_of(self, HANDLE), digits) != 0;
    return self->trace_handle >= 0;
}

static void make_plan(void *context)
{
    plan *self = context;
    char found[PATH_MAX], in_folder[PATH_MAX];
    remember_variables();
    const launch *request = self->request;
    const char *path = request->searches ? search_path(request->file, found) : request->file;
    if (request->folder && *path != '/' && strlen(request->folder) + strlen(path) + 2 <= PATH_MAX) {
        stpcpy(stpcpy(stpcpy(in_folder, request->folder), "/"), path);
        path = in_folder;
    }
    executable target = examine_executable(path);
    bool is_ours = is_recording() && *given[JOIN];
    bool follows = is_ours && !is_redirected(self) && target.kind != IS_PRIVILEGED;
    if (!must_be_spared(target.kind))
        find_library(self);
    if (!follows && self->library_handle >= 0) {
        self->library = NULL;
        self->library_handle = -1;
    }
    self->sets[PRELOAD] = (follows || !self->library) && needs_new_preload(self);
    self->sets[ASAN] = follows && self->library && !strstr(value_of(self, ASAN), ASAN_SETTING) &&
                       (target.needs_asan || strstr(value_of(self, PRELOAD), "asan"));
    bool is_cut_off = follows && !lead_to_trace(self);
    const char *why = obstacle_of(target.kind) ? obstacle_of(target.kind)
                      : !follows               ? "was given another WISP_OUT"
                      : !self->library         ? "cannot read Wisp's library"
                                               : NULL;
    if (!is_ours || access(path, X_OK))
        return;
    if (is_cut_off)
        note_escape(WISPI_GAP_UNREACHED, path, "cannot open the trace");
    else if (why && (wants_probes() || (target.kind == IS_PRIVILEGED && is_sampled())))
        note_escape(WISPI_GAP_ESCAPED, path, why);
}

/* Under our filter, the recorder of the new program would be killed as it starts. */
static void plan_to_stay_behind(plan *self)
{
    self->sets[PRELOAD] = needs_new_preload(self);
    self->sets[OUT] = self->theirs[OUT] && is_recording() && !is_redirected(self);
}

static char *put_preload(const plan *self, char *out)
{
    const char *list = value_of(self, PRELOAD), *word;
    char *start = out;
    if (self->library && must_be_first())
        out = stpcpy(out, self->library);
    for (size_t size; (size = take_word(&list, &word));)
        if (!is_our_library(word, size))
            out = mempcpy(stpcpy(out, out > start ? ":" : ""), word, size);
    if (self->library && !must_be_first())
        out = stpcpy(stpcpy(out, out > start ? ":" : ""), self->library);
    *out = 0;
    return out;
}

/* Gives its entry, or NULL to leave it out. `text` is moved past what was written there. */
static char *entry_for(const plan *self, int variable, char **text)
{
    if (variable < HANDLE)
        return self->theirs[variable] || !*given[variable] ? NULL : given[variable];
    char *entry = *text, *value = stpcpy(entry, names[variable]), *end;
    if (variable == HANDLE)
        end = put_number(value, self->trace_handle);
    else if (variable == PRELOAD)
        end = put_preload(self, value);
    else
        end = stpcpy(stpcpy(value, self->theirs[ASAN] ? ASAN_SETTING ":" : ASAN_SETTING),
                     value_of(self, ASAN));
    *text = end + 1;
    return end > value ? entry : NULL;
}

static WISPI_NOINLINE int start_with_changes(const plan *self, size_t count)
{
    enum { NAMES_AND_NUMBERS = 96 };
    char *entries[count + VARIABLES + 1], **next = entries;
    char bytes[NAMES_AND_NUMBERS + strlen(value_of(self, PRELOAD)) + strlen(value_of(self, ASAN)) +
               (self->library ? strlen(self->library) : 0)];
    char *text = bytes;
    for (size_t i = 0; i < count; i++) {
        int variable = variable_of(self->request->environment[i]);
        if (variable == VARIABLES || !self->sets[variable])
            *next++ = self->request->environment[i];
    }
    for (int variable = 0; variable < VARIABLES; variable++)
        if (self->sets[variable] && (*next = entry_for(self, variable, &text)))
            next++;
    *next = NULL;
    return self->request->start(self->request, entries);
}

/* Threads that are starting programs with our handles. An exec that succeeds could not count
 * itself out again, and may share this memory with its parent. */
static uint32_t lenders;

static void lend_handles(const plan *self, bool lends)
{
    int host_errno = errno;
    uint32_t step = self->request->replaces ? 0 : lends ? 1 : UINT32_MAX;
    if ((self->trace_handle >= 0 || self->library_handle >= 0) &&
        (!WISPI_ADD(&lenders, step) || lends)) {
        lend_handle(self->trace_handle, lends);
        lend_handle(self->library_handle, lends);
    }
    errno = host_errno;
}

int follow_launch(const launch *request)
{
    plan self = {.request = request, .trace_handle = -1, .library_handle = -1};
    size_t count = 0;
    bool changes = false;
    for (; request->environment && request->environment[count]; count++) {
        int variable = variable_of(request->environment[count]);
        if (variable < VARIABLES)
            self.theirs[variable] = request->environment[count];
    }
    if (request->file && !run_guarded(make_plan, &self))
        plan_to_stay_behind(&self);
    for (int variable = 0; variable < VARIABLES; variable++)
        changes = changes || self.sets[variable];
    if (probe_launch && request->file)
        probe_launch(request->replaces);
    lend_handles(&self, true);
    int result =
        changes ? start_with_changes(&self, count) : request->start(request, request->environment);
    lend_handles(&self, false);
    return result;
}
