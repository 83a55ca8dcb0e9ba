"""Start, stop, pause, resume and categories."""

import os
import random
from pathlib import Path

import pytest
from harness import WISP, events, outline, program, run, spans, wisp_json

OK, INVALID, RECORDING, STOPPED, OUTPUT = range(5)


def script(words, under=None):
    """Runs the script program, and returns the results of its control calls."""
    launcher = [WISP, "record", "--"] if under == "record" else []
    env = {"WISP_OUT": "trace.wisp"} if under == "environment" else {}
    result = run(*launcher, program("script"), *words.split(), env=env)
    return [int(word) for word in result.stdout.split()]


def test_each_start_makes_its_own_trace():
    words = "mark start=a name=kept mark=io stop mark start=b mark=net stop mark start mark=io"
    assert script(words) == [OK] * 5
    assert [outline(path) for path in ("a", "b", "trace.wisp")] == [
        "mark:io",
        "mark:net",
        "mark:io",
    ]
    assert events("b")[0]["thread"] == "kept"


@pytest.mark.parametrize("under", ["environment", "record"])
def test_start_joins_the_recording_from_outside(under):
    words = "mark=io start=a mark=net stop mark start=b mark=io stop mark"
    assert script(words, under) == [OK] * 4
    assert os.listdir() == ["trace.wisp"]
    assert outline() == "mark:io mark:net mark:io"


@pytest.mark.parametrize("under", [None, "environment", "record"])
@pytest.mark.parametrize(
    "words, expected",
    [
        ("start mark=io pause pause mark resume mark=io resume pause mark", "mark:io mark:io"),
        ("option-paused start mark resume mark=io", "mark:io"),
        ("option-categories=io start mark mark=io", "mark:io"),
        ("categories=io start stop start mark mark=io", "mark:io"),
        ("start pause stop start mark=io", "mark:io"),
        ("option-categories=net start stop start mark=io", "mark:io"),
        ("start scope=io pause scope arg } arg } scope resume arg }", "io{ arg:at }"),
    ],
)
def test_switches(words, expected, under):
    assert set(script(words, under)) == {OK}
    assert outline() == expected


def test_error_codes():
    assert script("stop pause resume") == [STOPPED] * 3
    assert script("start start stop stop pause") == [OK, RECORDING, OK, STOPPED, STOPPED]
    assert script("start=missing/a pause start") == [OUTPUT, STOPPED, OK]
    assert script(f"option-limit=1 start categories={'x' * 1000}") == [INVALID] * 2


@pytest.mark.parametrize(
    "chosen, expected",
    [
        ("", [1, 1]),
        ("net", [1, 0]),
        ("NET,Io", [1, 1]),
        ("n*", [1, 0]),
        ("ne", [0, 0]),
        ("*,-io", [1, 0]),
        ("-net", [0, 1]),
        ("io,-*,net", [1, 0]),
    ],
)
def test_category_lists(chosen, expected):
    words = f"start mark=net mark=io categories={chosen} enabled=net enabled=io"
    assert script(words) == [OK, OK, *expected]


def random_script(rng):
    """A script, and the (kind, name, depth) of each event that it should leave."""
    words, expected, stack = ["start"], [], []  # The stack has None for a skipped span.
    running, paused, chosen = True, False, "*"
    while len(words) < 3000 or stack:
        action = rng.choices(["begin", "end", "detail", "mark", "switch"], [5, 5, 3, 1, 3])[0]
        name = rng.choice(["net", "io"])
        is_on = running and not paused and chosen in ("*", name)
        depth = sum(span is not None for span in stack)
        if action == "begin" and len(words) < 3000:
            words.append(rng.choice(["scope", "scopef", "begin", "beginf", "plain"]) + "=" + name)
            stack.append(name if is_on else None)
            expected += [("begin", name, depth)] * is_on
        elif action == "end" and stack:
            words.append("}")
            name = stack.pop()
            expected += [("end", name, depth - 1)] * bool(name)
        elif action == "detail":
            words.append(rng.choice(["arg", "note"]))
            if stack and stack[-1]:
                expected.append((words[-1], "at" if words[-1] == "arg" else str(len(words)), depth))
        elif action == "mark":
            words.append("mark=" + name)
            expected += [("mark", name, depth)] * is_on
        elif action == "switch" and not running:
            words.append("start")
            running, paused = True, False
        elif action == "switch":
            word = rng.choices(["pause", "resume", "categories", "stop"], [2, 4, 4, 1])[0]
            if word == "categories":
                chosen = rng.choice(["*", "net", "io"])
                word += "=" + chosen
            elif word == "stop":
                recorded = list(enumerate(filter(None, stack)))
                expected += [("end", span, level) for level, span in reversed(recorded)]
                running, stack = False, [None] * len(stack)
            else:
                paused = word == "pause"
            words.append(word)
    return words, expected


@pytest.mark.parametrize("seed", range(10))
def test_random_switching_inside_open_spans_matches_a_model(seed):
    words, expected = random_script(random.Random(seed))
    assert set(script(" ".join(words), "environment")) == {OK}
    assert [(e["kind"], e["name"], e["depth"]) for e in events()] == expected


def test_spans_open_at_a_stop_are_marked_and_end_nothing_later():
    script("start=a scope=io begin=io stop start=b scope } } scope } } scope }")
    assert (spans("a")["io"]["count"], spans("a")["io"]["open"]) == (2, 2)
    assert outline("b") == "net{ } net{ } net{ }"


@pytest.mark.parametrize(
    "output, env", [("file", {}), ("sink", {}), ("file", {"WISP_OUT": "0.wisp"})]
)
def test_switching_from_another_thread_never_pairs_wrongly(output, env):
    run(program("switching"), output, env=env)
    checked = 0
    for path in Path().glob("*.wisp"):
        report = wisp_json("report", path)
        assert (report["lost"], report["problems"]) == (0, [])
        stacks = {}
        for event in events(path):
            stack = stacks.setdefault(event["tid"], [])
            if event["kind"] == "begin":
                assert not stack or stack[-1] > event["name"]  # outer, middle, inner
                stack.append(event["name"])
            elif event["kind"] == "end":
                stack.pop()
            else:
                assert event["value"] == stack[-1]
                checked += 1
    assert checked
