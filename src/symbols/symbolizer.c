#include "symbols/symbolizer.h"

#include "base/memory.h"
#include "symbols/demangle.h"

#include <inttypes.h>
#include <stdlib.h>

/* An answer lists the functions around an address, from the innermost out. This is the last. */
typedef struct answer {
    bool was_given;
    uint32_t nesting;
    symbol outermost;
    uint64_t start; /* Zero if the debug information does not say. */
} answer;

/* Without its end, which on Windows has a carriage return. NULL once the program has ended. */
static const char *read_line(FILE *file, wispi_array *line)
{
    int byte;
    for (line->count = 0; (byte = getc(file)) != '\n';) {
        if (byte == EOF)
            return NULL;
        if (byte != '\r')
            *WISPI_PUSH(char, *line) = (char)byte;
    }
    *WISPI_PUSH(char, *line) = 0;
    return line->items;
}

static const char *value_of(const char *line, const char *label)
{
    size_t size = strlen(label);
    return strncmp(line, label, size) != 0 || !strcmp(line + size, "??") ? NULL : line + size;
}

/* Where a function is declared, or else where its code starts: a PDB has only that. */
static void read_detail(answer *given, const char *line)
{
    symbol *found = &given->outermost;
    const char *value;
    if ((value = value_of(line, "  Filename: ")) ||
        (value = value_of(line, "  Function start filename: "))) {
        free(found->file);
        found->file = copy_text(value);
    } else if ((value = value_of(line, "  Function start line: ")) ||
               (!found->line && (value = value_of(line, "  Line: ")))) {
        found->line = (uint32_t)strtoul(value, NULL, 10);
    } else if ((value = value_of(line, "  Function start address: "))) {
        given->start = strtoull(value, NULL, 16);
    }
}

/* Reads up to the answer. False if none comes. */
static bool put_request(coprocess *symbolizer, uint64_t address, wispi_array *buffer)
{
    char request[24];
    const char *line = NULL;
    snprintf(request, sizeof request, "0x%" PRIx64, address);
    bool was_asked = !feof(symbolizer->from) && fprintf(symbolizer->to, "%s\n", request) > 0 &&
                     !fflush(symbolizer->to);
    /* It repeats the question, so a name with line breaks in it spoils only its own answer. */
    while (was_asked && (line = read_line(symbolizer->from, buffer)) && strcmp(line, request) != 0)
        continue;
    return line;
}

static answer ask(coprocess *symbolizer, uint64_t address)
{
    answer given = {0};
    wispi_array buffer = {0};
    const char *line = put_request(symbolizer, address, &buffer) ? "" : NULL;
    while (line && (line = read_line(symbolizer->from, &buffer)) && *line) {
        if (*line == ' ') {
            read_detail(&given, line);
            continue;
        }
        free_symbol(&given.outermost);
        given = (answer){.nesting = given.nesting + 1,
                         .outermost.name = strcmp(line, "??") ? copy_text(line) : NULL};
    }
    given.was_given = line;
    wispi_array_free(&buffer);
    return given;
}

symbolizer_state start_symbolizer(coprocess *symbolizer, const char *path, const char *architecture)
{
    const char *chosen = getenv("LLVM_SYMBOLIZER_PATH");
    char *program = chosen && *chosen ? runnable_at(chosen) : runnable_on_path("llvm-symbolizer");
    if (!program)
        return SYMBOLIZER_MISSING;
    char *object = format_text("--obj=%s", path);
    char *part = architecture ? format_text("--default-arch=%s", architecture) : NULL;
    bool runs = start_coprocess(symbolizer, (char *[]){program, object, "--verbose", "--addresses",
                                                       "--output-style=LLVM", part, NULL});
    free(part);
    free(object);
    free(program);
    if (!runs)
        return SYMBOLIZER_BROKEN;
    answer first = ask(symbolizer, 0);
    free_symbol(&first.outermost);
    if (!first.was_given)
        stop_coprocess(symbolizer);
    return first.was_given ? SYMBOLIZER_RUNS : SYMBOLIZER_BROKEN;
}

/* Without what compilers add, such as .lto_priv.0, which a demangled name has in brackets. */
static void drop_suffix(char *name)
{
    char *suffix = strchr(name, '(') ? strstr(name, " (.") : name + size_without_suffixes(name);
    if (suffix && *suffix != '@')
        *suffix = 0;
}

/* In a stripped file it offers the nearest exported name. The low bit marks Thumb code. */
bool ask_for_function(coprocess *symbolizer, uint64_t address, symbol *found)
{
    answer given = ask(symbolizer, address);
    if (!given.was_given || !given.outermost.name ||
        (given.start && (given.start | 1) != (address | 1))) {
        free_symbol(&given.outermost);
        return false;
    }
    drop_suffix(given.outermost.name);
    *found = given.outermost;
    return true;
}

uint32_t ask_for_nesting(coprocess *symbolizer, uint64_t address)
{
    answer given = ask(symbolizer, address);
    uint32_t nesting = given.outermost.line ? given.nesting : 0;
    free_symbol(&given.outermost);
    return nesting;
}

size_t ask_for_frames(coprocess *symbolizer, uint64_t address, symbol frames[WISPI_MAX_INLINED])
{
    wispi_array buffer = {0};
    size_t count = 0;
    bool is_answered = put_request(symbolizer, address, &buffer), is_named = false;
    for (const char *line, *value;
         is_answered && (line = read_line(symbolizer->from, &buffer)) && *line;) {
        if (*line != ' ' && (is_named = strcmp(line, "??") != 0)) {
            if (count == WISPI_MAX_INLINED)
                free_symbol(frames + --count);
            frames[count] = (symbol){.name = copy_text(line)};
            drop_suffix(frames[count++].name);
        } else if (is_named && !frames[count - 1].file &&
                   (value = value_of(line, "  Filename: "))) {
            frames[count - 1].file = copy_text(value);
        } else if (is_named && (value = value_of(line, "  Line: "))) {
            frames[count - 1].line = (uint32_t)strtoul(value, NULL, 10);
        }
    }
    wispi_array_free(&buffer);
    return count;
}
