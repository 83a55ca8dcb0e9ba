#include "load/facts.h"

#include "base/memory.h"

#include <stdlib.h>

const wispi_fact *find_fact(const wispi_trace *trace, const char *name)
{
    uint32_t key = wispi_find_string(&trace->strings, wispi_c_string(name));
    EACH (wispi_fact, fact, trace->facts)
        if (fact->key == key)
            return fact;
    return NULL;
}

/* Returns -1 if it is none. */
static int64_t number_of(const wispi_trace *trace, const wispi_fact *fact)
{
    wispi_string text = copy_string(wispi_trace_string(trace, fact->text));
    char *end;
    long long value = strtoll(text.bytes, &end, 10);
    bool is_number = end != text.bytes && !*end && value >= 0;
    free_string(text);
    return is_number ? value : -1;
}

int64_t number_in_fact(const wispi_trace *trace, uint32_t process, const char *name)
{
    uint32_t key = wispi_find_string(&trace->strings, wispi_c_string(name));
    uint32_t number = wispi_map_get(&trace->fact_numbers, wispi_key(process, key));
    int64_t value = number ? number_of(trace, WISPI_AT(wispi_fact, trace->facts, number - 1)) : -1;
    return value <= INT32_MAX ? value : -1;
}

uint64_t number_for_file(const wispi_trace *trace, uint32_t process, const char *name)
{
    uint32_t key = wispi_find_string(&trace->strings, wispi_c_string(name));
    EACH (const wispi_fact, fact, trace->facts) {
        if (fact->key == key &&
            wispi_source_of(trace, fact->process) == wispi_source_of(trace, process)) {
            int64_t value = number_of(trace, fact);
            return (uint64_t)WISPI_MAX(value, 0);
        }
    }
    return 0;
}

int64_t time_in_fact(const wispi_trace *trace, uint32_t process, const char *name)
{
    uint64_t ns = number_for_file(trace, process, name);
    return ns ? wispi_time_of_ns(wispi_source_of(trace, process), ns) : INT64_MAX;
}

bool names_sampled_unit(const wispi_trace *trace, const wispi_fact *fact)
{
    wispi_string key = wispi_trace_string(trace, fact->key);
    return wispi_same(key, wispi_c_string(WISPI_EVENT_FACT)) ||
           wispi_same(key, wispi_c_string(WISPI_SAMPLED_TIME_FACT));
}

wispi_string sampled_unit(const wispi_trace *trace)
{
    EACH (wispi_fact, fact, trace->facts)
        if (trace->tasks.count && names_sampled_unit(trace, fact))
            return wispi_trace_string(trace, fact->text);
    return wispi_c_string("");
}

bool has_several_programs(const wispi_trace *trace)
{
    uint32_t first = 0;
    EACH (const wispi_process_info, process, trace->processes) {
        if (process->is_tool || !process->program)
            continue;
        if (first && process->program != first)
            return !find_fact(trace, WISPI_RANK_FACT);
        first = process->program;
    }
    return false;
}

void find_ranks(wispi_trace *trace)
{
    if (!find_fact(trace, WISPI_RANK_FACT))
        return;
    EACH (wispi_track_info, track, trace->tracks)
        track->rank = (uint32_t)(number_in_fact(trace, track->process, WISPI_RANK_FACT) + 1);
}
