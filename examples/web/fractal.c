/* Draws a Julia set on a canvas, frame after frame. docs/platforms/wasm.md says how to build it. */
#define WISP_IMPLEMENTATION
#include "wisp.h"

#include <emscripten/em_macros.h>
#include <math.h>

enum { WIDTH = 480, HEIGHT = 320, BAND = 80, MOST_STEPS = 96 };

static uint32_t pixels[HEIGHT][WIDTH];

static uint32_t steps_to_escape(double x, double y, double cx, double cy)
{
    uint32_t steps = 0;
    for (; steps < MOST_STEPS && x * x + y * y < 4; steps++) {
        double next_x = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next_x;
    }
    return steps;
}

static void compute_band(int top, double cx, double cy)
{
    WISP_SCOPEF("rows from %d", top);
    uint32_t total = 0;
    for (int row = top; row < top + BAND; row++)
        for (int column = 0; column < WIDTH; column++)
            total += pixels[row][column] = steps_to_escape(
                3.6 * (column - WIDTH / 2.0) / WIDTH, 3.6 * (row - HEIGHT / 2.0) / WIDTH, cx, cy);
    WISP_WORK("steps", total);
}

static void colour(void)
{
    WISP_FUNC();
    for (int row = 0; row < HEIGHT; row++)
        for (int column = 0; column < WIDTH; column++) {
            uint32_t light = pixels[row][column] * 255 / MOST_STEPS;
            pixels[row][column] = 0xff000000 | (64 + light * 3 / 4) << 16 | light << 8 | light / 2;
        }
}

/* The page calls this, and shows the pixels. */
EMSCRIPTEN_KEEPALIVE void *draw(double seconds)
{
    WISP_FRAME();
    WISP_FUNC();
    for (int top = 0; top < HEIGHT; top += BAND)
        compute_band(top, 0.7885 * cos(seconds / 2), 0.7885 * sin(seconds / 2));
    colour();
    return pixels;
}
