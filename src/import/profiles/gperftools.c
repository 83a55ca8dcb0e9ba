/* gperftools' own profiles, of the CPU and of the heap. Each ends with the text of /proc/self/maps,
 * which its addresses need, so it is read twice. */
#include "base/memory.h"
#include "import/profiles/mappings.h"
#include "import/profiles/readers.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { DEEPEST_STACK = 1 << 16, MAX_MAPPINGS = 1 << 16 };

typedef struct address_reader {
    profile_builder *profile;
    wispi_array mappings;  /* mapped_file, by start */
    wispi_array locations; /* uint32_t */
    size_t word_size;
} address_reader;

static int by_start(const void *first, const void *second)
{
    return COMPARE(((const mapped_file *)first)->start, ((const mapped_file *)second)->start);
}

static int holds_address(const void *address, const void *item)
{
    const mapped_file *mapping = item;
    uint64_t at = *(const uint64_t *)address;
    return at < mapping->start ? -1 : at >= mapping->end;
}

static void read_mappings(address_reader *reader, input_file *input)
{
    for (char *line, *at; (line = next_line(input));) {
        mapped_file mapping = {.start = strtoull(line, &at, 16)};
        if (*at != '-' || reader->mappings.count == MAX_MAPPINGS)
            continue;
        mapping.end = strtoull(at + 1, &at, 16);
        if (strlen(at) < sizeof " r-xp" || at[3] != 'x')
            continue;
        mapping.offset = strtoull(at + sizeof " r-xp", &at, 16);
        mapping.path = copy_text(at + strcspn(at, "/"));
        mapping.build_id = copy_text("");
        *WISPI_PUSH(mapped_file, reader->mappings) = mapping;
    }
    sort_items(&reader->mappings, sizeof(mapped_file), by_start);
    if (check_unpacking(input))
        rewind_input(input);
}

static void add_address(address_reader *reader, uint64_t address)
{
    mapped_file *mapping = reader->mappings.count
                               ? bsearch(&address, reader->mappings.items, reader->mappings.count,
                                         sizeof *mapping, holds_address)
                               : NULL;
    *WISPI_PUSH(uint32_t, reader->locations) = location_at(reader->profile, mapping, address);
}

static void add_stack(address_reader *reader, uint64_t amount, uint64_t count)
{
    add_sample(reader->profile,
               (profile_sample){.stack = stack_of_locations(reader->profile, &reader->locations),
                                .amount = amount,
                                .count = count});
    reader->locations.count = 0;
}

static void free_reader(address_reader *reader)
{
    free_mappings(&reader->mappings);
    wispi_array_free(&reader->locations);
}

/* ---- The CPU: words. A record has a count, a depth and addresses, and the header looks like one.
 */

static bool take_word(const address_reader *reader, input_file *input, uint64_t *word)
{
    wispi_bytes bytes = peek_input(input, reader->word_size);
    *word = 0;
    if (size_of_bytes(bytes) < reader->word_size || should_current_stop())
        return refuse_input(input, "the profile is cut short; gperftools finishes it only when the "
                                   "program exits or calls ProfilerStop");
    memcpy(word, bytes.at, reader->word_size);
    skip_input(input, reader->word_size);
    return true;
}

static void read_records(address_reader *reader, input_file *input, bool adds_samples)
{
    enum { header_words = 5, period_place = 3, largest_bits = 24 };
    uint64_t header[header_words] = {0}, count, depth, address;
    for (size_t i = 0; i < header_words; i++)
        take_word(reader, input, header + i);
    while (take_word(reader, input, &count) && take_word(reader, input, &depth)) {
        if (depth > DEEPEST_STACK || count >> 30 || header[period_place] >> largest_bits)
            refuse_input(input, "the record before byte %" PRIu64 " is broken", input->position);
        for (uint64_t i = 0; i < depth && take_word(reader, input, &address); i++)
            if (adds_samples && count)
                add_address(reader, address - (i != 0));
        if (!count)
            return;
        if (adds_samples)
            add_stack(reader, count * header[period_place] * 1000, count);
    }
}

void read_gperftools_cpu(profile_builder *profile, input_file *input)
{
    wispi_bytes head = peek_input(input, 8);
    address_reader reader = {.profile = profile,
                             .word_size = size_of_bytes(head) > 4 && head.at[4] ? 4 : 8};
    profile->origin = "from gperftools";
    profile->is_time = profile->is_cpu_time = true;
    offer_event(profile, wispi_c_string("cpu"), true);
    read_records(&reader, input, false);
    read_mappings(&reader, input);
    read_records(&reader, input, true);
    free_reader(&reader);
}

/* ---- The heap: lines of "BLOCKS: BYTES [BLOCKS: BYTES] @ ADDRESS...", in use and then in all ----
 */

enum { HEAP_FIGURES = 4 };

/* Returns what follows the @, or NULL. */
static char *parse_figures(char *line, uint64_t figures[HEAP_FIGURES])
{
    for (size_t i = 0; i < HEAP_FIGURES; i++) {
        char *start = line + strspn(line, " ");
        figures[i] = strtoull(start, &line, 10);
        line += strspn(line, " ");
        if (*start < '0' || *start > '9' || *line++ != ":[:]"[i])
            return NULL;
    }
    line += strspn(line, " ");
    return *line == '@' ? line + 1 : NULL;
}

/* Of blocks that were sampled about every `interval` bytes, the larger were the likelier. */
static uint64_t estimate(const uint64_t *figures, size_t chosen, double interval)
{
    const uint64_t *pair = figures + chosen / 2 * 2;
    if (interval <= 1 || !pair[0] || !pair[1])
        return figures[chosen];
    return (uint64_t)fmin(
        (double)figures[chosen] / -expm1(-(double)pair[1] / (double)pair[0] / interval), 0x1p62);
}

void read_gperftools_heap(profile_builder *profile, input_file *input)
{
    static const char *const events[] = {"inuse_objects", "inuse_space", "alloc_objects",
                                         "alloc_space"};
    address_reader reader = {.profile = profile};
    uint64_t figures[HEAP_FIGURES];
    size_t chosen = 0;
    for (size_t i = 0; i < HEAP_FIGURES; i++)
        chosen = offer_event(profile, wispi_c_string(events[i]), i == 1) ? i : chosen;
    profile->origin = "from gperftools";
    profile->unit = wispi_c_string(chosen % 2 ? "bytes" : "");
    read_mappings(&reader, input);
    double interval = 0;
    for (char *line, *at; (line = next_line(input)) && strcmp(line, "MAPPED_LIBRARIES:") != 0;) {
        if (!strncmp(line, "heap profile:", 13)) {
            interval = (at = strstr(line, "heap_v2/")) ? strtod(at + 8, NULL) : 0;
        } else if ((at = parse_figures(line, figures))) {
            for (uint64_t address; (address = strtoull(at, &at, 16));)
                add_address(&reader, address - 1);
            if (figures[chosen])
                add_stack(&reader, estimate(figures, chosen, interval), 0);
            reader.locations.count = 0;
        } else if (*line && *line != '#') {
            refuse_line(input, "a heap profile's line is like \"1: 64 [2: 128] @ 0x4011a5\"");
        }
    }
    free_reader(&reader);
}
