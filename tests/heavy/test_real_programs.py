"""Packaged programs behave under each way of recording as they do alone, for an ordinary user."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections import namedtuple
from contextlib import contextmanager
from functools import cache
from itertools import product
from pathlib import Path

import pytest
import sampled
from harness import BUILD, ROOT, WISP, run, wisp, wisp_json
from listening import kill_family, reset_signals
from real_programs import PATCHED_PROGRAMS, PROGRAMS, connect

NOBODY = 65534
USER = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
SERVERS = "nginx/sbin/nginx", "redis/bin/redis-server", "redis/bin/redis-benchmark"

# What the tool may say after a good run. Any other word of Wisp's counts as a difference.
NOTES = "nothing was recorded|sampled at|warning: Leaks are unsure"
CALL_NOTES = "warning: (.* as module.offset|so are functions|the calls of .* are incomplete)"
LOSSES = r"warning: \d+ events were lost"

ALL_PROGRAMS = {**PROGRAMS, **PATCHED_PROGRAMS}

Outcome = namedtuple("Outcome", "status output errors answers")


def has_heap(program, ask):
    heap = ask("heap")
    ours = [row for row in heap["heaps"] if row["program"].startswith(program.worker)]
    assert sum(row["allocations"] for row in ours), heap["heaps"]
    assert any(site["module"] for site in heap["sites"])


def has_waits(program, ask):
    names = {row["name"] for row in ask("report", "--spans")["spans"]}
    assert {"(main thread)", *program.waits} <= names


def has_samples(program, ask):
    modules = {row["module"] or "" for row in ask("report", "--samples")["spans"]}
    assert any(program.module in module for module in modules), modules


def has_outside_samples(program, ask):
    assert "from outside" in ask("report", "--samples")["sampling"]
    has_samples(program, ask)


def was_starved(top):
    """On a busy machine, the tool may get no core until a short program has ended."""
    answer = json.loads(wisp("report", "--samples", "--json", top / "trace.wisp").stdout)
    return answer["sampled_ns"] < answer["cpu_ns"] / 4


def has_calls(program, ask):
    assert any(row["category"] == "function" for row in ask("report")["spans"])


def has_newest_allocations(program, ask):
    assert os.path.getsize("../trace.wisp") <= 4 * 2**20
    assert {"alloc", "free"} & {event["kind"] for event in ask("events", "-n", 1000)["events"]}


# `launcher` runs the tool. `promises` are checked if a library can be loaded into the program.
# A mode `may_lose` events if its ring fills, or the kernel's does on a busy machine.
Mode = namedtuple("Mode", "options promises launcher may_lose", defaults=("", False))
SAMPLE = "--sample --rate 500"
MODES = {
    "plain": Mode("", []),
    "heap": Mode("--heap", [has_heap]),
    "locks": Mode("--locks", [has_waits]),
    "sample": Mode(SAMPLE, [has_samples], may_lose=True),
    "outside": Mode(SAMPLE, [has_outside_samples], launcher="../without_perf"),
    "all": Mode(f"--heap --locks {SAMPLE}", [has_heap, has_waits, has_samples], may_lose=True),
    "ring": Mode(f"--ring 16M --locks {SAMPLE}", [has_waits, has_samples], may_lose=True),
    "calls": Mode("--calls", [has_calls]),
    "every call": Mode("--calls --budget none --ring 4M", [has_calls], may_lose=True),
    "heap ring": Mode("--ring 4M --heap", [has_newest_allocations], may_lose=True),
}


def copy_server(name, top):
    """With the libraries that it finds beside itself."""
    tools = (ROOT / "build" / "tools").resolve()
    needed = re.findall(f"{re.escape(str(tools))}/(\\S+)", run("ldd", tools / name).stdout)
    for path in name, *map(os.path.normpath, needed):
        (top / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(tools / path, top / path)


@pytest.fixture(scope="module")
def top():
    """A folder with all that the user needs, who may be unable to read the build's."""
    with tempfile.TemporaryDirectory(prefix="wisp-real-", dir="/tmp") as name:
        folder = Path(name)
        for path in WISP, *BUILD.glob("libwisp-*.so"), sampled.build("without_perf.c"):
            shutil.copy(path, folder)
        for server in SERVERS:
            copy_server(server, folder)
        plugin = ROOT / "tests" / "programs" / "hosts" / "compiler_plugin.cpp"
        run("c++", "-shared", "-fPIC", "-pthread", plugin, "-o", folder / "plugin.so")
        (folder / "numbers").write_text("".join(f"{n * 7919 % 10007}\n" for n in range(200000)))
        give_to_user(folder)
        yield folder


def give_to_user(folder):
    for path in (folder, *folder.rglob("*")) if USER else ():
        os.chown(path, NOBODY, NOBODY)


def perform(top, program, before=""):
    """Each run has the same folder and variables, since programs may print them."""
    work = top / "work"
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir()
    os.chdir(work)
    for name, text in program.files.items():
        Path(name).write_text(text)
    give_to_user(work)
    with subprocess.Popen(
        shlex.split(f"{before} {program.command.replace('{top}', str(top))}"),
        env={"PATH": "/usr/bin:/bin", "HOME": str(work), "TMPDIR": str(work), "LANG": "C.UTF-8"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=reset_signals,
        **USER,
    ) as child:
        try:
            answers = program.client(child) if program.client else None
            output, errors = child.communicate(timeout=30)
        finally:
            kill_family(child.pid)
    # gdb names the process that it ran.
    output = re.sub(rb"\(process \d+\)", b"(process)", output)
    return Outcome(child.returncode, output, errors.decode(), answers)


@cache
def alone(top, name):
    outcome = perform(top, ALL_PROGRAMS[name])
    if outcome.status and re.match("bwrap: .*(namespace|uid map|loopback)", outcome.errors):
        pytest.skip("this system forbids user namespaces")
    assert outcome.status == ALL_PROGRAMS[name].status, outcome.errors
    assert outcome.output or outcome.answers
    return outcome


@pytest.mark.parametrize(
    "name, mode_name", [*product(PROGRAMS, MODES), *product(PATCHED_PROGRAMS, ["every call"])]
)
def test_it_behaves_as_it_does_alone(top, name, mode_name):
    program, mode, expected = ALL_PROGRAMS[name], MODES[mode_name], alone(top, name)
    (top / "trace.wisp").unlink(missing_ok=True)
    tool = f"{mode.launcher} ../{WISP.name} record --quiet -o ../trace.wisp {mode.options} --"
    outcome = perform(top, program, tool)
    if has_outside_samples in mode.promises and was_starved(top):
        outcome = perform(top, program, tool)
    notes = f"{NOTES}|{LOSSES}" if mode.may_lose else NOTES
    if has_calls in mode.promises:
        notes += f"|{CALL_NOTES}"
    if name == "gdb":  # Its own child cannot have a second tracer.
        notes += "|warning: waits or samples are missing.*such as a debugger"
    # The tool has more to explain about a static program, inside which it can say nothing.
    own_lines = re.compile(f"^wisp: ({notes if program.worker else ''}).*\n", re.MULTILINE)
    assert outcome._replace(errors=own_lines.sub("", outcome.errors)) == expected

    @cache
    def ask(command, *options):
        result = wisp(command, *options, "--json", "../trace.wisp")
        answer = json.loads(result.stdout)
        assert not answer["damaged"] and "(name lost)" not in result.stdout
        assert mode.may_lose or not answer["lost"]
        return answer

    events = ask("info")["events"]
    if not mode.options:
        assert "nothing was recorded" in outcome.errors and not events
    elif program.worker:
        for promise in mode.promises:
            promise(program, ask)
    elif {has_samples, has_outside_samples} & set(mode.promises):
        has_samples(program, ask)
    elif has_calls in mode.promises:
        assert "has Go in it" in str(ask("info")["info"])
    else:
        assert "linked statically" in outcome.errors


@contextmanager
def serving(*command):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **USER) as child:
        try:
            yield child
        finally:
            child.kill()


@sampled.both
def test_a_running_redis_is_found_to_wait_for_its_disk(top, method):
    # A folder in memory has no disk to wait for.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        give_to_user(Path(folder))
        os.chdir(folder)
        settings = "--port 0 --unixsocket socket --appendonly yes --appendfsync always".split()
        tool = [top / "without_perf"] * (method == "outside") + [top / WISP.name]
        with serving(top / "redis/bin/redis-server", *settings) as server:
            connect(server).close()
            with serving(top / "redis/bin/redis-benchmark", *"-s socket -t set -l -q".split()):
                command = *tool, "record", "-p", str(server.pid), "--for", "1s"
                said = subprocess.run(command, capture_output=True, text=True, **USER).stderr
        assert sampled.PHRASES[method] in said and "warning" not in said
        worst = wisp_json("report", "--blocked")["blocked"][0]
        assert (worst["syscall"], worst["function"]) == ("fdatasync", "flushAppendOnlyFile")
        assert worst["target"].startswith(folder) and worst["target"].endswith(".aof")
        assert worst["callers"].startswith("beforeSleep")
