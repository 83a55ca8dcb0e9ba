/* A service that grows for two reasons. It answers so many requests, or goes on for a minute.
 *
 *     ./heap_service &
 *     wisp record --heap -p $! --for 3s && wisp heap --growth */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { CACHED_PAGES = 100, PAGE_SIZE = 50000, BODY_SIZE = 2000 };

typedef struct request {
    unsigned id;
    char *body;
} request;

typedef struct session {
    struct session *next;
    char user[500];
} session;

char *cache[CACHED_PAGES];
session *sessions;

static void *xmalloc(size_t size)
{
    void *block = calloc(1, size);
    if (!block)
        abort();
    return block;
}

static request *read_request(unsigned id)
{
    request *next = xmalloc(sizeof *next);
    next->id = id;
    next->body = xmalloc(BODY_SIZE);
    snprintf(next->body, BODY_SIZE, "%s /page/%u", id % 10 ? "GET" : "BREW", id);
    return next;
}

static void drop_request(request *done)
{
    free(done->body);
    free(done);
}

static void open_session(const request *from)
{
    session *new = xmalloc(sizeof *new);
    snprintf(new->user, sizeof new->user, "user %u", from->id);
    new->next = sessions;
    sessions = new;
}

static void cache_page(const request *asked)
{
    char **page = cache + asked->id % CACHED_PAGES;
    free(*page);
    *page = memset(xmalloc(PAGE_SIZE), ' ', PAGE_SIZE);
}

static void answer(request *asked)
{
    if (strncmp(asked->body, "GET", 3) != 0)
        return; /* A bad request. */
    open_session(asked);
    cache_page(asked);
    drop_request(asked);
}

int main(int count, char **arguments)
{
    unsigned long requests = count > 1 ? strtoul(arguments[1], NULL, 10) : 60000;
    for (unsigned id = 0; id < requests; id++) {
        answer(read_request(id));
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the leak is the subject. */
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    return 0;
}
