#include "capture/sampling/unwinder.h"

#if CAN_UNWIND

#include "capture/proc/proc_files.h"
#include "capture/sampling/machine_code.h"

#include <signal.h>
#include <ucontext.h>

enum { WORD = 8, WINDOW = 8192, LARGEST_STACK = 64 << 20 };
enum { NEAR_WORDS = 64, FAR_WORDS = 16384, MAX_TRIALS = 32 };

typedef struct walker {
    code_map *map;
    wispi_array *space;
    const copied_stack *copy;
    unwound_stack *found;
    int trials_left;
    uint64_t window_start, window_size;
    unsigned char window[WINDOW];
} walker;

typedef struct frame_state {
    frame_registers registers;
    bool knows_fp;
    uint32_t place; /* Zero if there is no code there. */
} frame_state;

static bool is_copied(const copied_stack *copy, uint64_t address)
{
    uint64_t offset = address - copy->registers.sp;
    return offset < copy->size && copy->size - offset >= WORD;
}

static bool read_word(void *context, uint64_t address, uint64_t *word)
{
    walker *self = context;
    const copied_stack *copy = self->copy;
    if (is_copied(copy, address)) {
        memcpy(word, copy->bytes + (address - copy->registers.sp), WORD);
        return true;
    }
    if (!copy->tid || address % WORD)
        return false;
    if (address - self->window_start >= self->window_size) {
        self->window_start = address;
        self->window_size = read_memory(copy->tid, address, self->window, WINDOW);
    }
    if (self->window_size)
        memcpy(word, self->window + (address - self->window_start), WORD);
    return self->window_size;
}

static bool step_out_of_signal(walker *self, frame_registers *frame)
{
#ifdef __aarch64__
    uint64_t saved = frame->sp + sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext);
    return read_word(self, saved + offsetof(mcontext_t, regs[29]), &frame->fp) &&
           read_word(self, saved + offsetof(mcontext_t, regs[30]), &frame->link) &&
           read_word(self, saved + offsetof(mcontext_t, sp), &frame->sp) &&
           read_word(self, saved + offsetof(mcontext_t, pc), &frame->pc);
#else
    uint64_t saved = frame->sp + offsetof(ucontext_t, uc_mcontext);
    return read_word(self, saved + offsetof(mcontext_t, gregs[REG_RBP]), &frame->fp) &&
           read_word(self, saved + offsetof(mcontext_t, gregs[REG_RSP]), &frame->sp) &&
           read_word(self, saved + offsetof(mcontext_t, gregs[REG_RIP]), &frame->pc);
#endif
}

static call_evidence judge(const walker *self, uint64_t word, const frame_state *callee)
{
    return judge_return(self->map, self->space, word, callee->place);
}

/* Takes the frame's usual step, by its rule. */
static bool step(walker *self, const frame_state *frame, frame_state *caller)
{
    unwind_rule rule = place_at(self->map, frame->place)->rule;
    rule_kind kind = kind_of_rule(rule);
    bool needs_fp = kind != RULE_FROM_SP && kind != RULE_SIGNAL;
    *caller =
        (frame_state){frame->registers, frame->knows_fp || rule.fp_slot || kind == RULE_SIGNAL, 0};
    if ((needs_fp &&
         (!frame->knows_fp || frame->registers.fp - frame->registers.sp > LARGEST_STACK)) ||
        !(kind == RULE_SIGNAL ? step_out_of_signal(self, &caller->registers)
                              : step_out(&caller->registers, rule, read_word, self)))
        return false;
    uint64_t pc = caller->registers.pc;
    if (kind == RULE_UNKNOWN && frame->registers.fp != 0 && caller->registers.fp &&
        judge(self, pc, frame) == NO_CALL) {
        self->found->left_code |= !mapping_at(self->map, self->space, call_before(pc));
        return false;
    }
    caller->place =
        place_in_space(self->map, self->space, kind == RULE_SIGNAL ? pc : call_before(pc));
    self->found->left_code |= !caller->place && pc;
    return caller->place;
}

/* Supposes that the frame's return address lies in this slot. */
static bool step_through(walker *self, frame_state frame, uint64_t slot, uint64_t word,
                         frame_state *caller)
{
    rule_kind kind = kind_of_rule(place_at(self->map, frame.place)->rule);
    if (kind == RULE_FROM_FP || kind == RULE_REALIGNED) {
        frame.registers.fp = slot - WORD;
        frame.knows_fp = true;
        return step(self, &frame, caller);
    }
    *caller = (frame_state){{.pc = word, .sp = slot + WORD, .fp = frame.registers.fp},
                            frame.knows_fp && slot == frame.registers.sp,
                            place_in_space(self->map, self->space, call_before(word))};
#ifdef __aarch64__
    /* The slot is in a frame record, and compilers put those at the bottom of their frames. */
    caller->knows_fp = read_word(self, slot - WORD, &caller->registers.fp);
    caller->registers.sp = caller->registers.fp;
#else
    /* Code with frame pointers and no tables, such as Go's, has its caller's just below. */
    uint64_t below;
    if (!caller->knows_fp &&
        kind_of_rule(place_at(self->map, caller->place)->rule) == RULE_UNKNOWN &&
        slot > frame.registers.sp && read_word(self, slot - WORD, &below)) {
        caller->registers.fp = below;
        caller->knows_fp = below != 0;
    }
#endif
    return true;
}

/* A word from beyond the copy may have been left by a later call. Just after a sample that is rare,
 * so a word is believed once it has been a fair share of what was found then for frames at this
 * address. Old samples get no vote: a backlog would find the same later word many times. */
static bool is_usual_caller(walker *self, const frame_state *frame, uint64_t word)
{
    enum { MAX_SIGHTINGS = 1 << 16, LEAST_SIGHTINGS = 8, LEAST_SHARE = 4 };
    wispi_map *sightings = &self->map->sightings;
    uint64_t key = frame->registers.sp + word * UINT32_MAX;
    if (sightings->count > MAX_SIGHTINGS)
        wispi_map_free(sightings);
    uint32_t all = *wispi_map_at(sightings, frame->registers.sp) += !self->copy->is_old;
    uint32_t these = *wispi_map_at(sightings, key) += !self->copy->is_old;
    return these >= LEAST_SIGHTINGS && these >= all / LEAST_SHARE;
}

static bool walk(walker *self, frame_state frame);

/* A stack is full of old return addresses. One is believed only if its call fits, and if the frames
 * beyond it lead to the outermost. */
/* NOLINTNEXTLINE(misc-no-recursion): the trials are bounded. */
static bool search(walker *self, const frame_state *frame, uint64_t from, size_t words,
                   call_evidence least)
{
    size_t count = self->found->count;
    uint64_t word;
    if (from - frame->registers.sp > LARGEST_STACK)
        return false;
    for (uint64_t slot = from;
         slot < from + words * WORD && self->trials_left > 0 && read_word(self, slot, &word);
         slot += WORD) {
        frame_state caller;
        call_evidence evidence = judge(self, word, frame);
        if (evidence < least || !step_through(self, *frame, slot, word, &caller))
            continue;
        self->trials_left--;
        if (walk(self, caller)) {
            if (evidence == CALL_TO_THIS || !self->copy->has_moved_on ||
                is_copied(self->copy, slot) || is_usual_caller(self, frame, word))
                return true;
            self->trials_left = 0;
        }
        self->found->count = count;
    }
    return false;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool find_caller(walker *self, const frame_state *frame)
{
    uint64_t sp = frame->registers.sp;
    bool is_innermost = self->found->count == 1;
    rule_kind kind = kind_of_rule(place_at(self->map, frame->place)->rule);
    if (!file_of_module(self->map, place_at(self->map, frame->place)->module) && frame->knows_fp)
        return false;
    if (kind == RULE_FROM_FP || kind == RULE_REALIGNED) {
        sp += least_frame_size(self->map, frame->place) + WORD;
        return search(self, frame, sp, 8, CALL_TO_OTHER) ||
               search(self, frame, sp, FAR_WORDS, CALL_TO_ANY);
    }
    if (kind != RULE_UNKNOWN)
        return kind == RULE_FROM_SP && !place_at(self->map, frame->place)->rule.return_slot &&
               search(self, frame, sp, NEAR_WORDS, CALL_TO_OTHER);
    return search(self, frame, sp, NEAR_WORDS, CALL_TO_ANY) ||
           (is_innermost && search(self, frame, self->copy->spare, NEAR_WORDS, CALL_TO_ANY)) ||
           search(self, frame, sp, FAR_WORDS, CALL_TO_THIS);
}

/* The thread has moved on, and with it perhaps what lies beyond the copy. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool walk_beyond_copy(walker *self, const frame_state *frame, frame_state caller)
{
    size_t count = self->found->count;
    call_evidence evidence = judge(self, caller.registers.pc, frame);
    if (evidence >= CALL_TO_ANY && walk(self, caller) &&
        (evidence == CALL_TO_THIS || is_usual_caller(self, frame, caller.registers.pc)))
        return true;
    self->found->count = count;
    return false;
}

/* Adds places, and returns whether it came to the outermost frame or to the limit. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool walk(walker *self, frame_state frame)
{
    unwound_stack *found = self->found;
    for (size_t steps = found->count; steps < WISPI_MAX_STACK; steps++) {
        rule_kind kind = kind_of_rule(place_at(self->map, frame.place)->rule);
        bool is_innermost = !steps;
        frame_state caller;
        if (kind != RULE_SIGNAL)
            found->places[found->count++] = frame.place;
        found->size = frame.registers.sp - self->copy->registers.sp;
        /* A stub, or a leaf in assembly, has made no frame. */
        if (kind == RULE_UNKNOWN && is_innermost &&
            search(self, &frame, frame.registers.sp, 1, CALL_TO_THIS))
            return true;
        /* The loader's entry has no rule, and clears the frame pointer. */
        bool is_entry = kind == RULE_UNKNOWN && frame.knows_fp && !frame.registers.fp;
        if (kind == RULE_OUTERMOST || (is_entry && !is_innermost))
            return true;
        if (!step(self, &frame, &caller))
            return find_caller(self, &frame);
        if (self->copy->has_moved_on && !is_copied(self->copy, caller.registers.sp - WORD) &&
            (is_innermost || is_copied(self->copy, frame.registers.sp - WORD)) &&
            caller.registers.sp != frame.registers.sp)
            return walk_beyond_copy(self, &frame, caller);
        frame = caller;
    }
    found->places[found->count++] = place_in_module(self->map, 0, 0);
    return true;
}

void unwind_copy(code_map *map, wispi_array *space, const copied_stack *copy, unwound_stack *found)
{
    walker self; /* Its window is too large to zero for each sample. */
    self.map = map;
    self.space = space;
    self.copy = copy;
    self.found = found;
    self.trials_left = MAX_TRIALS;
    self.window_start = self.window_size = 0;
    frame_state frame = {copy->registers, copy->knows_fp,
                         place_in_space(map, space, copy->registers.pc)};
    found->count = found->size = 0;
    found->left_code = !frame.place;
    if (frame.place && !walk(&self, frame) && found->count)
        found->places[found->count++] = place_in_module(map, 0, 0);
}

#endif
