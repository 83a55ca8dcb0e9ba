/* Loses some blocks and keeps others, in each way that a scan must tell apart. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))

typedef struct node {
    struct node *volatile next;
    char *text;
} node;

static void *volatile kept[4];
static __thread void *volatile own;
static pthread_barrier_t ready;

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): these leaks are the subject. */
static SEPARATE char *make_text(size_t size)
{
    return calloc(1, size);
}

static SEPARATE node *make_node(node *next)
{
    node *made = calloc(1, 48);
    *made = (node){next, make_text(100)};
    return made;
}

static SEPARATE void lose_list(void)
{
    node *volatile head = calloc(1, 1000);
    for (int i = 0; i < 10; i++)
        head->next = make_node(head->next);
    head = NULL;
}

static SEPARATE void lose_cycle(void)
{
    node *volatile ring[3];
    for (int i = 0; i < 3; i++)
        ring[i] = calloc(1, 320);
    for (int i = 0; i < 3; i++)
        ring[i]->next = ring[(i + 1) % 3];
    ring[0] = ring[1] = ring[2] = NULL;
}

/* The allocator's pointer to the free space after it points into its last word. */
static SEPARATE void lose_last(void)
{
    kept[0] = calloc(1, 2008);
    kept[0] = NULL;
}

static SEPARATE void keep_some(void)
{
    kept[1] = make_node(make_node(NULL));
    kept[2] = calloc(1, 500);
    kept[2] = (char *)kept[2] + 77;
    own = calloc(1, 600);
}

static SEPARATE void keep_elsewhere(void)
{
    int ends[2];
    void **page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    page[9] = calloc(1, 700);
    if (!pipe(ends))
        epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, ends[0],
                  &(struct epoll_event){EPOLLIN, {.ptr = calloc(1, 800)}});
}

static SEPARATE void wipe_stack(void)
{
    volatile char bytes[1 << 14];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = 0;
}

static void *hold_for_ever(void *unused)
{
    void *volatile on_stack = calloc(1, 900);
    own = calloc(1, 950);
    pthread_barrier_wait(&ready);
    while (on_stack)
        pause();
    return unused;
}

static void *lose_and_end(void *unused)
{
    own = calloc(1, 3000);
    own = NULL;
    for (int i = 0; i < 5; i++)
        free(make_text(24));
    return unused;
}

int main(int count, char **words)
{
    const char *how = count > 1 ? words[1] : "";
    pthread_t thread;
    pthread_barrier_init(&ready, NULL, 2);
    pthread_create(&thread, NULL, hold_for_ever, NULL);
    pthread_barrier_wait(&ready);
    pthread_create(&thread, NULL, lose_and_end, NULL);
    pthread_join(thread, NULL);
    keep_some();
    if (!strcmp(how, "elsewhere"))
        keep_elsewhere();
    if (!strcmp(how, "fork") && fork())
        return wait(NULL) < 0;
    lose_list();
    lose_cycle();
    lose_last();
    wipe_stack();
    void *volatile in_main = strcmp(how, "exit") ? NULL : calloc(1, 400);
    if (in_main)
        exit(0);
    if (!strcmp(how, "_exit"))
        _exit(0);
    if (!strcmp(how, "killed"))
        abort();
    return 0;
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */
