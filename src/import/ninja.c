/* Ninja's log: the jobs of its last build, on as few lanes as will hold them. */
#include "base/memory.h"
#include "import/importer.h"
#include "import/input.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define MS INT64_C(1000000)
#define SLACK (12 * MS) /* The times of files come from a coarse clock. */

enum { OLDEST_VERSION = 4, FIRST_STAMPED_AT_START = 6, NEWEST_VERSION = 7, FIELDS = 5 };

typedef struct ninja_job {
    int64_t start, end;
    int64_t stamp;    /* The time of day of its output, or zero. */
    uint32_t command; /* A hash. */
    uint32_t output;
} ninja_job;

typedef struct ninja_build {
    importer *import;
    long version;
    wispi_array jobs;
    size_t first;      /* Of the last build, if the log is in order. */
    wispi_map outputs; /* Of that. */
    int64_t began_by;
} ninja_build;

static bool parse_job(ninja_build *build, char *line, ninja_job *job)
{
    /* Windows counts from another year, and older versions in seconds. */
    const uint64_t year_2001 = UINT64_C(1000000000000000000), longest_ms = UINT64_C(1) << 32;
    wispi_string fields[FIELDS];
    uint64_t start, end, stamp;
    for (size_t i = 0; i < FIELDS; i++) {
        fields[i] = wispi_string_of(line, strcspn(line, "\t"));
        line += fields[i].size + (line[fields[i].size] != 0);
    }
    if (!parse_whole(fields[0], &start) || !parse_whole(fields[1], &end) || start > end ||
        end > longest_ms || !fields[FIELDS - 1].size)
        return false;
    *job = (ninja_job){.start = (int64_t)start * MS,
                       .end = (int64_t)end * MS,
                       .command = wispi_checksum(fields[4].bytes, fields[4].size),
                       .output = import_string(build->import, fields[3])};
    if (parse_whole(fields[2], &stamp) && stamp > year_2001 && stamp < 4 * year_2001)
        job->stamp = (int64_t)stamp;
    return true;
}

/* The log does not mark a new build. Within one, jobs come as they end, each output comes once, and
 * none is newer than the end of its job. */
static void add_job(ninja_build *build, const ninja_job *job)
{
    const ninja_job *last =
        build->jobs.count ? WISPI_AT(ninja_job, build->jobs, build->jobs.count - 1) : NULL;
    bool is_later = build->began_by && job->stamp - job->end > build->began_by + SLACK;
    if (last && (job->end < last->end || is_later || wispi_map_get(&build->outputs, job->output))) {
        build->first = build->jobs.count;
        build->began_by = 0;
        wispi_map_free(&build->outputs);
    }
    build->began_by = WISPI_MAX(build->began_by, job->stamp - job->start);
    *wispi_map_at(&build->outputs, job->output) = 1;
    *WISPI_PUSH(ninja_job, build->jobs) = *job;
}

static bool may_share_build(const ninja_job *a, const ninja_job *b)
{
    return a->stamp - a->end <= b->stamp - b->start + SLACK &&
           b->stamp - b->end <= a->stamp - a->start + SLACK;
}

/* `ninja -t recompact` leaves no order, so then only the outputs' times tell the last build. */
static void keep_last_build(ninja_build *build)
{
    ninja_job *jobs = build->jobs.items, newest = {0};
    wispi_map commands = {0};
    bool is_in_order = false;
    size_t kept = 0;
    for (size_t i = 0; i < build->jobs.count; i++)
        if (jobs[i].stamp >= newest.stamp) {
            newest = jobs[i];
            is_in_order = i >= build->first;
        }
    for (size_t i = 0; i < build->jobs.count; i++) {
        if (is_in_order ? i < build->first : !may_share_build(jobs + i, &newest))
            build->import->skipped[SKIPPED_EARLIER_BUILDS]++;
        else if (!(*wispi_map_at(&commands,
                                 wispi_key(jobs[i].command, (uint32_t)(jobs[i].end / MS))))++)
            jobs[kept++] = jobs[i]; /* One job may have made several outputs. */
    }
    build->jobs.count = kept;
    wispi_map_free(&commands);
}

static int by_start(const void *first, const void *second)
{
    const ninja_job *a = first, *b = second;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->end, b->end);
}

/* Some outputs keep an older time, so the middle one is taken. */
static uint64_t time_of_day(const ninja_build *build)
{
    wispi_array times = {0};
    EACH (ninja_job, job, build->jobs)
        if (job->stamp)
            *WISPI_PUSH(uint64_t, times) =
                (uint64_t)(job->stamp -
                           (build->version >= FIRST_STAMPED_AT_START ? job->start : job->end));
    sort_items(&times, sizeof(uint64_t), by_number);
    uint64_t middle = times.count ? *WISPI_AT(uint64_t, times, times.count / 2) : 0;
    wispi_array_free(&times);
    return middle;
}

static void import_jobs(ninja_build *build)
{
    importer *import = build->import;
    uint32_t ninja = import_string(import, wispi_c_string("ninja"));
    wispi_array lane_ends = {0};
    keep_last_build(build);
    import->wall_ns = time_of_day(build);
    sort_items(&build->jobs, sizeof(ninja_job), by_start);
    EACH (ninja_job, job, build->jobs) {
        const wispi_ranked *soonest = wispi_heap_top(&lane_ends);
        bool is_free = soonest && soonest->rank <= (uint64_t)job->start;
        uint64_t lane = is_free ? wispi_heap_pop(&lane_ends).item : lane_ends.count + 1;
        char name[32];
        wispi_heap_push(&lane_ends, (uint64_t)job->end, lane, lane);
        snprintf(name, sizeof name, "job slot %" PRIu64, lane);
        import_event(import,
                     &(json_event){.phase = 'X',
                                   .has_time = true,
                                   .has_duration = true,
                                   .has_tid = true,
                                   .name = job->output,
                                   .category = ninja,
                                   .time.ns = job->start,
                                   .duration.ns = job->end - job->start,
                                   .pid.name = ninja,
                                   .tid.name = import_string(import, wispi_c_string(name))});
    }
    wispi_array_free(&lane_ends);
}

bool read_ninja_log(importer *import)
{
    ninja_build build = {.import = import};
    input_file input;
    open_input(&input, import->request);
    for (char *line; (line = next_line(&input));) {
        ninja_job job;
        if (!strncmp(line, "# ninja log v", 13)) {
            build.version = strtol(line + 13, NULL, 10);
            if (build.version < OLDEST_VERSION || build.version > NEWEST_VERSION)
                refuse_line(&input, "this wisp reads versions %d to %d of Ninja's log",
                            OLDEST_VERSION, NEWEST_VERSION);
        } else if (parse_job(&build, line, &job)) {
            add_job(&build, &job);
        } else if (*line && *line != '#') {
            if (peek_input(&input, 1).at)
                refuse_line(&input, "a job needs a start, an end, a time, an output and a hash, "
                                    "with tabs between");
            import->cut_at = input.position;
        }
    }
    if (check_unpacking(&input))
        import_jobs(&build);
    close_input(&input);
    wispi_array_free(&build.jobs);
    wispi_map_free(&build.outputs);
    return true;
}
