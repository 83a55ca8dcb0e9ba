/* A frame loop that moves and draws particles. Once in a long while it sorts a cache that it has
 * let grow, and that frame stutters. Wisp names the frame and the cause:
 *
 *     wisp record build/examples/frames && wisp frames */
#define WISP_IMPLEMENTATION
#include "wisp.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FRAMES = 300, PARTICLES = 8000, SIDE = 256, CACHED_FRAMES = 200 };

static struct {
    float place[2], speed[2];
} particles[PARTICLES];

static unsigned char screen[SIDE][SIDE];
static unsigned cache[CACHED_FRAMES * PARTICLES];
static size_t cached;

static float random_below(float limit)
{
    static unsigned state = 1;
    state = state * 1664525 + 1013904223;
    return limit * (float)(state >> 8) / (1 << 24);
}

static void move_particles(void)
{
    WISP_FUNC();
    for (int i = 0; i < PARTICLES; i++) {
        for (int axis = 0; axis < 2; axis++) {
            float next = particles[i].place[axis] + particles[i].speed[axis];
            if (next >= 0 && next < SIDE)
                particles[i].place[axis] = next;
            else
                particles[i].speed[axis] *= -1;
        }
    }
}

static int by_value(const void *first, const void *second)
{
    unsigned a = *(const unsigned *)first, b = *(const unsigned *)second;
    return (a > b) - (a < b);
}

static void compact_cache(void)
{
    WISP_FUNC();
    size_t kept = 1;
    qsort(cache, cached, sizeof *cache, by_value);
    for (size_t i = 1; i < cached; i++)
        if (cache[i] != cache[kept - 1])
            cache[kept++] = cache[i];
    WISP_NOTE("kept %zu of %zu cells", kept, cached);
    cached = kept;
}

static void remember_cells(void)
{
    WISP_FUNC();
    if (cached + PARTICLES > sizeof cache / sizeof *cache)
        compact_cache();
    for (int i = 0; i < PARTICLES; i++)
        cache[cached++] = (unsigned)particles[i].place[1] * SIDE + (unsigned)particles[i].place[0];
}

static void update(void)
{
    WISP_FUNC();
    move_particles();
    remember_cells();
}

static void draw(void)
{
    WISP_FUNC();
    memset(screen, 0, sizeof screen);
    for (int i = 0; i < PARTICLES; i++)
        screen[(int)particles[i].place[1]][(int)particles[i].place[0]]++;
}

int main(void)
{
    WISP_FUNC();
    unsigned hits = 0;
    for (int i = 0; i < PARTICLES; i++) {
        for (int axis = 0; axis < 2; axis++) {
            particles[i].place[axis] = random_below(SIDE);
            particles[i].speed[axis] = random_below(4) - 2;
        }
    }
    WISP_FRAME();
    for (int frame = 0; frame < FRAMES; frame++) {
        update();
        draw();
        hits += screen[SIDE / 2][SIDE / 2];
        WISP_FRAME();
    }
    printf("%d frames; the centre was hit %u times\n", FRAMES, hits);
    return 0;
}
