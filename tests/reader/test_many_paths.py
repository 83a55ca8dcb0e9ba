"""Profiles of more call paths than are held at once lose no call and no time."""

import re
import xml.etree.ElementTree as xml
from collections import Counter

import pytest
from exported import SVG, folded
from harness import pick, report, wisp, wisp_json
from scripted import many_paths, play

SPANS = 300_000  # Nearly each has a path of its own. No command holds more than 2**18.


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """The trace, and the self time of each path."""
    lines, own = many_paths(SPANS)
    assert len(own) > 2**18
    path = tmp_path_factory.mktemp("many") / "trace.wisp"
    play(lines, path)
    return path, own


def totals_of(own, levels):
    totals = Counter()
    for stack, amount in own.items():
        totals[tuple(stack.split(";", levels)[:levels])] += amount
    for stack, amount in list(totals.items()):
        for depth in range(len(stack)):
            totals[stack[:depth]] += amount
    return totals


def test_folded_stacks_add_up(many):
    path, own = many
    lines = wisp("export", path, "--to", "folded", "-o", "-").stdout.splitlines()
    found = Counter()
    for stack, amount in map(str.split, lines):
        found[stack] += int(amount)
    assert len(lines) > len(own), "it came in one piece"
    assert found == own


def test_callgrind_has_the_figures_of_a_report(many):
    text = wisp("export", many[0], "--to", "callgrind", "-o", "-").stdout
    names = dict(re.findall(r"fn=\((\d+)\) (.*)", text))
    calls, total, own = Counter(), Counter(), Counter()
    for alias, cost in re.findall(r"^fn=\((\d+)\).*\n\d+ (\d+)", text, re.M):
        own[names[alias]] += int(cost)
    for alias, count, cost in re.findall(r"cfn=\((\d+)\).*\ncalls=(\d+) .*\n\d+ (\d+)", text):
        calls[names[alias]] += int(count)
        total[names[alias]] += int(cost)
    assert {(name, calls[name], total[name], own[name]) for name in calls} == set(report(many[0]))
    assert re.findall(r"(?:summary|totals): (\d+)", text) == [str(total["main"])] * 2


def test_a_flame_graph_has_exact_boxes_and_the_largest(many):
    path, own = many
    wisp("export", path, "-o", "out.svg")
    picture, stack, found = xml.parse("out.svg"), [], {}
    for box in picture.iterfind(f".//{SVG}svg[@data-amount]"):
        stack[int(box.get("y")) // 18 :] = [box.find(SVG + "text").text]
        found[tuple(stack[1:])] = int(box.get("data-amount"))
    totals = totals_of(own, 6)
    assert all(amount == totals[stack] for stack, amount in found.items() if len(stack) <= 6)
    assert {stack for stack in totals if len(stack) <= 4} < set(found) and len(found) == 10_000
    assert "left out" in picture.find(f"{SVG}text[@id='status']").text


def test_a_cut_tree_is_the_top_of_the_whole_one(many):
    path, own = many
    totals, stack, found = totals_of(own, 5), [], {}
    for row in wisp_json("tree", path, "-j1", "--min-percent", "0.1")["tree"]:
        stack[row["depth"] :] = [row["name"]]
        found[tuple(stack)] = row["total_ns"]
        assert row["self_ns"] == own[";".join(stack)]
    assert found == {key: ns for key, ns in totals.items() if key and ns >= totals[()] / 1000}
    assert "Rows under 0.1%" in wisp("tree", path, "-j1", "--min-percent", "0.1").stdout


def test_a_tree_with_a_tiny_cut_loses_no_row(many):
    path, own = many
    rows = wisp("tree", path, "-j1", "--min-time", "1ns", "--depth", "6", "--csv").stdout
    assert rows.count("\n") == len(totals_of(own, 6))


def test_callers_have_the_figures_of_a_report(many):
    found = wisp_json("callers", "*", many[0], "-j1")
    expected = report(many[0])
    assert set(pick(found["functions"], "name", "count", "total_ns", "self_ns")) == set(expected)
    assert sum(row["count"] for row in found["callers"]) == SPANS + 2


def test_reading_in_order_clips_hidden_waits_to_the_range():
    play("0 begin a;0 int n 1;10 await w 1;50 end;60 end")
    options = "--no-waits", "--from", "40ns"
    assert folded(*options, "--arg", "n") == folded(*options) == {"a": 10}
