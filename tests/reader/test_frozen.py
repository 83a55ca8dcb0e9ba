"""A trace of format version 1 reads the same for ever. CONTRIBUTING.md has the rules."""

import copy
import hashlib
import json
import re
import shlex
from collections import Counter
from pathlib import Path

import pytest
import spec_reader as spec
from format_parts import parts_of
from harness import ROOT, wisp

FROZEN = ROOT / "tests" / "frozen"
NAMES = """attached board-dump board-named board-stream budget calls cycles everything faults full
    gaps heap heap-sampled imported killed lacking marking packed parallel probed rare ring
    snapshot timer written""".split()


def numbered(title, *numbers):
    return {f"{title} {number}" for number in numbers}


# All that the format's page lists, apart from the kinds of event, which are read from its tables.
PARTS = {
    *numbered("clock", *range(5)),
    *numbered("first block at", 192, 4096),
    *numbered("file flag", 1, 2, 4),
    *numbered("gap", 1, 2, 4, 8, 16, 32, 64, 128, 256),
    *numbered("chunk flag", 1, 2),
    *numbered("contents", 1, 2, *(1 << kind for kind in spec.LACKABLE)),
    *numbered("value", *range(10)),
    *numbered("site flag", 1, 2, 4, 8, 16, 32, 64, 128, 2048, 4096, 8192, 16384, 32768),
    *numbered("end reason", 1, 2, 3),
    *numbered("process end", 1, 2, 3),
    *numbered("off core", 0, 1, 2),
    *("given rate", "rate from pairs", "losses in the header", "repeated header", "wrapped ring"),
    *("live chunk", "sealed chunk", "folded chunk", "chunk twice", "second process"),
    *("chunk in a slot", "chunk outside a slot", "labels in a slot", "labels outside a slot"),
    *("short begin", "short end", "long event", "long event with a second word"),
    *("board's slot", "site that is an address", "failed realloc", "inlined frame"),
    *("half-marked slot", "columns of blocks"),
}


def documented_events():
    page = (ROOT / "docs/reference/format.md").read_text()
    for chunk, text in re.findall(r"^### In an? (\w+)(.*?)(?=^#)", page, re.M | re.S):
        for first, last in re.findall(r"^\| (\d+)(?: to (\d+))? \|", text, re.M):
            yield from numbered(f"{chunk} event", *range(int(first), int(last or first) + 1))


def test_the_traces_hold_all_of_the_format():
    held = set().union(*(parts_of(path.read_bytes()) for path in FROZEN.glob("*.wisp")))
    assert held == PARTS | set(documented_events())


def test_every_trace_is_read():
    assert sorted(path.stem for path in FROZEN.glob("*.wisp")) == sorted(NAMES)


def as_frozen(answer, frozen):
    """The answer in the frozen one's shape, less the keys, columns and kinds that came later."""
    kept = {key: answer[key] for key in frozen if key in answer}
    for key, table in frozen.items():
        if key in kept and isinstance(table, list):
            columns, *rows = table
            kinds = {row[columns.index("kind")] for row in rows} if "kind" in columns else None
            found = [row for row in kept[key] if not kinds or row.get("kind") in kinds]
            kept[key] = [columns, *([row.get(c, "(gone)") for c in columns] for row in found)]
    return kept


def loosely(key, value):
    """Percentiles are within 1% of the truth, so two releases may differ by twice that."""
    if isinstance(value, list):
        return [value[0], *([loosely(*cell) for cell in zip(value[0], row)] for row in value[1:])]
    if re.fullmatch(r"p\d+_ns", key) and value:
        return pytest.approx(value, rel=0.021)
    return pytest.approx(value) if isinstance(value, float) else value


def check(answer, frozen, question=""):
    assert as_frozen(answer, frozen) == {k: loosely(k, v) for k, v in frozen.items()}, question


def load(name):
    return json.loads((FROZEN / f"{name}.json").read_text(encoding="utf-8"))


def ask(question):
    result = wisp(*shlex.split(question), "--json")
    assert not re.search("damage|does not know", result.stderr)
    return json.loads(result.stdout)


@pytest.mark.parametrize("name", NAMES)
def test_it_reads_as_it_always_did(name):
    data, frozen = (FROZEN / f"{name}.wisp").read_bytes(), load(name)
    assert spec.number(data, 8) == 1 and hashlib.sha256(data).hexdigest() == frozen["sha256"]
    Path("trace.wisp").write_bytes(data)
    for question, answer in frozen["answers"].items():
        check(ask(question), answer, question)


@pytest.mark.parametrize(
    "name", sorted(set(NAMES) - {"rare", "board-dump", "attached", "faults", "cycles"})
)
def test_the_second_reader_finds_as_many_events(name):
    """Those left out have no thread chunks, or ones whose own counts do not apply."""
    found = spec.chunks((FROZEN / f"{name}.wisp").read_bytes())
    events = [e for c in found if c.kind == spec.THREAD for e in spec.raw_events(c.events)]
    counted = sum(kind < spec.DEPTH or spec.OVERHEAD < kind < spec.ON_FIBER for kind, *_ in events)
    assert counted == load(name)["answers"]["info"]["events"] > 0


@pytest.mark.parametrize("name", ["full", "ring", "snapshot"])
def test_the_tree_of_a_trace_with_losses_adds_up_to_its_report(name):
    path, own = shlex.quote(str(FROZEN / f"{name}.wisp")), Counter()
    for row in ask(f"tree {path}")["tree"]:
        own[row["name"]] += row["self_ns"] * (row["category"] != "fiber")
    rows = ask(f"report {path}")["spans"]
    assert own == Counter({row["name"]: row["self_ns"] for row in rows})


def test_each_gap_is_told_and_outlasts_a_pack():
    told = wisp("pack", FROZEN / "gaps.wisp", "-o", "trace.wisp", "--plain").stderr
    warnings = wisp("report").stderr.splitlines()
    assert len(warnings) == 6 and all(line in told for line in warnings)
    assert "/bin/helper was not recorded: it is linked statically" in warnings[0]


def test_an_answer_may_only_grow():
    frozen = load("rare")["answers"]["events"]
    today = ask(f"events {shlex.quote(str(FROZEN / 'rare.wisp'))}")
    grown = {**today, "new": 1, "events": [{**row, "new": 1} for row in today["events"]]}
    grown["events"].insert(1, {"kind": "new"})
    check(grown, frozen)
    for harm in (
        lambda answer: answer.pop("lost"),
        lambda answer: answer["events"].pop(),
        lambda answer: answer["events"].reverse(),
        lambda answer: answer["events"].append(answer["events"][0]),
        lambda answer: answer["events"][0].pop("value"),
        lambda answer: answer["events"][0].update(time_ns=today["events"][0]["time_ns"] + 1),
    ):
        harm(harmed := copy.deepcopy(today))
        with pytest.raises(AssertionError):
            check(harmed, frozen)
