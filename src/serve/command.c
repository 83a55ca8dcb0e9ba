/* The tool's own commands, on the trace that is open. */
#include "base/memory.h"
#include "base/units.h"
#include "format/settings.h"
#include "serve/api.h"

#include <stdlib.h>

/* With fewer, a range is read exactly as the command line would. */
enum { MANY_CHUNKS = 512 };

/* None of these opens a file or ends the process. */
#define COMMANDS "report tree callers frames path heap"
#define OPTIONS                                                                                    \
    "from until thread name within category arg no-waits by sort top slowest explain at counters " \
    "locks samples spans profile bottom-up min-percent min-time depth root set frame span "        \
    "live-at pool"

static bool is_listed(const char *list, const char *word)
{
    size_t size = strlen(word);
    for (const char *at = list; size && !strchr(word, ' ') && (at = strstr(at, word)); at++)
        if ((at == list || at[-1] == ' ') && (!at[size] || at[size] == ' '))
            return true;
    return false;
}

static wispi_range range_to_read(const api_call *call, const char *command)
{
    const char *from = find_parameter(call, "from"), *until = find_parameter(call, "until");
    const char *profile = find_parameter(call, "profile");
    wispi_range range = wispi_all_time();
    bool needs_all = call->trace->chunks.count < MANY_CHUNKS ||
                     !is_listed("report tree callers", command) ||
                     (profile && strcmp(profile, "time") != 0) || find_parameter(call, "explain") ||
                     find_parameter(call, "arg");
    if (needs_all || (from && parse_duration(from, &range.from)) ||
        (until && parse_duration(until, &range.to)))
        return wispi_all_time();
    return range;
}

/* Spans that reach in from outside are known from the first chunk's listing. */
static void narrow(const wispi_trace *trace, wispi_track_info *track, wispi_range range)
{
    size_t first = track->first_chunk, end = first + track->chunk_count;
    for (size_t i = first; i < end && wispi_chunk_at(trace, i)->time < range.from; i++)
        first = wispi_chunk_at(trace, i)->nested ? first : i;
    while (end > first + 1 && wispi_chunk_at(trace, end - 2)->time > range.to)
        end--;
    track->first_chunk = first;
    track->chunk_count = end - first;
}

typedef struct command_call {
    const api_call *call;
    wispi_array words;
    wispi_trace view;
} command_call;

static void run(void *context)
{
    command_call *asked = context;
    asked->call->settings->run_command(asked->words.items, asked->words.count - 1, &asked->view,
                                       asked->call->out);
}

static bool is_option(const char *name)
{
    return strcmp(name, "command") != 0 && strcmp(name, "function") != 0;
}

static wispi_array words_of(const api_call *call, const char *command)
{
    const char *function = find_parameter(call, "function");
    wispi_array words = {0};
    *WISPI_PUSH(char *, words) = copy_text(command);
    for (const parameter *given = call->parameters;
         given < call->parameters + call->parameter_count; given++)
        if (is_option(given->name))
            *WISPI_PUSH(char *, words) =
                format_text("--%s%s%s", given->name, *given->value ? "=" : "", given->value);
    *WISPI_PUSH(char *, words) = format_text("--");
    if (function)
        *WISPI_PUSH(char *, words) = copy_text(function);
    *WISPI_PUSH(char *, words) = NULL;
    return words;
}

void answer_command(api_call *call)
{
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    const char *command = text_parameter(call, "command");
    char failure[LONGEST_MESSAGE];
    if (!is_listed(COMMANDS, command))
        fail("command must be one of: " COMMANDS);
    for (size_t i = 0; i < call->parameter_count; i++)
        if (is_option(call->parameters[i].name) && !is_listed(OPTIONS, call->parameters[i].name))
            fail("the viewer does not take the option %s", call->parameters[i].name);

    command_call asked = {call, words_of(call, command), *call->trace};
    wispi_range range = range_to_read(call, command);
    asked.view.tracks = (wispi_array){0};
    EACH (wispi_track_info, track, call->trace->tracks) {
        wispi_track_info *copy = WISPI_PUSH(wispi_track_info, asked.view.tracks);
        *copy = *track;
        narrow(call->trace, copy, range);
    }
    pthread_mutex_lock(&one_at_a_time);
    bool is_done = try_quietly(run, &asked, failure);
    pthread_mutex_unlock(&one_at_a_time);
    EACH (char *, word, asked.words)
        free(*word);
    wispi_array_free(&asked.words);
    wispi_array_free(&asked.view.tracks);
    if (!is_done)
        fail("%s", failure);
}
