"""Random fibers, async spans and waits on several threads, against fiber_model.py."""

import json
from collections import Counter, defaultdict
from itertools import zip_longest
from pathlib import Path
from pprint import pformat

import pytest
import spec_reader
from fiber_model import SUSPENDED, Model, name_of, play
from harness import events, report, ring_json, rounds, wisp, wisp_json

TIMES = ("count", "total_ns", "self_ns", "waiting_ns", "suspended_ns", "running_ns")
CASES = [dict(seed=seed, steps=1500, ids=1 + seed % 7) for seed in range(rounds(6, 60))]
CASES += [dict(seed=99, steps=20_000, padding=3000)]  # Many chunks.


@pytest.fixture(scope="module", params=CASES, ids=lambda case: str(case["seed"]))
def recorded(request, tmp_path_factory):
    model, path = Model(**request.param), tmp_path_factory.mktemp("model") / "trace.wisp"
    play(model.lines, path)
    return model, path


@pytest.fixture
def model(recorded):
    Path("trace.wisp").symlink_to(recorded[1])
    return recorded[0]


@pytest.fixture(params=[(), ("--no-waits",)], ids=["all", "no-waits"])
def hiding(request):
    return request.param


def assert_same(found, expected):
    """pytest can take many minutes to show how such long values differ."""
    if found != expected:
        pairs = zip_longest(*(pformat(value).splitlines() for value in (found, expected)))
        pytest.fail(f"found and expected: {next(pair for pair in pairs if pair[0] != pair[1])}")


def is_wait(kind, thing):
    return kind == "wake" or getattr(thing, "kind", None) == "wait"


def by_track(rows, end):
    """Times differ on a track but for what one step does, so sorting loses little."""
    tracks = defaultdict(list)
    for track, time, kind, name in rows:
        tracks[track].append((time, kind, name[:8]))
    return {
        track: [row for row in rows if row[0] < end] + sorted(row for row in rows if row[0] == end)
        for track, rows in tracks.items()
    }


def expected_events(model, hiding=()):
    """Arguments read no clock, so only their order counts."""
    rows = [
        (track.name, time, kind, name_of(thing))
        for track in model.tracks
        for time, kind, thing in track.events
        if not (hiding and is_wait(kind, thing))
    ]
    return sorted(rows, key=lambda row: row[1])


def test_events(model):
    found = [(e["thread"], e["time_ns"], e["kind"], e["name"]) for e in events()]
    assert [row[1] for row in found] == sorted(row[1] for row in found)
    expected = expected_events(model)
    timed = [[row for row in rows if row[2] != "arg"] for rows in (found, expected)]
    assert_same(by_track(timed[0], model.now), by_track(timed[1], model.now))
    args = [Counter(row[::3] for row in rows if row[2] == "arg") for rows in (found, expected)]
    assert args[0] == args[1]


def test_events_without_waits(model):
    kinds = ("begin", "end", "wake", "mark", "counter")
    found = [(e["thread"], e["time_ns"], e["kind"], e["name"]) for e in events("--no-waits")]
    expected = expected_events(model, hiding=True)
    assert_same(*(sorted(row for row in rows if row[2] in kinds) for rows in (found, expected)))


def test_report(model, hiding):
    expected = defaultdict(Counter)
    for span in model.spans:
        if span.kind == "span" or span.kind == "wait" and not hiding:
            row = expected[span.track.name, span.name]
            row.update(count=1, self_ns=span.own)
            if all(outer.name != span.name for outer in span.path[:-1]):
                away = span.time_in("suspension")
                row.update(total_ns=span.total, waiting_ns=span.waiting)
                row.update(suspended_ns=away, running_ns=span.total - away)
    found = defaultdict(Counter)
    for thread, name, *times in report("--by", "thread", *hiding, keys=("thread", "name", *TIMES)):
        found[thread, name].update({key: time or 0 for key, time in zip(TIMES, times)})
    assert {key: +row for key, row in found.items()} == {k: +row for k, row in expected.items()}


def test_tree(model):
    expected = defaultdict(Counter)
    for span in model.spans:
        row = expected[tuple(map(name_of, span.path))]
        row.update(count=1, total_ns=span.total, self_ns=span.own)
    found, path = {}, ()
    for row in wisp_json("tree")["tree"]:
        path = (*path[: row["depth"]], row["name"])
        found[path] = {key: row[key] for key in TIMES[:3]}
    assert_same(found, {path: dict(row) for path, row in expected.items()})


def test_hidden_waits_take_their_time_out_of_the_tree(model):
    rows = wisp_json("tree", "--no-waits")["tree"]
    work = sum(span.own for span in model.spans if span.kind != "wait")
    assert not {"v", "w"} & {row["name"] for row in rows}
    assert sum(row["total_ns"] for row in rows if not row["depth"]) == work


@pytest.mark.parametrize(
    "command", ["tree --calls", "tree --bottom-up", "callers a", "report --slowest 50", "info"]
)
def test_no_command_shows_hidden_waits(model, command):
    text = wisp(*command.split(), "--no-waits", "--json").stdout
    assert '"v"' not in text and '"w"' not in text


@pytest.mark.parametrize("command", ["report", "report --by thread", "tree", "info"])
def test_one_worker_or_four(model, command, hiding):
    one, four = (wisp_json(*command.split(), *hiding, jobs) for jobs in ("-j1", "-j4"))
    assert_same(one, four)


def check_chrome(text):
    """Returns how often each name begins."""
    stacks, latest, begun = defaultdict(list), {}, Counter()
    for event in json.loads(text)["traceEvents"]:
        if event["ph"] == "M":
            continue
        track = event["pid"], event.get("tid")
        assert event["ts"] >= latest.get(track, 0)
        latest[track] = event["ts"]
        stack = stacks[event["ph"].islower() and repr(event.get("id2", event.get("id"))) or track]
        if event["ph"] in "BbX":
            begun[event["name"]] += 1
        if event["ph"] in "Bb":
            stack.append(event)
        elif event["ph"] in "Ee":
            stack.pop()
    assert not any(stacks.values())
    return begun


def test_chrome(model, hiding):
    begun = check_chrome(wisp("export", "--to", "chrome", "-o", "-", *hiding).stdout)
    assert begun == Counter(name_of(s) for s in model.spans if not (hiding and s.kind == "wait"))


def test_json_at_exit():
    model = Model(5, 3000)
    play(model.lines, "trace.json")
    assert check_chrome(Path("trace.json").read_text()) == Counter(map(name_of, model.spans))


def test_the_format_page_is_enough():
    model = Model(3, 3000)
    play(model.lines)
    tracks, _, lost = spec_reader.read(Path("trace.wisp").read_bytes())
    found = [e[:3] for events in tracks.values() for e in events if e.kind == "begin"]
    spans = [span for span in model.spans if span.kind in ("span", "wait")]
    assert sorted(found) == [(span.start, "begin", span.name) for span in spans] and not lost


@pytest.mark.parametrize("seed", range(rounds(6, 60)))
def test_a_ring_shows_only_what_happened(seed):
    model = Model(seed, 12_000, threads=1 + seed % 3, padding=300)
    play(model.lines, "trace.wisp", 128 << 10)
    answer = ring_json("events")
    assert answer["lost"] and ring_json("report")["problems"] == []
    ends = {(s.end, s.name) for s in model.spans if s.kind in ("span", "wait")}
    for event in answer["events"]:
        if event["kind"] == "end" and event["name"] in "abcdvw" and not event["remark"]:
            assert (event["time_ns"], event["name"]) in ends
    assert SUSPENDED in {event["name"] for event in answer["events"]}
