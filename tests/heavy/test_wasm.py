"""The header under Emscripten, in Node and in headless Chromium."""

import functools
import http.server
import json
import shutil
import threading
from collections import Counter
from pathlib import Path

import pytest
from harness import BUILD, ROOT, counts, events, outline, run, spans, wisp, wisp_json

SOURCES = ROOT / "tests" / "programs" / "web"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror", "-I", BUILD]
# Emscripten 3.1.6 takes a Node that has fetch for a browser.
NODE = ["node", "--no-experimental-fetch"]
HOSTILE = '<img src=x onerror="window.ran=1"> %s \\ café'
SPANS = {"step %d": 3, "fib": 45, "request": 1, HOSTILE: 1, "witness": 1}
SPANS |= {"survive": 1, "attempt": 1, "give_up": 1, "recover": 1}
THREADED_SPANS = SPANS | {"fib": 55, "work": 2, "wait": 1}
ENTRIES = """performance.getEntries().filter((entry) => entry.detail).map(
    ({name, entryType, startTime, duration, detail}) =>
    ({name, entryType, startTime, duration, detail}))"""


def emscripten(*command):
    """Debian's needs its own acorn, and only the libraries that its frozen cache has."""
    assert run(*command, env={"NODE_PATH": "/usr/share/nodejs"}, timeout=600).stderr == ""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """plain.js is C at -O0. threads.js is C++ at -O2, with threads and a heap that grows."""
    place = tmp_path_factory.mktemp("site")
    app, recorder = SOURCES / "app.c", SOURCES / "recorder.c"
    traced = [*STRICT, "-finstrument-functions"]
    emscripten("emcc", "-std=c99", *traced, "-c", recorder, "-o", place / "plain.o")
    emscripten("emcc", *traced, "-g", app, place / "plain.o", "-o", place / "plain.js")
    emscripten("emcc", *traced, app, place / "plain.o", "-o", place / "nameless.js")
    emscripten(
        *["em++", "-std=c++11", "-O2", *traced, "-fexceptions", "--profiling-funcs", "-pthread"],
        *["-sPTHREAD_POOL_SIZE=2", "-sEXIT_RUNTIME", "-sALLOW_MEMORY_GROWTH"],
        *["-Wno-pthreads-mem-growth", "-xc++", app, recorder, "-o", place / "threads.js"],
    )
    return place


def node(site, name, *arguments, out="trace.wisp", env=None, **options):
    settings = {"WISP_OUT": out, **(env or {})}
    return run(*NODE, site / f"{name}.js", *arguments, env=settings, **options)


def short_counts(*arguments):
    """C++ names have their parameters."""
    return {
        name.removesuffix("()").removesuffix("(int)"): n for name, n in counts(*arguments).items()
    }


def turns(*arguments):
    return [e["name"] for e in events(*arguments) if e["name"].startswith("turn ")]


@pytest.mark.parametrize("name, expected", [("plain", SPANS), ("threads", THREADED_SPANS)])
def test_node_records_spans_frames_and_named_functions(site, name, expected):
    assert node(site, name).stderr == ""
    assert short_counts() == expected
    text = outline().replace("()", "").replace("(int)", "")
    assert "survive{ attempt{ give_up{ } } recover{ } }" in text
    assert text.count("counter:level") == 3 and "mark:fetchStart" in text
    assert spans()["witness"]["total_ns"] >= 4_000_000
    assert "exited" in wisp("info").stdout and "frame" in wisp("frames").stdout


def test_nodes_threads_share_a_time_line(site):
    node(site, "threads")
    assert turns() == [f"turn {i}" for i in range(20)]
    assert {e["thread"] for e in events()} >= {"main", "worker 0", "worker 1"}


def test_without_a_setting_nothing_is_written(site):
    assert node(site, "plain", out="").stderr == ""
    assert list(Path().iterdir()) == []


def test_a_module_without_names_says_how_to_get_them(site):
    assert "--profiling-funcs" in node(site, "nameless").stderr
    assert sorted(n for name, n in counts().items() if "wasm-function[" in name) == [1] * 4 + [45]


@pytest.mark.parametrize("name", ["plain", "threads"])
def test_json_is_written_at_exit(site, name):
    node(site, name, "spin", 100, out="é x.json")
    phases = Counter(e["ph"] for e in json.loads(Path("é x.json").read_text())["traceEvents"])
    assert phases["B"] == phases["E"] == 101
    assert [path.name for path in Path().iterdir()] == ["é x.json"]


@pytest.mark.parametrize("name", ["plain", "threads"])
@pytest.mark.parametrize("how", ["trap", "abort", "exit"])
def test_a_crash_loses_nothing(site, name, how):
    assert node(site, name, how, 50_000, status=None).returncode > 0
    assert counts() == {"outer": 1, "tick": 50_000}


def test_a_workers_crash_loses_nothing(site):
    assert node(site, "threads", "worker-trap", 50_000, status=None).returncode > 0
    assert counts() == {"outer": 2, "tick": 100_000}


@pytest.mark.parametrize("how", ["kill", "scare-and-kill"])
def test_a_kill_loses_only_the_last_slot(site, how):
    node(site, "threads", how, 200_000, status=-9)
    assert 200_000 - 192 * 1024 // 6 <= counts()["tick"] < 200_000


def test_threads_write_at_once(site):
    node(site, "threads", "flood", 150_000)
    assert counts() == {"outer": 1, "tick": 450_000}


def test_a_ring_keeps_the_newest(site):
    node(site, "threads", "spin", 100_000, env={"WISP_RING": "64K"})
    report = json.loads(wisp("report", "--json").stdout)
    assert report["lost"] and not report["damaged"] and Path("trace.wisp").stat().st_size == 65536
    assert {row["name"] for row in report["spans"]} == {"outer", "tick"}


def test_the_program_starts_and_saves(site):
    node(site, "plain", "by-hand", 100, out="")
    node(site, "plain", "by-hand", 7, out="")
    assert counts() == counts("early.wisp") == counts("late.wisp") == {"outer": 1, "tick": 7}
    assert counts("trace.wisp.old")["tick"] == counts("late.wisp.old")["tick"] == 100


def test_files_stay_private_and_foreign_ones_stay(site):
    node(site, "plain", "by-hand", 1, out="")
    assert Path("late.wisp").stat().st_mode == Path("trace.wisp").stat().st_mode
    Path("trace.wisp").chmod(0o600)
    node(site, "plain", "by-hand", 1, out="")
    assert {Path(name).stat().st_mode & 0o777 for name in ("trace.wisp", "late.wisp")} == {0o600}
    Path("notes").write_text("mine")
    assert "Wisp did not write" in node(site, "plain", out="notes").stderr
    assert Path("notes").read_text() == "mine"


def test_threads_save_at_once(site):
    node(site, "threads", "save", 3)
    assert counts("saved.wisp") == counts("saved.wisp.old") == {"outer": 1, "tick": 3}


def test_a_bad_path_is_explained_and_the_program_goes_on(site):
    message = node(site, "plain", out="missing/trace.wisp").stderr
    assert message == "wisp: cannot record to missing/trace.wisp: No such file or directory\n"


def test_wisp_record_runs_node(site):
    result = wisp("record", *NODE, site / "threads.js")
    assert "next: wisp report\n" in result.stderr and short_counts() == THREADED_SPANS
    assert [path.name for path in Path().iterdir()] == ["trace.wisp"]
    wisp("record", "--paused", *NODE, site / "plain.js")
    assert counts() == {}
    result = wisp("record", "-o", "x.json", "--depth", "1", *NODE, site / "plain.js")
    assert "do not reach WebAssembly" in result.stderr and '"fib"' in Path("x.json").read_text()


def test_wisp_record_keeps_every_programs_trace(site):
    command = " ".join([*NODE, '"$0" spin'])
    result = wisp("record", "sh", "-c", f"{command} 5 & {command} 7; wait", site / "plain.js")
    assert result.stderr.count("a trace of its own") == 1
    assert sorted(counts(path)["tick"] for path in Path().iterdir()) == [5, 7]


def test_disabled_leaves_nothing():
    command = ["emcc", *STRICT, "-DWISP_DISABLE", "-c", SOURCES / "app.c", "-o", "app.o"]
    emscripten(*command)
    assert b"wisp_" not in Path("app.o").read_bytes()


class Pages(http.server.SimpleHTTPRequestHandler):
    """Threads need a page that is isolated, which also has the finer clock."""

    def end_headers(self):
        if "threads" in self.path:
            self.send_header("Cross-Origin-Opener-Policy", "same-origin")
            self.send_header("Cross-Origin-Embedder-Policy", "require-corp")
        super().end_headers()

    def log_message(self, *arguments):
        pass


def page_for(site, name, *arguments):
    path = site / f"{name}-{arguments[0]}.html"
    path.write_text(
        f"""<!doctype html><meta charset=utf-8><link rel=icon href=data:,><script>
        var Module = {{arguments: {json.dumps(arguments)},
            onRuntimeInitialized: () => Module.wisp.start(),
            postRun: () => window.done = true, onExit: () => window.done = true}};
        </script><script src={name}.js></script>"""
    )
    return path.name


@pytest.fixture(scope="module")
def seen(site):
    """What one browser found in all the pages. Its downloads are in the site's folder."""
    example = ROOT / "examples" / "web"
    for name in ["index.html", "page.js"]:
        shutil.copy(example / name, site)
    emscripten("emcc", *STRICT, example / "fractal.c", "-o", site / "fractal.js")
    handler = functools.partial(Pages, directory=site)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        base = f"http://127.0.0.1:{server.server_port}/"

        def visit(*arguments):
            return {"open": base + page_for(site, *arguments), "until": "window.done"}

        def save(name, argument=""):
            return {"run": f"Module.wisp.save({argument})", "download": name, "as": name}

        steps = []
        for name in ["plain", "threads"]:
            steps += [
                visit(name, "everything"),
                save(f"{name}.wisp"),
                save(f"{name}.json", "'a/b.json'"),
                {"profile": True, "run": f"Module.wisp.replay(), {ENTRIES}", "as": name},
                {"profiled": True, "as": f"{name} profile"},
                {"run": "[witnessed, window.ran || 0, crossOriginIsolated]", "as": f"{name} facts"},
            ]
        steps += [
            visit("threads", "flood", "50000"),
            save("flood.wisp"),
            {**visit("threads", "save", "3"), "download": "saved.wisp", "as": "saved"},
            visit("plain", "spin", "1000000"),
            save("full.wisp"),
            {"run": "Module.wisp.stop(), Module.wisp.start(), Module._main(0, 0)"},
            {"run": "Module.wisp.stop(), [...Module.wisp.bytes()]", "as": "bytes"},
            {"run": "try { Module.wisp.stop() } catch (error) { error.message }", "as": "error"},
            {"open": base + "index.html", "until": "Module.wisp?.json().includes('index\":3')"},
            {"click": "#save", "download": "example.wisp"},
            {"click": "#replay"},
            {"click": "#replay", "run": ENTRIES, "as": "example"},
        ]
        chromium = shutil.which("chromium")
        assert chromium, "chromium is not on PATH"
        tool = ROOT / "tests" / "tools" / "browse.js"
        result = run("node", tool, chromium, json.dumps(steps), cwd=site, timeout=600)
        server.shutdown()
    return json.loads(result.stdout)


@pytest.mark.parametrize("name, expected", [("plain", SPANS), ("threads", THREADED_SPANS)])
def test_a_page_downloads_its_trace(site, seen, name, expected):
    assert (seen[f"{name}.wisp"], seen[f"{name}.json"]) == ("trace.wisp", "b.json")
    assert short_counts(site / f"{name}.wisp") == expected
    written = json.loads((site / f"{name}.json").read_text())["traceEvents"]
    assert sum(e["ph"] == "B" for e in written) == sum(expected.values()) + 3


def test_a_pages_threads_keep_their_order_on_its_coarse_clock(site, seen):
    assert seen["threads facts"][2] and not seen["plain facts"][2]
    assert turns(site / "threads.wisp") == [f"turn {i}" for i in range(20)]
    assert counts(site / "flood.wisp") == {"outer": 1, "tick": 150_000}


def test_a_worker_has_the_page_download(site, seen):
    assert seen["saved"] == "saved.wisp" and counts(site / "saved.wisp") == {"outer": 1, "tick": 3}


def spans_in(path):
    """Thread, name, start and end in nanoseconds, as the tool reads them."""
    found, stacks = [], {}
    for event in events(path):
        stack = stacks.setdefault(event["thread"], [])
        if event["kind"] == "begin":
            stack.append(event)
        elif event["kind"] == "end":
            begin = stack.pop()
            found.append((event["thread"], begin["name"], begin["time_ns"], event["time_ns"]))
    return sorted(found)


@pytest.mark.parametrize("name", ["plain", "threads"])
def test_the_timeline_has_the_traces_spans_at_their_real_times(site, seen, name):
    expected = spans_in(site / f"{name}.wisp")
    measures = [e for e in seen[name] if e["entryType"] == "measure"]
    witness = next(e for e in measures if e["name"] == "witness")
    witnessed, markup_ran, _ = seen[f"{name} facts"]
    assert witness["startTime"] + 1.5 < witnessed < witness["startTime"] + witness["duration"] - 1.5
    assert not markup_ran

    zero = witness["startTime"] * 1e6 - next(s[2] for s in expected if s[1] == "witness")
    replayed = sorted(
        (
            e["detail"]["devtools"]["track"],
            e["name"],
            round(e["startTime"] * 1e6 - zero),
            round((e["startTime"] + e["duration"]) * 1e6 - zero),
        )
        for e in measures
    )
    assert [span for span in replayed if span[0] != "Frames: frame"] == expected
    assert len(replayed) == len(expected) + 3
    assert next(e for e in measures if e["name"] == "step 1")["detail"]["args"] == {"result": 5}
    marks = [(e["name"], e["detail"]["args"]) for e in seen[name] if e["entryType"] == "mark"]
    assert marks[:4] == [*[("level", {"value": i}) for i in range(3)], ("fetchStart ", {})]


def test_the_browsers_profiler_gets_the_measures(seen):
    begins = [e for e in seen["threads profile"] if e["ph"] == "b" and e["name"] == "work"]
    tracks = {json.loads(e["args"]["detail"])["devtools"]["track"] for e in begins}
    assert tracks == {"worker 0", "worker 1"}


def test_a_full_heap_costs_events_and_not_the_program(site, seen):
    report = json.loads(wisp("report", "--json", site / "full.wisp").stdout)
    ticks = next(row["count"] for row in report["spans"] if row["name"] == "tick")
    assert ticks > 300_000 and not report["damaged"]
    assert abs(report["lost"] + 2 * ticks - 2_000_000) <= 2
    (complaint,) = seen["complaints"]
    assert "-sALLOW_MEMORY_GROWTH" in complaint


def test_a_page_records_again_and_hands_over_the_bytes(seen):
    Path("trace.wisp").write_bytes(bytes(seen["bytes"]))
    assert counts() == SPANS
    assert seen["error"].startswith("wisp: ") and "record" in seen["error"]


def test_the_example_page(site, seen):
    found = counts(site / "example.wisp")
    assert found["draw"] >= 4 and found["rows from %d"] == 4 * found["draw"]
    assert wisp_json("frames", site / "example.wisp")
    starts = [e["startTime"] for e in seen["example"] if e["name"] == "draw"]
    assert len(set(starts)) == len(starts) >= found["draw"]
