/* perf.data is read through perf itself. Its layout changes with each kernel, and perf alone has
 * the symbols that it kept aside when it recorded. */
#include "base/memory.h"
#include "base/programs.h"
#include "import/profiles/readers.h"
#include "symbols/servers.h"

#include <stdlib.h>
#include <unistd.h>

static void unpack_whole(input_file *input, scratch_file *copy)
{
    for (wispi_bytes bytes; (bytes = peek_input(input, 1)).at;
         skip_input(input, size_of_bytes(bytes)))
        write_scratch(copy, copy->size, bytes.at, size_of_bytes(bytes));
    check_unpacking(input);
}

static void run_perf(const input_file *input, char *perf, int handle, scratch_file *text)
{
    char *option = format_text("--input=/proc/%d/fd/%d", (int)getpid(), handle);
    char *command[] = {perf,
                       "script",
                       option,
                       "--header",
                       "--ns",
                       "--no-inline",
                       "--show-lost-events",
                       "-F",
                       "+pid,+ip,+sym,+dso",
                       NULL};
    coprocess script;
    hide_debug_servers();
    if (start_coprocess(&script, command)) {
        char bytes[1 << 14];
        for (size_t size = 1; size && !should_current_stop();) {
            size = fread(bytes, 1, sizeof bytes, script.from);
            write_scratch(text, text->size, bytes, size);
        }
        if (!should_current_stop() && !has_succeeded(&script))
            refuse_input(input,
                         "perf could not read it; `perf script -i %s` says why, and wisp also "
                         "reads what that prints",
                         input->request->path);
        stop_coprocess(&script);
    } else {
        refuse_input(input, "cannot run %s, which reads perf.data", perf);
    }
    free(option);
}

static void read_text(profile_builder *profile, const import_request *given,
                      const scratch_file *text)
{
    import_request request = *given;
    char *name = format_text("%s, as `perf script` prints it", given->path);
    input_file input;
    request.path = name;
    request.handle = text->handle;
    open_input(&input, &request);
    read_perf_script(profile, &input);
    close_input(&input);
    free(name);
}

void read_perf_data(profile_builder *profile, input_file *input)
{
    char *perf = runnable_on_path("perf");
    scratch_file copy = {0}, text = {0};
    if (!perf)
        refuse_input(input,
                     "this is perf.data, and perf is not installed; install it, or run `perf "
                     "script > perf.txt` where it was recorded and give wisp that");
    else if (input->packing)
        unpack_whole(input, &copy);
    if (perf && !should_stop(input->request->status))
        run_perf(input, perf, input->packing ? copy.handle : input->request->handle, &text);
    if (!should_stop(input->request->status))
        read_text(profile, input->request, &text);
    close_scratch(&text);
    close_scratch(&copy);
    free(perf);
}
