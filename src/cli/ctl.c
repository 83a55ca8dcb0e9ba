#include "base/message.h"
#include "capture/launch/control.h"
#include "cli/command.h"
#include "files/destination.h"
#include "format/settings.h"

enum { PAUSE, RESUME, CATEGORIES };

static const char verbs[] = "pause,resume,categories,category,status";

/* The words and the options say the same. Returns the file's name. */
static const char *read_words(invocation *call)
{
    const char *path = NULL;
    for (size_t i = 0; i < call->operand_count; i++) {
        wispi_string word = wispi_c_string(call->operands[i]);
        bool is_verb = wispi_is_among(word, verbs);
        if (!is_verb && !path && (!i || leads_to_trace(word.bytes))) {
            path = word.bytes;
            continue;
        }
        if (!is_verb)
            fail("unknown action '%s'; choose pause, resume or categories LIST", word.bytes);
        if (wispi_is_among(word, "pause,resume"))
            call->values[wispi_is_among(word, "pause") ? PAUSE : RESUME] = "";
        else if (!wispi_is_among(word, "status") && ++i == call->operand_count)
            fail("categories needs a list, such as net,db or '*'");
        else if (!wispi_is_among(word, "status"))
            call->values[CATEGORIES] = call->operands[i];
    }
    return path ? path : "trace.wisp";
}

static int run(invocation *call)
{
    static const column columns[] = {{"paused", NULL, false, 0},
                                     {NULL, "State", true, 0},
                                     {"categories", "Categories", true, 0},
                                     {"ring_bytes", "Ring", false, 0}};
    const char *path = read_words(call);
    const char *const *values = call->values;
    if (values[PAUSE] && values[RESUME])
        fail("choose pause or resume, not both");
    if (values[CATEGORIES] && strlen(values[CATEGORIES]) >= WISPI_MAX_CATEGORIES)
        fail("the list of categories is longer than 511 bytes");
    recording_state state =
        control_recording(path, &(control_request){values[PAUSE] != NULL, values[RESUME] != NULL,
                                                   values[CATEGORIES]});
    call->out.csv_table = "recordings";
    begin_table(&call->out, "recordings", columns, WISPI_COUNT(columns));
    put_row(&call->out, (cell[]){FLAG_CELL(state.is_paused),
                                 WORDS_CELL(state.is_paused ? "paused" : "recording"),
                                 WORDS_CELL(state.categories[0] ? state.categories : "*"),
                                 state.ring_bytes ? BYTES_CELL(state.ring_bytes) : NO_CELL});
    end_table(&call->out);
    return 0;
}

const command ctl_command = {
    .name = "ctl",
    .operands = "[FILE] [pause | resume | categories LIST]...",
    .summary = "Pause, resume or choose categories in a running program",
    .options = {[PAUSE] = {"pause", 0, NULL, "stop beginning spans"},
                [RESUME] = {"resume", 0, NULL, "go on"},
                [CATEGORIES] = {"categories", 0, "LIST", "only these, such as net,db or '*,-io'"}},
    .prints_table = true,
    .run = run,
};
