/* V8's .cpuprofile: a tree of nodes, a list of the nodes that were sampled, and one of the times
 * between. A sample lasts until the next. */
#include "base/memory.h"
#include "base/pager.h"
#include "base/units.h"
#include "import/fields.h"
#include "import/profiles/readers.h"

#include <inttypes.h>

#if HAVE_YAJL

enum { LIST_BUDGET = 16 << 20, BLOCK = 1 << 20, LONGEST_TOKEN = 16 << 20 };
enum { IN_PROFILE = 1, IN_LIST, IN_NODE, IN_FRAME };

typedef struct profile_node {
    uint32_t parent; /* Plus one. */
    uint32_t location, stack;
    bool is_known, is_idle, is_placed;
} profile_node;

typedef struct v8_reader {
    profile_builder *profile;
    uint32_t depth;
    bool has_token;
    char keys[IN_FRAME + 1][16]; /* The last at each depth. */
    wispi_map node_numbers;
    wispi_array nodes;          /* profile_node */
    wispi_paged samples, steps; /* Of uint32_t and int64_t. */
    wispi_pager *pager;
    int64_t start;

    /* Of the node that is being read. */
    uint32_t own, parent;
    wispi_array children; /* uint32_t */
    uint64_t line, column;
    char name[WISP_MAX_TEXT], url[WISP_MAX_TEXT];
} v8_reader;

static bool is_under(const v8_reader *reader, uint32_t depth, const char *key)
{
    return !strcmp(reader->keys[depth], key);
}

static profile_node *node_at(const v8_reader *reader, uint32_t number)
{
    return WISPI_AT(profile_node, reader->nodes, number - 1);
}

static uint32_t node_with(v8_reader *reader, uint64_t id)
{
    uint32_t number = wispi_map_index(&reader->node_numbers, id);
    item_at(&reader->nodes, sizeof(profile_node), number);
    return number + 1;
}

static void end_node(v8_reader *reader)
{
    const char *file = reader->url + (strncmp(reader->url, "file://", 7) ? 0 : 7);
    wispi_string module = wispi_file_name(wispi_c_string(file));
    if (!*reader->name) {
        wispi_builder name = wispi_build(reader->name, sizeof reader->name);
        wispi_add(&name, "(anonymous");
        if (module.size)
            add_formatted(&name, " %.*s:%" PRIu64 ":%" PRIu64, (int)module.size, module.bytes,
                          reader->line, reader->column);
        wispi_add(&name, ")");
    }
    if (reader->own) {
        profile_node *node = node_at(reader, reader->own);
        node->is_known = true;
        node->is_idle = !strcmp(reader->name, "(idle)");
        node->parent = reader->parent ? reader->parent : node->parent;
        if (strcmp(reader->name, "(root)") != 0)
            node->location = named_location(
                reader->profile, (frame_name){wispi_c_string(reader->name), wispi_c_string(file),
                                              module, reader->line});
        EACH (uint32_t, child, reader->children)
            node_at(reader, *child)->parent = reader->own;
    }
    reader->own = reader->parent = 0;
    reader->line = reader->column = reader->children.count = 0;
    *reader->name = *reader->url = '\0';
}

static int take_number(void *context, const char *bytes, size_t size)
{
    v8_reader *reader = context;
    wispi_string text = {bytes, size};
    exact_time time = {0};
    uint64_t whole = 0;
    bool is_whole = parse_whole(text, &whole), is_in_node = is_under(reader, IN_PROFILE, "nodes");
    reader->has_token = true;
    if (reader->depth == IN_LIST && is_under(reader, IN_PROFILE, "samples")) {
        *WISPI_APPEND(uint32_t, reader->samples) = node_with(reader, whole);
    } else if (reader->depth == IN_LIST && is_under(reader, IN_PROFILE, "timeDeltas")) {
        *WISPI_APPEND(int64_t, reader->steps) = parse_time(text, &time) ? time.ns : 0;
    } else if (reader->depth == IN_PROFILE && is_under(reader, IN_PROFILE, "startTime")) {
        reader->start = parse_time(text, &time) ? WISPI_MAX(time.ns, 0) : 0;
    } else if (reader->depth == IN_NODE && is_in_node) {
        reader->own = is_under(reader, IN_NODE, "id") ? node_with(reader, whole) : reader->own;
        reader->parent =
            is_under(reader, IN_NODE, "parent") ? node_with(reader, whole) : reader->parent;
    } else if (reader->depth == IN_FRAME && is_in_node) {
        if (is_under(reader, IN_NODE, "children"))
            *WISPI_PUSH(uint32_t, reader->children) = node_with(reader, whole);
        else if (is_under(reader, IN_FRAME, "lineNumber") && is_whole)
            reader->line = whole + 1;
        else if (is_under(reader, IN_FRAME, "columnNumber") && is_whole)
            reader->column = whole + 1;
    }
    return wispi_trim_pager(reader->pager);
}

static void copy_into(char *to, size_t room, const unsigned char *bytes, size_t size)
{
    wispi_builder text = wispi_build(to, room);
    wispi_add_bytes(&text, (const char *)bytes, size);
}

static int take_string(void *context, const unsigned char *bytes, size_t size)
{
    v8_reader *reader = context;
    reader->has_token = true;
    if (reader->depth == IN_FRAME && is_under(reader, IN_FRAME, "functionName"))
        copy_into(reader->name, sizeof reader->name, bytes, size);
    else if (reader->depth == IN_FRAME && is_under(reader, IN_FRAME, "url"))
        copy_into(reader->url, sizeof reader->url, bytes, size);
    return true;
}

static int take_key(void *context, const unsigned char *bytes, size_t size)
{
    v8_reader *reader = context;
    if (reader->depth <= IN_FRAME)
        copy_into(reader->keys[reader->depth], sizeof *reader->keys, bytes, size);
    return true;
}

static int go_in(void *context)
{
    v8_reader *reader = context;
    return ++reader->depth <= DEEPEST_JSON ||
           refuse_input(reader->profile->input, "the JSON is nested more than %d deep",
                        DEEPEST_JSON);
}

static int go_out(void *context)
{
    v8_reader *reader = context;
    if (reader->depth-- == IN_NODE && is_under(reader, IN_PROFILE, "nodes"))
        end_node(reader);
    return true;
}

static bool parse_profile(v8_reader *reader, input_file *input)
{
    static const yajl_callbacks callbacks = {.yajl_number = take_number,
                                             .yajl_string = take_string,
                                             .yajl_map_key = take_key,
                                             .yajl_start_map = go_in,
                                             .yajl_end_map = go_out,
                                             .yajl_start_array = go_in,
                                             .yajl_end_array = go_out};
    yajl_handle parser = checked_memory(yajl_alloc(&callbacks, NULL, reader));
    yajl_status status = yajl_status_ok;
    size_t token_size = 0;
    yajl_config(parser, yajl_dont_validate_strings, 1);
    if (starts_with(as_string(peek_input(input, 3)), "\xef\xbb\xbf"))
        skip_input(input, 3);
    for (wispi_bytes block;
         !status && !should_current_stop() && (block = peek_input(input, BLOCK)).at;) {
        reader->has_token = false;
        status = yajl_parse(parser, block.at, size_of_bytes(block));
        skip_input(input, status ? yajl_get_bytes_consumed(parser) : size_of_bytes(block));
        token_size = reader->has_token ? 0 : token_size + size_of_bytes(block);
        if (token_size > LONGEST_TOKEN)
            refuse_input(input, "a value is longer than the limit of 16 MiB");
    }
    if (status)
        refuse_input(input, "broken JSON at byte %" PRIu64, input->position);
    else if (reader->depth)
        refuse_input(input, "the profile is cut short");
    else if (!reader->samples.count || reader->samples.count != reader->steps.count)
        refuse_input(input, "a .cpuprofile needs \"samples\", and as many \"timeDeltas\"");
    yajl_free(parser);
    return !should_current_stop();
}

/* Goes up to a node that has its stack, and then down again. */
static uint32_t stack_of_node(v8_reader *reader, uint32_t number)
{
    wispi_array *path = &reader->children;
    for (path->count = 0; number && !node_at(reader, number)->is_placed;
         number = node_at(reader, number)->parent) {
        if (!node_at(reader, number)->is_known)
            refuse_input(reader->profile->input, "a sample has a node that the profile lacks");
        node_at(reader, number)->is_placed = true;
        *WISPI_PUSH(uint32_t, *path) = number;
    }
    uint32_t stack = number ? node_at(reader, number)->stack : 0;
    while (path->count) {
        profile_node *node = node_at(reader, *WISPI_AT(uint32_t, *path, --path->count));
        stack = node->stack =
            node->location ? inner_stack(reader->profile, stack, node->location) : stack;
    }
    return stack;
}

/* A step may lead back in time. Such a sample takes none. */
static void add_samples(v8_reader *reader)
{
    const int64_t latest = INT64_C(1) << 62;
    int64_t time = reader->start, reached = 0;
    uint32_t last = 0;
    for (size_t i = 0; i <= reader->samples.count && wispi_trim_pager(reader->pager); i++) {
        bool is_past = i == reader->samples.count;
        time += is_past ? 0 : *WISPI_GET(int64_t, reader->steps, i);
        time = WISPI_MIN(WISPI_MAX(time, 0), latest - 1);
        if (last && !node_at(reader, last)->is_idle)
            add_sample(reader->profile,
                       (profile_sample){.stack = stack_of_node(reader, last),
                                        .time = reached,
                                        .amount = (uint64_t)WISPI_MAX(time - reached, 0),
                                        .count = 1});
        reached = WISPI_MAX(reached, time);
        last = is_past ? 0 : *WISPI_GET(uint32_t, reader->samples, i);
    }
}

void read_cpuprofile(profile_builder *profile, input_file *input)
{
    v8_reader reader = {.profile = profile,
                        .pager = open_pager(LIST_BUDGET, input->request->status)};
    profile->origin = "from a .cpuprofile, less its idle time";
    profile->has_timeline = profile->is_time = profile->is_cpu_time = true;
    offer_event(profile, wispi_c_string("cpu"), true);
    profile_task(profile, 0, 0, wispi_c_string("main"));
    wispi_use_pager(&reader.samples, reader.pager);
    wispi_use_pager(&reader.steps, reader.pager);
    if (parse_profile(&reader, input))
        add_samples(&reader);
    wispi_paged_free(&reader.samples);
    wispi_paged_free(&reader.steps);
    close_pager(reader.pager);
    wispi_map_free(&reader.node_numbers);
    wispi_array_free(&reader.nodes);
    wispi_array_free(&reader.children);
}

#else

void read_cpuprofile(profile_builder *profile, input_file *input)
{
    (void)profile;
    refuse_input(input, "this wisp was built without yajl, so it cannot read JSON");
}

#endif
