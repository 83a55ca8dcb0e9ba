#include "base/memory.h"
#include "format/settings.h"
#include "model/spans/focus.h"
#include "report/critical_path.h"
#include "report/requests/request.h"

#include <stdlib.h>

enum { STEPS_ON_A_TERMINAL = 30, MAX_CORES = 1 << 20, MAX_PERCENT = 100000 };

/* Takes NAME=PERCENT, or for a ranking PERCENT or nothing. A name may have its own equals signs. */
static void read_change(what_if_request *request, const char *value, work_status *status)
{
    const char *equals = strrchr(value, '='), *number = equals ? equals + 1 : value;
    char *end = NULL;
    double percent = *value ? strtod(number, &end) : 50;
    wispi_string name = wispi_string_of(value, equals ? (size_t)(equals - value) : 0);
    while (name.size && name.bytes[name.size - 1] == ' ')
        name.size--;
    if (*value && (end == number || !wispi_is_among(wispi_trim(end), "%") ||
                   !(percent >= 0 && percent <= (double)MAX_PERCENT) || (equals && !name.size)))
        refuse_value(status, "what-if", value,
                     "write a name and the share of its time that it would take, as in solve=50%");
    else if (equals && request->change_count == MAX_CHANGES)
        refuse_value(status, "what-if", value, "at most 16 spans can change at once");
    else if (equals)
        request->changes[request->change_count++] = (span_change){name, percent / 100};
    else
        request->rank_factor = percent / 100;
    request->ranks |= !equals;
}

static void read_what_if(analysis_request *request, const option_list *options)
{
    what_if_request *what_if = &request->path.what_if;
    size_t cores = read_count(options, "cores", 1, 0);
    if (cores > MAX_CORES)
        refuse_value(options->status, "cores", find_option(options, "cores"), "that is too many");
    *what_if = (what_if_request){.cores = (uint32_t)cores, .top = request->path.top};
    EACH (named_option, given, options->given)
        if (!strcmp(given->name, "what-if"))
            read_change(what_if, given->value, options->status);
    request->csv_table = "what_if";
    if (find_option(options, "thread") || find_option(options, "name") ||
        find_option(options, "category") || find_option(options, "arg") ||
        find_option(options, "no-waits") || find_option(options, "table"))
        set_error(options->status, "a replay needs all spans and waits, so only --frame, --span, "
                                   "--from and --until apply to it");
}

static void read_path(analysis_request *request, const option_list *options)
{
    static const char *const tables[] = {"steps", "names", "threads", NULL};
    const char *frame = find_option(options, "frame");
    bool wants_slowest = frame && !strcmp(frame, "slowest");
    request->path = (path_choices){
        .has_frame = frame != NULL,
        .wants_slowest = wants_slowest,
        .frame = wants_slowest ? 0 : read_count(options, "frame", 0, 0),
        .set = find_option(options, "set"),
        .span = find_option(options, "span"),
        .top = read_count(options, "top", 0, request->is_watched ? STEPS_ON_A_TERMINAL : 0)};
    if (request->path.set && !frame)
        set_error(options->status, "--set says where to find a frame, so it needs --frame");
    request->csv_table = tables[read_choice(options, "table", tables)];
    check_no_within(options, "path");
    request->path.predicts = find_option(options, "what-if") || find_option(options, "cores");
    if (request->path.predicts)
        read_what_if(request, options);
}

static void answer_path(analysis_request *request, output *out, work_status *status)
{
    const path_choices *path = &request->path;
    if (path->has_frame)
        focus_on_frame(request->filter, path->set, path->wants_slowest ? NULL : &path->frame,
                       status);
    if (path->span && !should_stop(status))
        focus_on_span(request->filter, path->span, status);
    if (!should_stop(status) && path->predicts)
        show_what_if(out, request->filter, &path->what_if, status);
    else if (!should_stop(status))
        show_critical_path(out, request->filter, path->top, status);
}

const analysis path_analysis = {"path", "frame set span top what-if cores", read_path, answer_path};
