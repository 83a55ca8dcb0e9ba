/* Records the arguments and results of the patched functions that --args names. */
#include "preload/patched.h"

#if CAN_BE_PATCHED

#include <sys/syscall.h>
#include <sys/uio.h>

/* The kernel reads it, so a bad pointer gives an error and no fault. */
static size_t read_own_memory(uintptr_t address, void *bytes, size_t size)
{
    size_t first = WISPI_MIN(WISPI_PAGE - address % WISPI_PAGE, size);
    struct iovec to = {bytes, size};
    struct iovec from[] = {{(void *)address, first}, {(void *)(address + first), size - first}};
    long done = wispi_libc_syscall(SYS_process_vm_readv, wispi_os_thread_id(), &to, 1L, from,
                                   (long)WISPI_COUNT(from), 0L);
    return done < 0 ? 0 : (size_t)done;
}

static void write_argument(wispi_stream *stream, const planned_argument *argument,
                           wispi_value value)
{
    wisp_site *key = wispi_site_for(argument->label, strlen(argument->label), "", 0, 0);
    bool is_named = key && wispi_define_site(stream, key);
    stream->own_ticks = 0; /* All of this is counted afterwards. */
    if (is_named)
        wispi_write(stream, WISPI_ARG, key->id, &value, 1);
    else
        wispi_count_lost(stream, 1);
}

/* What cannot be read is recorded as the address that it is. */
static uint64_t write_text(void *stream, uintptr_t argument, uintptr_t address)
{
    enum { SHORT_TEXT = 256 };
    char text[WISP_MAX_TEXT + 1];
    size_t size = read_own_memory(address, text, SHORT_TEXT);
    if (size == SHORT_TEXT && !memchr(text, 0, size))
        size = read_own_memory(address, text, sizeof text);
    const char *end = memchr(text, 0, size);
    write_argument(stream, (const planned_argument *)argument,
                   size ? wispi_text(text, end ? (size_t)(end - text) : size)
                        : wispi_uint(address));
    return true;
}

static uint64_t read_stack_word(void *word, uintptr_t address, uintptr_t unused)
{
    (void)unused;
    return read_own_memory(address, word, sizeof(uint64_t)) == sizeof(uint64_t);
}

static bool fetch(const planned_argument *argument, const probe_hit *hit, uint64_t *bits)
{
#ifdef __x86_64__
    uintptr_t stack = hit->slot + sizeof(uintptr_t);
#else
    uintptr_t stack = hit->slot;
#endif
    uintptr_t address = stack + argument->place;
    if (argument->source == ON_STACK && address / WISPI_PAGE != hit->slot / WISPI_PAGE)
        return wispi_run_aside(read_stack_word, bits, address, 0);
    if (argument->source == ON_STACK)
        *bits = *(const uint64_t *)address;
    else if (argument->source == IN_FLOAT_REGISTER)
        memcpy(bits, hit->vectors + (size_t)16 * argument->place, sizeof *bits);
    else
        *bits =
            argument->is_result ? result_register(hit) : argument_register(hit, argument->place);
    return true;
}

static wispi_value number_from(const planned_argument *argument, uint64_t bits)
{
    unsigned unused_bits = 64 - 8u * argument->size;
    float narrow;
    if (argument->kind == SIGNED_VALUE)
        return wispi_int((int64_t)(bits << unused_bits) >> unused_bits);
    if (argument->kind == UNSIGNED_VALUE)
        return wispi_uint(bits << unused_bits >> unused_bits);
    memcpy(&narrow, &bits, sizeof narrow);
    return argument->size == sizeof narrow ? wispi_float(narrow) : wispi_number(WISPI_FLOAT, bits);
}

/* They belong to the top call, if that is recorded and no span is open inside it. */
static void write_arguments(wispi_stream *stream, const call_probe *probe, const probe_hit *hit)
{
    const wispi_writer *writer = &stream->writer;
    if (!probe->argument_count ||
        writer->stack[writer->depth].owner != WISPI_OWNED_BY_CALL + stream->calls.count)
        return;
    uint64_t start = wispi_ticks(stream->recording), own = stream->own_ticks, bits = 0;
    for (const planned_argument *each = probe->arguments;
         each < probe->arguments + probe->argument_count; each++) {
        if (each->kind > TEXT_VALUE || each->is_result != (hit->routine == RETURN_ROUTINE))
            continue;
        bool is_fetched = fetch(each, hit, &bits), is_text = each->kind == TEXT_VALUE;
        if (is_fetched && !(is_text && bits))
            write_argument(stream, each, is_text ? wispi_text(NULL, 0) : number_from(each, bits));
        else if (!is_fetched || !wispi_run_aside(write_text, stream, each, bits))
            wispi_count_lost(stream, 1);
    }
    stream->own_ticks = own + wispi_ticks(stream->recording) - start;
}

static bool wants_result(const call_probe *probe)
{
    for (size_t i = 0; i < probe->argument_count; i++)
        if (probe->arguments[i].is_result)
            return true;
    return false;
}

static void find_arguments(call_probe *probe, const patch_plan *plan, uint32_t start)
{
    const planned_argument *first = arguments_of(plan), *end = first + plan->argument_count;
    uint8_t count = 0;
    while (first < end && first->function != start)
        first++;
    while (first + count < end && first[count].function == start)
        count++;
    probe->arguments = first;
    probe->argument_count = count;
}

#endif
