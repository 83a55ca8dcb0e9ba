#include "import/profiles/builder.h"

#include "base/memory.h"
#include "base/units.h"

#include <ctype.h>
#include <stdlib.h>

enum { MAX_STACKS = 1 << 24, MAX_TASKS = 1 << 18, MAX_EVENTS = 1024, TOTAL_BITS = 56 };

typedef struct known_location {
    uint32_t module;
    uint64_t address;
} known_location;

typedef struct known_stack {
    uint32_t caller, depth;
} known_stack;

typedef struct known_task {
    uint32_t pid, tid, leader, name;
} known_task;

static wispi_value value_of(wispi_string text)
{
    return wispi_text(text.size ? text.bytes : "", text.size);
}

void begin_profile(profile_builder *profile, input_file *input, scratch_file *file)
{
    *profile = (profile_builder){
        .input = input, .out = begin_output(file), .samples.number = WISPI_KERNEL_STREAM};
}

/* ---- Events ---- */

/* Any case will do, and perf's "cycles" stands for "cycles:u". */
static bool is_called(wispi_string name, const char *wanted)
{
    size_t size = strlen(wanted);
    for (size_t i = 0; i < size; i++)
        if (i == name.size ||
            tolower((unsigned char)name.bytes[i]) != tolower((unsigned char)wanted[i]))
            return false;
    return size == name.size || name.bytes[size] == ':';
}

bool offer_event(profile_builder *profile, wispi_string name, bool is_usual)
{
    const char *wanted = profile->input->request->event;
    uint32_t number = wispi_intern(&profile->events, name) + 1;
    if (number > MAX_EVENTS)
        refuse_input(profile->input, "it has more events than the limit of %d", MAX_EVENTS);
    if (!profile->chosen && (wanted ? is_called(name, wanted) : is_usual))
        profile->chosen = number;
    return number == profile->chosen;
}

static void list_other_events(const profile_builder *profile, wispi_builder *list)
{
    for (uint32_t i = 0; i < profile->events.ends.count; i++) {
        wispi_string name = wispi_string_at(&profile->events, i);
        if (i + 1 != profile->chosen)
            add_formatted(list, "%s%.*s", list->size ? ", " : "", (int)name.size, name.bytes);
    }
}

bool check_event(const profile_builder *profile)
{
    char bytes[1024];
    wispi_builder list = wispi_build(bytes, sizeof bytes);
    const char *wanted = profile->input->request->event;
    list_other_events(profile, &list);
    if (!profile->chosen && wanted && list.size)
        return refuse_input(profile->input, "it has no event '%s', only %s", wanted, bytes);
    return profile->chosen || refuse_input(profile->input, "the profile has no samples");
}

static void refuse_empty_event(const profile_builder *profile)
{
    char bytes[1024];
    wispi_builder list = wispi_build(bytes, sizeof bytes);
    wispi_string name = wispi_string_at(&profile->events, profile->chosen - 1);
    list_other_events(profile, &list);
    refuse_input(profile->input, "its %.*s is zero throughout; --event chooses another of: %s",
                 (int)name.size, name.bytes, bytes);
}

/* ---- Stacks ---- */

static uint64_t hash_of(uint64_t hash, wispi_string text)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    for (size_t at = 0; at <= text.size; at += sizeof hash) {
        uint64_t word = 0;
        if (at < text.size)
            memcpy(&word, text.bytes + at, WISPI_MIN(text.size - at, sizeof word));
        hash = ((hash ^ hash >> 29) * odd + word) * odd;
    }
    return ((hash ^ hash >> 32) + text.size) * odd;
}

static uint32_t add_site(profile_builder *profile, uint32_t flags, const frame_name *name)
{
    wispi_value values[] = {wispi_uint(flags), wispi_uint(name->line), value_of(name->function),
                            value_of(name->file), value_of(name->module)};
    put_name(&profile->out, &profile->names, WISPI_SITE, ++profile->sites, values,
             WISPI_COUNT(values));
    return profile->sites;
}

uint32_t add_module(profile_builder *profile, wispi_string path, wispi_string build_id)
{
    return add_site(profile, WISPI_SITE_MODULE, &(frame_name){.function = build_id, .file = path});
}

uint32_t location_in_module(profile_builder *profile, uint32_t module, uint64_t address)
{
    uint64_t key = address + module * UINT64_C(0x9e3779b97f4a7c15);
    uint32_t number = wispi_map_index(&profile->location_numbers, key);
    *(known_location *)item_at(&profile->locations, sizeof(known_location), number) =
        (known_location){module, address};
    return number + 1;
}

/* Its address is a hash of its name, since files that are opened together share their places. */
uint32_t named_location(profile_builder *profile, frame_name name)
{
    uint64_t address = hash_of(hash_of(hash_of(name.line, name.function), name.file), name.module);
    size_t before = profile->locations.count;
    uint32_t location = location_in_module(profile, 0, address);
    if (location > before) {
        name.function = name.function.size ? name.function : wispi_c_string("(no name)");
        wispi_value values[] = {wispi_uint(address),
                                wispi_uint(add_site(profile, WISPI_SITE_IN_STACK, &name))};
        put_name(&profile->out, &profile->names, WISPI_PLACE, 0, values, WISPI_COUNT(values));
    }
    return location;
}

static known_stack stack_at(const profile_builder *profile, uint32_t stack)
{
    return stack ? *WISPI_AT(known_stack, profile->stacks, stack - 1) : (known_stack){0};
}

static uint32_t intern_stack(profile_builder *profile, uint32_t caller, uint32_t location)
{
    uint32_t stack = wispi_map_index(&profile->stack_numbers, wispi_key(caller, location)) + 1;
    if (stack <= profile->stacks.count)
        return stack;
    const known_location *place = WISPI_AT(known_location, profile->locations, location - 1);
    wispi_value values[] = {wispi_uint(caller), wispi_uint(place->module),
                            wispi_uint(place->address)};
    known_stack added = {caller, stack_at(profile, caller).depth + 1};
    *WISPI_PUSH(known_stack, profile->stacks) = added;
    put_name(&profile->out, &profile->names, WISPI_STACK, stack, values, WISPI_COUNT(values));
    if (stack > MAX_STACKS)
        refuse_input(profile->input, "it has more call paths than the limit of %d", MAX_STACKS);
    return stack;
}

static uint32_t leave_frames_out(profile_builder *profile, uint32_t caller, size_t count)
{
    profile->skipped[SKIPPED_DEEP_FRAMES] += count;
    return intern_stack(
        profile, caller,
        named_location(profile, (frame_name){.function = wispi_c_string("(frames left out)")}));
}

uint32_t inner_stack(profile_builder *profile, uint32_t caller, uint32_t location)
{
    if (stack_at(profile, caller).depth == WISPI_MAX_STACK)
        caller = leave_frames_out(profile,
                                  stack_at(profile, stack_at(profile, caller).caller).caller, 1);
    return intern_stack(profile, caller, location);
}

uint32_t stack_of_locations(profile_builder *profile, const wispi_array *locations)
{
    enum { half = WISPI_MAX_STACK / 2 };
    uint32_t stack = 0;
    for (size_t left = locations->count; left; left--) {
        if (locations->count > WISPI_MAX_STACK && locations->count - left == half - 1) {
            stack = leave_frames_out(profile, stack, left - half);
            left = half;
        }
        stack = intern_stack(profile, stack, *WISPI_AT(uint32_t, *locations, left - 1));
    }
    return stack;
}

/* ---- Samples ---- */

static uint32_t find_task(profile_builder *profile, uint32_t pid, uint32_t tid, uint32_t name,
                          uint32_t leader)
{
    uint32_t task = wispi_map_index(&profile->task_numbers, wispi_key(pid, tid)) + 1;
    if (task > profile->tasks.count)
        *WISPI_PUSH(known_task, profile->tasks) = (known_task){pid, tid, leader, name};
    return task;
}

uint32_t profile_task(profile_builder *profile, uint32_t pid, uint32_t tid, wispi_string name)
{
    uint32_t string = wispi_intern(&profile->task_names, name);
    uint32_t task = find_task(profile, pid, tid, string, find_task(profile, pid, pid, string, 0));
    WISPI_AT(known_task, profile->tasks, task - 1)->name = string;
    if (task > MAX_TASKS)
        refuse_input(profile->input, "it has more threads than the limit of %d", MAX_TASKS);
    return task;
}

static uint32_t last_task(profile_builder *profile)
{
    return profile->tasks.count ? (uint32_t)profile->tasks.count
                                : profile_task(profile, 0, 0, wispi_c_string("all threads"));
}

static void put_event(profile_builder *profile, uint32_t kind, int64_t time, uint32_t task,
                      const wispi_value *values, uint32_t count)
{
    output_stream *stream = &profile->samples;
    if (needs_chunk(stream))
        start_chunk(&profile->out, stream, time);
    put_long(stream, kind, (uint64_t)(time - stream->time), task, values, count);
    stream->time = time;
    stream->events++;
}

void add_cyclic_call(profile_builder *profile, uint32_t stack, uint64_t amount)
{
    put_event(profile, WISPI_CYCLIC_CALL, profile->samples.time, last_task(profile),
              (wispi_value[]){wispi_uint(stack), wispi_uint(amount)}, 2);
}

void add_sample(profile_builder *profile, profile_sample sample)
{
    output_stream *stream = &profile->samples;
    if (sample.amount >> TOTAL_BITS || (profile->total += sample.amount) >> TOTAL_BITS ||
        sample.count >> TOTAL_BITS) {
        refuse_input(profile->input, "its amounts add up to more than the limit of 2^%d",
                     TOTAL_BITS);
        return;
    }
    sample.task = sample.task ? sample.task : last_task(profile);
    if (!profile->has_samples)
        profile->first_time = stream->time = sample.time;
    profile->has_samples = true;
    int64_t time = WISPI_MAX(sample.time, stream->time);
    do {
        uint64_t piece = WISPI_MIN(sample.amount, WISPI_LARGEST_SAMPLE);
        wispi_value values[] = {wispi_uint(sample.stack), wispi_uint(profile->is_time ? piece : 0),
                                wispi_uint(profile->is_time ? 0 : piece), wispi_uint(sample.count)};
        put_event(profile, WISPI_SAMPLE, time, sample.task, values, WISPI_COUNT(values));
        sample.amount -= piece;
        sample.count = 0;
    } while (sample.amount);
}

static void write_tasks(profile_builder *profile)
{
    uint32_t number = 0;
    EACH (known_task, task, profile->tasks) {
        wispi_value values[] = {wispi_uint(task->pid),
                                wispi_uint(task->tid),
                                wispi_uint(0),
                                wispi_uint((uint64_t)profile->first_time),
                                wispi_uint(task->leader),
                                value_of(wispi_string_at(&profile->task_names, task->name))};
        put_name(&profile->out, &profile->names, WISPI_TASK, ++number, values, WISPI_COUNT(values));
    }
}

static void write_facts(profile_builder *profile)
{
    char bytes[WISP_MAX_TEXT];
    wispi_builder others = wispi_build(bytes, sizeof bytes);
    wispi_string none = wispi_c_string("");
    list_other_events(profile, &others);
    const struct {
        const char *key;
        wispi_string text;
    } facts[] = {
        {WISPI_SAMPLING_FACT, wispi_c_string(profile->origin)},
        {profile->is_time ? WISPI_SAMPLED_TIME_FACT : WISPI_EVENT_FACT,
         profile->is_cpu_time ? none : wispi_string_at(&profile->events, profile->chosen - 1)},
        {WISPI_UNIT_FACT, profile->is_time ? none : profile->unit},
        {WISPI_OTHER_EVENTS_FACT, wispi_built(&others)},
        {WISPI_NO_TIMELINE_FACT,
         profile->has_timeline ? none : wispi_c_string("the file has only totals")},
        {WISPI_STACKS_FACT, profile->stacks_note ? wispi_c_string(profile->stacks_note) : none}};
    for (size_t i = 0; i < WISPI_COUNT(facts); i++)
        if (facts[i].text.size)
            put_info(&profile->out, &profile->names, facts[i].key, facts[i].text);
    put_skipped(&profile->out, &profile->names, profile->skipped);
}

void finish_profile(profile_builder *profile)
{
    const import_request *request = profile->input->request;
    if (!request->event && !profile->total && profile->events.ends.count > 1 && profile->chosen)
        refuse_empty_event(profile);
    if (!should_stop(request->status) && check_event(profile)) {
        last_task(profile);
        write_tasks(profile);
        write_facts(profile);
    }
    close_output_stream(&profile->out, &profile->names);
    close_output_stream(&profile->out, &profile->samples);
    finish_output(&profile->out, profile->first_time, profile->wall_ns, profile->lost);
    for (size_t i = 0; i < SKIPPED_KINDS; i++)
        request->skipped[i] += profile->skipped[i];
    wispi_strings_free(&profile->events);
    wispi_strings_free(&profile->task_names);
    wispi_map_free(&profile->location_numbers);
    wispi_map_free(&profile->stack_numbers);
    wispi_map_free(&profile->task_numbers);
    wispi_array_free(&profile->locations);
    wispi_array_free(&profile->stacks);
    wispi_array_free(&profile->tasks);
}
