"""The commands in docs/guides run as written, and show what each guide says that they do."""

import re

from guides import GUIDES, follow
from harness import ROOT, WISP, pick, run, wisp_json


def test_every_guide_is_listed_and_followed():
    pages = {page.name for page in GUIDES.iterdir()} - {"README.md"}
    assert pages == set(re.findall(r"\]\((.*?)\)", (GUIDES / "README.md").read_text()))
    tests = "".join(path.read_text() for path in (ROOT / "tests").glob("*/test_guide*.py"))
    assert pages == set(re.findall(r'follow\("(.*?\.md)"\)', tests))


def test_dot_is_hot_and_gets_faster():
    printed = follow("speed-up.md")
    assert re.search(r"Module\ndot ", printed) and printed.count(": right,") == 2
    assert re.search(r"ms +\d+ +(for \(int i = 0; i < count|sum \+= a\[i\])", printed)
    assert wisp_json("callers", "dot", "build/before.wisp")["callers"][0]["name"] == "gemm"
    first = wisp_json("diff", "build/before.wisp", "build/after.wisp")["spans"][0]
    assert first["name"] == "dot" and first["new_self_ns"] < first["old_self_ns"]  # CPU time.


def test_the_server_holds_a_lock_while_it_asks_its_database():
    printed = follow("slow-server.md")
    rows = wisp_json("report", "--blocked", "build/slow.wisp")["blocked"]
    assert pick(rows[:1], "function", "target", "threads") == [("look_up", "cache_lock", 4)]
    assert ("query_database", "read", False) in pick(rows, "function", "syscall", "idle")
    assert re.search(r"waiting for work:\s+Function.*\n(main .*\n)?await_job .* 32 ", printed)
    assert "32 threads in futex on has_job" in printed


def test_the_spike_is_the_cache():
    printed = follow("spike.md")
    cause = r": compact_cache took .* in 1 call against 0\."
    assert re.search(f"Frame 200 took .*{cause}", printed)
    assert re.search(f"of update took .*{cause}", printed)
    assert "of 1600000 cells" in printed
    suggested = re.findall(r"frame took .*: wisp (tree .*)", printed)
    assert any("compact_cache" in run(WISP, *words.split()).stdout for words in suggested)


def test_the_solver_is_out_of_balance():
    printed = follow("scaling.md")
    assert "ran on LLVM's OpenMP runtime" in printed and "Predicted" in printed
    # Work is CPU time, so these hold however busy the machine is.
    before, after = (wisp_json("path", f"build/{name}.wisp") for name in ("solver", "balanced"))
    assert 1.1 < before["speedup"] < 1.45
    assert before["names"][0]["name"] == "parallel solver.c:21" and after["edges"] == 14
    (region,) = wisp_json("report", "build/solver.wisp")["regions"]
    assert (region["count"], region["threads"], region["line"]) == (14, 2, 21)


def test_the_service_piles_up_sessions_and_loses_bad_requests():
    printed = follow("leak.md")
    sites = wisp_json("heap", "build/grows.wisp", "--growth")["sites"]
    assert pick(sites[:2], "line", "trend") == [(50, "grows"), (37, "grows")]
    assert pick(sites[-1:], "function", "trend") == [("cache_page", "stays")]
    assert re.search(r"\nread_request +service\.c:35 .*\n  holds: read_request +\S+:37 ", printed)
    assert wisp_json("heap", "build/leak.wisp")["unreachable_blocks"] == 40
    mended = wisp_json("heap", "build/mended.wisp")
    assert (mended["unreachable_blocks"], mended["leaked_blocks"]) == (0, 90 + 180)


def test_the_gate_catches_the_extra_calls():
    printed = follow("regression.md")
    assert printed.count(": right,") == 3
    assert re.search(r"The gate failed: 1 figure .*\n\n.*\ndot +count .* \+21\.\d%", printed)
    old, new = (
        set(pick(wisp_json("callers", "dot", f"build/{side}.wisp")["callers"], "name", "count"))
        for side in ("old", "new")
    )
    assert [name for name, _ in new - old] == ["syrk"]
