"""Trace Compass cannot be run in a test. A model of its reader, with its quirks, stands in."""

import json
import os
import re
from collections import defaultdict
from pathlib import Path

import fiber_model
import pytest
from exported import arrows_in
from harness import pick, wisp
from heaps import write_heap
from scenarios import AWKWARD, ODD_NAME, TIED
from scripted import in_turn, play, word

BATCH = 65535


def cut_out(data):
    """It reads bytes as characters, counts braces, and takes no notice of backslashes."""
    text = data.decode("latin-1")
    start = text.index("[", text.index('"traceEvents"', 0, 50_000))
    depth, is_quoted = 0, False
    for mark in re.compile('["{}]').finditer(text, start):
        is_quoted ^= mark[0] == '"'
        if not is_quoted and mark[0] != '"':
            start = start if depth else mark.start()
            depth += 1 if mark[0] == "{" else -1
            if not depth:
                yield text[slice(start, mark.end())]


def sort_key(numbered):
    """Equal times keep their order only within a batch. This takes the worst case."""
    number, text = numbered
    return float(re.search(r'"ts":([^,}]*)', text)[1]), -(number // BATCH)


class Compass:
    def __init__(self, path):
        self.slices, self.markers, self.arrows = defaultdict(list), [], []
        self.counters, self.stacks, self.sources = defaultdict(list), defaultdict(list), {}
        for _, text in sorted(enumerate(cut_out(Path(path).read_bytes())), key=sort_key):
            event = json.loads(text)
            assert 0 < event["tid"] < 2**31 and isinstance(event.get("args", {}), dict)
            self.read(event, int(event["ts"] * 1000), (event["pid"], event["tid"]))
        assert not any(self.stacks.values())

    def read(self, event, time, row):
        stack, phase = self.stacks[row], event["ph"]
        if phase == "B":
            stack.append([event["name"], time, None, len(stack)])
            self.slices[row].append(stack[-1])
        elif phase == "E":
            assert "name" not in event
            stack.pop()[2] = time
        elif phase == "i":
            self.markers.append((event["name"], time))
        elif phase == "C":
            for key, value in event["args"].items():
                totals = self.counters[event["name"], key, row]
                totals.append(int(float(value)) + (totals[-1] if totals else 0))
        elif phase == "s":
            self.sources[event["cat"], event["id"]] = stack[-1][0], time
        elif phase == "f":
            self.arrows.append((*self.sources.pop((event["cat"], event["id"])), stack[-1][0], time))
        else:
            assert phase == "M"  # It misreads X, b and e, and shows no marker for I.

    def row(self, name):
        """A row is labelled by its pid as that is written, and by no thread_name."""
        (found,) = (own for (pid, _), own in self.slices.items() if pid.endswith(f": {name}"))
        return found

    def series(self):
        by_name = {key[:2]: totals for key, totals in self.counters.items()}
        assert len(by_name) == len(self.counters)
        return by_name


def opened(script=None):
    if script:
        play(script)
    wisp("export", "--to", "tracecompass", "-o", "out.json")
    return Compass("out.json")


def test_rows_have_names_and_times_are_exact():
    seen = opened(AWKWARD)
    assert seen.row(ODD_NAME) == [
        ["outer", 1, 2007, 0],
        ["empty", 1, 1, 1],
        ["empty", 1, 1, 1],
        [ODD_NAME, 1, 1001, 1],
        ["open", 86400000000123, 86400000000999, 0],
    ]
    assert seen.row("other") == [["bad\ufffd\0", 1003, 2007, 0]]
    assert seen.markers == [("m", 1001), ("hi", 1001)]
    assert Path("out.json").read_bytes().isascii()


def test_text_cannot_mislead_the_splitter_or_the_sort():
    name = '"}{"ts":0,\\'
    seen = opened(f"0 name t; 5 begin a; 9 text {word(name.encode())}; 9 int ts 0; 11 end; 12 end")
    assert seen.row("t") == [["a", 5, 12, 0], [name, 9, 11, 1]]


def test_spans_that_touch_are_siblings_and_the_last_one_ends():
    seen = opened(["0 name t", *in_turn("a", [5, 0, 5])])
    assert seen.row("t") == [["a", 0, 5, 0], ["a", 5, 5, 0], ["a", 5, 10, 0]]


def test_async_spans_that_overlap_or_change_threads_get_lanes():
    fiber_model.play("1 0 async a 1;2 1 async b 2;3 1 done a 1;4 0 done b 2")
    seen = opened()
    assert (seen.row("async"), seen.row("async #2")) == ([["a", 1, 3, 0]], [["b", 2, 4, 0]])


def test_a_counter_adds_up_to_its_values_whichever_thread_sets_it():
    script = "0 count c 5;1 count c 3;2 thread;2 count c -4;3 leave;4 count c 3;5 gauge c nan"
    assert opened(script).series() == {("c", "value"): [5, 3, -4, 3]}


@pytest.mark.parametrize(
    "values, key, totals",
    [
        ([2, 0.25, 16.667], "thousandths", [2000, 250, 16667]),
        ([1 / 3, 2], "millionths", [333333, 2000000]),
        ([3e-9], "billionths", [3]),
        ([1e7 + 0.25, 1e300, -1e300], "value", [10**7, 2**52, -(2**52)]),
    ],
)
def test_fractions_get_a_smaller_unit(values, key, totals):
    assert opened([f"1 gauge c {value}" for value in values]).series() == {("c", key): totals}


def test_the_heap_is_one_series_though_another_thread_frees():
    write_heap([(10, 64, 100, "load"), (30, 128, 7, "load")], [(20, 64)])
    assert opened().series() == {("heap: pool", "bytes"): [100, 0, 7]}


@pytest.mark.parametrize(
    "script", [TIED, "0 begin a;0 write x;1 end;2 begin b;2 read x;3 end;4 begin c;4 read x;5 end"]
)
def test_each_arrow_has_a_source_of_its_own(script):
    seen = opened(script)
    wisp("export", "-o", "chrome.json")
    assert len(seen.arrows) > 1 and sorted(seen.arrows) == arrows_in("chrome.json")


def test_equal_times_do_not_swap_between_the_batches_of_its_sort():
    count = BATCH // 2 + 10
    found = opened(["0 name t", *in_turn("a", [0] * count, 7), "9 begin b", "10 end"]).row("t")
    assert len(found) == count + 1 and set(pick(found, 3)) == {(0,)}
    assert {time for row in found[:-1] for time in row[1:3]} == {7}
    assert found[-1] == ["b", 9, 10, 0]


def test_it_is_never_compressed():
    play("0 begin a; 1 end")
    assert ".gz" in wisp("export", "--to", "tracecompass", "-o", "a.json.gz", status=2).stderr
    wisp("export", "--to", "tracecompass")
    assert sorted(os.listdir()) == ["trace.tracecompass.json", "trace.wisp"]
