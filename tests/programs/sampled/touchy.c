/* Makes, over and over, the system calls that a stop would change. It has no signal handler, so it
 * expects no EINTR and no short transfer, and aborts on one.
 *
 *     touchy epoll|signal|timeout|pipe|socket|zero|sleep|sendfile|copy MILLISECONDS */
#include "burning.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

enum { SIZE = 251 * 4096 };

static unsigned char sent[SIZE], received[SIZE];
static int ends[2], poller, files[2];

static void *read_pipe(void *unused)
{
    size_t at = 0;
    for (ssize_t size; (size = read(ends[0], received, SIZE - at)) > 0;
         at = (at + (size_t)size) % SIZE)
        CHECK(!memcmp(received, sent + at, (size_t)size));
    return unused;
}

static void *read_socket(void *unused)
{
    for (ssize_t size; (size = recv(ends[0], received, SIZE, MSG_WAITALL));)
        CHECK(size == SIZE && !memcmp(received, sent, SIZE));
    return unused;
}

static void copy_file(void)
{
    off_t from = 0, to = 0;
    CHECK(!ftruncate(files[1], 0) &&
          copy_file_range(files[0], &from, files[1], &to, SIZE, 0) == SIZE);
    CHECK(from == SIZE && to == SIZE && !lseek(files[0], 0, SEEK_SET) &&
          lseek(files[1], SIZE, SEEK_SET));
    CHECK(sendfile(files[1], files[0], NULL, SIZE) == SIZE && lseek(files[0], 0, SEEK_CUR) == SIZE);
    for (off_t at = 0; at <= SIZE; at += SIZE)
        CHECK(pread(files[1], received, SIZE, at) == SIZE && !memcmp(received, sent, SIZE));
}

static void make_call(const char *kind)
{
    struct iovec halves[] = {{sent, 1000}, {sent + 1000, SIZE - 1000}};
    struct timespec moment = {0, 20000};
    struct epoll_event event;
    sigset_t none;
    sigemptyset(&none);
    long began = us_on(CLOCK_MONOTONIC);
    if (!strcmp(kind, "epoll"))
        CHECK(!epoll_wait(poller, &event, 1, 1) && us_on(CLOCK_MONOTONIC) - began >= 1000);
    else if (!strcmp(kind, "signal"))
        CHECK(sigtimedwait(&none, NULL, &moment) < 0 && errno == EAGAIN);
    else if (!strcmp(kind, "timeout"))
        CHECK(read(ends[0], received, 1) < 0 && errno == EAGAIN);
    else if (!strcmp(kind, "sleep"))
        CHECK(!nanosleep(&moment, NULL));
    else if (!strcmp(kind, "sendfile"))
        CHECK(sendfile(ends[1], files[0], &(off_t){0}, SIZE) == SIZE);
    else if (!strcmp(kind, "copy"))
        copy_file();
    else if (!strcmp(kind, "zero"))
        CHECK(read(ends[0], received, SIZE) == SIZE && getrandom(sent, SIZE / 16, 0) == SIZE / 16);
    else
        CHECK(write(ends[1], sent, SIZE) == SIZE && writev(ends[1], halves, 2) == SIZE);
}

int main(int count, char **words)
{
    pthread_t reader;
    CHECK(count == 3);
    int is_pipe = !strcmp(words[1], "pipe"),
        streams = is_pipe || !strcmp(words[1], "socket") || !strcmp(words[1], "sendfile");
    for (size_t i = 0; i < SIZE; i++)
        sent[i] = (unsigned char)(i % 251);
    files[0] = fileno(tmpfile());
    files[1] = fileno(tmpfile());
    CHECK(write(files[0], sent, SIZE) == SIZE);
    poller = epoll_create1(0);
    CHECK(!(is_pipe ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends)));
    if (!strcmp(words[1], "zero"))
        ends[0] = open("/dev/zero", O_RDONLY);
    if (!strcmp(words[1], "timeout"))
        setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 1000},
                   sizeof(struct timeval));
    CHECK(!streams || !pthread_create(&reader, NULL, is_pipe ? read_pipe : read_socket, NULL));
    CHECK(puts("ready") >= 0 && !fflush(stdout));
    for (long last = us_on(CLOCK_MONOTONIC) + 1000 * strtol(words[2], NULL, 10);
         us_on(CLOCK_MONOTONIC) < last;) {
        BURN(30);
        make_call(words[1]);
    }
    close(ends[1]);
    CHECK(!streams || !pthread_join(reader, NULL));
    return 3;
}
