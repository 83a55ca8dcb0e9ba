/* A tiled Cholesky factorisation on a thread pool, traced. Each kernel says which tiles it reads
 * and writes and how many flops it does, so Wisp can give its speed and the critical path.
 *
 *     wisp record build/examples/cholesky [TILES [THREADS]] && wisp report && wisp path */
#define WISP_IMPLEMENTATION
#include "wisp.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 96, MOST_TILES = 32, MOST_WORKERS = 64 };

typedef struct tile {
    double at[SIDE][SIDE];
    int steps_done; /* One for each column of tiles to its left, and then one that finishes it. */
    int is_taken;
} tile;

static int tiles;
static tile *matrix; /* The lower triangle, row by row. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;

static tile *tile_at(int row, int column)
{
    return matrix + row * (row + 1) / 2 + column;
}

static double dot(const double *a, const double *b, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* ---- The kernels, by their names in LAPACK and BLAS ---- */

static void potrf(tile *a)
{
    WISP_FUNC();
    WISP_READ("tile", a);
    for (int i = 0; i < SIDE; i++) {
        for (int j = 0; j <= i; j++) {
            double rest = a->at[i][j] - dot(a->at[i], a->at[j], j);
            a->at[i][j] = i == j ? sqrt(rest) : rest / a->at[j][j];
        }
    }
    WISP_WORK("flop", SIDE * (SIDE + 1.0) * (2 * SIDE + 1) / 6);
    WISP_WRITE("tile", a);
}

static void trsm(tile *a, const tile *diagonal)
{
    WISP_FUNC();
    WISP_READ("tile", a);
    WISP_READ("tile", diagonal);
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            a->at[i][j] = (a->at[i][j] - dot(a->at[i], diagonal->at[j], j)) / diagonal->at[j][j];
    WISP_WORK("flop", SIDE * SIDE * SIDE);
    WISP_WRITE("tile", a);
}

static void syrk(tile *a, const tile *left)
{
    WISP_FUNC();
    WISP_READ("tile", a);
    WISP_READ("tile", left);
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j <= i; j++)
            a->at[i][j] -= dot(left->at[i], left->at[j], SIDE);
    WISP_WORK("flop", SIDE * SIDE * (SIDE + 1));
    WISP_WRITE("tile", a);
}

static void gemm(tile *a, const tile *left, const tile *above)
{
    WISP_FUNC();
    WISP_READ("tile", a);
    WISP_READ("tile", left);
    WISP_READ("tile", above);
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            a->at[i][j] -= dot(left->at[i], above->at[j], SIDE);
    WISP_WORK("flop", 2 * SIDE * SIDE * SIDE);
    WISP_WRITE("tile", a);
}

/* ---- The pool ---- */

static int is_finished(int row, int column)
{
    return tile_at(row, column)->steps_done > column;
}

static int is_ready(int row, int column)
{
    int step = tile_at(row, column)->steps_done;
    if (step > column || tile_at(row, column)->is_taken)
        return 0;
    if (step == column)
        return row == column || is_finished(column, column);
    return is_finished(row, step) && is_finished(column, step);
}

/* Leftmost first, since most waits for those. */
static int find_ready(int *row, int *column)
{
    for (*column = 0; *column < tiles; ++*column)
        for (*row = *column; *row < tiles; ++*row)
            if (is_ready(*row, *column))
                return 1;
    return 0;
}

static void run_step(int row, int column, int step)
{
    tile *a = tile_at(row, column);
    if (step == column && row == column)
        potrf(a);
    else if (step == column)
        trsm(a, tile_at(column, column));
    else if (row == column)
        syrk(a, tile_at(row, step));
    else
        gemm(a, tile_at(row, step), tile_at(column, step));
}

static void *work(void *number)
{
    WISP_THREAD_NAME("worker %d", *(int *)number);
    WISP_THREAD_ORDER(*(int *)number);
    WISP_SCOPE("worker");
    pthread_mutex_lock(&lock);
    for (int row, column; !is_finished(tiles - 1, tiles - 1);) {
        if (!find_ready(&row, &column)) {
            WISP_WAIT_BEGIN("ready tile", &progress);
            pthread_cond_wait(&progress, &lock);
            WISP_WAIT_END();
            continue;
        }
        tile *a = tile_at(row, column);
        a->is_taken = 1;
        pthread_mutex_unlock(&lock);
        run_step(row, column, a->steps_done);
        pthread_mutex_lock(&lock);
        a->is_taken = 0;
        a->steps_done++;
        WISP_WAKE("ready tile", &progress);
        pthread_cond_broadcast(&progress);
    }
    pthread_mutex_unlock(&lock);
    return NULL;
}

/* ---- The problem and its check ---- */

/* Symmetric, with a diagonal heavy enough to make it positive definite. */
static double original(int i, int j)
{
    return i == j ? 20 : 1.0 / (1 + abs(i - j));
}

static double *entry(int i, int j)
{
    return &tile_at(i / SIDE, j / SIDE)->at[i % SIDE][j % SIDE];
}

/* Compares A x with L L' x for one vector. */
static double residual(int size)
{
    static double half[MOST_TILES * SIDE];
    double sum = 0;
    WISP_FUNC();
    for (int i = 0; i < size; i++)
        for (int j = 0; j <= i; j++)
            half[j] += *entry(i, j) * (1 + i % 7);
    for (int i = 0; i < size; i++) {
        double error = 0;
        for (int j = 0; j < size; j++)
            error += original(i, j) * (1 + j % 7) - (j <= i ? *entry(i, j) * half[j] : 0);
        sum += fabs(error);
    }
    return sum / size;
}

int main(int count, char **arguments)
{
    long wanted = count > 1 ? strtol(arguments[1], NULL, 10) : 8;
    long workers = count > 2 ? strtol(arguments[2], NULL, 10) : 4;
    pthread_t threads[MOST_WORKERS];
    int numbers[MOST_WORKERS];
    if (wanted < 1 || wanted > MOST_TILES || workers < 1 || workers > MOST_WORKERS) {
        fprintf(stderr, "usage: cholesky [TILES, to %d [THREADS, to %d]]\n", MOST_TILES,
                MOST_WORKERS);
        return 2;
    }
    tiles = (int)wanted;
    matrix = calloc((size_t)(tiles * (tiles + 1) / 2), sizeof *matrix);
    if (!matrix) {
        perror("cholesky");
        return 1;
    }
    for (int i = 0; i < tiles * SIDE; i++)
        for (int j = 0; j <= i; j++)
            *entry(i, j) = original(i, j);

    WISP_BEGIN("factorise");
    for (int i = 0; i < workers; i++) {
        numbers[i] = i + 1;
        if (pthread_create(threads + i, NULL, work, numbers + i)) {
            fputs("cholesky: a worker could not be started\n", stderr);
            return 1;
        }
    }
    WISP_WAIT_BEGIN("workers", 0);
    for (int i = 0; i < workers; i++)
        pthread_join(threads[i], NULL);
    WISP_WAIT_END();
    WISP_END();

    double error = residual(tiles * SIDE);
    int is_right = error < 1e-9;
    printf("%d rows on %ld threads: %s, with a residual of %.1e\n", tiles * SIDE, workers,
           is_right ? "right" : "WRONG", error);
    free(matrix);
    return !is_right;
}
