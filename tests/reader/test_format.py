"""docs/reference/format.md is enough to read what Wisp writes, and to write what Wisp reads."""

import json
import signal
from pathlib import Path

import pytest
import spec_reader as spec
from handwritten import SPAN, names, save, thread
from harness import BUILD, events, lossy_json, outline, pick, wisp
from scripted import in_turn, play, random_script
from spec_reader import write_chunk, write_event


def read():
    return spec.read(Path("trace.wisp").read_bytes())


def recorded_by(tid, listed):
    """Without the ends that the tool supplies."""
    return pick(
        [e for e in listed if e["tid"] == tid and e["remark"] != "still open"],
        "time_ns",
        "kind",
        "name",
        "value",
    )


@pytest.mark.parametrize("ending, status", [("wait", 0), ("kill", -signal.SIGKILL)])
def test_a_reader_from_the_page_agrees_with_the_tool(ending, status):
    play(
        [
            "0 item -5",
            "1 float x 0.25",
            f"2 str s {'long' * 1500}",
            "3 count c -1",
            "4 mark m",
            "5 scope",
            "6 macro",
            "7 leave",
            f"{2**40} end",
            f"{2**40} end",
            *random_script(4, 20_000)[0],
            f"{2**40} at k gpu 10 30",
            f"{2**40} {ending}",
        ],
        status=status,
    )
    threads, timed, lost = read()
    listed = events()
    assert set(threads) == {event["tid"] for event in listed} - {None}
    for tid, own in threads.items():
        assert own == recorded_by(tid, listed)
    assert (timed, lost) == ([("gpu", "k", 10, 20)], 0)


def test_it_agrees_on_the_real_clock():
    wisp("record", BUILD / "examples/compress")
    listed, threads = events(), read()[0]
    assert sum(map(len, threads.values())) == len(listed)
    for tid, own in threads.items():
        theirs = recorded_by(tid, listed)
        assert [event[1:] for event in own] == [event[1:] for event in theirs]
        assert [event.time for event in own] == pytest.approx(
            [event[0] for event in theirs], abs=listed[-1]["time_ns"] / 100
        )


def test_it_agrees_on_losses():
    play(in_turn("a", [1] * 200_000), "trace.wisp", 600_000)
    assert read()[2] == lossy_json("report")["lost"] > 0


def test_the_tool_reads_a_file_from_the_page():
    save(thread(SPAN, counted=2), bytes(13), names(), rate=10**6)
    assert pick(events(), "time_ns", "kind", "name", "thread", "pid", "tid", "file", "line") == [
        (10_000, "begin", "a", "main", 77, 78, "a.c", 12),
        (30_000, "end", "a", "main", 77, 78, "a.c", 12),
    ]


def test_a_file_from_the_page_can_have_formats_and_wide_text():
    wide = "é😀".encode("utf-16-le")
    save(
        names(write_event(spec.SITE, 0, 2, 1, 1, "%d|%*d|%ls", "", "")),
        thread(write_event(spec.MARK, 0, 2, -1, -3, 7, b"\6\6" + wide), counted=1),
    )
    assert outline() == "mark:-1|7  |é😀"


def test_unknown_kinds_are_skipped_and_counted():
    save(
        names(write_event(45, 0, 0, "new")),
        write_chunk(9, b"anything", stream=5),
        thread(
            write_event(spec.BEGIN, 10, 1),
            write_event(40, 5, 1, b"\x20\2ab", "x" * 600),
            write_event(spec.END, 20, 0, 0, "an extra value"),
            counted=2,
        ),
    )
    result = wisp("report", "--json")
    assert pick(json.loads(result.stdout)["spans"], "name", "total_ns") == [("a", 25)]
    assert "3 events or chunks of kinds that this wisp does not know" in result.stderr


@pytest.mark.parametrize("command", ["report", "events", "info", "tree"])
def test_unknown_kinds_are_counted_on_a_fiber_and_among_observations(command):
    later = write_event(40, 5, 1, "new")
    on_fiber = write_event(spec.SWITCH, 1, 1, 0, 9), later, SPAN, write_event(spec.SWITCH, 1, 0, 0)
    save(
        names(),
        thread(*on_fiber, counted=5, contents=2),
        write_chunk(spec.OBSERVED, 3 * later, process=0, stream=2**32 - 1, counted=3),
    )
    assert "4 events or chunks of kinds that this wisp does not know" in wisp(command).stderr


def test_unknown_flags_and_reasons_are_ignored():
    save(
        names(write_event(spec.SITE, 0, 2, 1 << 12 | 1 << 16 | 1 << 18, 1, "b", "", "", "more")),
        thread(
            write_event(spec.BEGIN, 10, 2),
            write_event(spec.END, 20, 0, 9),
            counted=2,
            flags=1 << 15,
            contents=1 << 31,
        ),
        flags=1 << 31,
    )
    assert pick(events(), "time_ns", "name", "remark") == [(10, "b", None), (30, "b", None)]


def test_chunks_are_taken_once_and_in_sequence():
    first = thread(SPAN, counted=2)
    second = thread(SPAN, counted=2, sequence=1, before=2, tick=100)
    save(names(), second, first, second)
    assert [event["time_ns"] for event in events()] == [10, 30, 110, 130]


def test_a_missing_chunk_is_a_counted_loss():
    save(names(), thread(SPAN, counted=2), thread(SPAN, counted=2, sequence=2, before=9, tick=99))
    assert lossy_json("report")["lost"] == 7


def test_a_handler_that_interrupted_a_switch_is_on_the_fiber():
    """Its chunk was begun before the switch was done, so its contents do not tell of the fiber."""
    nested = {"stream": 1, "counted": 2, "flags": 1}
    save(
        names(),
        thread(write_event(spec.SWITCH, 5, 1, 0, 77), counted=1, contents=2),
        write_chunk(spec.THREAD, SPAN, sequence=1, before=0, tick=100, **nested),
        write_chunk(spec.THREAD, SPAN, sequence=2, before=3, tick=200, **nested),
    )
    on_fiber = [e["time_ns"] for e in events("--thread", "fiber 77") if e["kind"] == "begin"]
    assert on_fiber == [110, 210]
