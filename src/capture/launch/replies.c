#include "capture/launch/replies.h"

#include "base/memory.h"
#include "base/message.h"
#include "base/system.h"
#include "capture/launch/patterns.h"
#include "os/os.h"
#include "symbols/binary.h"

#include <inttypes.h>
#include <stdlib.h>

/* A process that holds the question's place for this long was killed in it. */
enum { ABANDONED_MS = 1000 };

static binary *binary_for(answerer *server, const wispi_question *question)
{
    char *key = format_text("%s %s", question->build_id, question->path);
    uint32_t number = wispi_intern(&server->modules, wispi_c_string(key));
    const char *why;
    free(key);
    if (number == server->binaries.count)
        *WISPI_PUSH(binary *, server->binaries) =
            open_binary(question->path, question->build_id, UINT64_MAX, &why);
    return *WISPI_AT(binary *, server->binaries, number);
}

static uint64_t answer(answerer *server)
{
    wispi_question question = *server->question;
    question.build_id[sizeof question.build_id - 1] = question.path[sizeof question.path - 1] = 0;
    binary *file = binary_for(server, &question);
    symbol found = {0};
    /* A return address may already belong to what follows the call. */
    if (question.kind == WISPI_ASK_NESTING)
        return file ? nesting_at(file, question.address - 1) : 0;
    if (question.kind == WISPI_ASK_RULE && CAN_UNWIND && can_find_rules())
        return (packed_rule){.rule = rule_at(file, question.address)}.bits;
    if (question.kind != WISPI_ASK_WANTED)
        return 0;
    if (!file || !find_function(file, question.address, &found)) /* As the report shows it. */
        found.name =
            format_text("%s+0x%" PRIx64, wispi_file_name(wispi_c_string(question.path)).bytes,
                        question.address);
    bool wanted = is_wanted(server->patterns, found.name, found.file, question.path);
    free_symbol(&found);
    return wanted ? WISPI_WANTED : WISPI_UNWANTED;
}

static void *serve(void *context)
{
    answerer *server = context;
    wispi_question *question = server->question;
    while (WISPI_LOAD(&question->is_served)) {
        uint32_t state = WISPI_ACQUIRE(&question->state), phase = state % WISPI_QUESTION_STATES;
        uint32_t next = state;
        if (phase == WISPI_QUESTION_ASKED) {
            WISPI_STORE(&question->answer, answer(server));
            next = state + 1;
        } else if (!wispi_os_await_change(&question->state, state, ABANDONED_MS) &&
                   phase != WISPI_QUESTION_FREE) {
            next = state - phase + 2 * WISPI_QUESTION_STATES;
        }
        if (next != state && WISPI_CAS(&question->state, &state, next))
            wispi_os_wake_all(&question->state);
    }
    return NULL;
}

void start_answering(answerer *server, wispi_question *question, wispi_array *patterns)
{
    *server = (answerer){.question = question, .patterns = patterns};
    int error = start_background_thread(&server->thread, serve, server);
    if (error)
        fail("cannot start a thread: %s", strerror(error));
}

void stop_answering(answerer *server)
{
    WISPI_STORE(&server->question->is_served, 0u);
    WISPI_ADD(&server->question->state, 2u * WISPI_QUESTION_STATES);
    wispi_os_wake_all(&server->question->state);
    pthread_join(server->thread, NULL);
    EACH (binary *, file, server->binaries)
        close_binary(*file);
    wispi_array_free(&server->binaries);
    wispi_strings_free(&server->modules);
}
