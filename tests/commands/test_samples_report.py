"""Reading samples, lock waits and allocations, from traces whose every number is known."""

import random
from collections import Counter
from pathlib import Path

import pytest
import spec_reader as spec
from harness import csv_rows, events, pick, refusal, report, wisp, wisp_json
from probed import Trace, of_every_kind

PROFILE = [
    (1, "main:3 parse:10", 7),
    (1, "main:3 parse:11 parse:11 libc.so.6/memcpy", 2),
    (2, "work:20 parse:10+peek:2", 1),
]


@pytest.fixture(params=["sample", "timer_sample"])
def profile(request):
    trace, time = Trace(), 0
    for thread, stack, count in PROFILE:
        for _ in range(count):
            time += 10
            getattr(trace, request.param)(thread, time, stack)
    trace.save()
    return trace


def tree(*options):
    return pick(wisp_json("tree", *options)["tree"], "depth", "name", "total_ns", "self_ns")


def test_a_report_ranks_functions_by_their_own_samples(profile):
    assert report(keys=("name", "count", "total_ns", "self_ns", "max_ns", "module", "file")) == [
        ("parse", 7, 10000, 7000, 1000, "app", "app.c"),
        ("memcpy", 2, 2000, 2000, 1000, "libc.so.6", None),
        ("peek", 1, 1000, 1000, 1000, "app", "app.c"),
        ("main", 0, 9000, 0, 1000, "app", "app.c"),
        ("work", 0, 1000, 0, 1000, "app", "app.c"),
    ]
    text = wisp("report", "--top", "2").stdout
    assert text.startswith("10 samples, for 10.0 µs of CPU time (perf_event_open)")
    assert "70.0%" in text and "3 more rows" in text and "p99" not in text
    assert [row["name"] for row in csv_rows("report", "--sort", "total")][:2] == ["parse", "main"]
    assert wisp_json("info")["samples"] == 10
    assert pick(wisp_json("info")["threads"], "tid", "samples") == [(101, 9), (102, 1)]


def test_by_thread_and_by_line(profile):
    rows = report("--by", "thread", keys=("tid", "name", "total_ns"))
    assert [row[::2] for row in rows if row[1] == "parse"] == [(101, 9000), (102, 1000)]
    rows = report("--by", "site", keys=("name", "line", "self_ns", "total_ns"))
    assert [row[1:] for row in rows if row[0] == "parse"] == [(10, 7000, 8000), (11, 0, 2000)]


def test_tree_and_callers(profile):
    assert tree() == [
        (0, "main", 9000, 0),
        (1, "parse", 9000, 7000),
        (2, "parse", 2000, 0),
        (3, "memcpy", 2000, 2000),
        (0, "work", 1000, 0),
        (1, "parse", 1000, 0),
        (2, "peek", 1000, 1000),
    ]
    assert tree("--root", "parse", "--depth", "1") == [(0, "parse", 10000, 7000)]
    assert tree("--bottom-up")[:2] == [(0, "parse", 10000, 7000), (1, "main", 9000, 7000)]
    answer = wisp_json("callers", "parse")
    assert pick(answer["callers"], "name", "total_ns") == [
        ("main", 9000),
        ("parse", 2000),
        ("work", 1000),
    ]
    assert "Calls" not in wisp("tree").stdout + wisp("callers", "parse").stdout


def test_annotate_gives_each_line_its_time(profile):
    Path("app.c").write_text("".join(f"line {n};\n" for n in range(1, 25)))
    rows = wisp_json("annotate", "--context", "0", "--source", "app.c")["lines"]
    assert pick(rows, "text", "self_ns", "total_ns") == [
        ("line 2;", 1000, 1000),
        ("line 3;", 0, 9000),
        ("line 10;", 7000, 8000),
        ("line 11;", 0, 2000),
        ("line 20;", 0, 1000),
    ]


def test_a_rejected_frame_is_transparent(profile):
    assert report("--category", "app")[0] == ("parse", 9, 10000, 9000)
    assert tree("--name", "m*") == [(0, "main", 9000, 7000), (1, "memcpy", 2000, 2000)]
    assert "No sample matches" in wisp("report", "--name", "nothing").stdout


def test_threads_times_and_spans_choose_samples(profile):
    profile.span(1, "load", 5, 45, size=1)
    profile.span(1, "inner", 15, 25)
    profile.span(1, "load", 75, 85, size=9)
    profile.save()

    def chosen(*options):
        return wisp_json("report", "--samples", *options)["samples"]

    assert chosen("--thread", "t2") == 1
    assert chosen("--from", "25ns", "--until", "55ns") == 3
    assert [chosen("--within", name) for name in ("load", "inner", "other")] == [5, 1, 0]
    assert chosen("--arg", "size>5") == 1
    for command in (["report"], ["tree"], ["callers", "load"], ["annotate"]):
        text = wisp(*command).stdout
        assert "load" in text and text.count("--samples shows them") == 1
        assert "add --samples" in refusal(*command, "--within", "load")
    assert "--samples" in refusal("callers", "parse")


@pytest.mark.parametrize(
    "arguments, cause",
    [
        *((f"{name} --within a", "--within") for name in ("events", "info", "frames", "path")),
        ("export -o x.json --within a", "--within"),
        ("report --slowest 1 --within a", "--within"),
        ("report --locks --within a", "--within"),
        ("tree --calls --samples", "--calls"),
        ("report --samples --spans", "--spans"),
        ("report --samples --by arg:a", "--by arg"),
        ("report --samples --sort p99", "p99"),
        ("report --locks --by thread", "--by"),
    ],
)
def test_options_that_cannot_apply_are_refused(arguments, cause):
    Path("trace.wisp").write_bytes(of_every_kind())
    assert cause in refusal(*arguments.split())


def test_what_the_probes_add_is_not_the_programs_own():
    trace = Trace(method=None)
    trace.wait(1, "mutex", 8, 10, 20, "main:1")
    trace.save()
    assert report() == [("mutex", 1, 10, 10)]
    assert "wisp record --sample" in wisp("report", "--samples").stdout
    trace.timer_sample(1, 30, "")
    trace.save()
    assert report() == [("(no stack)", 1, 1000, 1000)]
    assert tree() == [(0, "(no stack)", 1000, 1000)]
    assert report("--spans") == [("mutex", 1, 10, 10)]
    assert len(wisp_json("report")["locks"]) == 1


def test_the_deepest_stack_is_whole_and_a_deeper_one_is_unknown():
    trace = Trace()
    trace.sample(1, 10, "f " * 257)
    trace.sample(1, 20, "f " * 258, 5)
    trace.save()
    assert tree()[-2:] == [(256, "f", 1000, 1000), (0, "(no stack)", 5, 5)]


def test_random_stacks_agree_with_a_plain_count():
    dice, trace, own, total = random.Random(1), Trace(), Counter(), Counter()
    for time in range(300):
        names, ns = dice.choices("abcdef", k=dice.randint(1, 8)), dice.randint(1, 99)
        stack = " ".join(f"{name}:{dice.randint(1, 2)}" for name in names)
        trace.sample(dice.randint(1, 3), time, stack, ns)
        own[names[-1]] += ns
        total.update(dict.fromkeys(names, ns))
    trace.save()
    expected = sorted((name, total[name], own[name]) for name in total)
    assert sorted(report(keys=("name", "total_ns", "self_ns"))) == expected
    assert sorted(row[1:] for row in tree("--bottom-up", "--depth", "1")) == expected


@pytest.fixture
def locks():
    trace = Trace(method=None)
    trace.wait(2, "thread start", 1, 0, 5, "")
    trace.wake(3, "mutex", 0x40, 8, "early:1")
    for start, end, place, waker, holder in [
        (10, 20, "get:5", 2, "put:8"),
        (30, 40, "get:5", 2, "put:8"),
        (50, 100, "scan:6 libc.so.6/qsort", 3, "grow:9"),
    ]:
        trace.wait(1, "mutex", 0x40, start, end, f"main:1 {place}", "table_lock")
        trace.wake(2, "mutex", 0x40, start + 1, "passed_over:7")
        trace.wake(waker, "mutex", 0x40, end - 2, holder)
        trace.wake(2, "rwlock", 0x40, end - 1, "another_kind:7")
    trace.wake(2, "rwlock", 0x90, 105, "too_early:7")
    trace.wait(1, "rwlock", 0x90, 110, 115, "main:2", "?")
    for turn in (1, 2):
        trace.wait(2, "barrier", turn << 56 | 0x80, 1000 * turn, 1000 * turn + 500, "work:3")
        trace.wake(3, "barrier", turn << 56 | 0x80, 1000 * turn + 490, "work:4")
    trace.wait(1, "join", 0x99, 3000, 3001, "main:4")
    trace.wake(3, "join", 0x99, 2900, "")
    trace.save()


def test_locks_are_ranked_by_time_lost(locks):
    keys = "kind name waits total_ns max_ns function line waker_thread waker_function".split()
    rows = wisp_json("report", "--locks")["locks"]
    assert pick(rows, *keys) == [
        ("mutex", "table_lock", 3, 70, 50, "scan", 6, "t3", "grow"),
        ("rwlock", "0x90", 1, 5, 5, "main", 2, None, None),
        ("barrier", "0x80", 2, 1000, 500, "work", 3, "t3", "work"),
        ("join", "0x99", 1, 1, 1, "main", 4, "t3", None),
    ]
    assert wisp_json("report")["locks"] == rows
    assert "scan at app.c:6" in wisp("report").stdout
    assert len(csv_rows("report", "--locks", "--top", "3")) == 3
    rows = wisp_json("report", "--locks", "--thread", "t1", "--until", "45ns")["locks"]
    assert pick(rows, *keys) == [("mutex", "table_lock", 2, 20, 10, "get", 5, "t2", "put")]


LISTED = [
    ("alloc", "malloc", "0xbeef", 4096, "main", None, None),
    ("free", "malloc", "0xbeef", None, None, None, None),
    ("alloc", "malloc", "0xbeef", None, None, None, "realloc failed"),
    ("sample", "peek", None, None, "peek", None, None),
    ("sample", "memcpy", None, None, "parse", None, None),
    ("off_core", "core", None, None, None, 0, "blocked"),
    ("on_core", "core", None, None, None, 1, None),
    ("off_core", "core", None, None, None, 1, "ended"),
]


@pytest.mark.parametrize(
    "command, table",
    [("events", "events"), ("events --follow", "events"), ("tree --calls", "calls")],
)
def test_lists_of_events_show_the_new_kinds(command, table):
    Path("trace.wisp").write_bytes(of_every_kind(with_fiber=False))
    rows = wisp_json(*command.split(), "--thread", "t1")[table]
    rows = [row for row in rows if row["kind"] in spec.STACK_NAMES.values()]
    assert pick(rows, "kind", "name", "address", "size", "function", "core", "why") == LISTED
    if table == "calls":
        assert [row["depth"] for row in rows] == [1, 1, 1, 1, 1, 2, 2, 0]
    text = wisp(*command.split()).stdout
    for phrase in ("0xbeef, 4,096 bytes, from main at app.c:3", "core 0 (blocked)", " 0x100"):
        assert phrase in text


def test_samples_do_not_crowd_out_the_last_events():
    trace = Trace()
    trace.event(1, 1, spec.MARK, trace.site("last words"))
    for time in range(10, 200, 10):
        trace.sample(1, time, f"spin:{time}")
        trace.off_core(1, time + 1, spec.PREEMPTED)
    trace.save()
    rows = wisp_json("info")["last_events"]
    assert pick(rows, "kind", "time_ns") == [("mark", 1), ("sample", 190), ("off_core", 191)]


def test_a_reader_from_the_page_agrees_with_the_tool():
    data = of_every_kind(with_fiber=False)
    Path("trace.wisp").write_bytes(data)
    threads, _, lost = spec.read(data)
    listed = events()
    assert lost == 0 and sorted(threads) == [101, 102, 103]
    for tid, own in threads.items():
        rows = [row for row in listed if row["tid"] == tid]
        assert [event[:2] for event in own] == pick(rows, "time_ns", "kind")
        for event, row in zip(own, rows):
            if event.kind == "sample":
                assert (event.value[0][0], event.value[1]) == (row["name"], row["duration_ns"])
    assert threads[101][3].value == [0xBEEF, 4096, ["strdup", "main"]]
    wisp("pack", "-o", "packed.wisp")
    assert events("packed.wisp") == listed


def test_a_queue_is_blamed_on_the_holder_that_kept_it_waiting():
    trace = Trace(method=None)
    trace.wake(1, "mutex", 8, 1000, "main:1 slow:2")
    for thread in 2, 3, 4:
        trace.wait(thread, "mutex", 8, 10, 990 + 10 * thread, "main:1 brief:3")
        trace.wake(thread, "mutex", 8, 995 + 10 * thread, "main:1 brief:3")
    trace.save()
    answer = wisp_json("report", "--locks")
    assert pick(answer["locks"], "waker_function", "waker_thread") == [("slow", "t1")]
    waiters = pick(answer["waiters"], "thread", "total_ns")
    assert waiters == [("t4", 1020), ("t3", 1010), ("t2", 1000)]
