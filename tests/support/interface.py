"""Finds the public interface by asking the compiler, the built tool and CMake's own output.

Each finder yields a heading and the names under it, as in frozen/interface.txt."""

import json
import re
import shlex
import shutil
from pathlib import Path

import spec_reader as spec
from harness import BUILD, ROOT, run, wisp
from running import obedient, tell
from scripted import play
from viewing import Viewer

FROZEN = ROOT / "tests" / "frozen"
PUBLIC = r"\b(?:wisp|WISP)_\w+"
PRIVATE = {"WISP_H", "WISP_API", "WISP_JOIN", "WISP_ALIAS", "WISP_HANDLE"}
BOARD = ["-DWISP_BARE_METAL", "-DWISP_IN_INTERRUPT()=0", "-DWISP_MASK_INTERRUPTS()=0"]
BOARD += ["-DWISP_RESTORE_INTERRUPTS(before)=(void)before"]
TARGETS = {
    "": [],
    " on a board": BOARD,
    " under Emscripten": ["-D__EMSCRIPTEN__"],
    " with a back end": ['-DWISP_BACKEND_HEADER="stddef.h"', "-DWISP_KEEP_RECORDER"],
}


def compile_header(*flags):
    return run("gcc", "-I", BUILD, *flags, "-x", "c", "-", input='#include "wisp.h"\n').stdout


def declarations(flags):
    """Macros with their number of parameters, prototypes, types and fields in their order."""
    text = compile_header("-E", "-dD", *flags).partition("wisp.h")[2]
    for name, parameters in re.findall(r"^#define (WISP_\w+)(\(.*?\))?", text, re.M):
        if name not in PRIVATE:
            yield "macro", name + re.sub(r"\w+", "_", parameters)
    for name in re.findall(r"typedef struct (wisp_\w+)", text):
        yield "type", name
    for name, body in re.findall(r"typedef struct (wisp_\w+) \{(.*?)\}", text, re.S):
        fields = re.sub(r"^#.*", "", body, flags=re.M).split(";")[:-1]
        for number, field in enumerate(fields):
            yield f"field {name}", f"{number} {' '.join(field.split())}"
    for name, value in re.findall(r"^ +(WISP_\w+) = (\d+)", text, re.M):
        yield "constant", f"{name}={value}"
    compile_header("-fsyntax-only", "-aux-info", "prototypes", *flags)
    for prototype in re.findall(r"extern (.*\bwisp_\w+ \(.*);", Path("prototypes").read_text()):
        yield "function", prototype.replace(" (", "(", 1)


def header():
    everywhere = set(declarations([]))
    for where, flags in TARGETS.items():
        for heading, name in set(declarations(flags)) - everywhere if flags else everywhere:
            yield heading + where, [name]


def settings():
    """The names that the preprocessor asks about and that the header leaves to the user."""
    own = re.findall(PUBLIC, compile_header("-E", "-dM"))
    for flags in [*TARGETS.values(), [*BOARD, "-DWISP_CORES=2", "-DWISP_CORE()=0"]]:
        asked = re.findall(r"^#\w+ (WISP_\w+)", compile_header("-E", "-dU", *flags), re.M)
        yield "setting", set(asked) - set(own)
    Path("category.c").write_text(
        '#define WISP_CATEGORY "chosen"\n#include "wisp.h"\nvoid f(void) { WISP_SCOPE("a"); }'
    )
    if '"chosen"' in run("gcc", "-E", "-I", BUILD, "category.c").stdout:
        yield "setting", ["WISP_CATEGORY"]


def libraries():
    """What a linked program can call, and the variables that the recorder then reads."""
    exported = re.findall(r" T (wisp_\w+)", run("nm", "-D", BUILD / "libwisp.so").stdout)
    Path("linked.c").write_text(
        '#include "wisp.h"\n#include <stdio.h>\n'
        "char *__real_getenv(const char *);\n"
        "char *__wrap_getenv(const char *name) { puts(name); return __real_getenv(name); }\n"
        f"void (*all[])(void) = {{{', '.join(f'(void (*)(void)){name}' for name in exported)}}};\n"
        'int main(void) { WISP_SCOPE("a"); return 0; }\n'
    )
    run("gcc", "-I", BUILD, "linked.c", BUILD / "libwisp.a", "-Wl,--wrap=getenv", "-o", "linked")
    yield "exported", exported
    asked = run("./linked", env={"WISP_OUT": "trace.wisp"}).stdout
    yield "variable", set(re.findall(PUBLIC, asked)) - PRIVATE


def command_names():
    return re.findall(r"^  (\w+) ", wisp("--help").stdout, re.M)


def options_of(command):
    """The letter, the name and what the value is called."""
    listed = wisp(command, "--help").stdout
    return re.findall(r"^  (?:(-\w),|   ) (--[\w-]+)(?: ([A-Z]+) )?", listed, re.M)


def accepts(command, *words):
    return wisp(command, *words, "--help", status=None).returncode == 0


def commands():
    yield "command", command_names()
    yield "flag", [flag for flag in ("--version", "--help", "-h") if wisp(flag, status=None).stdout]
    for command in command_names():
        options = options_of(command)
        listed = [name for _, name, _ in options]
        # Other spellings, which the help leaves out.
        unlisted = [name for name in ("--to", "--category", "--categories") if name not in listed]
        options += [("", name, "VALUE") for name in unlisted if accepts(command, name, "1s")]
        words = []
        for letter, name, value in options:
            for spelling in filter(None, (letter, name)):
                yield f"flag {command}", [spelling + "=" * bool(value)]
            if name not in ("--help", "--csv", "--categories"):
                words += [name, "1s" if value in ("TIME", "VALUE") else "1"][: 1 + bool(value)]
        assert accepts(command, *words), (command, words)


def offered(*words):
    """The choices that a command names when it is given a wrong one."""
    found = re.search(r"choose (?:among )?([^(\n]*)", wisp(*words, status=None).stderr)
    return re.split(r", | or | and ", found[1].strip()) if found else []


def choices():
    needs = {"diff": "trace.wisp trace.wisp --fail-above 1%", "export": "--to folded -o out"}
    shutil.copy(FROZEN / "probed.wisp", "trace.wisp")
    for command in sorted(set(command_names()) - {"record", "view", "ctl", "pack", "tsp"}):
        words = [command, *needs.get(command, "").split()]
        for _, name, value in options_of(command):
            if value and value not in ("FILE", "DIR", "N", "TIME", "PATTERN", "TEST"):
                yield f"choice {command} {name}", offered(*words, name, "?")
    yield "choice ctl", offered("ctl", "trace.wisp", "?")
    usage = wisp("completion", "--help").stdout.splitlines()[0]
    shells = usage.rpartition("]")[2].replace("|", "").split()
    yield "choice completion", [shell for shell in shells if wisp("completion", shell).stdout]
    for name in offered("export", "--to", "?"):
        wisp("export", "--to", name, "-o", name)
        yield "export format", [name] * Path(name).exists()


def keys(heading, answer):
    yield heading, list(answer)
    for key, table in answer.items():
        if isinstance(table, list) and table and isinstance(table[0], dict):
            yield f"{heading} > {key}", list(table[0])


# By the frozen trace that they are asked of.
QUESTIONS = {
    "parallel": "path --what-if; report --traffic",
    "everything": "info; report; report --by thread; report --by site; report --by arg:size; "
    "report --slowest 1; report --explain draw; report --counters; tree; tree --by thread; "
    "tree --bottom-up; tree --calls; frames; frames --frame slowest; path; events; sql --tables; "
    "sql 'SELECT 1 AS a; SELECT 2 AS b'",
    "killed": "info --last 1",
    "calls": "callers fibonacci",
    "packed": "annotate",
    "probed": "report --spans; report --samples; report --samples --by thread; report --by core; "
    "report --locks; tree --samples; tree --profile heap; callers worker --samples; heap; "
    "heap --by stack; heap --by thread; heap --by span; heap --by size; heap --by pool; "
    "annotate --samples; diff trace.wisp trace.wisp --samples",
    "attached": "report --blocked; report --by process; report --by module; tree --profile wall",
    "faults": "report; tree",
}


def tiny_hot_function():
    names = spec.write_event(spec.PROCESS, 0, 0, 7, 1, "app", 25_600)
    names += spec.write_event(spec.SITE, 0, 1, spec.FUNCTION, 0, "", "", "", 0, 16)
    calls = (spec.write_event(spec.BEGIN, 1, 1) + spec.write_event(spec.END, 1)) * 10_000
    thread = spec.write_chunk(spec.THREAD, calls, stream=1, counted=20_000)
    return spec.write_file([spec.write_chunk(spec.NAMES, names), thread])


def answers():
    def ask(question, status=0):
        answer = json.loads(wisp(*shlex.split(question), "--json", status=status).stdout)
        return keys(f"json {question}", answer)

    for name, questions in QUESTIONS.items():
        shutil.copy(FROZEN / f"{name}.wisp", "trace.wisp")
        for question in re.split(r"; (?=[a-z])", questions):
            yield from ask(question)
    play("0 begin a; 1 end", "old.wisp")
    play("0 begin a; 1 end; 1 begin a; 2 end; 2 begin b; 3 end", "new.wisp")
    yield from ask("diff old.wisp new.wisp --fail-above 1% --gate counts", 1)
    Path("hot.wisp").write_bytes(tiny_hot_function())
    yield from ask("report hot.wisp")
    with obedient() as child:
        tell(child, "mark a")
        yield from ask("ctl")


def sql():
    def rows(*words):
        return json.loads(wisp("sql", *words, FROZEN / "everything.wisp", "--json").stdout)

    for table in json.loads(wisp("sql", "--tables", "--json").stdout)["tables"]:
        name = table["name"]
        yield f"sql {name}", list(rows(f"SELECT * FROM (SELECT 1) LEFT JOIN {name}")["rows"][0])[1:]
    for call in "median(1)", "percentile(1, 99)":
        yield "sql function", [call.partition("(")[0]] * len(rows(f"SELECT {call}")["rows"])


def routes():
    """The server lists no routes, so every word in its sources is tried as one."""
    sources = "".join(path.read_text() for path in (ROOT / "src" / "serve").glob("*.c"))
    with Viewer(shutil.copy(FROZEN / "probed.wisp", ".")) as viewer:
        row = viewer.rows("spans")[0]
        span = viewer.items(row, 0, row["to_ns"], 16)[0]
        place = {"row": row["id"], "depth": span.depth, "start": span.start, "end": span.end}
        yield from keys("api/span, with switches", viewer.ask("span", **place))
    with Viewer(shutil.copy(FROZEN / "packed.wisp", ".")) as viewer:
        row = next(row for row in viewer.rows("spans") if row["thread"] == "main")
        span = next(item for item in viewer.items(row, 0, row["to_ns"], 16) if "load" in item.name)
        place = {"row": row["id"], "depth": span.depth, "start": span.start}
        for route, parameters in (
            ("status", {}),
            ("trace", {}),
            ("items", {"rows": row["id"], "from": 0, "to": row["to_ns"], "level": 16}),
            ("span", {**place, "end": span.end}),
            ("stack", {"stack": 1}),
            ("source", {"file": "/opt/demo/story.c", "first": 1, "last": 2}),
            ("search", {"text": "draw", "start": 0}),
            ("search", {"group": "draw", **place, "backwards": 1}),
            ("kind", {"group": "draw", "duration": 1}),
            ("run", {"command": "callers", "function": "draw"}),
        ):
            heading = f"api/{route}?{'&'.join(parameters)}".rstrip("?")
            yield from keys(heading, viewer.ask(route, **parameters))
        yield "api/span, failing", list(viewer.ask("span", status=400))

        def refusal(**parameters):
            return viewer.ask("run", status=None, **parameters).get("error", "")

        offers = [name for name in command_names() if "must be one" not in refusal(command=name)]
        yield "api/run command", offers
        for command in offers:
            for _, name, _ in options_of(command):
                if "viewer does not take" not in refusal(command=command, **{name[2:]: "?"}):
                    yield "api/run option", [name[2:]]
        # Last, since a route may have the trace opened again.
        for word in set(re.findall(r'"(?:api/)?([a-z_-]+)"', sources)):
            if viewer.get(f"{viewer.parts.path}api/{word}").status != 404:
                yield "route", [word]


def cmake():
    (exported,) = BUILD.glob("CMakeFiles/Export/**/wisp-targets.cmake")
    yield "cmake target", re.findall(r"^add_\w+\((wisp::\w+)", exported.read_text(), re.M)
    options = re.findall(r"^(WISP_\w+):", run("cmake", "-N", "-L", BUILD).stdout, re.M)
    yield "cmake option", [name for name in options if not re.search("_LIBRARY_|_INCLUDE$", name)]
    yield "pkg-config", [path.stem for path in BUILD.glob("pkgconfig/*.pc")]


FINDERS = {
    finder.__name__: finder
    for finder in (header, settings, libraries, commands, choices, answers, sql, routes, cmake)
}
