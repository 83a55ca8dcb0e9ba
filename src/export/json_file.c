#include "export/json_file.h"

#include "export/gzip.h"
#include "export/timeline.h"

static bool write_plain(void *file, const char *bytes, size_t size)
{
    return fwrite(bytes, 1, size, file) == size;
}

static bool write_gzipped(void *writer, const char *bytes, size_t size)
{
    return gzip_write(writer, bytes, size);
}

void write_json_file(const export_request *request, wispi_chrome *chrome, bool for_compass,
                     wispi_tipped_output *write, void *context)
{
    const wispi_trace *trace = request->filter->trace;
    gzip_writer *gzip = request->is_gzipped ? gzip_open(request->file) : NULL;
    setvbuf(request->file, NULL, _IONBF, 0); /* The writers have buffers of their own. */
    if (gzip)
        wispi_chrome_begin(chrome, trace, for_compass, write_gzipped, gzip);
    else
        wispi_chrome_begin(chrome, trace, for_compass, write_plain, request->file);
    read_timeline(request, &(timeline_reader){.write = write,
                                              .context = context,
                                              .failed = &chrome->failed,
                                              .wants_sample_slices = true});
    wispi_chrome_end(chrome);
    if (gzip)
        gzip_close(gzip);
}
