"""`wisp record --only` and `--skip`, and the report's advice on what to skip."""

import json
import os
import shutil

import pytest
from harness import WISP, counts, outline, run, spans, wisp, wisp_json
from naming import APP, CALLS, SHAPES, SOURCES, build, record

UTIL = {"util_sum", "util_step"}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    library = folder / "libutil.so.1.2"
    build(library, APP[1:], "-O2", "-shared", "-fPIC")
    build(folder / "app", APP[:1], "-O2", library)
    build(folder / "shapes", ["shapes.cpp"], compiler="c++")
    build(folder / "crowd", ["crowd.c"], "-pthread")
    build(folder / "hot", ["hot.c"], "-O2")
    return folder


def check_both_ways(program, pattern, chosen, everything):
    record("--only", pattern, program)
    assert counts() == {name: everything[name] for name in chosen}
    record(f"--skip={pattern}", program)
    assert counts() == {name: n for name, n in everything.items() if name not in chosen}


@pytest.mark.parametrize(
    "pattern, chosen",
    [
        ("hidden", {"hidden"}),
        ("inlined", {"inlined"}),
        ("hidden()", {"hidden"}),
        ("util_*", UTIL),
        (" main , hidden,", {"main", "hidden"}),
        ("file:util.c", UTIL),
        ("file: util.c", UTIL),
        ("util.c", UTIL),
        ("*.h", {"inlined"}),
        ("file:vendor", UTIL | {"inlined"}),
        ("./vendor/", UTIL | {"inlined"}),
        ("../named/vendor", UTIL | {"inlined"}),
        ("file:named/vendor/*.c", UTIL),
        pytest.param(f"file:{SOURCES}/vendor/util.c", UTIL, id="absolute"),
        *[(name, UTIL) for name in ("lib:util", "lib:libutil", "libutil.so", "lib:libutil.so.1")],
        ("lib:app", set(CALLS) - UTIL),
        ("main,file:util.h,lib:util", UTIL | {"main", "inlined"}),
    ],
)
def test_patterns_as_people_type_them(built, pattern, chosen):
    check_both_ways(built / "app", pattern, chosen, CALLS)


@pytest.mark.parametrize(
    "pattern, part",
    [
        ("area", "area"),
        ("geo::area", "area"),
        ("geo::area(int, int)", "area(int, int)"),
        ("area(int,int)", "area(int, int)"),
        ("pick", "pick"),
        ("pick<int, char>", "pick"),
        ("local", "local"),
        ("geo::Point::*", "geo::Point::"),
        ("Point::*", "geo::Point::"),
        ("operator<", "operator<"),
        ("operator()", "operator()"),
    ],
)
def test_cpp_names(built, pattern, part):
    chosen = {name for name in SHAPES if part in name}
    check_both_ways(built / "shapes", pattern, chosen, dict.fromkeys(SHAPES, 1))


@pytest.mark.parametrize("name", sorted(SHAPES))
def test_a_name_from_the_report_chooses_just_that_function(built, name):
    record("--only", f"{name},main", built / "shapes")
    assert set(counts()) == {name, "main"}


def test_a_folder_named_from_the_build_folder():
    shutil.copytree(SOURCES, "project/src")
    os.mkdir("project/build")
    sources = [f"../src/{source}" for source in APP]
    run("cc", "-g", "-finstrument-functions", *sources, "-o", "../../app", cwd="project/build")
    check_both_ways("./app", os.path.abspath("project/src/vendor/util.c"), UTIL, CALLS)
    check_both_ways("./app", "project/src/vendor/util.c", UTIL, CALLS)
    assert "matched no function" in wisp("record", "--skip", "file:build", "./app").stderr


def test_options_repeat_and_skip_wins(built):
    record("--only", "lib:util", "--skip", "util_sum", "--only", "main", built / "app")
    assert outline() == "main{ " + "util_step{ } " * 3 + "}"


def test_many_threads_and_processes_ask_at_once(built):
    record("--skip", "drop_*,main", "sh", "-c", '"$0" & "$0"; wait', built / "crowd")
    kept = [f"keep_{letter}{n:02}" for letter in "ab" for n in range(50)]
    assert counts() == dict.fromkeys(kept + ["call_all"], 32)


@pytest.mark.parametrize("option", ["--only", "--skip"])
@pytest.mark.parametrize("pattern", ["hiden", "file:til.c", "lib:til"])
def test_a_pattern_that_matched_nothing_is_named(built, option, pattern):
    message = wisp("record", "-q", option, f"main,{pattern}", built / "app").stderr
    assert f"{option} '{pattern}' matched no function" in message and "main" not in message


def test_filtering_everything_does_not_blame_the_build(built):
    message = wisp("record", "--only", "hiden", built / "app").stderr
    assert "matched no function" in message and "not instrumented" not in message


@pytest.mark.parametrize("pattern", ["", " , ", "file:", "lib: "])
def test_an_empty_pattern_is_refused(built, pattern):
    assert "--skip" in wisp("record", "--skip", pattern, built / "app", status=2).stderr


def test_overhead_and_what_is_worth_skipping(built):
    record(built / "hot")
    assert wisp_json("report")["worth_skipping"] == [{"name": "tiny", "count": 100000}]
    rows = spans()
    for row in rows.values():
        assert 0 <= row["self_overhead_ns"] <= row["self_ns"]
        assert row["self_overhead_ns"] <= row["overhead_ns"] <= row["total_ns"]
    assert rows["main"]["overhead_ns"] >= rows["rare"]["overhead_ns"] > 100000
    record("--skip", "tiny", built / "hot")
    assert wisp_json("report")["worth_skipping"] == [] and "--skip" not in wisp("report").stdout


def hot_and_cold():
    rows = json.loads(wisp("report", "--json").stdout)["spans"]
    return [{row["name"] for row in rows if (row["count"] > 1) == hot} for hot in (True, False)]


@pytest.mark.parametrize("name, flags", [("hot", []), ("shapes", []), ("hot", ["-s"])])
def test_the_advice_can_be_pasted(built, name, flags):
    shutil.copy(built / name, "Jo's app")
    if flags:
        run("strip", "Jo's app")
    wisp("record", "./Jo's app", 20000)
    hot, cold = hot_and_cold()
    report = wisp("report", env={"COLUMNS": "60"}).stdout
    advice = report[report.index("wisp record --skip") :].strip().removeprefix("wisp")
    pasted = run("sh", "-c", f'"$0"{advice} "$1" 20000', WISP, "./Jo's app")
    assert "matched no function" not in pasted.stderr
    assert hot and hot_and_cold() == [set(), cold]
