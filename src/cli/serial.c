#include "cli/serial.h"

#include "base/message.h"
#include "base/system.h"
#include "capture/serial/board_file.h"
#include "capture/serial/port.h"
#include "cli/recorded.h"
#include "files/destination.h"
#include "format/settings.h"
#include "load/open.h"
#include "os/os.h"
#include "symbols/binary.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>

static volatile sig_atomic_t is_interrupted;

static void note_interrupt(int number)
{
    is_interrupted = number;
}

/* Before the board is read, so that a mistake costs no run. */
static void check_request(const serial_request *request)
{
    const char *why;
    binary *elf = request->elf ? open_binary(request->elf, NULL, 0, &why) : NULL;
    if (request->elf && !elf)
        fail("--elf: %s %s", request->elf, why);
    close_binary(elf);
    if (wispi_matches(wispi_c_string("*.json"), wispi_c_string(request->path), true))
        fail("a board is recorded to a .wisp file; `wisp export` turns that into JSON");
    char *place = behind_links(request->path);
    insist_on_own(place);
    free(place);
}

static void tell_of_file(const void *context, const char *path)
{
    const serial_request *request = context;
    wispi_trace trace;
    open_unnamed_trace(&trace, path, -1, NULL);
    name_board_functions(&trace, path, request->elf);
    warn_of_damage(&trace);
    uint64_t lost = wispi_count_losses(&trace).events;
    if (lost)
        say("warning: %" PRIu64
            " events were lost: sent before wisp listened, damaged on the line, "
            "or more than the line could carry",
            lost);
    if (!request->is_quiet)
        tell_of_recording(path, WISPI_AT(wispi_source, trace.sources, 0)->size, "report");
    close_trace(&trace);
}

static void take_blocks(serial_line *line, bool is_quiet, board_file *board)
{
    for (line_block block; (block = take_block(line, is_quiet)).kind;)
        add_block(board, &block);
}

static void explain_silence(const serial_request *request, const board_file *board, uint64_t noise)
{
    if (board->early_chunks)
        fail("nothing was recorded: the board's header, which it repeats, did not come in time");
    if (noise)
        fail("nothing was recorded: %s gave %" PRIu64
             " bytes that are neither a trace nor text; is "
             "%" PRIu32 " the right --baud, and does the board leave line ends alone?",
             request->device, noise, request->baud);
    fail("nothing was recorded: %s sent no trace; the board needs a write function, and sends "
         "when a chunk is full or at wisp_flush",
         request->device);
}

int record_serial(const serial_request *request)
{
    static unsigned char bytes[1 << 16];
    serial_line line = {.console = stdout};
    board_file board = {.first_path = request->path, .finished = tell_of_file, .context = request};
    check_request(request);
    on_first_interrupt(note_interrupt);
    serial_port *port = open_port(request->device, request->baud);
    if (!request->is_quiet)
        say("reading %s until the board calls wisp_stop; Ctrl-C ends it sooner", request->device);
    uint64_t start = wispi_os_monotonic_ns();
    for (int64_t got; (got = read_port(port, bytes, sizeof bytes)) >= 0;) {
        if (got)
            add_to_line(&line, bytes, (size_t)got);
        take_blocks(&line, !got, &board);
        /* A saved log may go on to another recording, and a board to print for ever. */
        bool has_stopped = board.has_stopped && got < (int64_t)sizeof bytes;
        if (is_interrupted || has_stopped ||
            (request->duration_ns &&
             (int64_t)(wispi_os_monotonic_ns() - start) >= request->duration_ns))
            break;
    }
    close_port(port);
    take_blocks(&line, true, &board);
    uint64_t noise = line.noise + line.text.count;
    free_line(&line);
    finish_board_file(&board);
    if (!board.count)
        explain_silence(request, &board, noise);
    if (board.early_chunks)
        say("warning: %" PRIu64 " chunks were lost with the header of their recording",
            board.early_chunks);
    return 0;
}
