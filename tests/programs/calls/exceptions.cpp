/* Calls that exceptions leave. It is also a plug-in. */
#include "cases.h"
#include "wisp.h"

CALLED void thrower()
{
    throw 1;
}
CALLED void middle()
{
    thrower();
    leaf();
}
INLINED void inner()
{
    thrower();
}
INLINED void after()
{
    leaf();
}

CALLED void plain()
{
    try {
        middle();
    } catch (int) {
        leaf();
    }
    big();
}
CALLED void then_return()
{
    try {
        middle();
    } catch (int) {
        KEEP(0);
    }
}
CALLED void from_inlined()
{
    try {
        inner();
    } catch (int) {
        after();
    }
    leaf();
}
CALLED void relay()
{
    try {
        middle();
    } catch (int) {
        leaf();
        throw;
    }
}
CALLED void rethrown()
{
    try {
        relay();
    } catch (int) {
        big();
    }
}
INLINED void catcher()
{
    try {
        inner();
    } catch (int) {
        leaf();
    }
}
CALLED void in_inlined()
{
    catcher();
    big();
}

CALLED void descend(int levels)
{
    if (!levels)
        thrower();
    else if (levels != 2)
        descend(levels - 1);
    else
        try {
            descend(levels - 1);
        } catch (int) {
            return;
        }
    leaf();
}

CALLED void in_recursion()
{
    descend(twice + 1);
}

struct guard {
    __attribute__((noinline)) ~guard()
    {
        leaf();
    }
};
struct small {
    __attribute__((always_inline)) ~small()
    {
        leaf();
    }
};

CALLED void guarded()
{
    const guard one;
    middle();
}
CALLED void guarded_inline()
{
    const small one;
    middle();
}
CALLED void destructors()
{
    try {
        guarded();
    } catch (int) {
        big();
    }
}
CALLED void inlined_destructors()
{
    try {
        guarded_inline();
    } catch (int) {
        big();
    }
}

CALLED void scoped()
{
    WISP_SCOPE("inside");
    middle();
}

CALLED void scopes()
{
    WISP_SCOPE("around");
    try {
        WISP_SCOPE("trying");
        scoped();
    } catch (int) {
        leaf();
    }
}

extern "C" UNTRACED void visit(void (*inside)())
{
    rethrown();
    inside();
}

/* NOLINTNEXTLINE(bugprone-exception-escape): each case catches what it throws. */
UNTRACED int main(int argc, char **argv)
{
    for (int round = 0; round < twice; round++) {
        CASE(plain);
        CASE(then_return);
        CASE(from_inlined);
        CASE(rethrown);
        CASE(in_inlined);
        CASE(in_recursion);
        CASE(destructors);
        CASE(inlined_destructors);
        CASE(scopes);
    }
    return 0;
}
