/* What `perf script` prints. A sample is a line, and then a line for each frame if it has a stack:
 *
 *   COMMAND [PID/]TID [[CPU]] [TIME:] [PERIOD] EVENT: [ADDRESS FUNCTION+OFFSET (MODULE)] */
#include "base/memory.h"
#include "import/numbers.h"
#include "import/profiles/readers.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"

typedef struct sample_line {
    wispi_string command, event;
    uint32_t pid, tid;
    bool has_time, has_period;
    int64_t time;
    uint64_t period;
    const char *rest;
} sample_line;

static wispi_string take_word(const char **at)
{
    const char *start = *at + strspn(*at, " \t");
    *at = start + strcspn(start, " \t");
    return wispi_string_of(start, (size_t)(*at - start));
}

static bool parse_seconds(wispi_string word, int64_t *time)
{
    size_t whole = strspn(word.bytes, DIGITS), decimals;
    if (!whole || whole > 10 || word.bytes[whole] != '.' ||
        (decimals = strspn(word.bytes + whole + 1, DIGITS)) + whole + 2 != word.size ||
        word.bytes[word.size - 1] != ':')
        return false;
    *time = WISPI_MIN(strtoll(word.bytes, NULL, 10), INT64_C(4000000000));
    for (size_t i = 0; i < 9; i++)
        *time = *time * 10 + (i < decimals ? word.bytes[whole + 1 + i] - '0' : 0);
    return true;
}

static bool is_id(wispi_string word)
{
    return word.size && strspn(word.bytes, DIGITS "/-") == word.size;
}

static bool is_core(wispi_string word)
{
    return word.size > 2 && *word.bytes == '[' &&
           strspn(word.bytes + 1, DIGITS "-") + 2 == word.size;
}

/* Reads a line from what may be its thread's id on. */
static bool parse_from_id(const char *at, sample_line *sample)
{
    wispi_string id = take_word(&at), word = take_word(&at);
    const char *slash = memchr(id.bytes, '/', id.size);
    sample->pid = (uint32_t)strtoul(id.bytes, NULL, 10);
    sample->tid = slash ? (uint32_t)strtoul(slash + 1, NULL, 10) : sample->pid;
    word = is_core(word) ? take_word(&at) : word;
    word = word.size && word.size < 4 && strspn(word.bytes, "KUHGgMES") == word.size
               ? take_word(&at)
               : word; /* -F +misc */
    sample->has_time = parse_seconds(word, &sample->time);
    word = sample->has_time ? take_word(&at) : word;
    const char *after = at;
    wispi_string next = take_word(&after);
    uint64_t period;
    int64_t time;
    bool is_event = next.size && next.bytes[next.size - 1] == ':' && !parse_seconds(next, &time);
    bool is_address =
        sample->has_time && next.size > 3 && strspn(next.bytes, HEX_DIGITS) == next.size;
    sample->has_period =
        (is_event || is_address || (sample->has_time && !next.size)) && parse_whole(word, &period);
    sample->period = sample->has_period ? period : 1;
    word = sample->has_period ? next : word;
    is_event = word.size > 1 && word.bytes[word.size - 1] == ':';
    sample->event =
        is_event ? wispi_string_of(word.bytes, word.size - 1) : wispi_c_string("samples");
    sample->rest = !is_event ? word.bytes : sample->has_period ? after : at;
    return sample->has_time || sample->has_period;
}

/* A command's name may have blanks, numbers and colons in it, but only 15 bytes. */
static bool parse_sample(const char *line, sample_line *sample)
{
    enum { most_words = 9 };
    const char *start = line + strspn(line, " "), *at = start, *end = start;
    for (int i = 0; i < most_words && *at; i++, end = at) {
        wispi_string word = take_word(&at);
        if (is_id(word) && parse_from_id(word.bytes, sample)) {
            sample->command = wispi_string_of(start, (size_t)(end - start));
            return true;
        }
    }
    return false;
}

bool is_sample_of_perf(const char *line)
{
    sample_line sample;
    return parse_sample(line, &sample);
}

static bool parse_frame(const char *line, frame_name *frame)
{
    wispi_string address = take_word(&line);
    if (!address.size || strspn(address.bytes, HEX_DIGITS) != address.size)
        return false;
    line += strspn(line, " ");
    const char *more = strstr(line, " ilen: ") ? strstr(line, " ilen: ") : strstr(line, " insn: ");
    size_t size = more ? (size_t)(more - line) : strlen(line), open = size;
    for (int depth = 0; open && line[size - 1] == ')' && (depth || open == size); open--)
        depth += (line[open - 1] == ')') - (line[open - 1] == '(');
    *frame = (frame_name){0};
    if (open < size && line[open] == '(' && (!open || line[open - 1] == ' ')) {
        frame->module = wispi_file_name(wispi_string_of(line + open + 1, size - open - 2));
        size = open - (open != 0);
    }
    size_t plain = size;
    while (plain && isxdigit((unsigned char)line[plain - 1]))
        plain--;
    size = plain > 3 && !memcmp(line + plain - 3, "+0x", 3) ? plain - 3 : size;
    frame->function = size ? wispi_string_of(line, size) : wispi_c_string("[unknown]");
    if (starts_with(frame->module, "[kernel."))
        frame->module = wispi_c_string(WISPI_KERNEL_MODULE);
    return true;
}

typedef struct script_reader {
    profile_builder *profile;
    profile_sample sample;
    bool is_open, is_wanted, has_only_own_line;
    wispi_array locations; /* uint32_t */
    char *last_frame;      /* Its line, which `-F +srcline` follows with its file and line. */
    wispi_array copy;
} script_reader;

static uint32_t location_of(profile_builder *profile, frame_name frame)
{
    char name[256];
    if (starts_with(frame.function, "[unknown]") && frame.module.size &&
        !starts_with(frame.module, "[unknown]")) {
        snprintf(name, sizeof name, "[unknown in %.*s]", (int)WISPI_MIN(frame.module.size, 200),
                 frame.module.bytes);
        frame.function = wispi_c_string(name);
    }
    return named_location(profile, frame);
}

static void add_frame(script_reader *reader, const char *line)
{
    frame_name frame;
    reader->last_frame = NULL;
    reader->locations.count = reader->has_only_own_line ? 0 : reader->locations.count;
    reader->has_only_own_line = false;
    if (!reader->is_wanted || !parse_frame(line, &frame))
        return;
    *WISPI_PUSH(uint32_t, reader->locations) = location_of(reader->profile, frame);
    reader->copy.count = 0;
    append_items(&reader->copy, 1, line, strlen(line) + 1);
    reader->last_frame = reader->copy.items;
}

static void add_source_line(script_reader *reader, const char *line)
{
    const char *colon = strrchr(line += strspn(line, " \t"), ':');
    frame_name frame;
    if (!reader->last_frame || !colon || !isdigit((unsigned char)colon[1]) ||
        !parse_frame(reader->last_frame, &frame) || !(frame.line = strtoul(colon + 1, NULL, 10)))
        return;
    frame.file = wispi_string_of(line, (size_t)(colon - line));
    *WISPI_AT(uint32_t, reader->locations, reader->locations.count - 1) =
        location_of(reader->profile, frame);
}

static void end_sample(script_reader *reader)
{
    reader->sample.stack = stack_of_locations(reader->profile, &reader->locations);
    if (reader->is_wanted)
        add_sample(reader->profile, reader->sample);
    reader->is_open = reader->is_wanted = false;
    reader->last_frame = NULL;
    reader->locations.count = 0;
}

static bool is_clock(wispi_string event)
{
    return starts_with(event, "cpu-clock") || starts_with(event, "task-clock");
}

/* Of several events, the usual one is the first that tells where the time went. */
static void find_usual_event(profile_builder *profile, input_file *input)
{
    sample_line sample;
    for (const char *line; !profile->chosen && (line = next_line(input));)
        if (*line != '\t' && *line != '#' && parse_sample(line, &sample) &&
            (is_clock(sample.event) || starts_with(sample.event, "cycles") ||
             starts_with(sample.event, "cpu_core/cycles")))
            offer_event(profile, sample.event, true);
    rewind_input(input);
}

static void begin_sample(script_reader *reader, const sample_line *line)
{
    profile_builder *profile = reader->profile;
    const char *rest = line->rest;
    end_sample(reader);
    reader->is_open = true;
    if (!strncmp(rest, "PERF_RECORD_LOST lost ", 22))
        profile->lost += strtoull(rest + 22, NULL, 10);
    if (!strncmp(rest, "PERF_RECORD_", 12) || starts_with(line->event, "PERF_RECORD_") ||
        !offer_event(profile, line->event, true))
        return;
    if (!profile->has_samples) {
        profile->has_timeline = line->has_time;
        profile->is_time = profile->is_cpu_time = line->has_period && is_clock(line->event);
    }
    reader->is_wanted = true;
    reader->sample =
        (profile_sample){.task = profile_task(profile, line->pid, line->tid, line->command),
                         .time = profile->has_timeline && line->has_time ? line->time : 0,
                         .amount = line->period,
                         .count = 1};
    /* A tracepoint has its own text here, and `-F +addr` the place of the data. */
    const char *last = line->has_period || !strchr(rest, '=') ? rest : "";
    for (const char *at = rest; (at = strstr(at, ") ")); at++) {
        const char *after = at + 1;
        wispi_string word = take_word(&after);
        last = word.size > 3 && strspn(word.bytes, HEX_DIGITS) == word.size ? word.bytes : last;
    }
    add_frame(reader, last);
    reader->has_only_own_line = true;
}

void read_perf_script(profile_builder *profile, input_file *input)
{
    script_reader reader = {.profile = profile};
    profile->origin = "from perf";
    if (!input->request->event)
        find_usual_event(profile, input);
    for (const char *line; (line = next_line(input));) {
        sample_line sample;
        frame_name frame;
        if (!strncmp(line, "# hostname : ", 13))
            snprintf(profile->out.host, sizeof profile->out.host, "%s", line + 13);
        if (!*line || *line == '#')
            end_sample(&reader);
        else if (*line != '\t' && parse_sample(line, &sample))
            begin_sample(&reader, &sample);
        else if (!reader.is_open)
            refuse_line(input, "this is no sample; `perf script` with its usual fields is read");
        else if (isblank((unsigned char)*line) && parse_frame(line, &frame))
            add_frame(&reader, line);
        else
            add_source_line(&reader, line);
    }
    end_sample(&reader);
    wispi_array_free(&reader.locations);
    wispi_array_free(&reader.copy);
}
