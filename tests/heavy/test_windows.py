"""The recorder on Windows: built with MinGW, run under Wine, and read by the native tool."""

import json
import os
import random
import re
import shutil
from functools import cache
from pathlib import Path

import cross
import pytest
import wine
from call_cases import FRAMES
from compiling import STRICT
from compiling import SOURCE as EVERY_NAME
from exported import phases
from harness import BUILD, WISP, counts, events, outline, ring_json, rounds, run, wisp_json
from instrumented import MARKS
from plugins import nested
from victims import NOTHING, check_survivors, progress
from windows_programs import (
    CLANG,
    FOLDER,
    GCC,
    GXX,
    PROGRAMS,
    RECORDER,
    TRACE,
    build,
    portable,
    posix,
    recorder,
    script,
    stand_ins,
)


@cache
def without_recorder(source):
    text = (PROGRAMS / source).read_text().replace("#define WISP_IMPLEMENTATION", "")
    (FOLDER / source).write_text(text)
    return (FOLDER / source, "-I", PROGRAMS)


def native(*arguments, env=None, **options):
    program = build("native.exe", "-O1", PROGRAMS / "windows" / "native.c", recorder())
    return wine.run(program, *arguments, env={**TRACE, **(env or {})}, **options)


SHARED = [
    *(f"recorder/test_{name}.py" for name in ("spans", "sinks", "json_at_exit", "clock")),
    *(f"recorder/test_{name}.py" for name in ("settings", "ring", "fibers")),
    "recorder/test_survival.py::test_sudden_endings",
]
# These need fork, Linux's limits and signals, or a reader that sees Windows' locks.
LEFT_OUT = [
    *("fork", "children", "no_malloc", "system_call", "disk", "abort"),
    *("unwritable", "process_and_host", "real_fibers", "coroutines", "live_readers"),
    *("size_is_exact", "short_threads", "limits", "before_a_gap", "never_wraps"),
    # These only try the parsing of text, and every start of Wine costs time.
    *("people_type", "bad_size"),
]


def test_the_recorders_own_tests():
    ending = 'wine "$0" "$@"; status=$?; [ $status != 137 ] || kill -9 $$; exit $status'
    names = ["spans", "sinks", "script", "clocks", "rings", "fiber_script"]
    programs = [portable(f"{name}.c", recorder(), "-pthread") for name in names]
    for program in [
        *programs,
        portable(without_recorder("scopes.cpp")[0], recorder(), compiler=GXX),
    ]:
        cross.add_launcher(FOLDER, program.stem, "sh", "-c", ending, program)
    unwanted = " and ".join(f"not {word}" for word in LEFT_OUT)
    cross.run_tests(FOLDER, *SHARED, "-k", unwanted, env=wine.environment())


@pytest.mark.parametrize("ring", ["", "64K", "1M"])
@pytest.mark.parametrize(
    "seed, ending",
    [*enumerate(["TerminateProcess"] * rounds(4, 100)), (0, "ExitProcess"), (0, "exit")],
)
def test_nothing_is_lost_when_the_process_is_ended(seed, ending, ring):
    due = int(10 ** random.Random(seed).uniform(1, 5.5))
    assert native("victim", due, ending, env={"WISP_RING": ring}, status=7).stderr == ""
    assert sum(done for done, _ in progress()) >= due
    check_survivors("trace.wisp", ring, progress(), progress())
    Path("trace.wisp").unlink()


@pytest.mark.parametrize("ring", ["", "1M"])
def test_a_snapshot_while_threads_record(ring):
    assert native("victim", 20000, "snapshot", env={"WISP_RING": ring}, status=7).stderr == ""
    check_survivors("snapshot.wisp", ring, NOTHING, progress())
    assert sum(row["count"] for row in ring_json("report", "snapshot.wisp")["spans"]) > 0


def test_fibers_move_between_threads():
    native("moving_fibers")
    rows = wisp_json("report", "--by", "thread")
    found = {(row["thread"], row["name"]): row["count"] for row in rows["spans"]}
    assert rows["problems"] == [] and outline("--name", "still here") == "mark:still here"
    for fiber in range(4):
        assert (found[f"fiber {fiber}", "life"], found[f"fiber {fiber}", "turn"]) == (1, 6000)
    assert counts()["schedule"] == 24000


@pytest.mark.parametrize("env", [{}, {"WISP_OUT": ""}, {"WISP_LIMIT": "64K"}])
def test_the_last_error_and_the_heap_are_left_alone(env):
    native("harmless", env=env)
    info = ring_json("info")
    assert info["events"] + info["lost"] > 50000 and os.path.exists("snapshot.wisp")


def test_nothing_is_linked_that_allocates():
    wanted = run("x86_64-w64-mingw32-nm", "-u", recorder()).stdout
    assert "VirtualAlloc" in wanted
    assert not re.search(r"emutls|[mc]alloc|realloc|HeapAlloc|LocalAlloc", wanted)


@pytest.mark.parametrize("ring", ["", "256K"])
def test_threads_have_their_names_and_hand_their_slots_on(ring):
    assert native("threads", env={"WISP_RING": ring}).stderr == ""
    info = ring_json("info")
    assert info["events"] + info["lost"] == 600 and (ring or not info["lost"])
    assert "Zoë 🧵" in [thread["thread"] for thread in info["threads"]]
    assert os.path.getsize("trace.wisp") < 300 * 1024


def test_microsofts_formats():
    native("formats")
    assert [event["name"] for event in events()] == [
        f"-1 {2**32 - 1} {2**64 - 1} é🧵",
        f"{-2**63} {2**64 - 1} -1 10000000000 end",
    ]


def test_arguments_are_split_as_the_c_library_does():
    words = ["a  b", 'say "hi"', "back\\", "c:\\a b\\", '\\"', "", "🧵é"]
    native("child", *words)
    (process,) = wisp_json("info")["processes"]
    assert process["command"].endswith("native.exe child " + " ".join(words))


def test_children_join_a_recording():
    program = build("native.exe", "-O1", PROGRAMS / "windows" / "native.c", recorder())
    run(WISP, "record", "sh", "-c", f"wine {program} children", env=wine.environment())
    assert counts() == {"parent": 1, "child": 2}
    processes = wisp_json("info")["processes"]
    (parent,) = [p for p in processes if re.fullmatch(r"Z:\S+ children", p["command"])]
    children = [p for p in processes if p["command"] == "native child"]
    # Wine's own processes take the same titles.
    assert [child["parent_pid"] for child in children].count(parent["pid"]) == 2


def test_children_write_beside_a_live_trace():
    native("children")
    assert sorted(tuple(counts(path)) for path in os.listdir()) == [("child",)] * 2 + [("parent",)]


@pytest.mark.parametrize(
    "typed, path",
    [
        ("日本 é🧵.wisp", "日本 é🧵.wisp"),
        ("a.b\\trace", "a.b/trace"),
        ("a.b/../trace.wisp  ", "trace.wisp"),
        ('"a b.wisp" ', "a b.wisp"),
        ("Z:{cwd}\\trace.wisp", "trace.wisp"),
        ("{cwd}/trace.wisp", "trace.wisp"),
        ("x" * 200 + "\\" + "y" * 200, "x" * 200 + "/" + "y" * 200),
    ],
    ids=lambda text: ascii(text[:16]),
)
def test_paths_as_people_type_them(typed, path):
    os.mkdir("földer 🧵")
    os.chdir("földer 🧵")
    os.mkdir("a.b")
    os.mkdir("x" * 200)
    for words in ("mark=io", "chdir=.. mark=net"):
        assert script(*words.split(), env={"WISP_OUT": typed.format(cwd=Path.cwd())}).stderr == ""
    assert (outline(f"{path}.old"), outline(path)) == ("mark:io", "mark:net")


@pytest.mark.parametrize(
    "path, cause",
    [
        ("fehlt ü\\trace.wisp", "no such"),
        (".", "not an ordinary file"),
        ("NUL", "not an ordinary file"),
        ("what?.wisp", "forbids"),
        ("x" * 5000, "too long"),
    ],
    ids=lambda text: ascii(text[:16]),
)
def test_an_unwritable_path_is_one_warning(path, cause):
    (warning,) = script("spans=1000", env={"WISP_OUT": path}).stderr.splitlines()
    assert path[:100] in warning and cause in warning
    assert os.listdir() == []


def plugin(name):
    """A DLL with a private copy of the recorder."""
    library = build("plugin.dll", "-shared", *without_recorder("libcopy.c"), recorder())
    return shutil.copy(library, name)


def host(kind):
    added = {"own": (recorder(),), "bare": ("-DWISP_DISABLE",)}[kind]
    return build(f"{kind}.exe", *without_recorder("copies.c"), *added, posix())


@pytest.mark.parametrize("kind", ["own", "bare"])
@pytest.mark.parametrize("plugins", [1, 2])
def test_dlls_with_their_own_copies_share_one_timeline(kind, plugins):
    libraries = [plugin(f"plugin{number}.dll") for number in range(plugins)]
    assert wine.run(host(kind), 20, *libraries, env=TRACE).stderr == ""
    assert outline() == " ".join([nested(plugins, kind == "own")] * 20)
    assert sorted(os.listdir()) == [*libraries, "trace.wisp"]
    # Each time that the only copy is loaded again, it joins anew.
    assert len(wisp_json("info")["processes"]) == (20 if (kind, plugins) == ("bare", 1) else 1)


def test_a_dll_that_starts_before_its_program():
    library = build("early.dll", "-shared", PROGRAMS / "calls" / "plugin.c", recorder())
    Path("early.c").write_text(
        '#include "wisp.h"\nvoid visit(void (*)(void));\n'
        'static void inside(void) { WISP_SCOPE("program"); }\nint main(void) { visit(inside); }'
    )
    wine.run(build("early.exe", "early.c", recorder(), library), env={"WISP_OUT": "x.json"})
    assert phases() == "Bplugin Bcall 1 Bprogram Eprogram Ecall 1 Eplugin"


def test_threads_that_record_in_dllmain_as_they_end_give_their_cells_back():
    Path("late.c").write_text(
        '#include "wisp.h"\n#include <windows.h>\n'
        "BOOL WINAPI DllMain(HINSTANCE dll, DWORD why, void *unused) {"
        '  if (why == DLL_THREAD_DETACH) WISP_MARK("late"); return TRUE; }'
        'static DWORD WINAPI work(void *unused) { WISP_MARK("work"); return 0; }'
        "void churn(void) { for (int i = 0; i < 100; i++)"
        "  WaitForSingleObject(CreateThread(0, 0, work, 0, 0, 0), INFINITE); }"
    )
    Path("churn.c").write_text("void churn(void); int main(void) { churn(); }")
    program = build("churn.exe", "churn.c", build("late.dll", "-shared", "late.c", recorder()))
    assert wine.run(program, env={**TRACE, "WISP_RING": "64K"}).stderr == ""
    info = ring_json("info")
    assert info["events"] + info["lost"] == 200


@pytest.mark.parametrize("marked", [(), ("-DWISP_DLL",)])
def test_the_recorder_as_a_dll(marked):
    shared = build("wisp.dll", "-shared", recorder())
    library = build("user.dll", "-shared", *without_recorder("libcopy.c"), *marked, shared)
    program = build("user.exe", *without_recorder("copies.c"), *marked, posix(), shared)
    assert wine.run(program, 3, library).stderr == ""
    assert outline() == " ".join([nested(1, True)] * 3)


@pytest.mark.parametrize("attempt", range(rounds(3, 30)))
def test_exit_does_not_wait_for_a_thread_that_windows_has_ended(attempt):
    library = build("busy.dll", "-shared", PROGRAMS / "windows" / "busy_library.c", recorder())
    wine.run(host("bare"), 1, library, env={"WISP_OUT": "x.json"}, timeout=60)
    assert (os.listdir(), phases()) == (["x.json"], "Bplugin Eplugin")


def functions_in(*modules):
    """The traced calls as "a(b c)", named from the addresses that binutils finds in the files."""
    names = {}
    for module in modules:
        for line in run("x86_64-w64-mingw32-nm", module).stdout.splitlines():
            if found := re.fullmatch(r"0*(\w+) [tT] (\w+)", line):
                names[f"{module.name}+0x{found[1]}"] = found[2]
    # Without their files, the tool gives functions their addresses.
    for module in modules:
        module.unlink()
    rows = json.loads(run(WISP, "events", "--json").stdout)["events"]
    words = (
        f" {names.get(r['name'], r['name'])}(" if r["kind"] == "begin" else ")" + MARKS[r["remark"]]
        for r in rows
    )
    return "".join(words).replace("()", "").replace("( ", "(").strip()


@pytest.mark.parametrize("compiler", [GCC, CLANG], ids=["gcc", "clang"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
class TestFunctions:
    def traced(self, source, suffix, compiler, level, *flags):
        name = f"{Path(source).stem}-{compiler[0][0]}{level}{suffix}"
        flags += (level, "-finstrument-functions", "-DWISP_FUNCTION_HOOKS", "-include", "wisp.h")
        flags += ("-include", "malloc.h", PROGRAMS / "calls" / source, posix(), recorder())
        return Path(shutil.copy(build(name, *flags, compiler=compiler), Path.cwd()))

    @pytest.mark.parametrize("case", FRAMES)
    def test_frames_of_every_shape(self, compiler, level, case):
        program = self.traced("frames.c", ".exe", compiler, level)
        wine.run(program, case, env=TRACE)
        assert functions_in(program) == f"{case}({FRAMES[case]})"

    def test_longjmp(self, compiler, level):
        program = self.traced("../windows/jump.c", ".exe", compiler, level)
        wine.run(program, env=TRACE)
        assert functions_in(program) == "main(outer(inner!)! big outer(inner!)! big)"

    def test_a_dll_that_is_moved_and_reloaded(self, compiler, level):
        base = "-Wl,--image-base=0x140000000"
        program = self.traced("loader.c", ".exe", compiler, level, base)
        library = self.traced("plugin.c", ".dll", compiler, level, base, "-shared")
        wine.run(program, library, env=TRACE)
        visit = "load(leaf) visit(plugin(call 1(callback(leaf)))) unload(leaf)"
        assert functions_in(program, library) == f"main({visit} {visit})"

    def test_another_dll_comes_to_the_same_address(self, compiler, level):
        first = self.traced(
            "plugin.c", ".dll", compiler, level, "-Wl,--image-base=0x140000000", "-shared"
        )
        second = shutil.copy(first, "second.dll")
        addresses = native("libraries", first, second).stdout.split()
        assert len(addresses) == 2 and len(set(addresses)) == 1
        first.unlink()
        os.unlink(second)
        names = [
            event["name"] or ""
            for event in json.loads(run(WISP, "events", "--json").stdout)["events"]
        ]
        modules = [name.partition("+")[0] for name in names if "+0x" in name]
        assert modules == [first.name] * 10 + [second] * 10


@pytest.mark.parametrize(
    "compiler, standard, first",
    [
        (GCC, "c99", "wisp.h"),
        (GXX, "c++11", "windows.h"),
        (CLANG, "c11", "windows.h"),
    ],
)
def test_the_programs_windows_h_may_come_before_or_after(compiler, standard, first):
    source = f'#include "{first}"\n#include <windows.h>\n#include "{EVERY_NAME}"\n'
    source = source if first != "wisp.h" else source.replace("<windows.h>", "<winsock2.h>")
    flags = ["-I", BUILD, "-I", stand_ins()]
    language = "c++" if "++" in standard else "c"
    flags += [f"-std={standard}", *STRICT, "-Wno-unused-command-line-argument", "-fsyntax-only"]
    run(*compiler, *flags, "-DWISP_IMPLEMENTATION", "-x", language, "-", input=source)


def test_no_file_gets_windows_h():
    included = run(*GCC, "-M", "-I", BUILD, RECORDER).stdout
    assert "errno.h" in included and not re.search(r"/win\w*\.h", included)
