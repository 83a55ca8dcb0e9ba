"""Tests of traced calls. A file that imports them says in its fixture `way` how they are built."""

import re

import pytest
from harness import counts, events, wisp, wisp_json
from instrumented import FORTIFY, LIBRARY, check, paths, shape


def fib(n):
    return "fib" if n < 2 else f"fib({fib(n - 1)} {fib(n - 2)})"


FRAMES = {
    "allocas": " ".join(["grow(inlined(leaf) inlined(leaf) big)"] * 4),
    "arrays": " ".join(["hold(array(inlined(leaf)) leaf)"] * 4),
    "aligned": " ".join(["shift(align(inlined(leaf)) leaf align(inlined(leaf)))"] * 32),
    "recursive": fib(10),
}


class TestFrames:
    @pytest.mark.parametrize("case", FRAMES)
    def test_shapes(self, way, case):
        way.record(way.build("frames.c"), case)
        check(f"{case}({FRAMES[case]})")

    def test_deep_recursion(self, way):
        way.record(way.build("frames.c"), "deep")
        is_exact = shape() == "deep(" + "descend(" * 99999 + "descend" + ")" * 99999 + " leaf)"
        assert is_exact

    def test_callbacks(self, way):
        comparisons = int(way.record(way.build("frames.c"), "sorting"))
        check("sorting(" + "compare(leaf) " * comparisons + "big)")

    def test_errno_is_kept(self, way):
        way.record(way.build("frames.c"), "errors")
        assert counts() == {"fail": 100000}


class TestStartup:
    def test_constructors(self, way):
        way.record(way.build("startup.c"))
        check("before(leaf) main after(leaf)")

    def test_constructors_of_a_library(self, way):
        if way.hooks == "static":
            pytest.skip("needs shared libraries")
        library = way.build("plugin.c", *LIBRARY)
        way.record(way.build("startup.c", "-Wl,--no-as-needed", library))
        check("load(leaf) before(leaf) main after(leaf) unload(leaf)")

    def test_own_malloc(self, way):
        way.record(way.build("startup.c", "-DOWN_MALLOC", "-fno-builtin"))
        # The C library may allocate as it starts.
        ours = re.sub(r"^(([mc]alloc\(take\)|free) )*", "", shape())
        assert ours == "before(leaf) main(malloc(take) free) after(leaf)"


@pytest.mark.parametrize("stack", ["same", "below", "above"])
class TestSignals:
    WORK = ["main/storm/work", "main/storm/work/step", "main/storm/work/step/leaf"]

    def storm(self, way, stack, leaving):
        """Checks the handler's calls. Returns the rounds of work, and the counts of its calls."""
        handled, worked = map(int, way.record(way.build("handlers.c"), stack, leaving).split())
        assert wisp_json("report")["lost"] == 0
        found = paths()
        places = ["main/storm", *self.WORK]
        outer = [found.pop(f"{place}/handler", 0) for place in places]
        inner = [found.pop(f"{place}/handler/in_handler", 0) for place in places]
        work = [found.pop(path, 0) for path in self.WORK]
        assert found == {"main": 1, "main/storm": 1, "main/storm/big": 1}
        assert outer == inner and sum(outer) == handled
        return worked, work

    def test_handlers_return(self, way, stack):
        worked, work = self.storm(way, stack, "return")
        assert work == [worked] * 3

    def test_handlers_jump(self, way, stack):
        if way.hooks != "preloaded":
            # A signal may come before the hook that would see the jump, so only counts are exact.
            handled = int(way.record(way.build("handlers.c"), stack, "jump").split()[0])
            assert counts()["handler"] == counts()["in_handler"] == handled
            return
        worked, work = self.storm(way, stack, "jump")
        assert worked + 500 >= work[0] >= work[1] >= work[2] >= worked


NESTING = "nesting(span_1(scoped(scope(leaf)) mark:mark) leaf)"
OWN_COPY = "-DWISP_IMPLEMENTATION"


class TestSpans:
    def test_nesting(self, way):
        way.record(way.build("mixed.c"), "nesting")
        check(NESTING, times=2)

    def test_handing_over(self, way):
        way.record(way.build("mixed.c"), "handed_over")
        names = ["handed_over", "opener", "handed", "leaf", "closer", "big"]
        assert counts() == dict.fromkeys(names, 2)
        assert {event["kind"] for event in events()} == {"begin", "end"}
        assert "WISP_END" not in wisp("report").stdout

    def test_handing_over_a_skipped_span(self, way):
        way.record(way.build("mixed.c"), "skipped_handover")
        check("skipped_handover(kept(skipped_opener leaf closer big))", times=2)


class TestCopies:
    """The file with the recorder is itself instrumented. That is slow to optimise."""

    def test_in_the_program(self, way):
        way.record(way.build("mixed.c", OWN_COPY, *FORTIFY * (way.level == "-O2")), "nesting")
        check(NESTING, times=2)

    def test_in_a_plugin(self, way):
        if way.hooks == "static":
            pytest.skip("needs shared libraries")
        plugin = way.build("plugin.c", OWN_COPY, "-fvisibility=hidden", *LIBRARY)
        way.record(way.build("loader.c", "-rdynamic"), plugin)
        visit = "load(leaf) visit(plugin(call_1(callback(leaf)))) unload(leaf)"
        check(f"main({visit} {visit})")


class TestFewerCalls:
    @pytest.mark.parametrize(
        "depth, expected",
        [
            (1, "nesting(span_1(scope mark:mark))"),
            (2, "nesting(span_1(scoped(scope) mark:mark) leaf)"),
            (3, NESTING),
        ],
    )
    def test_depth(self, way, depth, expected):
        way.record(way.build("mixed.c"), "nesting", options=["--depth", depth])
        check(expected, times=2)

    def test_depth_after_a_jump(self, way):
        way.record(way.build("jumps.c"), "from_recursion", options=["--depth", 2])
        check("from_recursion(descend! leaf)", times=2)

    def test_min_time(self, way):
        way.record(way.build("mixed.c"), "timed", options=["--min-time", "100ms"])
        check("timed(slow scoped(scope))", times=2)

    def test_suppressing(self, way):
        way.record(way.build("mixed.c"), "suppressed")
        check("suppressed(hush scope leaf big)", times=2)

    def test_pausing(self, way):
        way.record(way.build("mixed.c"), "paused")
        check("paused(stop leaf big)", times=2)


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
