"""wisp record --trigger."""

import re
import shlex
from pathlib import Path

import pytest
from harness import WISP, program, wisp
from instrumented import Way
from running import started, tell, wait_until


def record(orders, *options):
    lines = orders.replace(";", "\n") + "\n"
    return wisp("record", *options, program("obedient"), input=lines).stderr


def snapshots():
    return sorted(path.name for path in Path().glob("*.trigger-*"))


def looks(said):
    """What the suggested commands show."""
    return [wisp(*shlex.split(words)).stdout for words in re.findall(r": wisp (tree .*)", said)]


@pytest.mark.parametrize("ring", [(), ("--ring", "1M")])
def test_keeps_the_slowest(ring):
    orders = "request 20;request 500;request 20;request 700;request 20"
    said = record(orders, *ring, "--trigger", "request>10ms", "--keep", "2")
    assert snapshots() == ["trace.trigger-1.wisp", "trace.trigger-2.wisp"]
    assert "over budget: 5;" in said and "warning" not in said
    first, second = looks(said)
    assert "700" in first and "500" in second


def test_frames_other_signs_and_unmatched_names():
    rules = ["--trigger=draw=1ms", "--trigger=request:100s", "--trigger=typo>1ms"]
    said = record("frame 3;request 1", *rules)
    assert "draw took" in said and len(snapshots()) == 1
    assert re.findall(r"'(\w+)' matched no", said) == ["typo"]


def test_a_function_is_named_in_its_snapshot():
    paced = Way("cc", "-O0").build("paced.c")
    said = wisp("record", "--trigger", "lengthy>1ms", paced, input="x").stderr
    assert "lengthy" in looks(said)[0]


def test_a_turning_ring_does_not_wait():
    options = ["--ring", "4M", "--trigger", "request>1ms", "--after", "1000s"]
    with started(WISP, "record", *options, program("obedient")) as child:
        tell(child, "request 3")
        wait_until(lambda: tell(child, "count 1000") or Path("trace.trigger-1.wisp").exists())
        assert "request" in wisp("report", "trace.trigger-1.wisp").stdout


def test_a_flood_leaves_sound_snapshots():
    orders = ";".join(["count 300000;request 2"] * 8)
    said = record(orders, "--ring", "1M", "--trigger", "request>1ms", "--keep", "8")
    assert snapshots() and all("request" in text for text in looks(said))


def test_displaces_nothing():
    Path("trace.trigger-1.wisp").write_text("mine")
    for _ in range(2):
        record("request 3", "--trigger", "request>1ms")
    assert Path("trace.trigger-1.wisp").read_text() == "mine"
    assert snapshots()[1:] == ["trace.trigger-2.wisp", "trace.trigger-2.wisp.old"]


def test_a_failure_to_write_is_a_warning():
    said = record("request 3", "--trigger", "request>1ms", "-o", "n" * 240 + ".wisp")
    assert "warning: cannot write the snapshot" in said and not snapshots()


@pytest.mark.parametrize("option", ["--trigger=a", "--trigger=>1ms", "--trigger=a>b", "--keep=1"])
def test_bad_usage(option):
    assert "trigger" in wisp("record", option, "true", status=2).stderr
