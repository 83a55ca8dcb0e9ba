#include "base/memory.h"
#include "format/unwinding.h"

#if CAN_UNWIND

#include "capture/proc/transfers.h"
#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <unistd.h>

enum { PIECE = 1 << 16, MAX_PARTS = 1024, MEMORY_DEVICES = 1, FIRST_PTS = 136, LAST_PTS = 143 };

enum { LARGEST_CALL = 0x7ffff000 };

typedef struct part {
    uint64_t address, size; /* As in struct iovec. */
} part;

struct transfer {
    uint32_t tid;
    int handle;
    bool writes, is_socket, is_over;
    uint64_t deadline_ns; /* Of a socket with a timeout, or zero. */
    wispi_array parts;
    size_t next;

    /* For a copy between files, which has one part with no address. */
    int source;
    uint64_t offsets[2]; /* Where the program keeps those of the source and the target, or zero. */
};

static void read_parts(transfer *rest, uint64_t address, uint64_t count)
{
    size_t size = (size_t)count * sizeof(part);
    if (count && count <= MAX_PARTS &&
        read_memory(rest->tid, address, wispi_extend(&rest->parts, sizeof(part), count), size) !=
            size)
        rest->parts.count = 0;
}

/* Finds the call's buffers, and returns its flags if it is one for sockets. */
static uint64_t find_parts(transfer *rest, const system_call *call)
{
    const uint64_t *given = call->arguments;
    int64_t number = call->number;
    struct msghdr message;
    rest->writes = number == SYS_write || number == SYS_writev || number == SYS_sendto ||
                   number == SYS_sendmsg;
    if (number == SYS_getrandom)
        *WISPI_PUSH(part, rest->parts) = (part){given[0], given[1]};
    if (number == SYS_read || number == SYS_write || number == SYS_sendto || number == SYS_recvfrom)
        *WISPI_PUSH(part, rest->parts) = (part){given[1], given[2]};
    if (number == SYS_readv || number == SYS_writev)
        read_parts(rest, given[1], given[2]);
    if (number != SYS_sendmsg && number != SYS_recvmsg)
        return number == SYS_sendto || number == SYS_recvfrom ? given[3] : 0;
    if (read_memory(rest->tid, given[1], &message, sizeof message) == sizeof message)
        read_parts(rest, (uintptr_t)message.msg_iov, message.msg_iovlen);
    return given[2];
}

/* Returns whether any is left. */
static bool pass_over(transfer *rest, uint64_t size)
{
    for (; rest->next < rest->parts.count; rest->next++) {
        part *next = WISPI_AT(part, rest->parts, rest->next);
        uint64_t step = WISPI_MIN(size, next->size);
        *next = (part){next->address + step, next->size - step};
        size -= step;
        if (next->size)
            return true;
    }
    return false;
}

static bool is_blocking(uint32_t tid, int handle)
{
    char text[256];
    const char *flags = read_proc(text, sizeof text, "%u/fdinfo/%d", tid, handle) > 0
                            ? strstr(text, "flags:")
                            : NULL;
    return flags && !(strtoul(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK);
}

static bool take_socket(transfer *rest, uint32_t pid, int handle)
{
    struct timeval limit = {0};
    int type = 0;
    rest->is_socket = true;
    rest->handle = borrow_handle(pid, handle);
    getsockopt(rest->handle, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    getsockopt(rest->handle, SOL_SOCKET, rest->writes ? SO_SNDTIMEO : SO_RCVTIMEO, &limit,
               &(socklen_t){sizeof limit});
    uint64_t us = (uint64_t)limit.tv_sec * 1000000 + (uint64_t)limit.tv_usec;
    rest->deadline_ns = us ? wispi_os_monotonic_ns() + us * 1000 : 0;
    return type == SOCK_STREAM;
}

/* A read may be short by nature, unless it is of a device such as /dev/zero or asks for all. */
static bool take_file(transfer *rest, uint32_t pid, int handle, uint64_t flags)
{
    char path[64];
    struct stat file;
    snprintf(path, sizeof path, "/proc/%u/fd/%d", rest->tid, handle);
    if (flags & (MSG_DONTWAIT | MSG_PEEK | MSG_OOB | MSG_TRUNC) || stat(path, &file))
        return false;
    unsigned device = S_ISCHR(file.st_mode) ? major(file.st_rdev) : 0;
    if (S_ISSOCK(file.st_mode))
        return (rest->writes || flags & MSG_WAITALL) && is_blocking(rest->tid, handle) &&
               take_socket(rest, pid, handle);
    bool is_stream = S_ISFIFO(file.st_mode) || (device >= FIRST_PTS && device <= LAST_PTS);
    if (device == MEMORY_DEVICES || (rest->writes && is_stream && is_blocking(rest->tid, handle)))
        rest->handle =
            open(path, (rest->writes ? O_WRONLY : O_RDONLY) | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return rest->handle >= 0;
}

static bool take_copy(transfer *rest, uint32_t pid, const system_call *call, uint64_t done)
{
    const uint64_t *given = call->arguments;
    bool sends = call->number == SYS_sendfile;
    int target = (int)given[sends ? 0 : 2];
    struct stat file;
    rest->writes = true;
    rest->offsets[0] = given[sends ? 2 : 1];
    rest->offsets[1] = sends ? 0 : given[3];
    *WISPI_PUSH(part, rest->parts) = (part){0, WISPI_MIN(given[sends ? 3 : 4], LARGEST_CALL)};
    if (!pass_over(rest, done) || (rest->source = borrow_handle(pid, (int)given[sends])) < 0 ||
        (rest->handle = borrow_handle(pid, target)) < 0 || fstat(rest->handle, &file))
        return false;
    if (!S_ISSOCK(file.st_mode))
        return S_ISREG(file.st_mode);
    close(rest->handle);
    rest->handle = -1;
    return take_file(rest, pid, target, 0);
}

transfer *begin_transfer(uint32_t pid, uint32_t tid, const system_call *call, uint64_t done)
{
    transfer *rest = allocate(1, sizeof *rest);
    *rest = (transfer){.tid = tid, .handle = -1, .source = -1};
    bool is_copy = call->number == SYS_sendfile || call->number == SYS_copy_file_range;
    if (is_copy && take_copy(rest, pid, call, done))
        return rest;
    uint64_t flags = find_parts(rest, call);
    if (!is_copy && done < LARGEST_CALL && pass_over(rest, done) &&
        (call->number == SYS_getrandom
             ? (rest->handle = open("/dev/urandom", O_RDONLY | O_CLOEXEC)) >= 0
             : take_file(rest, pid, (int)call->arguments[0], flags)))
        return rest;
    free_transfer(rest);
    return NULL;
}

static off_t offset_in(const transfer *rest, int side)
{
    off_t offset = -1;
    if (!rest->offsets[side])
        return lseek(side ? rest->handle : rest->source, 0, SEEK_CUR);
    read_memory(rest->tid, rest->offsets[side], &offset, sizeof offset);
    return offset;
}

static void move_offset(const transfer *rest, int side, off_t offset)
{
    if (rest->offsets[side])
        write_memory(rest->tid, rest->offsets[side], &offset, sizeof offset);
    else
        lseek(side ? rest->handle : rest->source, offset, SEEK_SET);
}

static ssize_t copy_piece(const transfer *rest, size_t size)
{
    char bytes[PIECE];
    off_t from = offset_in(rest, 0), to = rest->is_socket ? 0 : offset_in(rest, 1);
    ssize_t done = pread(rest->source, bytes, size, from);
    if (done > 0)
        done = rest->is_socket
                   ? send(rest->handle, bytes, (size_t)done, MSG_DONTWAIT | MSG_NOSIGNAL)
                   : pwrite(rest->handle, bytes, (size_t)done, to);
    if (done > 0)
        move_offset(rest, 0, from + done);
    if (done > 0 && !rest->is_socket)
        move_offset(rest, 1, to + done);
    return done;
}

static ssize_t move_piece(const transfer *rest, uint64_t address, size_t size)
{
    char bytes[PIECE];
    errno = EFAULT;
    if (rest->source >= 0)
        return copy_piece(rest, size);
    if (rest->writes) {
        size = read_memory(rest->tid, address, bytes, size);
        return rest->is_socket ? send(rest->handle, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL)
                               : write(rest->handle, bytes, size);
    }
    /* Bytes that are taken from a socket must have a place to go. */
    size = rest->is_socket ? read_memory(rest->tid, address, bytes, size) : size;
    ssize_t got = rest->is_socket ? recv(rest->handle, bytes, size, MSG_DONTWAIT)
                                  : read(rest->handle, bytes, size);
    return got <= 0 || write_memory(rest->tid, address, bytes, (size_t)got) ? got : 0;
}

uint64_t advance_transfer(transfer *rest)
{
    if (rest->is_over)
        return 0;
    const part *next = WISPI_AT(part, rest->parts, rest->next);
    ssize_t done = move_piece(rest, next->address, (size_t)WISPI_MIN(next->size, PIECE));
    rest->is_over = done > 0 ? !pass_over(rest, (uint64_t)done) : !done || errno != EAGAIN;
    return (uint64_t)WISPI_MAX(done, 0);
}

bool can_go_further(const transfer *rest)
{
    thread_status status;
    return !rest->is_over && (!rest->deadline_ns || wispi_os_monotonic_ns() < rest->deadline_ns) &&
           read_status(rest->tid, &status) && status.state == 't' && !status.has_signal;
}

struct pollfd what_transfer_awaits(const transfer *rest)
{
    return (struct pollfd){.fd = rest->handle, .events = rest->writes ? POLLOUT : POLLIN};
}

void free_transfer(transfer *rest)
{
    if (!rest)
        return;
    if (rest->handle >= 0)
        close(rest->handle);
    if (rest->source >= 0)
        close(rest->source);
    wispi_array_free(&rest->parts);
    free(rest);
}

#endif
