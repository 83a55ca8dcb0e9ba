"""Builds programs for `wisp record --calls`, makes up random ones, and asks callgrind."""

import os
import random
import re
from collections import Counter
from pathlib import Path

import pytest
from harness import ROOT, run, wisp

SOURCES = ROOT / "tests" / "programs" / "patched"
only_x86 = pytest.mark.skipif(
    os.uname()[::4] != ("Linux", "x86_64"), reason="--calls needs Linux on x86-64"
)


def record_calls(*words, status=3, options=("--budget", "none")):
    """Checks that the program does as it does alone, and gives what was said."""
    alone = run(*words, status=status)
    traced = wisp("record", "--quiet", "--calls", *options, *words, status=status)
    assert traced.stdout == alone.stdout
    return traced.stderr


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


def random_program(seed, count=60):
    """Functions with switches, loops, cold parts and tail calls, of which each calls later ones."""
    chance, names = random.Random(seed), [f"f{n}" for n in range(count)]
    lines = [
        "#include <stdio.h>",
        "static volatile unsigned sink; static int fuel;",
        "static unsigned (*volatile pointer)(unsigned);",
        "static unsigned last(unsigned x) { return x; }",
        "__attribute__((cold, noinline)) void rare(unsigned x) { sink ^= x; }",
    ]
    for n in reversed(range(count)):
        callees = names[n + 1 :] or ["last"]
        body = " ".join(statement(chance, callees, 0) for _ in range(chance.randrange(5)))
        lines.append(f"__attribute__((noinline)) unsigned f{n}(unsigned x) {{ {body} return x; }}")
    calls = " ".join(f"fuel = 50; sum = sum * 3 + {name}(sum + i);" for name in names)
    lines.append(f"int main(void) {{ unsigned sum = 0; for (int i = 0; i < 40; i++) {{ {calls} }}")
    return "\n".join([*lines, 'printf("%u %u\\n", sum, sink); return 3; }', ""])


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
