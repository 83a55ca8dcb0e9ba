"""Traced calls that do not return."""

import pytest
from instrumented import FORTIFY, LIBRARY, check, ways


@pytest.fixture(params=ways("cc"), ids=str)
def way(request):
    return request.param


JUMPS = {
    "plain": "middle(jumper!)! leaf",
    "then_return": "middle(jumper!)!",
    "then_big": "middle(jumper!)! big",
    "then_inlined": "middle(jumper!)! after(leaf)",
    "then_array": "middle(jumper!)! leaf",
    "from_inlined": "outer(inner(jumper!)!)! leaf",
    "from_recursion": "descend(descend(descend(jumper!)!)!)! leaf",
    "into_recursion": "level(level(level(level(jumper!)!)!) leaf)",
    "again": " ".join(["middle(jumper!)!"] * 3),
    "again_inlined": " ".join(["outer(inner(jumper!)!)!"] * 3),
    "by_pointer": "jumper! big middle(jumper!)! leaf jumper! leaf",
    "relayed": "relay(middle(jumper!)!)! leaf",
}
JUMPERS = {
    "_longjmp": ("-DJUMP=_longjmp", "-DSET(b)=_setjmp(b)"),
    "siglongjmp": ("-DJUMP=siglongjmp", "-DSET(b)=sigsetjmp(b,1)"),
    "fortified": FORTIFY,
}
EXCEPTIONS = {
    "plain": "middle(thrower!)! leaf big",
    "then_return": "middle(thrower!)!",
    "from_inlined": "inner(thrower!)! after(leaf) leaf",
    "rethrown": "relay(middle(thrower!)! leaf)! big",
    "in_inlined": "catcher(inner(thrower!)! leaf) big",
    "in_recursion": "descend(descend(descend(descend(thrower!)!)!) leaf)",
    "destructors": "guarded(middle(thrower!)! ~guard(leaf))! big",
    "inlined_destructors": "guarded_inline(middle(thrower!)! ~small(leaf))! big",
    "scopes": "around(trying(scoped(inside(middle(thrower!)!))!) leaf)",
}


def thrown(way, text):
    """GCC runs the exit hooks as an exception passes."""
    return text if way.compiler == "clang" else text.replace("!", "")


def skip_unless_preloaded(way, case):
    """Linked hooks have only the next call's frame to tell a jump by."""
    if way.hooks != "preloaded" and case in ("from_inlined", "in_inlined"):
        pytest.skip("linked hooks can miss that an inlined call was left")
    if way.hooks != "preloaded" and case in ("then_array", "by_pointer"):
        pytest.skip("the next frame covers the dead ones, whose return addresses are still there")


class TestJumps:
    @pytest.mark.parametrize("case", JUMPS)
    def test_longjmp(self, way, case):
        skip_unless_preloaded(way, case)
        way.record(way.build("jumps.c"), case)
        check(f"{case}({JUMPS[case]})", times=2)

    @pytest.mark.parametrize("jumper", JUMPERS)
    @pytest.mark.parametrize("case", ["then_big", "from_inlined"])
    def test_other_jumps(self, way, jumper, case):
        skip_unless_preloaded(way, case)
        way.record(way.build("jumps.c", *JUMPERS[jumper]), case)
        check(f"{case}({JUMPS[case]})", times=2)

    def test_pthread_exit(self, way):
        way.record(way.build("jumps.c"), "thread_exit")
        check("thread_exit(leaf) thread_exit(leaf)" + " | worker(leaf end_thread!)!" * 2)

    def test_exit(self, way):
        way.record(way.build("jumps.c"), "process_exit")
        check("process_exit(end_process(farewell(leaf))?)?")


class TestExceptions:
    @pytest.mark.parametrize("case", EXCEPTIONS)
    def test_catch(self, way, case):
        if way.compiler == "clang":
            skip_unless_preloaded(way, case)
        way.record(way.build("exceptions.cpp"), case)
        check(thrown(way, f"{case}({EXCEPTIONS[case]})"), times=2)

    def test_in_a_plugin_of_a_c_program(self, way):
        if way.hooks == "static":
            pytest.skip("needs shared libraries")
        way.record(way.build("loader.c", "-rdynamic"), way.build("exceptions.cpp", *LIBRARY))
        visit = thrown(way, f"rethrown({EXCEPTIONS['rethrown']}) callback(leaf)")
        check(f"main({visit} {visit})")
