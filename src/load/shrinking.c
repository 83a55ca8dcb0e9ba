#include "load/shrinking.h"

#include "base/memory.h"
#include "base/message.h"
#include "base/system.h"
#include "load/open.h"

void insist_on_size(const char *path, int handle, uint64_t size)
{
    uint64_t now = size;
    kind_of(handle, &now);
    if (now < size)
        fail("%s: the file was cut short while it was being read", path);
}

void insist_on_sizes(const wispi_trace *trace)
{
    EACH (wispi_source, source, trace->sources)
        insist_on_size(file_of(source)->path, file_of(source)->handle, source->size);
}
