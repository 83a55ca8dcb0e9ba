/* live_blocks COUNT: ends with a tree of that many blocks, and loses one more. It prints when it
 * left main, so that what a tool does from then on can be timed. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

typedef struct node {
    struct node *left, *right, *next;
} node;

static node *volatile root;

/* Its nodes are added level by level, and those that wait for children are in a list. */
static node *tree_of(unsigned long count)
{
    node *top = calloc(1, sizeof *top), *parent = top, *last = top;
    for (unsigned long i = 1; i < count; i++) {
        last = last->next = calloc(1, sizeof *last);
        if (i % 2) {
            parent->left = last;
        } else {
            parent->right = last;
            parent = parent->next;
        }
    }
    return top;
}

int main(int count, char **arguments)
{
    struct timespec now;
    if (count != 2)
        return 2;
    root = tree_of(1);
    root = tree_of(strtoul(arguments[1], NULL, 10));
    clock_gettime(CLOCK_MONOTONIC, &now);
    printf("%lld%09ld\n", (long long)now.tv_sec, now.tv_nsec);
    return fflush(stdout);
}
