"""Other tracers behind the macros, and marl's macros in front of Wisp."""

from pathlib import Path

import pytest
from backends import BESIDE, INCLUDES, PRINTED, PROGRAMS, RECORD, build
from compiling import SOURCE
from harness import BUILD, ROOT, counts, events, pick, run, wisp, wisp_json
from known_paths import WITH_WISP, expect_path, line_of

LANGUAGES = [("cc", "c99"), ("c++", "c++11")]


def timeless_events():
    return [
        {k: v for k, v in event.items() if not k.endswith("_ns") and k not in ("pid", "tid")}
        for event in events()
    ]


@pytest.mark.parametrize("compiler, standard", LANGUAGES)
def test_two_hooks_get_every_span_and_the_rest_is_not_evaluated(compiler, standard):
    build("tiny.h", compiler=compiler, standard=standard)
    spans = "spans{ load 1 file{ plain{ step{ } } lock{ } early{ } } } "
    assert run("./program").stdout == spans + "evaluated 3\n"


@pytest.mark.parametrize("compiler, standard", LANGUAGES)
def test_alone_each_hook_gets_its_event_and_nothing_is_recorded(compiler, standard):
    build("printer.h", "-DWISP_IMPLEMENTATION", compiler=compiler, standard=standard)
    assert run("./program", env=RECORD).stdout == PRINTED
    assert not Path("trace.wisp").exists()
    assert run("./program", env={"QUIET": "1"}).stdout == "evaluated 0\n"


@pytest.mark.parametrize("compiler, standard", LANGUAGES)
def test_beside_a_back_end_the_trace_is_the_same(compiler, standard):
    build(None, BUILD / "libwisp.a", compiler=compiler, standard=standard)
    run("./program", env=RECORD)
    expected = timeless_events()

    build("printer.h", *BESIDE, compiler=compiler, standard=standard)
    assert run("./program").stdout == PRINTED
    assert run("./program", env=RECORD).stdout == PRINTED
    assert timeless_events() == expected
    assert run("./program", env={**RECORD, "QUIET": "1"}).stdout == "evaluated 26\n"
    assert timeless_events() == expected
    assert run("./program", env={"QUIET": "1"}).stdout == "evaluated 0\n"

    build("tiny.h", *BESIDE, compiler=compiler, standard=standard)
    assert run("./program", env=RECORD).stdout.endswith("evaluated 26\n")
    assert timeless_events() == expected


@pytest.mark.parametrize("compiler, standard", LANGUAGES)
@pytest.mark.parametrize("mode", [[], ["-DWISP_KEEP_RECORDER", "-DWISP_IMPLEMENTATION"]])
def test_every_name_is_clean_and_links(compiler, standard, mode):
    build("printer.h", *mode, compiler=compiler, standard=standard, source=SOURCE)
    lines = run("./program").stdout.splitlines()
    assert sum(line.startswith("begin ") for line in lines) == lines.count("end") == 12


def test_disable_removes_the_back_end_too():
    build("printer.h", "-DWISP_DISABLE", "-DWISP_KEEP_RECORDER")
    assert run("./program").stdout == "evaluated 0\n"
    assert "wisp" not in run("nm", "program").stdout.lower()


def test_an_exception_ends_a_scope():
    Path("throw.cpp").write_text(
        '#include "wisp.h"\nint main() { try { WISP_SCOPE("a"); throw 1; } catch (int) {} }'
    )
    build("tiny.h", compiler="c++", standard="c++11", source="throw.cpp")
    assert run("./program").stdout == "a{ } "


def test_the_most_values_reach_both():
    values = ", ".join(str(i) for i in range(32))
    Path("many.c").write_text(
        f'#include "wisp.h"\nint main(void) {{ WISP_SCOPEF("{"%d " * 32}", {values}); }}\n'
    )
    build("tiny.h", *BESIDE, source="many.c")
    text = values.replace(",", "") + " "
    assert run("./program", env=RECORD).stdout == text + "{ } "
    assert text in events()[0].values()


@pytest.mark.parametrize("backend", ["tiny.h", "printer.h"])
@pytest.mark.parametrize("mode", [[], ["-DWISP_KEEP_RECORDER"]])
@pytest.mark.parametrize(
    "template, good, bad",
    [
        ("WISP_SCOPE({})", '"name"', "text"),
        ("WISP_SCOPEF({}, text)", '"%s"', '"%d"'),
        ("WISP_MARK({}, 1)", '"%d"', "text"),
        ('WISP_ARG_STR("key", {})', "text", "1.5"),
    ],
)
def test_misuse_does_not_compile(template, good, bad, mode, backend):
    def compiles(argument):
        source = f'#include "wisp.h"\nvoid f(const char *text) {{ {template.format(argument)}; }}'
        flags = ["-Werror=format", "-fsyntax-only", f'-DWISP_BACKEND_HEADER="{backend}"', *mode]
        result = run("cc", *flags, *INCLUDES, "-x", "c", "-", input=source, status=None)
        return result.returncode == 0

    assert compiles(good) and not compiles(bad)


def test_marl_has_a_track_for_each_fiber():
    forced = ["-include", ROOT / "backends" / "marl.h"]
    run("cc", *forced, "-c", PROGRAMS / "swap.c")
    link = ["swap.o", BUILD / "libwisp.a", "-pthread", "-Wl,--wrap=marl_fiber_swap"]
    build(None, *forced, *link, compiler="c++", standard="c++11", source=PROGRAMS / "scheduler.cpp")
    run("./program", env=RECORD)

    totals = counts()
    assert (totals["work"], totals["task %d"], totals["blocked %d"], totals["all"]) == (2, 4, 4, 1)
    begun = {(e["thread"], e["name"]) for e in events() if e["kind"] == "begin"}
    for thread in "Thread<00>", "Thread<01>":
        assert (thread, "work") in begun
        for index in 0, 1:
            assert (f"{thread} Fiber<0{index + 1}>", f"task {index}") in begun


def test_marl_has_tasks_with_their_queueing_and_wakers():
    folder = ROOT / "tests/programs/marl"
    run("cc", "-c", PROGRAMS / "swap.c")
    forced = ["-include", ROOT / "backends/marl.h", "-I", folder, "-Wl,--wrap=marl_fiber_swap"]
    run("c++", "-std=c++11", *forced, folder / "tasks.cpp", "swap.o", *WITH_WISP, "-o", "program")
    wisp("record", "-q", "--locks", "./program")

    # The longest task is the first to end, and the worker's spinning is no work.
    expect_path(100, 160)
    line = line_of("../marl/tasks.cpp", "/* signals */")
    assert (counts()[f"task tasks.cpp:{line}"], counts()["task"]) == (1, 3)
    rows = wisp_json("report", "--slowest", 3, "--name", "task")["slowest"]
    assert max(row["args"]["queued_ns"] for row in rows) > 95e6
    arrows = wisp_json("sql", "select name, count(*) as count from flows group by 1")["rows"]
    expected = {("task", 4), ("marl event", 1), ("marl wait group", 1), ("marl done", 3)}
    assert expected <= set(pick(arrows, "name", "count"))
