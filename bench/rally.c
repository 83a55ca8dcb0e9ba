/* Two threads take turns, through pipes, at about 50 microseconds of work: rally TURNS. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static int pipes[2][2];
static long turns;

static void play(int side)
{
    char ball = 0;
    for (long turn = 0; turn < turns / 2; turn++) {
        if (read(pipes[side][0], &ball, 1) != 1)
            exit(1);
        unsigned long sum = (unsigned long)turn;
        for (unsigned long step = 0; step < 30000; step++)
            sum = sum * (sum | 3) ^ step;
        ball = (char)sum;
        if (write(pipes[!side][1], &ball, 1) != 1)
            exit(1);
    }
}

static void *play_second(void *unused)
{
    play(1);
    return unused;
}

int main(int count, char **words)
{
    pthread_t second;
    turns = count > 1 ? strtol(words[1], NULL, 10) : 0;
    if (pipe(pipes[0]) || pipe(pipes[1]) || write(pipes[0][1], "", 1) != 1 ||
        pthread_create(&second, NULL, play_second, NULL))
        return 1;
    play(0);
    return pthread_join(second, NULL);
}
