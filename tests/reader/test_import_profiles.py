"""Other tools' profiles open by their content, keep their units, and invent no timeline."""

import gzip
import json
import lzma
import os
import random
import re
import zlib
from collections import Counter
from pathlib import Path

import other_profiles as other
import pytest
from chrome_json import answer, event, save, span
from harness import WISP, pick, refusal, run, wisp, wisp_json
from other_profiles import EXPECTED, PROFILES, message
from viewing import Viewer

TEXTS = "folded", "perf", "callgrind", "cpuprofile"


def keep(content, name="p"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def amounts(*arguments):
    rows = answer("report", *arguments)["spans"]
    unit = "ns" if "self_ns" in rows[0] else "events"
    return {row["name"]: (row[f"self_{unit}"], row[f"total_{unit}"]) for row in rows}


@pytest.mark.parametrize("name", PROFILES)
def test_every_command_takes_each_format_plain_or_compressed(name):
    assert amounts(keep(PROFILES[name])) == EXPECTED
    assert amounts(keep(gzip.compress(PROFILES[name]), "z")) == EXPECTED
    run("zstd", "-q", "p")
    assert amounts("p.zst") == EXPECTED
    assert "read" in wisp("callers", "parse", "p").stdout and "draw" in wisp("tree", "p").stdout
    for command in "info", "annotate", "frames", "path", "heap":
        assert wisp(command, "p", status=None).returncode in (0, 2)
    assert wisp_json("sql", "select count(distinct function) n from samples", "p")["rows"] == [
        {"n": 4}
    ]
    wisp("export", "p", "-o", "out.folded")
    assert sorted(Path("out.folded").read_text().split("\n")) == sorted(other.FOLDED.split("\n"))
    for command, copy in ("pack", "p.wisp"), ("export", "out.pb.gz"):
        wisp(command, "p", "-o", copy)
        before, after = (wisp_json("report", path) for path in ("p", copy))
        assert amounts(copy) == EXPECTED and before.get("event") == after.get("event")


@pytest.mark.parametrize("name", TEXTS)
def test_text_as_people_save_it_reads_the_same(name):
    text = PROFILES[name]
    for variant in (
        b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
        text.replace(b"\n", b"\r"),
        b"\n" + text.replace(b"\n", b"  \n") + b"\n\n",
        text.rstrip().replace(b"\t", b"        "),
    ):
        assert amounts(keep(variant)) == EXPECTED
    assert "UTF-16" in refusal("report", keep(text.decode().encode("utf-16")))
    assert "cut short" in refusal("report", keep(gzip.compress(text)[:-12]))


def test_units_stay_what_they_were():
    found = wisp_json("report", keep(other.CALLGRIND))
    assert (found["event"], found["other_events"], found["sampled_events"]) == ("Ir", "D1mr", 100)
    assert amounts("p", "--event", "d1mr") == {"main": (0, 7), "parse": (2, 7), "read": (5, 5)}
    assert "only Ir, D1mr" in refusal("report", "p", "--event", "cycles")
    assert not re.search(
        r"\d [nµm]?s\b|Samples", wisp("report", "p").stdout + wisp("tree", "p").stdout
    )
    assert "100 bytes of inuse_space" in wisp("report", keep(other.pprof(), "heap")).stdout
    assert "count different things" in refusal("report", "p", "heap")
    assert "count inuse_space, and those of the first run Ir" in refusal("diff", "p", "heap")
    assert amounts(keep(other.PERF_SCRIPT), "--event", "page-faults") == {"clear": (12, 12)}
    assert amounts(keep(other.PERF_SCRIPT), "--event", "cycles") == EXPECTED
    assert "this is none" in refusal("report", save([span("a", 0, 1)]), "--event", "Ir")


def test_lines_modules_and_threads_are_kept():
    rows = wisp_json("report", keep(other.CALLGRIND), "--by", "site")["spans"]
    assert set(pick(rows, "name", "module", "file", "line", "self_events")) >= {
        ("parse", "app", "app.c", 12, 25),
        ("parse", "app", "inline.h", 2, 5),
        ("main", "app", "app.c", 4, 0),
        ("draw", "libgl.so", "gl.c", 5, 20),
    }
    rows = wisp_json("report", keep(other.PERF_SCRIPT), "--by", "thread")["spans"]
    assert set(pick(rows, "thread", "pid", "tid", "module")) == {
        ("thread 8", 7, 8, "my app (deleted)")
    }
    assert wisp_json("sql", "select program from threads", "p")["rows"][0] == {
        "program": "web 2: x"
    }
    assert amounts("p", "--from", "1500ns")["main"] == (0, 60)
    with_lines = "a 1 1.0: 5 cycles: \n\t12 f (a)\n  src/f.c:7\n\t13 g (a)\n  ??:0\n"
    rows = wisp_json("report", keep(with_lines), "--by", "site")["spans"]
    assert pick(rows, "name", "file", "line") == [("f", "src/f.c", 7), ("g", None, None)]


@pytest.mark.parametrize("name", ["folded", "callgrind", "pprof"])
def test_a_profile_with_no_timeline_says_so_and_invents_none(name):
    keep(PROFILES[name])
    assert "no timeline" in wisp("report", "p").stdout
    assert wisp_json("info", "p")["duration_ns"] is None
    assert wisp_json("sql", "select count(time_ns) n from samples", "p")["rows"] == [{"n": 0}]
    for words in "events", "report --until 1s", "export -o a.json", "export -o a.pftrace":
        assert "no timeline" in refusal(*words.split(), "p")
    with Viewer("p") as viewer:
        outline = viewer.ask("trace")
        assert outline["rows"] == [] and not outline["has_timeline"] and not outline["has_waits"]


def test_diff_compares_and_gates_counts():
    keep("main;a 1000000\nmain;b 500000\n", "old")
    keep("main;a 1000000\nmain;b 600000\n", "new")
    found = json.loads(wisp("diff", "old", "new", "--fail-above", "10%", "--json", status=1).stdout)
    assert pick(found["regressions"], "name", "old", "new") == [("b", 500000, 600000)]
    assert found["spans"][0]["new_self_events"] == 600000 and found["event"] == "counts"
    wisp("diff", keep("a 10\n", "old"), keep("a 12\n", "new"), "--fail-above", "10%")


@pytest.mark.parametrize("seed", range(4))
def test_a_call_graph_keeps_every_cost_of_a_function_and_of_a_call(seed):
    dice, own, calls = random.Random(seed), Counter(), Counter()
    for _ in range(3000):
        path = [0, *sorted(dice.sample(range(1, 40), dice.randrange(9)))]
        cost = int(dice.paretovariate(0.7) * 50)
        own[path[-1]] += cost
        calls.update({pair: cost for pair in zip(path, path[1:])})
    lines = ["events: Ir", *(f"fn=f{f}\n1 {cost}" for f, cost in own.items())]
    lines += [f"fn=f{f}\ncfn=f{g}\ncalls=1 1\n2 {cost}" for (f, g), cost in calls.items()]
    total = {f: own[f] + sum(cost for (g, _), cost in calls.items() if g == f) for f in range(40)}
    assert amounts(keep("\n".join(lines))) == {f"f{f}": (own[f], total[f]) for f in total}
    callers = pick(wisp_json("callers", "f30", "p")["callers"], "name", "total_events")
    assert dict(callers) == {f"f{f}": cost for (f, g), cost in calls.items() if g == 30}


def test_recursion_in_a_call_graph_counts_once():
    calls = ("main", "a", 60), ("a", "b", 90), ("b", "a", 45), ("b", "b", 30), ("b", "c", 10)
    lines = ["events: Ir", "fn=main", "1 5", "fn=a", "1 20", "fn=b", "1 30", "fn=c", "1 10"]
    lines += [f"fn={f}\ncfn={g}\ncalls=1 1\n2 {cost}" for f, g, cost in calls]
    found = amounts(keep("\n".join(lines)))
    assert found == {"main": (5, 65), "a": (20, 60), "b": (30, 40), "c": (10, 10)}


def test_a_cycle_with_no_recursion_keeps_exact_totals():
    """one calls a, b and work; two calls b, a and work."""
    calls = ("one", "a", 82), ("a", "b", 81), ("b", "work", 80)
    calls += ("two", "b", 42), ("b", "a", 41), ("a", "work", 40)
    lines = ["events: Ir", "fn=a", "1 2", "fn=b", "1 2", "fn=work", "1 120"]
    lines += [f"fn={f}\ncfn={g}\ncalls=1 1\n2 {cost}" for f, g, cost in calls]
    keep("\n".join(lines))
    wisp("pack", "p", "-o", "p.wisp")
    for path in "p", "p.wisp":
        totals = {name: total for name, (_, total) in amounts(path).items()}
        assert totals == {"one": 82, "two": 42, "a": 123, "b": 123, "work": 120}
    found = wisp_json("callers", "a", "p")
    assert pick(found["callers"], "name", "total_events") == [("one", 82), ("b", 41)]
    assert pick(found["callees"], "name", "total_events") == [("b", 81), ("work", 40)]


@pytest.mark.parametrize(
    "line",
    [
        "a 1 2.5: 9 cycles: ab12 f",
        "a 1 K 2.5: 9 ab12 f+0x2 (/bin/a)",
        "a 1 2.5: 9 cycles: ab12 f (a) insn: 48 89",
        "a 1 2.5: 9 faults: a7ed58 data (a) ab12 f (a)",
        "a 1 2.5: 9 faults: a7ed58 data (a)\n\tab12 f (a)",
    ],
)
def test_other_fields_of_perf_script(line):
    assert amounts(keep(line)) == {"f": (9, 9)}


def test_deep_stacks_keep_both_ends_and_large_amounts_stay_exact():
    found = amounts(keep("[unknown];main;" + "again;" * 5000 + f"leaf {2**45 + 1}\n"))
    assert found["main"] == (0, 2**45 + 1) and found["leaf"] == (2**45 + 1,) * 2
    assert "frames inside very deep stacks" in wisp("report", "p").stderr


def test_gperftools_without_its_program_has_addresses():
    found = amounts(keep(other.GPERFTOOLS_CPU + other.MAPS))
    assert found == {"0x10": (700000, 700000), "0x20": (0, 700000)}
    assert amounts(keep(other.GPERFTOOLS_HEAP), "--event", "alloc_space")["0x10"] == (192, 192)


@pytest.mark.parametrize(
    "content, cause",
    [
        ("a 1\nb c\n", "line 2: a folded stack must end"),
        ("a 1.5\n", "whole number"),
        ("a;b 1 2\na;c 3 4\n", "difffolded"),
        (f"a {2**56}\n", "limit of 2^56"),
        ("a 1\n" + "b" * 17_000_000 + " 1\n", "limit of 16 MiB"),
        (other.CALLGRIND[:-15], "cut short"),
        ("events: Ir\nfn=(3)\n", "line 2: it uses a number that was given no name"),
        ("events: Ir\nfn=a\n1 -5\n", "negative"),
        (other.PERF_SCRIPT + "\nwhat\n", "this is no sample"),
        (other.cpuprofile()[:-9], "cut short"),
        (other.cpuprofile(samples=[9, 9], steps=[1, 1]), "a node that the profile lacks"),
        (other.cpuprofile(steps=[1]), "as many"),
        ('{"nodes": [{"callFrame": ' + "[" * 300, "nested more than 256"),
        (other.pprof(sign=-1), "negative"),
        (other.pprof() + b"\x32\xff\xff\xff\xff\x0f" + bytes(70_000), "limit of 64 MiB"),
        (other.GPERFTOOLS_CPU[:-16], "cut short"),
        (other.GPERFTOOLS_HEAP + b"oops\n", "line 3"),
        (b"PERFILE2" + bytes(200), "perf"),
        ("# ninja log v9\n", "versions 4 to 7"),
        (message((1, message((50, zlib.compress(bytes(70_000_000)))))), "limit of 64 MiB"),
        (message((1, message((1, b"\x08\x01"), (10, 1)))), "no track events"),
        (lzma.compress(b"a 1\n"), "`xz -dk`"),
        ("desc: (none)\ncmd: a\ntime_unit: i\n", "Massif"),
        ('{"$schema":"https://www.speedscope.app/file-format-schema.json"}', "speedscope"),
        ("events: curB totB\nfn=a\n1 0 5\n", "curB is zero throughout; --event"),
        ("heap_v2/524288\n", "jeprof"),
        (WISP.read_bytes()[:5000] if WISP.read_bytes()[1:4] == b"ELF" else b"\x7fELF", "a program"),
        ("Dear diary,\n", "format that wisp knows"),
    ],
    ids=lambda value: re.sub(r"\W", "", str(value[:20])),
)
def test_a_refusal_names_its_cause(content, cause):
    assert cause in refusal("report", keep(content))


def test_perf_data_without_perf_says_what_to_do():
    assert "perf script >" in refusal("report", keep(b"PERFILE2" + bytes(99)), env={"PATH": "."})


@pytest.mark.skipif(not os.path.exists("/usr/bin/time"), reason="it needs GNU time")
@pytest.mark.parametrize("name", [*PROFILES, "perfetto"])
def test_memory_is_flat_in_the_size_of_a_file(name):
    peaks = []
    for count in 20_000, 200_000:
        keep(
            {
                "pprof": lambda: other.pprof(repeats=count),
                "cpuprofile": lambda: other.cpuprofile([2, 3, 4, 5] * count, [1] * 4 * count),
                "perfetto": lambda: message((1, message((8, 5), (11, b"\x48\x03")))) * count * 12,
            }.get(name, lambda: PROFILES[name] * count)()
        )
        run("/usr/bin/time", "-f", "%M", "-o", "peak", WISP, "report", "p")
        peaks.append(int(Path("peak").read_text()) / 1024)
    assert peaks[1] < peaks[0] + (100 if name == "perfetto" else 16)


def test_track_events_have_their_names_clocks_arguments_and_flows():
    plain = other.track_events()
    for content in plain, message((1, message((50, zlib.compress(plain))))):
        keep(content)
        rows = wisp_json("sql", "select name, thread, start_ns, end_ns from spans", "p")["rows"]
        assert [tuple(row.values()) for row in rows] == [
            ("send", "left", 0, 20),
            ("take", "right", 30, 80),
        ]
    found = wisp_json("sql", "select * from args; select * from flows; select * from counters", "p")
    assert pick(found["rows"], "key", "value") == [("size[0]", -3), ("size[1]", "x")]
    assert pick(found["rows_2"], "from_span_id", "to_span_id") == [(1, 2)]
    assert pick(found["rows_3"], "name", "value", "time_ns") == [("load", 2.5, 40)]
    assert "cut short" in wisp("report", keep(plain[:-3])).stderr


def test_ninjas_log_gives_its_last_build():
    query = "select name, thread, start_ns / 1000000 start, duration_ns / 1000000 ms from spans"
    rows = [tuple(row.values()) for row in answer("sql", query, keep(other.NINJA_LOG))["rows"]]
    assert rows == [
        ("a.o", "job slot 1", 0, 20),
        ("b.o", "job slot 2", 1, 29),
        ("app", "job slot 1", 30, 15),
    ]
    assert "jobs of earlier builds (1)" in wisp("report", "p").stderr
    header, *jobs = other.NINJA_LOG.splitlines(keepends=True)
    keep(header + "".join(jobs[i] for i in (4, 2, 1, 3, 0)))
    assert [tuple(row.values()) for row in answer("sql", query, "p")["rows"]] == rows
    keep(other.NINJA_LOG + "1\t90\t1700000100180000000\tsoon.o\tee\n")
    assert [row["name"] for row in answer("report", "p")["spans"]] == ["soon.o"]
    keep(other.NINJA_LOG + "0\t900\t1700000200900000000\tlate.o\tee\n")
    assert [row["name"] for row in answer("report", "p")["spans"]] == ["late.o"]


def save_unit(path, scale):
    ends = dict(cat="Source", id=0)
    entries = [event("b", 20 * scale, "Source", args={"detail": "inner.h"}, **ends)]
    entries += [event("e", 60 * scale, "Source", **ends)]
    entries += [event("b", 10 * scale, "Source", args={"detail": "outer.h"}, **ends)]
    entries += [event("e", 70 * scale, "Source", **ends), span("Frontend", 0, 80 * scale)]
    os.makedirs(os.path.dirname(path), exist_ok=True)
    save(entries, path)
    Path(path).write_text(Path(path).read_text()[:-1] + ',"beginningOfTime":1700000100001000}')


def test_headers_of_new_clang_nest_and_builds_are_compared_whole():
    for path, scale in ("old/a.json", 1), ("old/sub/b.json", 1), ("new/a.json", 3):
        save_unit(path, scale)
    rows = wisp_json("report", "old/a.json", "--name", "Source", "--by", "arg:detail")["spans"]
    assert pick(rows, "value", "total_ns", "self_ns") == [
        ("outer.h", 60000, 20000),
        ("inner.h", 40000, 40000),
    ]
    assert amounts("old/a.json") == {"Frontend": (20000, 80000), "Source": (60000, 60000)}
    found = wisp_json("diff", "old", "new")
    assert (found["old_runs"], found["new_runs"]) == (1, 1)
    assert pick(found["spans"], "old_total_ns", "new_total_ns")[0] == (160000, 240000)
    keep(other.NINJA_LOG, "new/.ninja_log")
    keep(other.FOLDED, "new/stray.folded")
    rows = answer("sql", "select name, start_ns from spans where depth = 0", "new")["rows"]
    assert dict(pick(rows, "name", "start_ns")) == {
        "a.o": 0,
        "Frontend": 10**6,
        "b.o": 10**6,
        "app": 30 * 10**6,
    }


def test_flows_cross_processes_but_not_files():
    link = dict(cat="link", id=1)
    entries = [span("launch", 0, 5, pid=9), event("s", 0, "link", pid=9, **link)]
    entries += [span("kernel", 10, 5, pid=0), event("f", 10, "link", pid=0, bp="e", **link)]
    query = "select from_thread_id, to_thread_id from flows order by 1"
    assert len(wisp_json("sql", query, save(entries))["rows"]) == 1
    rows = wisp_json("sql", query, "t.json", save(entries, "u.json"))["rows"]
    assert [abs(row["from_thread_id"] - row["to_thread_id"]) for row in rows] == [1, 1]
    assert rows[0] != rows[1]


def test_lines_of_source_in_perf_script_and_the_lines_that_only_look_like_them():
    Path("script").write_text(
        "app 7 1.000000: 1000 cpu-clock:\n\t401000 [unknown] (/bin/app)\n  app.c:12\n"
        "\t402000 main+0x10 (/bin/app)\n ilen: 3 insn: 48 89 e5\n\n"
    )
    assert pick(wisp_json("tree", "script")["tree"], "name") == [("main",), ("[unknown in app]",)]
    Path("app.c").write_text("\n" * 20)
    os.utime("app.c", (0, 0))
    lines = wisp_json("annotate", "script")["lines"]
    assert [(row["file"], row["line"]) for row in lines if row["self_ns"]] == [("app.c", 12)]


def test_heap_sends_a_profile_of_totals_to_the_commands_that_show_it():
    Path("folded").write_text("main;grow 4096\n")
    assert "`wisp report`" in wisp("heap", "folded", status=2).stderr
