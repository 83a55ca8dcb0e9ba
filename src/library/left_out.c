/* Stands in for the parts of the reader that the single header leaves out. A program's own trace
 * is never a board's, and Chrome JSON shows no stacks, samples or context switches. A snapshot
 * still has those, since it copies chunks without decoding them. */
#include "reader/events/kernel.h"

WISPI_INTERNAL bool wispi_is_sent_header(const wispi_file_header *header)
{
    (void)header;
    return false;
}
WISPI_INTERNAL bool wispi_continues(const wispi_file_header *first, const wispi_file_header *second)
{
    (void)first, (void)second;
    return false;
}
WISPI_INTERNAL void wispi_take_progress(wispi_file_header *first, const wispi_file_header *second)
{
    (void)first, (void)second;
}
WISPI_INTERNAL void wispi_survey_board_chunk(wispi_trace *trace, wispi_chunk *chunk,
                                             wispi_array *buffer)
{
    (void)trace, (void)chunk, (void)buffer;
}
WISPI_INTERNAL void wispi_finish_boards(wispi_trace *trace)
{
    (void)trace;
}
WISPI_INTERNAL void wispi_read_task(wispi_trace *trace, uint32_t process, wispi_raw_event event)
{
    (void)trace, (void)process, (void)event;
}
WISPI_INTERNAL void wispi_place_tasks(wispi_trace *trace)
{
    (void)trace;
}
WISPI_INTERNAL int64_t wispi_end_of_kernel(const wispi_trace *trace)
{
    (void)trace;
    return 0;
}
WISPI_INTERNAL void wispi_kernel_reader_begin(wispi_kernel_reader *kernel_reader,
                                              const wispi_trace *trace)
{
    (void)kernel_reader, (void)trace;
}
WISPI_INTERNAL int64_t wispi_next_kernel_time(wispi_kernel_reader *kernel_reader)
{
    (void)kernel_reader;
    return INT64_MAX;
}
WISPI_INTERNAL bool wispi_kernel_reader_next(wispi_kernel_reader *kernel_reader, int64_t until,
                                             wispi_event *event)
{
    (void)kernel_reader, (void)until, (void)event;
    return false;
}
WISPI_INTERNAL uint32_t wispi_kernel_process(const wispi_kernel_reader *kernel_reader)
{
    (void)kernel_reader;
    return 0;
}
WISPI_INTERNAL void wispi_kernel_reader_free(wispi_kernel_reader *kernel_reader)
{
    (void)kernel_reader;
}

WISPI_INTERNAL void wispi_read_stack(wispi_trace *trace, uint32_t process, wispi_raw_event event)
{
    (void)trace, (void)process, (void)event;
}
WISPI_INTERNAL void wispi_read_place(wispi_trace *trace, uint32_t process, wispi_raw_event event)
{
    (void)trace, (void)process, (void)event;
}
WISPI_INTERNAL void wispi_finish_places(wispi_trace *trace)
{
    (void)trace;
}
WISPI_INTERNAL uint32_t wispi_add_site(wispi_trace *trace, const wispi_site_info *site)
{
    return wispi_intern(&trace->sites, wispi_string_of((const char *)site, sizeof *site));
}
