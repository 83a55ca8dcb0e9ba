"""Each panel of the viewer's page, against the command that has the same answer."""

import json
import os
import re
import shutil
from pathlib import Path

import fiber_model
import pytest
from browsing import MS, lane, play_steps, rows
from graphs import random_tasks
from harness import BUILD, ROOT, wisp, wisp_json
from known_paths import WITH_WISP, build
from scripted import in_turn, play, random_script
from viewing import Viewer

UNITS = {"ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9, "B": 1, "kB": 1e3, "MB": 1e6, "": 1}


def amount(text):
    number, unit = re.match(r"([\d.,]*) ?(\w*)", text).groups()
    return float(number.replace(",", "") or 0) * UNITS[unit]


def column(page, title):
    place = page.each("#content th", "e.textContent").index(title)
    return [row[place] for row in rows(page)]


def expect_column(page, title, answers, key):
    expected = [pytest.approx(row[key] or 0, rel=0.006, abs=0.6) for row in answers[:200]]
    assert [amount(text) for text in column(page, title)[: len(expected)]] == expected != []


def answer(*arguments):
    return json.loads(wisp(*arguments, "--json").stdout)


@pytest.mark.parametrize("seed", [1, 2])
def test_the_report_and_the_path_of_generated_traces(page, seed):
    play(random_script(seed, 400)[0])
    with Viewer() as viewer:
        page.open(viewer.address + "#tab=report&range=100_1500")
        spans = answer("report", "--sort", "self", "--from", "100ns", "--until", "1500ns")["spans"]
        expect_column(page, "Total", spans, "total_ns")
        expect_column(page, "Count", spans, "count")
    play(random_tasks(seed)[0])
    with Viewer() as viewer:
        page.open(viewer.address + "#tab=path")
        expect_column(page, "Work", answer("path")["names"], "duration_ns")
        page.do("click", "text=What if")
        ranking = answer("path", "--what-if", "50%")["what_if"]
        expect_column(page, "Run", ranking, "predicted_ns")
        page.do("click", "tbody tr")
        predicted = re.search("take (.*?),", page.text("#prediction"))[1]
        assert amount(predicted) == pytest.approx(ranking[0]["predicted_ns"], rel=0.006)


def test_a_profile_with_no_timeline_shows_its_counts(page):
    profile = shutil.copy(ROOT / "tests" / "frozen" / "cycles.wisp", ".")
    with Viewer(profile) as viewer:
        page.open(viewer.address + "#tab=report")
        assert "No timeline" in page.text("header") and "Selection" not in page.each("[role=tab]")
        assert dict(zip(column(page, "Name"), column(page, "Total"))) == {
            row["name"]: str(row["total_events"]) for row in answer("report", profile)["spans"]
        }


def test_the_summary_asks_for_only_some_of_very_many_names(page):
    play([line for i in range(6000) for line in in_turn(f"name{i}", [1 + i], i * 10_000)])
    with Viewer() as viewer:
        page.open(viewer.address)
        assert page.text(".finding").startswith("name5999 has the most")
        asked = page.call("evaluate", "performance.getEntries().map((entry) => entry.name)")
        assert all("top=" in address for address in asked if "command=report" in address)


def test_a_leak_is_a_click_from_its_line(page):
    wisp("record", "-q", "--heap", BUILD / "examples" / "heap_leak")
    heap = answer("heap")
    with Viewer("--source-dir", ROOT) as viewer:
        page.open(viewer.address)
        page.do("click", ".finding >> text=were lost")
        assert "malloc(" in page.text(".source .own")
        assert amount(page.text(".source .own b")) == pytest.approx(heap["leaked_bytes"], rel=0.006)
        page.do("click", "#tabs >> text=Heap")
        expect_column(page, "Live", heap["sites"], "leaked_bytes")
        page.do("click", ".choices >> text=Lost")
        expect_column(page, "Lost", answer("heap", "--unreachable")["sites"], "unreachable_bytes")
        page.do("click", ".choices >> text=Growing")
        assert column(page, "Trend") == [answer("heap", "--growth")["sites"][0]["trend"]]
        (half,) = answer("sql", "select time_ns from allocations limit 1 offset 5000")["rows"]
        page.open(viewer.address + f"#tab=heap&range=0_{half['time_ns']}")
        sites = answer("heap", "--live-at", f"{half['time_ns']}ns")["sites"]
        expect_column(page, "Blocks", sites, "leaked_blocks")


def test_locks_waits_and_the_hottest_line_of_a_real_program(page):
    build("cc", ROOT / "tests/programs/locks.c", *WITH_WISP)
    wisp("record", "-q", "--locks", "--sample", "./program", "mutex")
    locks = answer("report", "--locks")
    with Viewer("--source-dir", ROOT) as viewer:
        page.open(viewer.address)
        page.do("click", ".finding >> text=costliest lock is hot_lock")
        waiters = [row for row in locks["waiters"] if row["lock"] == 0]
        expect_column(page, "Total", waiters, "total_ns")
        assert sum(row["total_ns"] for row in waiters) == locks["locks"][0]["total_ns"]
        page.do("click", "text=Held in hold_mutex")
        assert "pthread_mutex_lock(&hot_lock)" in page.text(".source .own")
        page.do("goBack")
        page.do("click", "text=The longest wait")
        assert page.text("#content h2") == "mutex"
        page.open(viewer.address + "#tab=locks")
        expect_column(page, "Total", locks["locks"], "total_ns")
        page.do("click", "#tabs >> text=Waits")
        blocked = sorted(answer("report", "--blocked")["blocked"], key=lambda row: row["idle"])
        functions = [row[0].split(" at ")[0] for row in rows(page)]
        assert functions == [row["function"] or "" for row in blocked]
        for title, profile in ("Blocked", "blocked"), ("Wall time", "wall"):
            page.open(viewer.address + "#tab=waits")
            page.do("click", f"text={title}, by stack")
            whole = answer("tree", "--profile", profile)["total_ns"]
            assert amount(page.text(".flame div")[5:]) == pytest.approx(whole, rel=0.006)
        page.open(viewer.address + "#tab=source&measure=samples")
        lines = [row for row in answer("annotate", "--samples")["lines"] if row["total_ns"]]
        expect_column(page, "Self", sorted(lines, key=lambda row: -row["self_ns"]), "self_ns")


def test_sql_has_rows_that_lead_to_their_spans(page):
    play_steps()
    query = "select span_id, value from args where value > 5"
    with Viewer() as viewer:
        page.open(viewer.address + "#tab=sql")
        assert "span_id" in page.text("#content")
        page.call("fill", "textarea", query)
        page.press("Enter")
        expected = wisp_json("sql", query)["rows"]
        assert rows(page) == [list(map(str, row.values())) for row in expected]
        page.do("click", "tbody tr")
        assert page.kept("picked")[1:4] == [1, 60 * MS, 69 * MS]
        page.call("fill", "textarea", "select nothing_here from spans")
        page.press("Enter")
        assert page.text("#content .error") == "SQL: no such column: nothing_here."


def test_two_runs_are_compared_by_name_and_by_stack(page):
    for path, parse, emit in ("old.wisp", 100, 300), ("trace.wisp", 400, 200):
        parts = [*in_turn("parse", [parse]), *in_turn("emit", [emit], parse)]
        play(["0 begin main", *parts, f"{parse + emit} end"], path)
    with Viewer("--old", "old.wisp") as viewer:
        page.open(viewer.address + "#tab=compare")
        for title, key in ("Old total", "old_total_ns"), ("New self", "new_self_ns"):
            expect_column(page, title, answer("diff", "old.wisp", "trace.wisp")["spans"], key)
        page.do("click", ".choices >> text=Flame graph")
        boxes = page.each(".flame div", "[e.ariaLabel, /alarm/.test(e.style.background)]")
        assert boxes[2:] == [
            ["parse, 100 ns → 400 ns, +300.0%", True],
            ["emit, 300 ns → 200 ns, -33.3%", False],
        ]


def test_two_heaps_are_compared_and_a_new_tab_begins_at_its_top(page):
    for path in "old.wisp", "trace.wisp":
        wisp("record", "-q", "--heap", "-o", path, BUILD / "examples" / "heap_leak")
    os.mkdir("empty")
    with Viewer("--old", "old.wisp", "--source-dir", "empty") as viewer:
        page.open(viewer.address + "#tab=compare")
        allocations = answer("diff", "old.wisp", "trace.wisp")["allocations"]
        expect_column(page, "New bytes", allocations, "new_bytes")
        page.open(viewer.address + "#tab=sql&sql=select 9007199254740993, size from allocations")
        assert rows(page)[0][0] == "9007199254740993"
        page.each("#content", "e.scrollTo(0, 60)")
        page.do("click", "#tabs >> text=Summary")
        assert page.each("#content", "e.scrollTop") == [0]
        page.do("click", ".finding >> text=were lost")
        assert "not under any of the source folders" in page.text("#content")


def test_the_traffic_between_ranks(page):
    frozen = next(Path(ROOT, "tests/frozen").glob("**/parallel.wisp"))
    with Viewer(frozen) as viewer:
        page.open(viewer.address + "#tab=traffic")
        expect_column(page, "Bytes", answer("report", "--traffic", frozen)["traffic"], "bytes")


def test_many_fibers_are_listed_as_they_are_needed(page):
    each = "{0} 0 switch {0}", "{0} 0 begin job", "{0} 0 int serial {0}", "{1} 0 end"
    fiber_model.play([line.format(i, i + 1) for i in range(1, 60000, 2) for line in each])
    with Viewer() as viewer:
        page.open(viewer.address + "#query=serial=45679")
        page.do("click", "#next")
        assert "Track\nfiber 45679" in page.text("#content") and page.box(lane("fiber 45679"))
        page.open(viewer.address + "#scroll=999999")
        page.do("click", f"{lane('29,000 more fibers')} .fold")
        assert page.kept("fibers") == [2000]


def test_slow_questions_leave_the_timeline_its_connections(page):
    play_steps()
    endless = "with recursive n(i) as (select 1 union all select i + 1 from n) select max(i) from n"
    with Viewer() as viewer:
        page.open(viewer.address)
        asking = "for (let i = 0; i < 9; i++) "
        asking += f"api.ask('sql', {{query: '{endless}', i}}).catch(() => 0)"
        page.call("evaluate", f"import('./api.js').then((api) => {{ {asking} }})")
        before = page.each("#timeline", "e.toDataURL()")
        page.press("w", "w", "w")
        assert page.each("#timeline", "e.toDataURL()") != before
