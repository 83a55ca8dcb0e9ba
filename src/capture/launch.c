#include "capture/launch.h"

#include "base/memory.h"
#include "base/message.h"
#include "record/recording.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNALLED = 128 };

static bool is_runnable(const char *path)
{
    struct stat status;
    return !stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK);
}

/* Before the trace is made, so that a slip of the finger does not displace the last one. */
static char *find_program(const char *name)
{
    const char *folders = getenv("PATH");
    folders = folders ? folders : "/usr/bin:/bin";
    bool has_folder = strchr(name, '/'), exists = !access(name, F_OK);
    if (has_folder && is_runnable(name))
        return format_text("%s", name);
    for (bool more = !has_folder; more;) {
        int size = (int)strcspn(folders, ":");
        char *path = format_text("%.*s%s/%s", size, folders, size ? "" : ".", name);
        if (is_runnable(path))
            return path;
        free(path);
        more = folders[size];
        folders += size + 1;
    }
    if (!has_folder && is_runnable(name))
        say("%s: command not found; did you mean ./%s?", name, name);
    else
        say("%s: %s", name, has_folder && exists ? "not an executable file" : "command not found");
    exit(has_folder && exists ? EXIT_CANNOT_RUN : EXIT_NOT_FOUND);
}

static void create_trace(wispi_recording *recording, const wisp_options *options)
{
    wispi_shared_page *page = allocate(1, WISPI_PAGE);
    recording->options = *options;
    wispi_choose_clock(recording, &page->header);
    wispi_page_init(page, recording);
    wispi_page_set_categories(page, options->categories);
    wispi_page_pause(page, options->paused);
    int error = wispi_expand_path(options->path, recording->file.path, recording->json_path);
    if (!error)
        error = wispi_file_create(&recording->file, recording->json_path, page);
    if (error)
        fail("cannot record to %s: %s", options->path, wispi_os_error_text(error));
    free(page);
}

static void set_environment(const wispi_recording *recording)
{
    char bytes[2 * WISPI_MAX_PATH], id[24];
    wispi_builder pattern = wispi_build(bytes, sizeof bytes);
    for (const char *at = recording->file.path; *at; at++)
        wispi_add_bytes(&pattern, *at == '%' ? "%%" : at, *at == '%' ? 2 : 1);
    snprintf(id, sizeof id, "%" PRIu64, recording->file.id);
    setenv("WISP_OUT", bytes, 1);
    setenv("WISP_JOIN", id, 1);
    if (recording->options.categories)
        setenv("WISP_CATEGORIES", recording->options.categories, 1);
}

static volatile pid_t child;

/* The terminal sends its signals to the program too. Others reach only us, and are passed on. */
static void pass_on(int number, siginfo_t *details, void *context)
{
    int saved = errno;
    (void)context;
    if (child && details->si_pid && details->si_pid != child)
        kill(child, number);
    errno = saved;
}

static int run_and_wait(const char *program, char **command)
{
    static const int passed_on[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
    struct sigaction action = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigset_t all, before;
    int status;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    void (*on_child)(int) = signal(SIGCHLD, SIG_DFL);
    child = fork();
    if (child < 0)
        fail("cannot start %s: %s", program, strerror(errno));
    if (!child) {
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &before, NULL);
        execvp(program, command);
        say("cannot run %s: %s", program, strerror(errno));
        _exit(EXIT_CANNOT_RUN);
    }
    for (size_t i = 0; i < WISPI_COUNT(passed_on); i++)
        sigaction(passed_on[i], &action, NULL);
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (waitpid(child, &status, 0) < 0)
        fail("cannot wait for %s: %s", program, strerror(errno));
    return status;
}

/* A names chunk of process 0, which is no traced process. */
static void write_result(wispi_recording *recording, pid_t pid, const launch_result *result)
{
    struct {
        wispi_chunk_header header;
        unsigned char events[WISPI_EVENT_HEAD + 5 * WISPI_VALUE_HEAD];
    } chunk = {.header = {.magic = WISPI_CHUNK_MAGIC, .kind = WISPI_CHUNK_NAMES}};
    wispi_pair now = chunk.header.start = wispi_read_pair(recording);
    wispi_value values[] = {wispi_uint(now.tick), wispi_uint(now.ns), wispi_int(pid),
                            wispi_int(result->status), wispi_int(result->signal)};
    uint64_t offset;
    chunk.header.check = wispi_chunk_check(&chunk.header);
    chunk.header.cursor = sizeof chunk.header + wispi_encode(chunk.events, WISPI_RESULT, 0, 0,
                                                             values, WISPI_COUNT(values), 0);
    wispi_seal(&chunk.header, chunk.events);
    wispi_file_append(&recording->file, &chunk, wispi_used(chunk.header.cursor),
                      WISPI_CHUNK_ALIGNMENT, &offset);
}

void launch(const launch_request *request, launch_result *result)
{
    char *program = find_program(request->command[0]);
    wispi_recording *recording = allocate(1, sizeof *recording);
    create_trace(recording, &request->options);
    set_environment(recording);

    int status = run_and_wait(program, request->command);
    pid_t pid = child;
    child = 0;
    result->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    result->status = result->signal ? EXIT_SIGNALLED + result->signal : WEXITSTATUS(status);
    write_result(recording, pid, result);
    result->processes = WISPI_LOAD(&recording->file.page->processes);
    result->bytes = WISPI_LOAD(&recording->file.page->header.written);
    memcpy(result->path, recording->file.path, sizeof result->path);
    memcpy(result->json_path, recording->json_path, sizeof result->json_path);
    wispi_file_close(&recording->file);
    free(recording);
    free(program);
}
