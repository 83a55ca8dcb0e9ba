/* One reader for each format of profile. A fault sets the request's error. */
#ifndef PROFILES_READERS_H
#define PROFILES_READERS_H

#include "import/profiles/builder.h"

typedef void profile_reader(profile_builder *profile, input_file *input);

profile_reader read_perf_data, read_perf_script, read_pprof, read_gperftools_cpu,
    read_gperftools_heap, read_folded, read_cpuprofile, read_callgrind;

/* Could a file of that format begin with this line? */
bool is_sample_of_perf(const char *line);
bool is_folded_line(const char *line);

#endif
