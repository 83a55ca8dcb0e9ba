/* A libFuzzer target: each input is a trace file, which the tool's own commands read.
 * It stands in for base/message.c and load/naming.c. heavy/test_fuzz.py runs it. */
#include "base/message.h"
#include "cli/command.h"
#include "load/naming.h"
#include "load/open.h"
#include "os/os.h"
#include "reader/index/pack.h"

#include <getopt.h>
#include <locale.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

enum { QUESTIONS_AN_INPUT = 3, MAX_WORDS = 16 };

/* Not `annotate`, which opens the files that a trace names. */
static const struct request {
    const command *command;
    const char *options;
} questions[] = {
    {&export_command, "--to chrome -o -"},
    {&export_command, "--to chrome -o - --from 20ns --until 1ms"},
    {&export_command, "--to perfetto -o -"},
    {&export_command, "--to tracecompass -o - --max-events 9"},
    {&events_command, "--json --overhead"},
    {&events_command, "--arg n>0 --from 5ns"},
    {&info_command, ""},
    {&report_command, "--json"},
    {&report_command, "--by thread --from 3ns --until 1ms"},
    {&report_command, "--by arg:n --csv"},
    {&report_command, "--slowest 3"},
    {&report_command, "--explain *"},
    {&report_command, "--samples --by site"},
    {&report_command, "--samples --by thread --within * --name *a* --json"},
    {&report_command, "--by core --from 3ns"},
    {&report_command, "--locks"},
    {&tree_command, "--samples --by thread --root *a*"},
    {&callers_command, "--samples *"},
    {&tree_command, ""},
    {&tree_command, "--bottom-up --by thread --json"},
    {&tree_command, "--calls --min-time 2ns"},
    {&callers_command, "*"},
    {&heap_command, "--all"},
    {&heap_command, "--by stack --within * --from 3ns --json"},
    {&heap_command, "--by stack --suppress a"},
    {&heap_command, "--by size --within * --live-at 23ns --json"},
    {&frames_command, ""},
    {&frames_command, "--sort cost --from 3ns --json"},
    {&frames_command, "--frame slowest"},
    {&path_command, ""},
    {&path_command, "--json --from 3ns --name *1*"},
    {&path_command, "--span * --csv"},
};

static jmp_buf refused;
static int input;
static char path[32];

void say(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    vprintf(format, list);
    va_end(list);
}

/* What the command had allocated leaks, as it does when the tool exits. */
void fail(const char *format, ...)
{
    (void)format;
    longjmp(refused, 1);
}

/* The real one opens the programs that a trace names. */
wispi_array name_functions(wispi_trace *trace, const char *elf)
{
    (void)elf;
    (void)trace;
    return (wispi_array){0};
}

wispi_array name_functions_with(function_namer *namer, wispi_trace *trace)
{
    (void)namer;
    (void)trace;
    return (wispi_array){0};
}

void free_namer(function_namer *namer)
{
    (void)namer;
}

static void ask(const struct request *request)
{
    static invocation call;
    char line[256], *words[MAX_WORDS] = {0};
    int count = 0;
    snprintf(line, sizeof line, "wisp %s %s %s", request->command->prints_table ? "-j1" : "",
             request->options, path);
    for (char *word = strtok(line, " "); word; word = strtok(NULL, " "))
        words[count++] = word;
    call = (invocation){.command = request->command, .filter = no_filter()};
    optind = 0;
    read_options(&call, count, words);
    if (!setjmp(refused)) {
        call.command->run(&call);
        if (call.command->prints_table)
            end_output(&call.out);
    }
    free_invocation(&call);
}

static bool count_bytes(void *total, const char *bytes, size_t size)
{
    (void)bytes;
    *(uint64_t *)total += size;
    return true;
}

static size_t read_input(void *unused, uint64_t offset, void *bytes, size_t size)
{
    (void)unused;
    return wispi_os_read(input, offset, bytes, size);
}

static uint64_t fixed_time(void)
{
    return 1000000;
}

/* False if the input is no trace. */
static bool pack(size_t size, bool is_live)
{
    static const wispi_live live = {.now_ns = fixed_time};
    wispi_trace trace = {0};
    uint32_t version;
    uint64_t total = 0;
    bool opened =
        !wispi_add_source(&trace, read_input, NULL, size, is_live ? &live : NULL, &version);
    if (opened) {
        wispi_finish_trace(&trace);
        wispi_pack(&trace, count_bytes, &total);
    }
    wispi_free_trace(&trace);
    if (total > 2 * (uint64_t)size + 16 * (uint64_t)WISPI_MAX_CHUNK)
        abort();
    return opened;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint32_t choice = wispi_checksum(data, size) >> 8;
    bool is_live = choice % 4 == 0;
    if (!input) {
        input = memfd_create("trace", 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", input);
        setlocale(LC_CTYPE, "C.UTF-8");
        if (input < 0 || !freopen("/dev/null", "w", stdout))
            abort();
    }
    if (ftruncate(input, 0) || wispi_os_write(input, 0, data, size))
        abort();
    if (!pack(size, is_live))
        return 0;
    wispi_os_mark_in_use(input, is_live);
    choice /= 4;
    for (int i = 0; i < QUESTIONS_AN_INPUT; i++, choice /= WISPI_COUNT(questions))
        ask(questions + choice % WISPI_COUNT(questions));
    return 0;
}

/* Returns the size of the chunk here, with its header, or zero. */
static size_t chunk_at(const uint8_t *data, size_t room, wispi_chunk_header *header)
{
    if (room < sizeof *header || *data != (WISPI_CHUNK_MAGIC & 0xff))
        return 0;
    memcpy(header, data, sizeof *header);
    size_t size = wispi_used(header->cursor);
    return header->magic == WISPI_CHUNK_MAGIC && size >= sizeof *header && size <= room ? size : 0;
}

static void mend_checksums(uint8_t *data, size_t size)
{
    wispi_file_header file;
    wispi_slot_header slot;
    wispi_chunk_header chunk;
    if (size < sizeof file)
        return;
    memcpy(&file, data, sizeof file);
    file.check = wispi_file_check(&file);
    memcpy(data, &file, sizeof file);
    for (size_t at = sizeof file; at + sizeof slot <= size; at++) {
        if (data[at] != (WISPI_SLOT_MAGIC & 0xff))
            continue;
        memcpy(&slot, data + at, sizeof slot);
        if (slot.magic == WISPI_SLOT_MAGIC) {
            slot.check = wispi_slot_check(&slot);
            memcpy(data + at, &slot, sizeof slot);
        } else if (chunk_at(data + at, size - at, &chunk)) {
            chunk.check = wispi_chunk_check(&chunk);
            if (chunk.seal)
                wispi_seal(&chunk, data + at + sizeof chunk);
            memcpy(data + at, &chunk, sizeof chunk);
        }
    }
}

/* Changes one chunk and may resize it, since much of a file is padding. Returns the new size. */
static size_t mutate_chunk(uint8_t *data, size_t size, size_t room, unsigned choice)
{
    static uint8_t copy[WISPI_MAX_CHUNK];
    size_t starts[256], count = 0;
    wispi_chunk_header header;
    for (size_t at = 0; at < size && count < WISPI_COUNT(starts); at++)
        if (chunk_at(data + at, size - at, &header))
            starts[count++] = at;
    if (!count)
        return LLVMFuzzerMutate(data, size, room);
    size_t start = starts[choice / 4 % count];
    size_t before = chunk_at(data + start, size - start, &header) - sizeof header;
    uint8_t *events = data + start + sizeof header;
    if (choice % 4 == 0 || !before || before > sizeof copy / 2) {
        LLVMFuzzerMutate(data + start, sizeof header, sizeof header);
        return size;
    }
    memcpy(copy, events, before);
    size_t after = LLVMFuzzerMutate(copy, before, before + WISPI_MIN(room - size, (size_t)64));
    memmove(events + after, events + before, size - start - sizeof header - before);
    memcpy(events, copy, after);
    header.cursor += after - before;
    memcpy(data + start, &header, sizeof header);
    return size + after - before;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    if (seed % 8 == 0 || size < sizeof(wispi_file_header) || size > room)
        size = LLVMFuzzerMutate(data, size, room);
    else if (seed % 8 == 1)
        LLVMFuzzerMutate(data, sizeof(wispi_file_header), sizeof(wispi_file_header));
    else
        size = mutate_chunk(data, size, room, seed >> 8);
    if (seed / 8 % 32)
        mend_checksums(data, size);
    return size;
}
