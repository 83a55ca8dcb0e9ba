"""The heap on other allocators, on Redis, and beside memcheck and LeakSanitizer."""

import json
import re
import shutil
import subprocess
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import WISP, run, wisp, wisp_json
from heaps import build, heap, lost, record
from patched import only_x86
from running import started, wait_until

pytestmark = only_x86


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "-static",
        "-DJEMALLOC -ljemalloc",
        "-DJEMALLOC -l:libjemalloc_pic.a",
        "-DJEMALLOC -static -ljemalloc",
        "-DTCMALLOC -ltcmalloc_minimal",
        "-DTCMALLOC -l:libtcmalloc_minimal.a",
        "-DMIMALLOC -lmimalloc",
        "-DTBB -ltbbmalloc",
        "-DTBB -Wl,--no-as-needed -ltbbmalloc_proxy -ltbbmalloc",
    ],
)
@pytest.mark.parametrize("options", [(), ("--calls", "--budget=none")], ids=["alone", "calls"])
def test_each_block_counts_once_whatever_the_allocator(flags, options):
    program = build("allocators.cpp", "-O1", *flags.split())
    assert "not recorded" not in wisp("record", "--heap", *options, program).stderr
    sites = json.loads(wisp("heap", "--json").stdout)["sites"]  # It may tell of stripped libraries.
    live = sum((Counter({row["function"]: row["leaked_bytes"]}) for row in sites), Counter())
    assert live == {"by_malloc": 11111, "by_new": 289, "by_own_calls": 5000}
    found = json.loads(wisp("heap", "--json", "--name=by_*").stdout)
    assert sum(row["allocations"] for row in found["sites"] if "by_" in row["function"]) == 15
    assert (found["missing_frees"], found["mapped_bytes"]) == (0, 0)
    assert "TBB" in flags or not found["unmatched_frees"]


@pytest.mark.parametrize("how", ["return", "exit"])
def test_lost_bytes_equal_memchecks_and_leaksanitizers(how):
    said = run("valgrind", "--leak-check=full", build("shapes.c"), how).stderr.replace(",", "")
    direct, indirect = map(int, re.findall(r"(?:definitely|indirectly) lost: (\d+)", said))
    said = run(build("shapes.c", "-fsanitize=leak"), how, status=23).stderr
    record(build("shapes.c"), how)
    assert heap()["unreachable_bytes"] == int(re.search(r"(\d+) byte\(s\) leaked", said)[1])
    assert (heap()["unreachable_bytes"], heap()["indirect_bytes"]) == (direct + indirect, indirect)


def test_rust_sites_are_above_its_shims():
    Path("a.rs").write_text("""#[inline(never)] fn forget() { std::mem::forget(vec![1u8; 7777]); }
                               fn main() { forget() }""")
    run("rustc", "-g", "a.rs")
    record("./a")
    assert [name for name, size in lost().items() if size == 7777] == ["a::forget"]


@pytest.mark.parametrize(
    "command",
    [("perl", "-e", "my %h = map { $_, [$_] } 1..9999"), ("sqlite3", ":memory:", "select 1")]
    + [("/usr/bin/python3", "-c", "import json, re; a = [str(n) * 999 for n in range(999)]")],
    ids=lambda command: command[0],
)
def test_no_block_of_a_real_program_is_lost_that_memcheck_reaches(command):
    said = run("valgrind", "--leak-check=summary", *command).stderr.replace(",", "")
    theirs = sum(map(int, re.findall(r"(?:definitely|indirectly) lost: (\d+)", said)))
    record(*command)
    assert 0.9 * theirs <= heap()["unreachable_bytes"] <= theirs


def ask_redis(*words):
    return subprocess.run(["redis-cli", "-s", "s", *words], capture_output=True, text=True).stdout


@contextmanager
def redis(*before):
    """Debian's server is this program under another name, in a package that starts a service."""
    settings = "--port", 0, "--unixsocket", "s", "--save", ""
    Path("redis-server").symlink_to(shutil.which("redis-check-rdb"))
    with started(*before, "./redis-server", *settings) as server:
        wait_until(lambda: "PONG" in ask_redis("ping"))
        yield server
        ask_redis("shutdown", "nosave")
        assert server.wait(60) == 0


def fill_redis():
    run(*"redis-benchmark -s s -q -t set,lpush,sadd -r 1000000 -n 100000 -d 100 -P 16".split())
    ask_redis("ping")
    return int(re.search(r"used_memory:(\d+)", ask_redis("info", "memory"))[1])


def in_size_classes():
    """jemalloc has four classes for each doubling, none closer than 16 bytes but the first."""
    query = "select size, count(*) n from allocations where freed_ns is null group by size"
    total = 0
    for row in wisp_json("sql", query)["rows"]:
        step = max(8 if row["size"] <= 8 else 16, 1 << max((row["size"] - 1).bit_length() - 3, 0))
        total += -(-row["size"] // step) * step * row["n"]
    return total


def test_redis_from_its_start():
    with redis(WISP, "record", "--heap"):
        used = fill_redis()
    assert in_size_classes() == pytest.approx(used, rel=0.02)
    assert "sds" in heap()["sites"][0]["function"] and heap()["unreachable_bytes"] == 0


def test_redis_while_it_runs():
    with redis() as server:
        before = int(re.search(r"used_memory:(\d+)", ask_redis("info", "memory"))[1])
        with started(WISP, "record", "--heap", "-p", server.pid) as tool:
            assert "recording process" in tool.stderr.readline()
            used = fill_redis() - before
            tool.terminate()
            assert tool.wait(60) == 0 and "warning" not in tool.stderr.read()
    assert in_size_classes() == pytest.approx(used, rel=0.02)
    assert "sds" in heap()["sites"][0]["function"] and heap()["unreachable_bytes"] == 0
