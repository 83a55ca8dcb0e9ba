#include "capture/patching/watches.h"

#include "capture/patching/available.h"

#if CAN_PATCH

argument_kind watch_by_name(const char *name)
{
    if (!strcmp(name, "_exit") || !strcmp(name, "_Exit"))
        return WATCH_EXIT;
    return !strcmp(name, "prctl") ? WATCH_PRCTL : !strcmp(name, "syscall") ? WATCH_SYSCALL : 0;
}

/* Does the code have these bytes, and then a system call? */
static bool makes_call_after(wispi_bytes code, const char *bytes, size_t size)
{
    const unsigned char *at = memmem(code.at, (size_t)(code.end - code.at), bytes, size);
    return at && memmem(at, (size_t)(code.end - at), "\x0f\x05", 2);
}

#define MAKES_CALL_AFTER(bytes) makes_call_after(code, bytes, sizeof(bytes) - 1)

argument_kind watch_at(binary *file, uint64_t address, uint32_t size)
{
    enum { LONGEST_WRAPPER = 256 };
    wispi_bytes code = loaded_bytes(file, address);
    symbol found = {0};
    if (find_function(file, address, &found)) {
        argument_kind kind = watch_by_name(found.name);
        free_symbol(&found);
        return kind;
    }
    if (size > LONGEST_WRAPPER || code.end - code.at < size)
        return 0;
    code.end = code.at + size;
    if (MAKES_CALL_AFTER("\xb8\x9d\0\0\0")) /* mov $SYS_prctl, %eax */
        return WATCH_PRCTL;
    if (MAKES_CALL_AFTER("\x48\x89\xf8\x48\x89\xf7")) /* mov %rdi, %rax; mov %rsi, %rdi */
        return WATCH_SYSCALL;
    /* These load SYS_exit_group. */
    return MAKES_CALL_AFTER("\xb8\xe7\0\0\0") || MAKES_CALL_AFTER("\xbe\xe7\0\0\0") ? WATCH_EXIT
                                                                                    : 0;
}

#endif
