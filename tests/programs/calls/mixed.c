/* Spans among calls, and the ways to record fewer calls. */
#include "cases.h"
#include "wisp.h"

#include <unistd.h>

CALLED void scoped(void)
{
    WISP_SCOPE("scope");
    leaf();
}

CALLED void nesting(void)
{
    WISP_BEGINF("span %d", 1);
    scoped();
    WISP_MARK("mark");
    WISP_END();
    leaf();
}

CALLED void opener(void)
{
    WISP_BEGIN("handed");
}
CALLED void closer(void)
{
    WISP_END();
}
CALLED void handed_over(void)
{
    opener();
    leaf();
    closer();
    big();
}

CALLED void hush(void)
{
    wisp_suppress_calls();
}
CALLED void speak(void)
{
    wisp_allow_calls();
    leaf();
}

CALLED void suppressed(void)
{
    hush();
    scoped();
    hush();
    speak();
    speak();
    big();
}

CALLED void stop(void)
{
    wisp_pause();
    leaf();
}
CALLED void go_on(void)
{
    scoped();
    wisp_resume();
    leaf();
}
CALLED void paused(void)
{
    stop();
    scoped();
    go_on();
    big();
}

CALLED void skipped_opener(void)
{
    wisp_pause();
    WISP_BEGIN("skipped");
    wisp_resume();
}
CALLED void skipped_handover(void)
{
    WISP_BEGIN("kept");
    skipped_opener();
    leaf();
    closer();
    big();
    WISP_END();
}

CALLED void slow(void)
{
    leaf();
    usleep(120000);
    leaf();
}
CALLED void timed(void)
{
    leaf();
    slow();
    big();
    scoped();
    leaf();
}

UNTRACED int main(int argc, char **argv)
{
    for (int round = 0; round < twice; round++) {
        CASE(nesting);
        CASE(handed_over);
        CASE(suppressed);
        CASE(paused);
        CASE(skipped_handover);
        CASE(timed);
    }
    return 0;
}
