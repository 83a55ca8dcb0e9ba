#include "report/thread_stacks.h"

#include "base/memory.h"
#include "base/units.h"
#include "format/settings.h"
#include "model/profile/blocked_time.h"
#include "query/stacks.h"
#include "report/common.h"
#include "report/samples.h"

#include <inttypes.h>
#include <stdlib.h>

enum { THREADS_NAMED = 8 };

/* Threads with one stack, in one call. */
typedef struct thread_group {
    uint32_t stack;
    char *call, *target; /* Empty for threads that run. The target is empty unless all have it. */
    wispi_array tracks;  /* uint32_t */
} thread_group;

typedef struct grouper {
    const wispi_trace *trace;
    wispi_array groups;
    wispi_strings keys;
    bool *is_seen; /* By track. */
} grouper;

static void add_thread(grouper *self, uint32_t track, uint32_t stack, wispi_string call,
                       wispi_string target)
{
    char *key = format_text("%" PRIu32 " %.*s", stack, (int)call.size, call.bytes);
    thread_group *group =
        item_at(&self->groups, sizeof *group, wispi_intern(&self->keys, wispi_c_string(key)));
    if (!group->call)
        *group = (thread_group){stack,
                                format_text("%.*s", (int)call.size, call.bytes),
                                format_text("%.*s", (int)target.size, target.bytes),
                                {0}};
    if (!wispi_same(wispi_c_string(group->target), target))
        *group->target = 0;
    *WISPI_PUSH(uint32_t, group->tracks) = track;
    self->is_seen[track] = true;
    free(key);
}

static void add_blocked(void *context, const blocked_time *piece)
{
    grouper *self = context;
    add_thread(self, piece->track, piece->stack,
               piece->call.size ? piece->call : wispi_c_string("(page fault or stop)"),
               target_name(self->trace, piece));
}

static int rarest_first(const void *first, const void *second)
{
    const thread_group *a = first, *b = second;
    int order = COMPARE(a->tracks.count, b->tracks.count);
    return order ? order : COMPARE(*(uint32_t *)a->tracks.items, *(uint32_t *)b->tracks.items);
}

static void put_heading(output *out, const wispi_trace *trace, const thread_group *group)
{
    char bytes[2048];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    size_t count = group->tracks.count;
    add_count(&text, count);
    add_formatted(&text, " thread%s %s%s%s%s:", count == 1 ? "" : "s",
                  *group->call   ? "in "
                  : group->stack ? "running"
                                 : "that could not be seen",
                  group->call, *group->target ? " on " : "", group->target);
    for (size_t i = 0; i < WISPI_MIN(count, THREADS_NAMED); i++) {
        const wispi_track_info *track =
            wispi_track_at(trace, *WISPI_AT(uint32_t, group->tracks, i));
        wispi_string name = wispi_trace_string(trace, track->name);
        add_formatted(&text, "%s %" PRIu64, i ? "," : "", track->tid);
        if (!wispi_is_among(name, "thread *"))
            add_formatted(&text, " (%.*s)", (int)name.size, name.bytes);
    }
    wispi_add(&text, count > THREADS_NAMED ? ", " WISPI_ELLIPSIS : "");
    end_paragraph(out);
    put_sentence(out, false, wispi_built(&text));
}

static void put_as_text(output *out, const wispi_trace *trace, const thread_group *group,
                        const wispi_array *frames)
{
    put_heading(out, trace, group);
    EACH (uint32_t, frame, *frames) {
        const wispi_site_info *site = wispi_site_at(trace, *frame);
        wispi_string module = wispi_trace_string(trace, site->category);
        char bytes[1024];
        wispi_builder line = wispi_build(bytes, sizeof bytes);
        wispi_add(&line, "    ");
        add_short_name(&line, wispi_trace_string(trace, site->name));
        wispi_add(&line, "  ");
        if (site->file)
            add_place(&line, trace, site);
        else
            wispi_add_bytes(&line, module.bytes, module.size);
        put_sentence(out, false, wispi_built(&line));
    }
}

static wispi_value text_value(const wispi_trace *trace, uint32_t string)
{
    wispi_string text = wispi_trace_string(trace, string);
    return wispi_text(text.bytes, text.size);
}

static void put_as_row(output *out, const wispi_trace *trace, const thread_group *group,
                       const wispi_array *frames)
{
    wispi_array tids = {0}, names = {0}, functions = {0};
    EACH (uint32_t, track, group->tracks) {
        *WISPI_PUSH(wispi_value, tids) = wispi_uint(wispi_track_at(trace, *track)->tid);
        *WISPI_PUSH(wispi_value, names) = text_value(trace, wispi_track_at(trace, *track)->name);
    }
    EACH (uint32_t, frame, *frames)
        *WISPI_PUSH(wispi_value, functions) = text_value(trace, wispi_site_at(trace, *frame)->name);
    put_row(out,
            (cell[]){LIST_CELL(tids), LIST_CELL(names),
                     *group->call ? WORDS_CELL(group->call) : NO_CELL,
                     *group->target ? WORDS_CELL(group->target) : NO_CELL, LIST_CELL(functions)});
    wispi_array_free(&tids);
    wispi_array_free(&names);
    wispi_array_free(&functions);
}

void show_thread_stacks(output *out, const trace_filter *filter)
{
    static const column columns[] = {{.key = "threads"},
                                     {.key = "names"},
                                     {.key = "syscall"},
                                     {.key = "target"},
                                     {.key = "stack"}};
    const wispi_trace *trace = filter->trace;
    const wispi_string nothing = wispi_c_string("");
    grouper self = {.trace = trace, .is_seen = allocate(trace->tracks.count, sizeof(bool))};
    stack_tally running = tally_samples(filter, 1);
    wispi_array frames = {0};
    EACH (weighted_stack, entry, running.stacks)
        add_thread(&self, entry->track, entry->stack, nothing, nothing);
    visit_blocked_time(filter, add_blocked, &self);
    for (uint32_t track = 0; track < trace->tracks.count; track++)
        if (!self.is_seen[track])
            add_thread(&self, track, 0, nothing, nothing);
    EACH (thread_group, group, self.groups)
        sort_items(&group->tracks, sizeof(uint32_t), by_small_number);
    sort_items(&self.groups, sizeof(thread_group), rarest_first);
    begin_table(out, "stacks", columns, WISPI_COUNT(columns));
    EACH (thread_group, group, self.groups) {
        list_frames(trace, group->stack, &frames);
        (out->format == AS_TEXT ? put_as_text : put_as_row)(out, trace, group, &frames);
        free(group->call);
        free(group->target);
        wispi_array_free(&group->tracks);
    }
    end_table(out);
    put_refusal(out, trace);
    wispi_array_free(&frames);
    wispi_array_free(&self.groups);
    wispi_strings_free(&self.keys);
    free_stack_tally(&running);
    free(self.is_seen);
}
