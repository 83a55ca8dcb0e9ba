"""`--calls` on random programs from each compiler, against callgrind."""

from pathlib import Path

import pytest
from harness import counts, rounds, run, spans, wisp_json
from patched import callgrind_counts, only_x86, random_program, record_calls

pytestmark = only_x86
SEEDS = range(rounds(1, 25))
FLAGS = "-O0,-O1,-O2,-O3 -flto,-Os,-O2 -fno-pie -no-pie,-O3 -fcf-protection".split(",")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("flags", FLAGS)
@pytest.mark.parametrize("compiler", ["gcc -fno-ipa-icf", "clang -fuse-ld=lld"])
def test_counts_equal_callgrinds(compiler, flags, seed):
    Path("a.c").write_text(random_program(f"{compiler} {flags} {seed}"))
    run(*compiler.split(), *flags.split(), "-w", "a.c", "-o", "app")
    record_calls("./app")
    ours, theirs = counts(), callgrind_counts("./app")
    facts = wisp_json("info")["info"]
    left = {name for row in facts if "left in" in row["key"] for name in row["value"].split(", ")}
    names = {name for name in theirs if name[1:].isdigit() or name in ("rare", "last", "main")}
    assert len(left) <= 3 and len(names) > 40
    assert ours == {name: theirs[name] for name in names - left}
    assert not any(row["open"] for row in spans().values())
    run("strip", "app")
    record_calls("./app")
