"""Traced calls in frames of every shape, before main, and in signal handlers."""

import re

import pytest
from harness import counts, wisp_json
from instrumented import LIBRARY, check, paths, shape, ways


@pytest.fixture(params=ways("cc"), ids=str)
def way(request):
    return request.param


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
