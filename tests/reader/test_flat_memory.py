"""Flows that outgrow memory go to a temporary file, and the answers stay right."""

import json
import os
import re
import resource

import pytest
from harness import WISP, program, refusal, run, wisp, wisp_json


def record(shape, count):
    """Records a shape of programs/many_flows.c."""
    run(program("many_flows"), "trace.wisp", shape, count)


def peak(*arguments):
    """A command's most memory in MiB, and its output."""
    done = run("/usr/bin/time", "-f", "%M", "-o", "peak", WISP, *arguments)
    with open("peak") as file:
        return int(file.read()) / 1024, done.stdout


def duration(task):
    return 1 + task * task % 89


def longest_chain(count):
    lengths = [0, duration(1)]
    for task in range(2, count + 1):
        lengths.append(duration(task) + max(lengths[task - 2], lengths[task // 2]))
    return max(lengths)


@pytest.mark.parametrize("format", ["perfetto", "chrome"])
def test_an_export_is_flat_in_its_messages(format):
    peaks = []
    for count in 250_000, 750_000:
        record("messages", count)
        peaks.append(peak("export", "--to", format, "-o", os.devnull)[0])
    assert peaks[1] < min(1.15 * peaks[0], 128)


def test_arrows_that_were_on_disk_join_the_right_spans():
    count = 160_000
    record("tasks", count)
    wisp("export", "-o", "trace.json")
    tip = re.compile(r'"ph":"([sf])","ts":(\d+)\.(\d{3}).*"name":"(\w+)".*"id":(\d+)')
    tails, arrows = {}, []
    with open("trace.json") as file:
        for phase, us, ns, name, number in tip.findall(file.read()):
            if phase == "s":
                tails[number] = int(us + ns)
            else:
                arrows.append((name, tails.pop(number), int(us + ns)))
    assert not tails
    assert arrows == [
        (name, 100 * source + duration(source), 100 * task)
        for task in range(1, count + 1)
        for name, source in (("near", task - 2), ("far", task // 2))
        if source > 0
    ]


def test_a_path_is_flat_in_its_tasks():
    peaks = []
    for count in 700_000, 1_400_000:
        record("tasks", count)
        most, text = peak("path", "--top", "1", "--json")
        answer = json.loads(text)
        assert answer["length_ns"] == answer["names"][0]["duration_ns"] == longest_chain(count)
        assert answer["work_ns"] == sum(map(duration, range(1, count + 1)))
        assert (answer["edges"], answer["unmatched_reads"]) == (2 * count - 3, 3)
        peaks.append(most)
    assert peaks[1] < min(1.15 * peaks[0], 380)


@pytest.mark.parametrize("command", ["path", "export -o out.json", "export -o out.pftrace"])
def test_a_temporary_folder_that_is_full_or_missing_is_told(command):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    record("tasks", 2_000_000 if command == "path" else 200_000)
    os.mkdir("scratch")
    said = refusal(*command.split(), env={"TMPDIR": "scratch"}, preexec_fn=limit_files)
    assert "cannot write a temporary file in scratch, " in said and "File too large" in said
    assert "set TMPDIR" in refusal(*command.split(), env={"TMPDIR": "missing"})
    assert sorted(os.listdir()) == ["scratch", "trace.wisp"] and not os.listdir("scratch")


def test_what_fits_in_memory_needs_no_temporary_folder():
    record("tasks", 1000)
    wisp("export", "-o", "out.json", env={"TMPDIR": "missing"})
    answer = json.loads(wisp("path", "--json", env={"TMPDIR": "missing"}).stdout)
    assert answer == wisp_json("path") and answer["length_ns"] == longest_chain(1000)


def test_the_steps_of_a_long_path_go_to_disk_too():
    record("chain", 2_000_000)
    most, text = peak("path", "--top", "1", "--json")
    assert json.loads(text)["names"][0]["steps"] == 2_000_000 and most < 330


@pytest.mark.parametrize("format", ["chrome", "tracecompass"])
def test_fibers_beyond_those_that_are_cached_keep_their_rows(format):
    count = 5000
    record("fibers", count)
    events = json.loads(wisp("export", "--to", format, "-o", "-").stdout)["traceEvents"]
    labels = [event for event in events if event.get("name") == "thread_name"]
    rows = {(label["pid"], label["tid"]): label["args"]["name"] for label in labels}
    begins = [event for event in events if event["ph"] == "B"]
    names = [f"fiber {number}" for number in range(1, count + 1)]
    assert len(rows) == len(labels)
    assert [rows[e["pid"], e["tid"]] for e in begins if e["name"] == "job"] == names
    assert [e["name"] for e in begins if e["name"].startswith("fiber ")] == names
