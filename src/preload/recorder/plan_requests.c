/* Gets a module's plan from `wisp record`. */
#include "preload/allocator.h"
#include "preload/patched.h"

#if CAN_BE_PATCHED

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* The answer is its process id and a handle. In another namespace that may be another's. */
static int open_plan(uint64_t answer)
{
    char bytes[64];
    wispi_builder name = wispi_build(bytes, sizeof bytes);
    wispi_add(&name, "/proc/");
    wispi_add_number(&name, answer >> 32);
    wispi_add(&name, "/fd/");
    wispi_add_number(&name, (uint32_t)answer);
    int handle = open(bytes, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (handle < 0 || fcntl(handle, F_GET_SEALS) == PLAN_SEALS)
        return handle;
    close(handle);
    return -1;
}

/* A process of another user, or in another namespace, gets it through the shared page. */
static const patch_plan *ask_for_pieces(wispi_recording *recording, wispi_function_key key)
{
    char piece[sizeof recording->page->request.path], *plan = NULL;
    size_t size = 0;
    for (key.address = 0; !plan || key.address < size; key.address += sizeof piece) {
        uint64_t whole = wispi_await_answer(recording, WISPI_ASK_PIECE, &key, piece);
        if (whole && !plan)
            plan = wispi_os_allocate(size = whole);
        if (!plan || whole != size) {
            if (plan)
                munmap(plan, size);
            return NULL;
        }
        memcpy(plan + key.address, piece, WISPI_MIN(sizeof piece, size - key.address));
    }
    return (const patch_plan *)plan;
}

const patch_plan *ask_for_plan(uintptr_t address, int *handle)
{
    wispi_recording *recording = wispi_process.current;
    wispi_function_key key;
    patch_plan header;
    if (!wispi_locate(address, &key) || !key.module)
        return NULL;
    WISPI_STORE(&wispi_hooks.used, 1u);
    uint64_t answer = wispi_await_answer(recording, WISPI_ASK_PLAN, &key, NULL);
    const patch_plan *plan = MAP_FAILED;
    *handle = answer ? open_plan(answer) : -1;
    if (*handle >= 0 && wispi_os_read(*handle, 0, &header, sizeof header) == sizeof header)
        plan = mmap(NULL, header.size, PROT_READ, MAP_PRIVATE, *handle, 0);
    if (plan != MAP_FAILED)
        return plan;
    if (*handle >= 0)
        close(*handle);
    *handle = -1;
    plan = answer ? ask_for_pieces(recording, key) : NULL;
    if (!plan && (answer || !WISPI_LOAD(&recording->page->request.is_served)))
        wispi_note_gap(recording->page, WISPI_GAP_UNANSWERED);
    return plan;
}

bool has_older_blocks(void)
{
    return false;
}

bool is_heap_watched(void *probe)
{
    (void)probe;
    return !is_in_recorder();
}

void probe_slowly(probe_thread *thread, const probe_hit *hit)
{
    record_hit(thread, hit);
}

#endif
