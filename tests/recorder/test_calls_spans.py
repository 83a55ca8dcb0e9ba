"""Traced calls among the program's own spans, and the ways to record fewer."""

import pytest
from harness import counts, events, wisp
from instrumented import FORTIFY, LIBRARY, check, ways


@pytest.fixture(params=ways("cc"), ids=str)
def way(request):
    return request.param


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
