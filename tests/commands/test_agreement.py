"""Every command, export and route agrees with a model of the docs, under every filter.

A failure names the filter, and leaves its trace in the test's folder as trace.wisp."""

import gzip
import json
import random
import re
import zlib
from collections import Counter, defaultdict
from functools import cache, partial
from itertools import product
from pathlib import Path
from urllib.parse import urlencode

import pytest
from exported import fields_of
from harness import pick, rounds, wisp
from query_model import Answers, Filter, add_up
from random_traces import RandomTrace, Shape
from spec_reader import numbers
from viewing import Viewer

SHAPES = {
    "fibers": Shape(),
    "threads": Shape(fibers=False, depth=2),
    # These have over 512 chunks, and a thread with megabytes, so a reader seeks and shards.
    "chunks": Shape(1700, chunk_events=2, depth=3, root_text=True, padding=2000),
    "shards": Shape(1700, chunk_events=2, depth=2, padding=8000, fibers=False),
    "deep": Shape(500, chunk_events=8, depth=62, root_text=True),
    "ring": Shape(chunk_events=10, depth=3, root_text=True, loss="ring"),
    "gaps": Shape(chunk_events=6, depth=2, loss="gaps"),
}
# The model does not say what a loss leaves of a fiber, so here the commands judge each other.
UNMODELLED = {
    "fibers_in_ring": Shape(1400, chunk_events=2, depth=2, loss="ring", loses_fibers=True),
    "fibers_with_gaps": Shape(1400, chunk_events=4, depth=2, loss="gaps", loses_fibers=True),
}
CHOICES = {
    "threads": [("t1",), ("t3", "async"), ("fiber*",), ("103", "gpu"), ("t*",)],
    "names": [("a",), ("level1", "c"), ("job 1", "lock"), ("job %d", "b"), ("t*", "queue", "o*")],
    "categories": ["io", "*,-io", "default,net", "fiber,net"],
    "args": [("size",), ("size>=1",), ("path=*.c",), ("size!=0", "size<2"), ("path!=x.c",)],
    "no_waits": [True],
}


def any_range(dice, trace):
    """Half of the ends are the very time of an event."""
    times = sorted(time for span in trace.spans for time in (span.start, span.end))
    first = dice.randrange(len(times) - 1)
    last = min(first + dice.choice([1, 20, 400]), len(times) - 1)
    start, end = times[first] - dice.randrange(2), times[last] + 1 + dice.randrange(-1, 1)
    end = max(end, start + 1)
    return dice.choice([dict(start=start), dict(end=end), *[dict(start=start, end=end)] * 4])


def filters_for(dice, trace):
    """No filter, then each alone, then combinations."""
    middle = trace.now // 2
    yield from (Filter(), Filter(start=middle, end=middle + 100_000))
    yield Filter(names=("level1", "a"), start=middle, end=middle + 100_000)
    yield from (Filter(**{key: dice.choice(values)}) for key, values in CHOICES.items())
    for _ in range(rounds(4, 20)):
        chosen = {key: dice.choice(CHOICES[key]) for key in dice.sample([*CHOICES], 2)}
        chosen = dict(list(chosen.items())[: dice.randrange(3)])
        has_range = len(chosen) < 2 or dice.random() < 0.5
        yield Filter(**chosen, **(any_range(dice, trace) if has_range else {}))


@cache
def made(shape, seed):
    trace = RandomTrace(f"{shape} {seed}", (SHAPES | UNMODELLED)[shape])
    filters = filters_for(random.Random(f"filters {shape} {seed}"), trace)
    return trace.as_bytes(), [Answers(trace, filter) for filter in filters]


def seeded(shapes):
    return [f"{shape}-{seed}" for shape in shapes for seed in range(rounds(1, 6))]


@pytest.fixture(params=seeded(SHAPES))
def cases(request, clean_place):
    """Writes a trace, and gives the right answers under each of several filters."""
    data, answers = made(*request.param.split("-"))
    Path("trace.wisp").write_bytes(data)
    return answers


def words(options):
    return [f"--{key}={value}" if value else f"--{key}" for key, value in options]


class Disagreement(Exception):
    pass


def same(found, wanted, right, what):
    """Compares two mappings, and shows a few of the differences."""
    wrong = [key for key in {**wanted, **found} if found.get(key) != wanted.get(key)]
    lines = [f"  {key}: {found.get(key)}, but should be {wanted.get(key)}" for key in wrong[:3]]
    if wrong:
        title = " ".join([what, *words(right.filter.options()), f"has {len(wrong)} wrong:"])
        raise Disagreement("\n".join([title, *lines]))


def check_all(cases, *checks):
    """Goes on after a disagreement, so that one fault does not hide the next."""
    faults = []
    for right, check in product(cases, checks):
        try:
            check(right)
        except Disagreement as fault:
            faults.append(str(fault))
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)


def on_command_line(right, command, *operands, **options):
    """Gives a command's JSON, or None if it refuses."""
    options = [*options.items(), *right.filter.options()]
    result = wisp(command, "--json", *words(options), *operands, status=None)
    assert result.returncode in (0, 2), result.stderr
    if result.returncode:
        return None
    assert right.trace.lost or not result.stderr
    return json.loads(result.stdout)


def in_viewer(viewer):
    def ask(right, command, *function, **options):
        pairs = [("command", command), *options.items(), *right.filter.options()]
        pairs += [("function", name) for name in function]
        answer = viewer.get(f"{viewer.parts.path}api/run?{urlencode(pairs)}")
        assert answer.status in (200, 400), answer.body
        if answer.status != 200:
            return None
        return {key: value for key, value in json.loads(answer.body).items() if key != "warnings"}

    return ask


def check_losses(answer, right, what):
    found = {key: answer[key] for key in ("lost", "damaged")}
    same(found, {"lost": right.trace.lost, "damaged": False}, right, what)


def keyed(pairs):
    pairs = list(pairs)
    assert len(dict(pairs)) == len(pairs), "a row comes twice"
    return dict(pairs)


def amounts(row, *more):
    return tuple(row[key] for key in ("count", "total_ns", "self_ns", *more))


def with_paths(rows):
    path = ()
    for row in rows:
        path = (*path[: row["depth"]], row["name"])
        yield path, row


def check_report(right, ask=on_command_line, **options):
    answer, what = ask(right, "report", **options), f"report {options}"
    more = "waiting_ns", "suspended_ns", "max_ns"
    found = keyed(((r.get("thread"), r["name"]), amounts(r, *more)) for r in answer["spans"])
    same(found, right.report("by" in options), right, what)
    counters = Counter(p.site.name for p in right.points if p.kind == "counter")
    same(dict(pick(answer["counters"], "name", "count")), counters, right, what)
    check_losses(answer, right, what)


def check_slowest(right, ask=on_command_line):
    rows = ask(right, "report", slowest=100_000)["slowest"]
    found = Counter(
        (*pick([row], "thread", "name", "duration_ns", "self_ns")[0], *sorted(row["args"].items()))
        for row in rows
    )
    wanted = Counter(
        (s.track.name, s.text, right.duration(s), right.own_time(s), *sorted(s.args.items()))
        for s in (call.span for call in right.own_calls)
    )
    same(found, wanted, right, "report --slowest")


def check_tree(right, ask=on_command_line, **options):
    answer, what = ask(right, "tree", **options), f"tree {options}"
    found = keyed(((r.get("thread"), path), amounts(r)) for path, r in with_paths(answer["tree"]))
    same(found, right.tree("by" in options), right, what)
    check_losses(answer, right, what)


def check_bottom_up(right, ask=on_command_line):
    rows = ask(right, "tree", depth=3, **{"bottom-up": ""})["tree"]
    found = keyed((path[::-1], amounts(row)) for path, row in with_paths(rows))
    wanted = {**right.by_ending(1), **right.by_ending(2), **right.by_ending(3)}
    same(found, {path: row for path, row in wanted.items() if path[0]}, right, "tree --bottom-up")


def check_callers(right, ask=on_command_line):
    names, calls = right.by_ending(1), right.by_ending(2)
    name = max(names, key=names.get, default=("a",))[0]
    answer, what = ask(right, "callers", name), f"callers {name}"
    assert bool(answer) == bool(names), what
    if answer:
        wanted = {
            "functions": {name: names[name,]},
            "callers": {caller: row for (caller, callee), row in calls.items() if callee == name},
            "callees": {callee: row for (caller, callee), row in calls.items() if caller == name},
        }
        for table, rows in wanted.items():
            same(keyed((r["name"], amounts(r)) for r in answer[table]), rows, right, what)


def check_tree_of_calls(right):
    rows = [r for r in on_command_line(right, "tree", calls="")["calls"] if r["kind"] == "call"]
    found = Counter(pick(rows, "thread", "name", "depth", "start_ns", "self_ns", "duration_ns"))
    wanted = Counter(
        (c.span.track.name, c.span.text, len(c.path) - 1, right.times(c.span)[0], c.self_ns)
        + (right.call_duration(c.span),)
        for c in right.calls
    )
    same(found, wanted, right, "tree --calls")


def check_events(right):
    answer = on_command_line(right, "events")
    rows = pick(answer["events"], "thread", "time_ns", "kind", "name", "duration_ns")
    assert [row[1] for row in rows] == sorted(row[1] for row in rows)
    same(Counter(rows), right.events(), right, "events")
    check_losses(answer, right, "events")


def sql_questions(right):
    """Gives queries with their rows. Some have conditions that a table may use to read less."""
    spans, middle = [call.span for call in right.own_calls], right.filter.clip(right.trace.now // 2)
    columns = "thread, name, text, start_ns, end_ns, duration_ns, self_ns, is_wait"
    rows = [
        (s.track.name, s.group, s.text, *right.times(s))
        + (right.duration(s), right.own_time(s), s.is_wait)
        for s in spans
    ]
    sums = add_up((row[1], 1, row[5], row[6]) for row in rows)
    yield f"{columns} FROM spans", rows
    yield f"{columns} FROM spans WHERE name = 'a'", [r for r in rows if r[1] == "a"]
    yield f"{columns} FROM spans WHERE end_ns <= {middle}", [r for r in rows if r[4] <= middle]
    yield f"{columns} FROM spans WHERE start_ns >= {middle}", [r for r in rows if r[3] >= middle]
    yield "count(*) FROM spans", [(len(rows),)]
    yield "name, count(*), sum(duration_ns), sum(self_ns) FROM spans GROUP BY name", [
        (name, *row) for name, row in sums.items()
    ]
    yield "text, start_ns, key, value FROM args JOIN spans ON id = span_id", [
        (s.text, right.times(s)[0], *pair) for s in spans for pair in s.args.items()
    ]
    kept = set(spans)
    yield "s.text, s.start_ns, p.text FROM spans s JOIN spans p ON p.id = s.parent_id", [
        (s.text, right.times(s)[0], s.parent.text) for s in spans if s.parent in kept
    ]
    for kind in ("mark", "counter", "note"):
        yield f"thread, time_ns FROM {kind}s", [
            (point.track.name, point.time) for point in right.points if point.kind == kind
        ]


def check_sql(right):
    questions = list(sql_questions(right))
    answer = on_command_line(right, "sql", ";".join(f"SELECT {q}" for q, _ in questions))
    for number, (query, wanted) in enumerate(questions, 1):
        rows = answer[f"rows_{number}" if number > 1 else "rows"]
        same(Counter(tuple(r.values()) for r in rows), Counter(wanted), right, f"sql '{query}'")


def exported(right, format):
    """An empty profile is refused, and gives nothing here."""
    options = words(right.filter.options())
    return wisp("export", "--to", format, "-o", "-", *options, status=None).stdout


def check_chrome_json(right):
    names, stacks, found = {}, defaultdict(list), Counter()
    for event in json.loads(exported(right, "chrome"))["traceEvents"]:
        stack, time = stacks[event["tid"]], round(event["ts"] * 1000)
        if event.get("name") == "thread_name":
            names[event["tid"]] = re.sub(r"^(async|gpu).*", r"\1", event["args"]["name"])
        elif event["ph"] == "B":
            stack.append((event["name"], time))
        elif event["ph"] == "E":
            args = sorted(event.get("args", {}).items())
            args = [(key, value) for key, value in args if key in ("size", "path")]
            found[(names[event["tid"]], len(stack), *stack.pop(), time, *args)] += 1
    wanted = Counter(
        (s.track.name, len(call.path), s.text, *right.times(s), *sorted(s.args.items()))
        for call in right.calls
        for s in [call.span]
    )
    same(found, wanted, right, "export --to chrome")


def check_folded_stacks(right):
    lines = (line.rpartition(" ") for line in exported(right, "folded").splitlines())
    found = add_up((stack.replace("_", " "), int(amount)) for stack, _, amount in lines)
    wanted = {";".join(path): (row[2],) for (_, path), row in right.tree().items() if row[2]}
    same(found, wanted, right, "export --to folded")


def check_perfetto(right):
    wisp("export", "-o", "out.pftrace", *words(right.filter.options()))
    packets, types = fields_of(Path("out.pftrace").read_bytes())[1], Counter()
    for packet in map(fields_of, packets):
        for block in packet[50]:  # The loop goes on to the packets that are compressed in this one.
            packets += fields_of(zlib.decompress(block))[1]
        types.update(fields_of(event)[9][0] for event in packet[11])
    found = {"begins": types[1], "ends": types[2]}
    same(found, dict.fromkeys(found, len(right.calls)), right, "export --to perfetto")


def check_pprof(right):
    Path("out.pprof").unlink(missing_ok=True)
    wisp("export", "-o", "out.pprof", *words(right.filter.options()), status=None)
    data = gzip.decompress(Path("out.pprof").read_bytes()) if Path("out.pprof").exists() else b""
    profile = fields_of(data)
    functions = {f[1][0]: profile[6][f[2][0]].decode() for f in map(fields_of, profile[5])}
    names = {p[1][0]: functions[fields_of(p[4][0])[1][0]] for p in map(fields_of, profile[4])}
    found = add_up(
        (tuple(names[place] for place in numbers(sample[1][0]))[::-1], *numbers(sample[2][0]))
        for sample in map(fields_of, profile[2])
    )
    wanted = {path: (count, own) for (_, path), (count, _, own) in right.tree().items()}
    same(found, wanted, right, "export --to pprof")


def check_callgrind(right):
    names, found, is_call = {}, Counter(), False
    for line in exported(right, "callgrind").splitlines():
        if named := re.fullmatch(r"(c?)fn=(\(\d+\)) ?(.*)", line):
            name = names.setdefault(named[2], named[3])
            if not named[1]:
                function = name
        elif line[:1].isdigit() and not is_call:
            found[function] += int(line.split()[1])
        is_call = line.startswith("calls=")
    wanted = Counter({name: row[2] for (name,), row in right.by_ending(1).items()})
    same(+found, +wanted, right, "export --to callgrind")


@pytest.mark.parametrize("check", [check_report, check_tree])
def test_on_any_number_of_cores(check, cases):
    check_all(cases, partial(check, jobs=1), partial(check, jobs=3, by="thread"))


@pytest.mark.parametrize(
    "check",
    [
        check_slowest,
        check_bottom_up,
        check_callers,
        check_tree_of_calls,
        check_events,
        check_sql,
        check_chrome_json,
        check_folded_stacks,
        check_perfetto,
        check_pprof,
        check_callgrind,
    ],
)
def test_command(check, cases):
    check_all(cases, check)


def test_no_filter_changes_an_id(cases):
    query = "SELECT id, parent_id, depth, thread_id, text FROM spans"
    whole = {row["id"]: row for row in on_command_line(cases[0], "sql", query)["rows"]}

    def check(right):
        found = keyed((row["id"], row) for row in on_command_line(right, "sql", query)["rows"])
        same(found, {id: whole.get(id) for id in found}, right, f"sql '{query}'")

    check_all(cases[1:], check)


def test_the_viewers_commands(cases):
    with Viewer("trace.wisp") as viewer:
        checks = check_report, check_tree, check_callers
        check_all(cases, *(partial(check, ask=in_viewer(viewer)) for check in checks))


def test_the_viewers_timeline(cases):
    """The timeline takes no filter. It shows each span in one of its track's rows."""
    right, dice = cases[0], random.Random(0)
    with Viewer("trace.wisp") as viewer:
        counts = {name: row[0] for (_, name), row in right.report().items()}
        found = {name: viewer.ask("kind", group=name, duration=1)["count"] for name in counts}
        same(found, counts, right, "api/kind")
        rows, spans = viewer.rows("spans"), [call.span for call in right.own_calls]
        for span in dice.sample([span for span in spans if span.end > span.start], 25):
            drawn = {
                (item.start, item.end, item.name): {"row": row["id"], "depth": item.depth}
                for row in rows
                if row["thread"] == span.track.name
                for item in viewer.items(row, span.start, span.start + 1, 0)
            }
            assert (span.start, span.end, span.text) in drawn
            place = drawn[span.start, span.end, span.text]
            answer = viewer.ask("span", start=span.start, end=span.end, **place)
            wanted = {"name": span.text, "group": span.group}
            if answer["is_whole"]:
                wanted |= {"self_ns": right.own_time(span), "args": span.args}
            same({key: answer[key] for key in wanted}, wanted, right, f"api/span at {span.start}")


def test_a_packed_trace(cases):
    wisp("pack", "-o", "packed.wisp")
    Path("packed.wisp").replace("trace.wisp")
    check_all(cases[1:3], check_report, check_tree, check_events)


@pytest.mark.parametrize("cases", seeded(UNMODELLED), indirect=True)
def test_fibers_that_lost_events(cases):
    query = "SELECT id, name, start_ns, end_ns, self_ns FROM spans"
    whole = on_command_line(cases[0], "sql", query)["rows"]

    def check(right):
        ask, filter = partial(on_command_line, right), right.filter
        rows, report, tree = ask("sql", query)["rows"], ask("report"), ask("tree")
        if filter == Filter(start=filter.start, end=filter.end):
            wanted = {
                row["id"]: (row["name"], filter.clip(row["start_ns"]), filter.clip(row["end_ns"]))
                for row in whole
                if row["end_ns"] >= filter.start and row["start_ns"] <= filter.end
            }
            same({id: (*row,) for id, *row, _ in map(dict.values, rows)}, wanted, right, "sql")
        by_sql = add_up((row["name"], 1, row["self_ns"]) for row in rows)
        same(add_up(pick(report["spans"], "name", "count", "self_ns")), by_sql, right, "report")
        calls = [row for row in ask("tree", calls="")["calls"] if row["kind"] == "call"]
        begins = [row for row in ask("events")["events"] if row["kind"] == "begin"]
        listed = Counter(pick(begins, "thread", "name", "time_ns"))
        same(Counter(pick(calls, "thread", "name", "start_ns")), listed, right, "tree --calls")
        by_depth = add_up((row["depth"], 1, row["self_ns"]) for row in calls)
        same(add_up(pick(tree["tree"], "depth", "count", "self_ns")), by_depth, right, "tree")
        same(in_viewer(viewer)(right, "report"), report, right, "the viewer's report")
        same(in_viewer(viewer)(right, "tree"), tree, right, "the viewer's tree")

    with Viewer("trace.wisp") as viewer:
        check_all(cases, check)
