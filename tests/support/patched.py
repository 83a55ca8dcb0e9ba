"""Builds programs for `wisp record --calls`, makes up random ones, and asks callgrind."""

import os
import random
import re
import signal
import tempfile
import zlib
from collections import Counter
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import pytest
from harness import ROOT, WISP, events, pick, run, wisp, wisp_json
from running import started
from sampled import FOLDER, build

SOURCES = ROOT / "tests" / "programs" / "patched"
only_x86 = pytest.mark.skipif(
    os.uname()[::4] != ("Linux", "x86_64"), reason="these programs are for Linux on x86-64"
)


def record_calls(*words, status=3, options=("--budget", "none")):
    """Checks that the program does as it does alone, and gives what was said."""
    alone = run(*words, status=status)
    traced = wisp("record", "--quiet", "--calls", *options, *words, status=status, timeout=60)
    assert traced.stdout == alone.stdout
    return traced.stderr


def paths(*options):
    """Each call path, with its count."""
    found, path = {}, []
    for row in wisp_json("tree", *options)["tree"]:
        path[row["depth"] :] = [row["name"]]
        found[";".join(path)] = row["count"]
    return found


def facts():
    return dict(pick(wisp_json("info")["info"], "key", "value"))


def statement(chance, callees, depth):
    def block():
        return "{ " + " ".join(statement(chance, callees, depth + 1) for _ in range(2)) + " }"

    number, callee = chance.randrange(1, 99), chance.choice(callees)
    kinds = [
        lambda: f"x = x * {number} + 1;",
        lambda: f"sink += x >> {number % 9};",
        lambda: f"if (x % {number % 7 + 2} == 0) return {chance.choice(['x', '0', 'sink'])};",
        lambda: f"if (x % 5 == 1 && fuel-- > 0) return {callee}(x + {number});",
        lambda: f"if (fuel-- > 0) x ^= {callee}(x);",
        lambda: f"if (x % 7 == 2 && fuel-- > 0) return (pointer = {callee}, pointer)(x);",
        lambda: f"if (__builtin_expect(x % 31 == 3, 0)) {{ rare(x); x += {number}; }}",
        lambda: f"if (x & {1 << number % 8}) {block()} else {block()}",
        lambda: f"for (unsigned i = x % 3; i; i--) {block()}",
        lambda: "switch (x % 7) { "
        + " ".join(
            f"case {n}: {statement(chance, callees, 9)} {chance.choice(['break;', ''])}"
            for n in range(6)
        )
        + " }",
    ]
    return chance.choice(kinds[: 7 if depth > 1 else None])()


def random_functions(seed, count=60, storage="static", counts_itself=False):
    """Functions with switches, loops, cold parts and tail calls, of which each calls later ones."""
    chance, names = random.Random(seed), [f"f{n}" for n in range(count)]
    lines = [
        "#include <stdio.h>",
        f"static unsigned called[{count}];",
        f"{storage} volatile unsigned sink; {storage} int fuel;",
        f"{storage} unsigned (*volatile pointer)(unsigned);",
        "static unsigned last(unsigned x) { return x; }",
        "__attribute__((cold, noinline)) void rare(unsigned x) { sink ^= x; }",
    ]
    for n in reversed(range(count)):
        callees = names[n + 1 :] or ["last"]
        body = " ".join(statement(chance, callees, 0) for _ in range(chance.randrange(5)))
        body = f"called[{n}]++; " * counts_itself + body
        lines.append(f"__attribute__((noinline)) unsigned f{n}(unsigned x) {{ {body} return x; }}")
    calls = " ".join(f"fuel = 50; sum = sum * 3 + {name}(sum + i);" for name in names)
    return "\n".join(lines), calls


def random_program(seed, counts_itself=False):
    functions, calls = random_functions(seed, counts_itself=counts_itself)
    return f"""{functions}
        int main(void) {{ unsigned sum = 0; for (int i = 0; i < 40; i++) {{ {calls} }}
                          for (int i = 0; i < 60; i++) printf("%u ", called[i]);
                          printf("\\n%u %u\\n", sum, sink); return 3; }}"""


@cache
def random_server(*flags, compiler="cc"):
    """server.c, whose answers come from enough random functions to fill several pages."""
    functions, calls = random_functions("server", 200, "static __thread")
    source = Path(tempfile.mkdtemp(dir=FOLDER.name), "answers.c")
    source.write_text(f"""{functions}
        unsigned answer(unsigned i) {{ unsigned sum = sink = 0; {calls} return sum; }}""")
    return build(SOURCES / "server.c", "-w", source, "-ldl", *flags, compiler=compiler)


@contextmanager
def serving(*command):
    with started(*command) as server:
        assert server.stdout.readline() == "ready\n"
        yield server
        server.stdin.close()
        assert server.wait(60) == 3, server.stderr.read()


@contextmanager
def attached(pid, *options, tool=(WISP,)):
    """Ends with Ctrl-C. What it said is left in `said`."""
    with started(*tool, "record", "--calls", "-p", pid, *options) as recorder:
        line = recorder.stderr.readline()
        assert "until it ends, or Ctrl-C" in line, line
        yield recorder
        if recorder.poll() is None:
            recorder.send_signal(signal.SIGINT)
            assert recorder.wait(60) == 0
        recorder.said = recorder.stderr.read()


def state_of(pid):
    """A process's code by its mappings, what it has of Wisp's, and the signals that it catches."""
    rows = [line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]
    code = {}
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for row in rows:
            start, end = (int(word, 16) for word in row[0].split("-"))
            if "x" in row[1] and "[vsyscall]" not in row:
                text = os.pread(memory.fileno(), end - start, start)
                code[row[-1]] = zlib.crc32(text, code.get(row[-1], 0))
    files = [row[5] for row in rows if row[5:]]
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):  # A client has just left.
            files.append(os.readlink(link))
    caught = re.search(r"SigCgt:.*", Path(f"/proc/{pid}/status").read_text())[0]
    return code, [name for name in files if re.search(r"wisp-plan|libwisp|\.wisp", name)], caught


def callgrind_counts(*words):
    """The calls of the program's own functions. A jump to a cold part or back is no call."""
    options = "--separate-recs=1 --compress-strings=no --callgrind-out-file=counts".split()
    run("valgrind", "-q", "--tool=callgrind", *options, *words, status=3)
    found, caller, callee = Counter(), "", ""
    for key, value in re.findall(r"^(fn|cfn|calls)=(\S+)", Path("counts").read_text(), re.M):
        if key == "fn":
            caller = value
        elif key == "cfn":
            callee = value
        elif ".cold" not in callee and caller != f"{callee}.cold":
            found[callee.partition(".")[0]] += int(value)
    return found


def arguments_of(function):
    """A dictionary for each of its calls."""
    calls, stack = [], []
    for event in events():
        if event["kind"] == "begin":
            stack.append({})
            calls += stack[-1:] * (event["name"] == function)
        elif event["kind"] == "end":
            stack.pop()
        elif event["kind"] == "arg":
            stack[-1][event["name"]] = event["value"]
    return calls


def check_arguments():
    """Of arguments.c."""
    texts = [call["sql"] for call in arguments_of("query")]
    assert texts[:5] == ["select 'quick'", 'select "slow"', None, 16, "zzz"]
    assert texts[5].startswith("x" * 4000) and len(texts[5]) < 4010
    assert arguments_of("query")[1] == {"sql": 'select "slow"', "limit": 50000, "result": -50000}
    assert arguments_of("mixed") == [
        dict(small=-5, ratio=0.5, big=2**63, exact=2.25, flag=1, shade=1, result=2.75)
    ]
    assert arguments_of("many") == [dict(zip("abcdefghi", [*range(1, 9), -9]), result=27)]
    assert arguments_of("gives_large") == [{"seed": 42}]
    assert arguments_of("passes_on") == [{"number": 2, "result": "one"}]
    (changed,) = arguments_of("changed")
    assert changed["used"] == 7 and changed.items() <= dict(unused=77, used=7, result=8).items()
