#include "capture/sampling/jit_names.h"

#if CAN_UNWIND

#include "base/memory.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

uint32_t jit_module_of(code_map *code, sampled_process *process)
{
    if (!process->jit_module) {
        /* Each process has its own, and all are shown under one name. */
        char *path = format_text("%zu/" WISPI_JIT_MODULE, code->modules.count);
        process->jit_module = module_without_file(code, path);
        free(path);
    }
    return process->jit_module;
}

/* Anybody may put a file in /tmp, so it must be the process's own or root's. */
void find_jit_map(code_map *code, const sampled_process *process)
{
    code_module *module = module_at(code, process->jit_module);
    struct stat file, owner;
    char path[64];
    if (!process->jit_module || module->jit_map)
        return;
    snprintf(path, sizeof path, "/proc/%u", process->pid);
    bool is_alive = !stat(path, &owner);
    snprintf(path, sizeof path, "/proc/%u/root/tmp/perf-%u.map", process->pid, process->own_pid);
    const int flags = O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC;
    int handle = open(path, flags);
    if (handle < 0 && process->own_pid == process->pid)
        handle = open(strstr(path, "/tmp/"), flags);
    if (handle < 0)
        return;
    if (!fstat(handle, &file) && S_ISREG(file.st_mode) &&
        (!file.st_uid || file.st_uid == (is_alive ? owner.st_uid : geteuid())))
        module->jit_map = handle + 1;
    else
        close(handle);
}

typedef struct jit_place {
    uint64_t address;
    uint32_t number, name; /* The name is a string plus one. */
} jit_place;

static size_t first_from(const wispi_array *places, uint64_t address)
{
    size_t low = 0, high = places->count;
    WISPI_BISECT(low, high, WISPI_AT(jit_place, *places, middle)->address < address);
    return low;
}

/* A line is a start and a size in hexadecimal, and a name. A later one replaces an earlier. */
static void read_map(int handle, wispi_array *places, wispi_strings *names)
{
    FILE *file = checked_memory(fdopen(handle, "r"));
    char *line = NULL, *at;
    for (size_t room = 0; getline(&line, &room, file) > 0;) {
        uint64_t start = strtoull(line, &at, 16), size = strtoull(at, &at, 16);
        wispi_string name = wispi_string_of(at + (*at == ' '), strcspn(at + (*at == ' '), "\r\n"));
        for (size_t i = first_from(places, start);
             name.size && i < places->count &&
             WISPI_AT(jit_place, *places, i)->address - start < size;
             i++)
            WISPI_AT(jit_place, *places, i)->name = wispi_intern(names, name) + 1;
    }
    free(line);
    fclose(file);
}

void name_jit_code(kernel_events *log, const sampled_process *process)
{
    wispi_array places = {0};
    wispi_strings names = {0};
    if (!process->jit_module)
        return;
    find_jit_map(log->code, process);
    code_module *module = module_at(log->code, process->jit_module);
    for (size_t i = 0; module->places.count && i <= module->places.mask; i++)
        if (module->places.entries[i].taken)
            *WISPI_PUSH(jit_place, places) =
                (jit_place){module->places.entries[i].key, module->places.entries[i].value, 0};
    sort_items(&places, sizeof(jit_place), by_number);
    if (module->jit_map)
        read_map(module->jit_map - 1, &places, &names);
    module->jit_map = 0;
    EACH (jit_place, place, places) {
        wispi_string known =
            place->name ? wispi_string_at(&names, place->name - 1) : (wispi_string){0};
        char *name = place->name ? format_text("%.*s", (int)known.size, known.bytes)
                                 : format_text("0x%" PRIx64, place->address);
        store_place_name(log, place->number, name);
        free(name);
    }
    wispi_array_free(&places);
    wispi_strings_free(&names);
}

#endif
