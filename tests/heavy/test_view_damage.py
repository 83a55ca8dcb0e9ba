"""No file makes the viewer's server crash or hang. This asks its sanitizer build every route."""

import os
import random
from pathlib import Path

import pytest
import spec_reader as spec
import viewing
from damaging import SANITIZERS, made_up_traces, with_changed_events, with_changed_stacks
from graphs import random_tasks
from harness import BUILD, rounds
from probed import of_every_kind
from scenarios import UNEVEN
from scripted import play, random_script

ROUNDS = rounds(9, 120)
COMMANDS = [{"command": name} for name in ("report", "tree", "frames", "path", "heap")] + [
    {"command": "callers", "function": "*"},
    {"command": "tree", "profile": "samples", "from": "3ns"},
    {"command": "frames", "frame": 1},
    {"command": "annotate"},
    {"command": "report", "locks": ""},
]


def ask_about(viewer, row, item):
    place = {"row": row["id"], "depth": item.depth, "start": item.start}
    name = item.name[:200]
    viewer.ask("items", None, rows=row["id"], to=item.start, level=0, **{"from": item.start})
    viewer.ask("search", None, text="a", backwards="", **place)
    for route in "item", "causes", "frames":
        viewer.ask(route, None, **place)
    if row["kind"] == "samples":
        viewer.ask("stack", stack=item.value)
    if row["kind"] == "spans":
        span = viewer.ask("span", None, **place)
        viewer.ask("longest", group=name, to=item.end, **{"from": item.start})
        viewer.ask("source", None, file=span.get("file"), first=1, last=9)
        viewer.ask("search", group=name, **place)
        viewer.ask("kind", group=name, duration=5)
        viewer.ask("run", None, command="report", explain=name, at=f"{item.start}ns")


def survive(data, dice):
    Path("trace.wisp").write_bytes(data)
    environment = {**os.environ, **SANITIZERS}
    with viewing.Viewer(env=environment) as viewer:
        for row in viewer.ask("trace")["rows"]:
            items = viewer.items(row, 0, row["to_ns"], max(row["to_ns"].bit_length() - 8, 0))
            if items:
                ask_about(viewer, row, dice.choice(items))
        viewer.ask("count", text="a")
        for command in COMMANDS:
            viewer.ask("run", None, **command)


@pytest.fixture(autouse=True)
def sanitized_viewer(monkeypatch):
    monkeypatch.setattr(viewing, "WISP", BUILD / "sanitize/wisp")


def test_changed_events():
    play(random_tasks(1)[0] + random_script(7, 300)[0] + UNEVEN)
    dice = random.Random(0)
    for data in with_changed_events(Path("trace.wisp").read_bytes(), dice, ROUNDS):
        survive(data, dice)


def test_a_command_that_needs_more_stack_than_civetweb_gives():
    play("0 frame;1 frame;2 item 1;3 float x 0.5;3 note n;4 end;5 frame")
    little_fake_stack = "min_uar_stack_size_log=16:max_uar_stack_size_log=16"
    with viewing.Viewer(env={**os.environ, "ASAN_OPTIONS": little_fake_stack}) as viewer:
        for _ in range(40):
            assert viewer.ask("run", command="frames", frame=1)["calls"][0]["name"] == "item 1"


def test_a_cut_file():
    whole, dice = of_every_kind(), random.Random(0)
    for chunk in spec.chunks(whole):
        survive(whole[: chunk.offset + chunk.size // 2], dice)


def test_changed_stacks_samples_and_switches():
    dice = random.Random(0)
    for data in with_changed_stacks(dice, ROUNDS // 3):
        survive(data, dice)


def test_made_up_events():
    dice = random.Random(0)
    for data in made_up_traces(dice, ROUNDS):
        survive(data, dice)
