/* A second thread writes or compresses one buffer while the writer fills another. */
#include "export/json_file.h"

#include "export/gzip.h"
#include "export/timeline.h"

#include <errno.h>
#include <pthread.h>

typedef struct relay {
    wispi_chrome *chrome;
    FILE *file;
    gzip_writer *gzip; /* May be NULL. */
    bool has_thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    wispi_array full; /* The second thread's, while its count is not zero. */
    bool is_done;
    int error;
} relay;

/* Returns 0 or an errno value. */
static int write_bytes(const relay *out, const char *bytes, size_t size)
{
    if (out->gzip ? gzip_write(out->gzip, bytes, size) : fwrite(bytes, 1, size, out->file) == size)
        return 0;
    return errno ? errno : EIO;
}

static void *write_buffers(void *context)
{
    relay *out = context;
    pthread_mutex_lock(&out->lock);
    while (out->full.count || !out->is_done) {
        if (!out->full.count) {
            pthread_cond_wait(&out->changed, &out->lock);
            continue;
        }
        pthread_mutex_unlock(&out->lock);
        int error = write_bytes(out, out->full.items, out->full.count);
        pthread_mutex_lock(&out->lock);
        out->error = out->error ? out->error : error;
        out->full.count = 0;
        pthread_cond_signal(&out->changed);
    }
    pthread_mutex_unlock(&out->lock);
    return NULL;
}

static bool hand_over(void *context, const char *bytes, size_t size)
{
    relay *out = context;
    if (!out->has_thread)
        return !(out->error = write_bytes(out, bytes, size));
    pthread_mutex_lock(&out->lock);
    while (out->full.count)
        pthread_cond_wait(&out->changed, &out->lock);
    wispi_array empty = out->full;
    bool is_well = !out->error;
    out->full = out->chrome->buffer;
    out->full.count = size;
    out->chrome->buffer = empty;
    pthread_cond_signal(&out->changed);
    pthread_mutex_unlock(&out->lock);
    return is_well;
}

void write_json_file(const export_request *request, wispi_chrome *chrome, bool for_compass,
                     wispi_tipped_output *write, void *context)
{
    relay out = {.chrome = chrome,
                 .file = request->file,
                 .gzip = request->is_gzipped ? gzip_open(request->file) : NULL,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .changed = PTHREAD_COND_INITIALIZER};
    pthread_t thread;
    setvbuf(out.file, NULL, _IONBF, 0);
    wispi_reserve(&out.full, WISPI_CHROME_BUFFER);
    out.has_thread = !pthread_create(&thread, NULL, write_buffers, &out);

    wispi_chrome_begin(chrome, request->filter->trace, for_compass, hand_over, &out);
    read_timeline(request, &(timeline_reader){.write = write,
                                              .context = context,
                                              .failed = &chrome->failed,
                                              .wants_sample_slices = true});
    wispi_chrome_end(chrome);

    pthread_mutex_lock(&out.lock);
    out.is_done = true;
    pthread_cond_signal(&out.changed);
    pthread_mutex_unlock(&out.lock);
    if (out.has_thread)
        pthread_join(thread, NULL);
    if (out.gzip)
        gzip_close(out.gzip);
    wispi_array_free(&out.full);
    if (out.error)
        errno = out.error; /* For whoever closes the file. */
}
