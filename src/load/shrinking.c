#include "load/shrinking.h"

#include "base/memory.h"
#include "base/system.h"
#include "load/open.h"

bool check_size(const char *path, int handle, uint64_t size, work_status *status)
{
    uint64_t now = size;
    kind_of(handle, &now);
    return now >= size ||
           set_error(status, "%s: the file was cut short while it was being read", path);
}

void insist_on_sizes(const wispi_trace *trace)
{
    work_status status = {0};
    EACH (wispi_source, source, trace->sources)
        check_size(file_of(source)->path, file_of(source)->handle, source->size, &status);
    fail_on_error(&status);
}
