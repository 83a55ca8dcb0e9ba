#include "cli/recorded.h"

#include "base/message.h"
#include "base/system.h"
#include "base/units.h"
#include "os/os.h"

static const char *from_here(const char *path)
{
    char bytes[WISPI_MAX_PATH];
    wispi_builder here = wispi_build(bytes, sizeof bytes);
    bool is_known = !wispi_os_absolute_prefix("file", &here);
    return is_known && !strncmp(path, bytes, here.size) ? path + here.size : path;
}

void add_path_word(wispi_builder *out, const char *path)
{
    path = from_here(path);
    wispi_add(out, *path == '-' ? " ./" : " ");
    add_shell_word(out, path);
}

void tell_of_recording(const char *path, uint64_t size, const char *next_command)
{
    char bytes[32], words[4 * WISPI_MAX_PATH];
    wispi_builder amount = wispi_build(bytes, sizeof bytes),
                  step = wispi_build(words, sizeof words);
    add_formatted(&step, "wisp %s", next_command);
    if (strcmp(from_here(path), "trace.wisp") != 0)
        add_path_word(&step, path);
    add_amount(&amount, (double)size, wispi_c_string("bytes"));
    say("recorded %s in %s; next: %s", bytes, from_here(path), words);
}
