/* The format of Callgrind, and of Cachegrind, which has no calls. Valgrind's manual describes it.
 */
#include "base/memory.h"
#include "import/profiles/call_graph.h"
#include "import/profiles/readers.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef enum { OF_FUNCTION, OF_FILE, OF_MODULE, NAME_KINDS } name_kind;
enum { MAX_POSITIONS = 4 };

typedef struct callgrind_reader {
    profile_builder *profile;
    input_file *input;
    wispi_strings names;
    wispi_map aliases[NAME_KINDS]; /* A name, plus one. */
    wispi_map functions;           /* By module and name. */
    cost_graph graph;

    uint32_t own[NAME_KINDS], called[NAME_KINDS]; /* Names, plus one. */
    uint64_t positions[MAX_POSITIONS];
    size_t position_count, line_place; /* The second is plus one. */
    size_t cost_place;                 /* Plus one. */
    bool is_call, has_calls, must_have_total, has_total;
    uint64_t sum, total;
    uint32_t pid, thread; /* The second is all ones if there are several. */
} callgrind_reader;

static char *after_blanks(char *text)
{
    return text + strspn(text, " \t");
}

static wispi_string name_at(const callgrind_reader *reader, uint32_t name)
{
    wispi_string text = name ? wispi_string_at(&reader->names, name - 1) : wispi_c_string("");
    return wispi_same(text, wispi_c_string("???")) ? wispi_c_string("") : text;
}

/* "(7) name" defines an alias, and "(7)" uses it. */
static uint32_t read_name(callgrind_reader *reader, name_kind kind, char *text)
{
    text = after_blanks(text);
    if (*text != '(' || !isdigit((unsigned char)text[1]))
        return wispi_intern(&reader->names, wispi_c_string(text)) + 1;
    uint32_t *name = wispi_map_at(reader->aliases + kind, strtoull(text + 1, &text, 10));
    text = after_blanks(text + (*text == ')'));
    if (*text)
        *name = wispi_intern(&reader->names, wispi_c_string(text)) + 1;
    if (!*name)
        refuse_line(reader->input, "it uses a number that was given no name");
    return *name;
}

static uint32_t function_of(callgrind_reader *reader, uint32_t module, uint32_t name)
{
    size_t before = reader->functions.count;
    uint32_t number = wispi_map_index(&reader->functions, wispi_key(module, name)) + 1;
    wispi_string text = name_at(reader, name);
    size_t size = number > before ? text.size : 0;
    while (size && isdigit((unsigned char)text.bytes[size - 1]))
        size--;
    if (size && size < text.size && text.bytes[size - 1] == '\'') /* As in fib'2. */
        *wispi_map_at(&reader->graph.deeper_levels, number) = 1;
    return number;
}

static bool take_number(char **at, uint64_t *number)
{
    char *start = *at = after_blanks(*at);
    *number = strtoull(start, at, !strncmp(start, "0x", 2) ? 16 : 10);
    return isdigit((unsigned char)*start) && (!**at || isblank((unsigned char)**at));
}

/* Those that are missing at the end are zero, and so is Cachegrind's dot. */
static bool take_chosen_cost(const callgrind_reader *reader, char *at, uint64_t *cost)
{
    *cost = 0;
    for (size_t i = 1; *(at = after_blanks(at)); i++) {
        uint64_t number = 0;
        bool is_negative = *at == '-';
        if (*at == '.')
            at++;
        else if (!take_number(&at, &number))
            return refuse_line(
                reader->input,
                is_negative
                    ? "a cost is negative, as after cg_diff; give the two profiles to `wisp diff`"
                    : "a cost is no whole number");
        *cost = i == reader->cost_place ? number : *cost;
    }
    return true;
}

static bool take_positions(callgrind_reader *reader, char **at)
{
    for (size_t i = 0; i < reader->position_count; i++) {
        char sign = *(*at = after_blanks(*at));
        uint64_t number = 0;
        *at += sign == '+' || sign == '-' || sign == '*';
        if (sign != '*' && !take_number(at, &number))
            return refuse_line(reader->input, "a position is no number");
        reader->positions[i] = sign == '-'                  ? reader->positions[i] - number
                               : sign == '+' || sign == '*' ? reader->positions[i] + number
                                                            : number;
    }
    return true;
}

static void read_costs(callgrind_reader *reader, char *line)
{
    const uint32_t *own = reader->own, *called = reader->called;
    graph_cost cost = {0};
    if (!reader->profile->events.ends.count)
        refuse_line(reader->input, "costs come before the line \"events:\"");
    if (take_positions(reader, &line) && take_chosen_cost(reader, line, &cost.amount) &&
        cost.amount) {
        wispi_string function = name_at(reader, own[OF_FUNCTION]);
        cost.location = named_location(
            reader->profile,
            (frame_name){function.size ? function : wispi_c_string("???"),
                         name_at(reader, own[OF_FILE]),
                         wispi_file_name(name_at(reader, own[OF_MODULE])),
                         reader->line_place ? reader->positions[reader->line_place - 1] : 0});
        cost.function = function_of(reader, own[OF_MODULE], own[OF_FUNCTION]);
        if (reader->is_call)
            cost.callee = function_of(reader, (called[OF_MODULE] ? called : own)[OF_MODULE],
                                      called[OF_FUNCTION]);
        reader->sum += reader->is_call ? 0 : cost.amount;
        add_cost(&reader->graph, cost);
    }
    if (reader->is_call)
        reader->called[OF_MODULE] = 0;
    reader->is_call = false;
}

static void read_context(callgrind_reader *reader, const char *key, char *value)
{
    bool is_called = *key == 'c' || *key == 'j';
    const char *what = key + is_called;
    name_kind kind = !strcmp(what, "fn") ? OF_FUNCTION : !strcmp(what, "ob") ? OF_MODULE : OF_FILE;
    if (!strcmp(key, "calls"))
        reader->is_call = reader->has_calls = true;
    if (kind == OF_FILE && (*what != 'f' || strlen(what) != 2))
        return;
    uint32_t name = read_name(reader, kind, value);
    if (*key != 'j')
        (is_called ? reader->called : reader->own)[kind] = name;
}

static void read_header(callgrind_reader *reader, const char *key, char *value)
{
    bool is_events = !strcmp(key, "events"), is_positions = !strcmp(key, "positions");
    uint64_t total;
    size_t count = 0;
    uint32_t number = (uint32_t)strtoul(value, NULL, 10);
    if (!strcmp(key, "pid"))
        reader->pid = number;
    if (!strcmp(key, "thread"))
        reader->thread = !reader->thread || reader->thread == number ? number : UINT32_MAX;
    if (!strcmp(key, "creator") || !strcmp(key, "desc"))
        reader->must_have_total |=
            *key == 'c' ? strstr(value, "callgrind-") != NULL : strstr(value, "cache:") != NULL;
    /* Callgrind's summary comes first and may be more. Cachegrind's is its total. */
    if ((!strcmp(key, "totals") ||
         (!strcmp(key, "summary") && !reader->has_calls && reader->sum > reader->total)) &&
        take_chosen_cost(reader, value, &total)) {
        reader->total += total;
        reader->has_total = true;
    }
    reader->cost_place = is_events ? 0 : reader->cost_place;
    reader->line_place = is_positions ? 0 : reader->line_place;
    for (size_t size;
         (is_events || is_positions) && (size = strcspn(value = after_blanks(value), " \t"));
         value += size) {
        wispi_string word = {value, size};
        count++;
        if (is_events && offer_event(reader->profile, word, true))
            reader->cost_place = count;
        if (is_positions && count > MAX_POSITIONS)
            refuse_line(reader->input, "it has more than %d positions", MAX_POSITIONS);
        else if (is_positions)
            reader->position_count = count;
        if (is_positions && count <= MAX_POSITIONS && wispi_same(word, wispi_c_string("line")))
            reader->line_place = count;
    }
    if (is_events)
        check_event(reader->profile);
}

static void read_line(callgrind_reader *reader, char *line)
{
    size_t size = strspn(line, "abcdefghijklmnopqrstuvwxyz");
    char mark = line[size];
    if (!*line || *line == '#')
        return;
    if (!size) {
        read_costs(reader, line);
    } else if (mark == '=' || mark == ':') {
        line[size] = '\0';
        (mark == '=' ? read_context : read_header)(reader, line, line + size + 1);
    } else {
        refuse_line(reader->input, "this is no line of Callgrind's format");
    }
}

void read_callgrind(profile_builder *profile, input_file *input)
{
    callgrind_reader reader = {
        .profile = profile, .input = input, .position_count = 1, .line_place = 1};
    for (char *line; (line = next_line(input));)
        read_line(&reader, after_blanks(line));
    if (reader.must_have_total && !reader.has_total)
        refuse_input(input, "the profile is cut short: its last line, with the totals, is missing");
    if (reader.has_total && reader.total != reader.sum && !should_current_stop())
        say("warning: %s: its costs add up to %" PRIu64 ", but its total is %" PRIu64,
            input->request->path, reader.sum, reader.total);
    profile->origin = "from Callgrind's format";
    profile->stacks_note = reader.has_calls
                               ? "The file has only pairs of caller and callee, so longer call "
                                 "paths, and the totals of names such as f'2, are estimates."
                               : "The file has no calls, so a total is only the function's own.";
    char name[32];
    snprintf(name, sizeof name, "thread %" PRIu32, reader.thread);
    if (reader.thread && reader.thread != UINT32_MAX)
        profile_task(profile, reader.pid, reader.thread, wispi_c_string(name));
    unfold_graph(&reader.graph, profile);
    for (size_t i = 0; i < NAME_KINDS; i++)
        wispi_map_free(reader.aliases + i);
    wispi_map_free(&reader.functions);
    wispi_strings_free(&reader.names);
}
