// Scopes in C++: exceptions, templates, lambdas, and objects that outlive main.
#define WISP_IMPLEMENTATION
#include "wisp.h"

#include <stdexcept>

struct Global {
    Global()
    {
        WISP_SCOPE("construct");
    }
    ~Global()
    {
        WISP_SCOPE("destroy");
    }
} global;

template <typename Number> static void thrower(Number number)
{
    WISP_FUNC();
    WISP_COUNTER("number", number);
    WISP_SCOPEF("inner %d", 1);
    throw std::runtime_error("thrown");
}

static int failing_argument()
{
    throw 1;
}

int main()
{
    WISP_SCOPE("main");
    try {
        thrower(short{1});
    } catch (const std::exception &) {
        [] { WISP_SCOPE("caught"); }();
    }
    try {
        WISP_SCOPEF("never %d", failing_argument());
    } catch (int) {
        WISP_MARK("done");
    }
}
