#include "capture/proc/targets.h"

#include "format/unwinding.h"

#if CAN_UNWIND

#include "base/memory.h"
#include "base/units.h"
#include "capture/proc/system_calls.h"
#include "os/os.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { MAX_SOCKETS = 1 << 18, REST_PER_COST = 20, PATH_SIZE = 1024 };

static void remember(target_finder *finder, uint64_t inode, const wispi_builder *text)
{
    *wispi_map_at(&finder->sockets, inode) = wispi_intern(&finder->texts, wispi_built(text)) + 1;
}

/* The kernel prints an address as words in the processor's order, and then a port. */
static uint32_t add_endpoint(wispi_builder *out, const char *printed)
{
    enum { DIGITS = 8 };
    uint32_t words[4] = {0};
    char text[INET6_ADDRSTRLEN];
    size_t count = WISPI_MIN(strcspn(printed, ":") / DIGITS, WISPI_COUNT(words));
    for (size_t i = 0; i < count; i++, printed += DIGITS) {
        char word[DIGITS + 1] = "";
        memcpy(word, printed, DIGITS);
        words[i] = (uint32_t)strtoul(word, NULL, 16);
    }
    uint32_t port = *printed ? (uint32_t)strtoul(printed + 1, NULL, 16) : 0;
    inet_ntop(count == 1 ? AF_INET : AF_INET6, words, text, sizeof text);
    if (port)
        add_formatted(out, count == 1 ? "%s:%u" : "[%s]:%u", text, port);
    return port;
}

static void read_internet_row(target_finder *finder, const char *table, const char *row)
{
    char local[48], peer[48], inode[24], bytes[128];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    if (sscanf(row, "%*s %47s %47s %*s %*s %*s %*s %*s %*s %23s", local, peer, inode) != 3)
        return;
    add_formatted(&text, "%.3s ", table);
    if (!add_endpoint(&text, peer)) {
        wispi_add(&text, "listening on ");
        add_endpoint(&text, local);
    }
    remember(finder, strtoull(inode, NULL, 10), &text);
}

static void read_unix_row(target_finder *finder, const char *row)
{
    char flags[16], inode[24], path[128] = "socket", bytes[160];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    if (sscanf(row, "%*s %*s %*s %15s %*s %*s %23s %127[^\n]", flags, inode, path) < 2)
        return;
    add_formatted(&text, "unix %s%s", strtoul(flags, NULL, 16) ? "listening on " : "", path);
    remember(finder, strtoull(inode, NULL, 10), &text);
}

/* One reading names every socket of its kind. On a busy server that is slow, so it is rationed. */
static void read_table(target_finder *finder, uint32_t pid, const char *table)
{
    uint64_t began_ns = wispi_os_monotonic_ns();
    int handle = began_ns < finder->rests_until_ns ? -1 : open_proc("%u/net/%s", pid, table);
    FILE *file = handle < 0 ? NULL : fdopen(handle, "r");
    char row[512];
    if (!file)
        return;
    while (fgets(row, sizeof row, file)) {
        if (!strcmp(table, "unix"))
            read_unix_row(finder, row);
        else
            read_internet_row(finder, table, row);
    }
    fclose(file);
    finder->rests_until_ns = began_ns + REST_PER_COST * (wispi_os_monotonic_ns() - began_ns);
}

/* The table has no path for a client's end. */
static bool ask_for_unix_peer(target_finder *finder, uint32_t pid, int handle, uint64_t inode)
{
    struct sockaddr_un peer = {0};
    socklen_t size = sizeof peer - 1;
    char bytes[160];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    int borrowed = borrow_handle(pid, handle);
    bool has_path =
        borrowed >= 0 && !getpeername(borrowed, (struct sockaddr *)&peer, &size) && *peer.sun_path;
    if (borrowed >= 0)
        close(borrowed);
    add_formatted(&text, "unix %s", peer.sun_path);
    if (has_path)
        remember(finder, inode, &text);
    return has_path;
}

static void add_socket(wispi_builder *out, target_finder *finder, uint32_t pid, int handle,
                       uint64_t inode)
{
    static const char *const tables[][2] = {
        {"TCP", "tcp"}, {"TCPv6", "tcp6"}, {"UDP", "udp"}, {"UDPv6", "udp6"}};
    char path[64], protocol[32] = "";
    if (!wispi_map_get(&finder->sockets, inode)) {
        if (finder->sockets.count > MAX_SOCKETS)
            free_target_finder(finder);
        snprintf(path, sizeof path, "/proc/%u/fd/%d", pid, handle);
        getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
        if (!strncmp(protocol, "UNIX", 4) && !ask_for_unix_peer(finder, pid, handle, inode))
            read_table(finder, pid, "unix");
        for (size_t i = 0; i < WISPI_COUNT(tables); i++)
            if (!strcmp(protocol, tables[i][0]))
                read_table(finder, pid, tables[i][1]);
    }
    uint32_t known = wispi_map_get(&finder->sockets, inode);
    wispi_string text =
        known ? wispi_string_at(&finder->texts, known - 1) : wispi_c_string("socket");
    wispi_add_bytes(out, text.bytes, text.size);
}

typedef struct caller {
    target_finder *finder;
    uint32_t pid, tid;
} caller;

static void add_handle(wispi_builder *out, const caller *who, int handle)
{
    static const char socket_mark[] = "socket:[", anonymous_mark[] = "anon_inode:";
    char link[PATH_SIZE];
    if (!read_proc_link(link, sizeof link, "%u/fd/%d", who->tid, handle))
        return;
    if (!strncmp(link, socket_mark, strlen(socket_mark)))
        add_socket(out, who->finder, who->pid, handle,
                   strtoull(link + strlen(socket_mark), NULL, 10));
    else if (!strncmp(link, "pipe:", strlen("pipe:")))
        wispi_add(out, "pipe");
    else
        wispi_add(out, link + (strncmp(link, anonymous_mark, strlen(anonymous_mark))
                                   ? 0
                                   : strlen(anonymous_mark)));
}

static void add_path(wispi_builder *out, const caller *who, int folder, uint64_t address)
{
    char path[PATH_SIZE] = "", base[PATH_SIZE];
    read_memory(who->tid, address, path, sizeof path - 1);
    if (*path != '/' &&
        (folder == AT_FDCWD ? read_proc_link(base, sizeof base, "%u/cwd", who->tid)
                            : read_proc_link(base, sizeof base, "%u/fd/%d", who->tid, folder)))
        add_formatted(out, *path && base[1] ? "%s/" : "%s", base);
    wispi_add(out, path);
}

/* A client often waits for its one socket in poll or select. */
static void add_only_polled(wispi_builder *out, const caller *who, const system_call *call)
{
    struct pollfd only;
    if (call->arguments[1] == 1 &&
        read_memory(who->tid, call->arguments[0], &only, sizeof only) == sizeof only)
        add_handle(out, who, only.fd);
}

static void add_only_selected(wispi_builder *out, const caller *who, const system_call *call)
{
    enum { MAX_HANDLES = 1024, READING = 1, WRITING = 2 };
    size_t count = (size_t)WISPI_MIN(call->arguments[0], MAX_HANDLES), found = 0, last = 0;
    unsigned char sets[WRITING + 1][MAX_HANDLES / 8] = {{0}};
    for (size_t set = READING; set <= WRITING; set++)
        if (call->arguments[set])
            read_memory(who->tid, call->arguments[set], sets[set], (count + 7) / 8);
    for (size_t i = 0; i < count; i++)
        if ((sets[READING][i / 8] | sets[WRITING][i / 8]) >> i % 8 & 1)
            found++, last = i;
    if (found == 1)
        add_handle(out, who, (int)last);
}

void add_target(wispi_builder *out, target_finder *finder, uint32_t pid, uint32_t tid,
                const system_call *call)
{
    const caller who = {finder, pid, tid};
    switch (describe_call(call->number).subject) {
    case ON_HANDLE:
        add_handle(out, &who, (int)call->arguments[0]);
        break;
    case ON_PATH:
        add_path(out, &who, AT_FDCWD, call->arguments[0]);
        break;
    case ON_PATH_AT:
        add_path(out, &who, (int)call->arguments[0], call->arguments[1]);
        break;
    case ON_POLLED:
        add_only_polled(out, &who, call);
        break;
    case ON_SELECTED:
        add_only_selected(out, &who, call);
        break;
    default:
        break;
    }
}

void free_target_finder(target_finder *finder)
{
    wispi_strings_free(&finder->texts);
    wispi_map_free(&finder->sockets);
    *finder = (target_finder){0};
}

#endif
