"""Lost blocks, growth, wrappers, mappings, resident memory and sampled heaps."""

import json
import os
import random
from collections import Counter
from pathlib import Path

import pytest
from harness import refusal, run, wisp, wisp_json
from heaps import build, heap, leaks, lost, record, write_heap

pytestmark = pytest.mark.skipif(os.uname().sysname != "Linux", reason="--heap needs Linux")
LOST = {"lose_and_end": 3000, "lose_list": 1000, "make_node": 480, "make_text": 1000}
LOST |= {"lose_cycle": 960, "lose_last": 2008}


def record_code(code, *options):
    head = "#define _GNU_SOURCE\n" + "".join(
        f"#include <{name}.h>\n" for name in ("stdlib", "string", "sys/mman", "unistd")
    )
    Path("a.c").write_text(head + code)
    run("cc", "-g", "a.c", "-o", "app")
    wisp("record", "--heap", *options, "./app")


@pytest.mark.parametrize("how", ["return", "exit", "_exit", "elsewhere"])
@pytest.mark.parametrize("flags", ["-O0", "-O2 -fno-optimize-sibling-calls", "-O1 -static"])
def test_lost_blocks_are_told_from_live_ones(how, flags):
    if "static" in flags and os.uname().machine != "x86_64":
        pytest.skip("the agent is for x86-64")
    assert "warning" not in record(build("shapes.c", *flags.split()), how).stderr
    expected = dict(LOST)
    if "static" in flags and "lose_last" not in lost():
        del expected["lose_last"]  # The allocator's own pointer to that one looks like any other.
    found = heap()
    assert lost() == expected and found["unreachable_bytes"] == sum(expected.values())
    assert found["indirect_bytes"] == 1480 + 640
    more = {"exit": 400, "elsewhere": 1500}.get(how, 0)
    assert (found["leaked_bytes"], found["unmatched_frees"]) == (11694 + more, 0)


def test_what_a_lost_block_holds_stands_under_it():
    record(build("shapes.c"))
    names = [line.split("shapes.c")[0].rstrip() for line in wisp("heap").stdout.splitlines()]
    start = names.index("lose_and_end")
    assert names[start - 1].startswith("Function") and names[start + 1 :][:5] == [
        *("lose_list", "  holds: make_text", "  holds: make_node", "lose_last", "lose_cycle")
    ]
    held = {row["function"]: row["held_by"] for row in heap("--unreachable")["sites"]}
    assert (held["make_text"], held["lose_list"], len(held)) == ("lose_list", None, 6)
    wisp("pack", "-o", "packed.wisp")
    assert lost("packed.wisp") == LOST


def test_the_gate_on_lost_blocks():
    record(build("shapes.c"))
    assert {name: size for name, (_, size) in leaks("--unreachable").items()} == LOST
    wisp("heap", "--unreachable", "--fail-on-leak", status=1)
    wisp("heap", "--unreachable", "--fail-on-leak", "--suppress=lose_")
    wisp("heap", "--fail-on-leak", "--suppress=lose_", status=1)
    assert "--live-at" in refusal("heap", "--unreachable", "--live-at=1ms")


def test_a_suppressed_block_excuses_what_it_points_to():
    record_code("""void **outer(void) { return malloc(8); } void *inner(void) { return malloc(9); }
                   int main(void) { *outer() = inner(); }""")
    assert lost() == {"outer": 8, "inner": 9} and lost("--suppress=outer") == {}


def test_without_a_scan_nothing_is_called_lost_or_found():
    record(build("shapes.c"), "killed", status=134)
    assert json.loads(wisp("heap", "--json").stdout)["unreachable_bytes"] is None
    assert "was killed" in refusal("heap", "--unreachable")
    wisp("record", "--heap", "--ring=1M", build("shapes.c"))
    assert "not scanned" in refusal("heap", "--unreachable", "--fail-on-leak")


def test_a_block_that_only_an_inherited_one_points_to_is_not_lost():
    record_code("""void **volatile old; void *kept(void) { return malloc(50); }
                   void dropped(void) { memset(malloc(64), 1, 64); }
                   int main(void) { old = malloc(8);
                       if (fork()) return 0;
                       *old = kept(); dropped(); }""")
    assert lost() == {"dropped": 64}


@pytest.mark.parametrize("seed", range(4))
def test_random_graphs(seed):
    chance, count = random.Random(seed), 3000
    edges = [(chance.randrange(count), chance.randrange(count)) for _ in range(count + 300 * seed)]
    slots, targets = Counter(), {}
    lines = [f"for (int i = 0; i < {count}; i++) n[i] = calloc(1, 160 + 16 * (i % 50));"]
    for source, target in edges:
        lines += [f"n[{source}][{slots[source]}] = (char *)n[{target}] + {chance.randrange(99)};"]
        slots[source] += 1
        targets.setdefault(source, []).append(target)
    reached, waiting = set(), list(range(0, count, 100))
    while waiting:
        if (block := waiting.pop()) not in reached:
            reached.add(block)
            waiting += targets.get(block, [])
    lines += [f"for (int i = 0; i < {count}; i++) if (i % 100) n[i] = 0;"]
    record_code(f"void **n[{count}]; int main(void) {{ {' '.join(lines)} }}")
    expected = sum(160 + 16 * (i % 50) for i in range(count) if i not in reached)
    assert heap()["unreachable_bytes"] == expected


def test_growth_is_told_from_a_cache_and_from_churn():
    record(build("service.c", "-O1"), 1500, status=3)
    rows = heap("--growth", "--wrapper=get_memory")["sites"]
    trends = {row["function"]: row["trend"] for row in rows}
    assert [row["function"] for row in rows[:3]] == ["lose_request", "add_to_journal", "fill_cache"]
    names = "lose_request", "add_to_journal", "fill_cache", "churn"
    assert [trends[name] for name in names] == ["grows", "grows", "stays", "stays"]
    assert rows[0]["bytes_per_second"] == pytest.approx(1e6, rel=0.2)
    assert lost() == {"lose_request": 1500 * 1000}


def test_the_site_is_the_caller_of_a_wrapper():
    record(build("service.c", "-O1"), 20, status=3)
    assert set(leaks()) == {"lose_request", "get_memory", "fill_cache", "churn"}
    assert set(leaks("--wrapper=get_*")) == {*leaks()} - {"get_memory"} | {"add_to_journal"}
    assert set(leaks("--wrapper=none")) == {"xmalloc"}
    query = "select count(*) n from allocations where function = 'lose_request'"
    assert wisp_json("sql", query)["rows"] == [{"n": 20}]


def test_mappings_are_cut_moved_and_replaced():
    record_code("""
        #define MAP(at, n, flags) mmap(at, (n) << 16, 3, MAP_PRIVATE | MAP_ANON | flags, -1, 0)
        char *holed(void) { return MAP(0, 10, 0); }
        char *gone(void) { return MAP(0, 5, 0); }
        char *over(char *at) { return MAP(at, 2, MAP_FIXED); }
        char *moved(char *old) { return mremap(old, 5 << 16, 50 << 16, MREMAP_MAYMOVE); }
        void broken(void) { sbrk(3 << 16); sbrk(-(1 << 16)); }
        int main(void) { char *p = holed(); munmap(p + (1 << 16), 3 << 16); over(p + (7 << 16));
            munmap(p + 1, 1 << 16); moved(gone()); free(malloc(9 << 20)); broken(); }""")
    sizes = {name: size >> 16 for name, (_, size) in leaks("--pool=mmap").items()}
    assert sizes == {"holed": 5, "over": 2, "moved": 50, "broken": 2}
    assert (heap()["mapped_bytes"], heap()["leaked_bytes"]) == (59 << 16, 0)
    wisp("heap", "--fail-on-leak")
    wisp("heap", "--fail-on-leak", "--pool=mmap", status=1)


def test_resident_memory_is_accounted_for():
    record_code("""void *volatile kept[9000];
        int main(void) {
            volatile char frame[4 << 20];
            memset((char *)frame, 1, sizeof frame);
            memset(mmap(0, 64 << 20, 3, MAP_PRIVATE | MAP_ANON, -1, 0), 1, 32 << 20);
            for (int i = 0; i < 8192; i++) kept[i] = memset(malloc(4096), 1, 4096);
            for (int i = 0; i < 8192; i += 2) free(kept[i]);
            memset(kept[0] = malloc(8 << 20), 1, 8 << 20);
            usleep(100000); }""")
    found = heap()
    megabytes = {key[4:-6]: found[key] / 2**20 for key in found if key.startswith("rss_")}
    expected = {"blocks": 24, "overhead": 16, "mappings": 32, "stacks": 4}
    assert {key: megabytes[key] for key in expected} == pytest.approx(expected, abs=2.5)
    assert sum(megabytes.values()) - megabytes[""] == pytest.approx(
        found["peak_rss_bytes"] / 2**20, rel=0.05
    )
    wisp("export", "-o", "t.json")
    events = json.loads(Path("t.json").read_text())["traceEvents"]
    sizes = [max(e["args"].values()) for e in events if e.get("name") == "heap: resident"]
    assert max(sizes) == pytest.approx(found["peak_rss_bytes"], rel=0.05)


def test_a_plugin_that_binds_deeply():
    Path("p.c").write_text("""#include <stdlib.h>
        void lose(void *given) { free(given); given = malloc(5000); }""")
    run("cc", "-g", "-shared", "-fPIC", "p.c", "-o", "plugin.so")
    record_code("""#include <dlfcn.h>
        int main(void) { void *plugin = dlopen("./plugin.so", RTLD_LAZY | RTLD_DEEPBIND);
                         ((void (*)(void *))dlsym(plugin, "lose"))(malloc(777)); }""")
    assert leaks() == {"lose": (1, 5000)} and lost() == {"lose": 5000}


def test_a_sample_is_unbiased_and_passes_no_gate():
    record_code(
        """void *volatile p;
        void tiny(void) { p = malloc(24); } void huge(void) { p = malloc(1 << 20); }
        void brief(void) { p = malloc(4072); free(p); }
        int main(void) { for (int i = 0; i < 2000000; i++) { tiny(); if (i % 40 == 0) brief();
                                                             if (i % 20000 == 0) huge(); } }""",
        "--heap-sample=4K",
    )
    result = wisp("heap", "--json")
    found = json.loads(result.stdout)
    rows = {row["function"]: row for row in found["sites"]}
    assert found["estimated"] and "estimates" in result.stderr and not found["unmatched_frees"]
    assert rows["tiny"]["leaked_bytes"] == pytest.approx(48e6, rel=0.06)
    assert rows["tiny"]["leaked_blocks"] == pytest.approx(2e6, rel=0.06)
    assert rows["brief"]["allocations"] == pytest.approx(50000, rel=0.03)
    assert (rows["brief"]["leaked_bytes"], rows["huge"]["leaked_bytes"]) == (0, 100 << 20)
    assert "Estimated" in wisp("heap").stdout and "sample" in refusal("heap", "--fail-on-leak")
    wisp("diff", "trace.wisp", "trace.wisp", "--fail-above=0", "--gate=allocations", status=2)


@pytest.mark.parametrize("size", ["0", "512", "2G", "much"])
def test_a_bad_sample_size_is_refused(size):
    assert "--heap-sample" in refusal("record", "--heap-sample", size, "true")


def test_growth_is_judged_over_the_time_that_was_recorded():
    code = """void *volatile kept;
        int main(void) { for (int i = 0; i < 1500; i++)
            kept = malloc(500), free(malloc(9)), usleep(1000); }"""
    record_code(code, "--for=400ms")
    found = json.loads(wisp("heap", "--growth", "--json").stdout)
    assert found["sites"][0]["trend"] == "grows" and found["unmatched_frees"] <= 1


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="patching needs x86-64")
def test_an_allocator_that_was_inlined_is_noticed():
    record_code("""static char pool[4096]; void *volatile kept;
        #define APART __attribute__((noinline))
        APART void *je_mallocx(size_t size, int flags) { kept = pool + size; return kept; }
        APART void je_free(void *block) { kept = block; kept = 0; }
        int main(void) { je_mallocx(64, 0); for (int i = 0; i < 50; i++) je_free(pool); }""")
    assert "Allocations are missing" in wisp("heap").stdout and "Lost" not in wisp("heap").stdout
    for option in "--fail-on-leak", "--unreachable":
        assert "-flto" in refusal("heap", option)


def test_a_free_before_the_first_block_of_its_pool():
    Path("a.c").write_text("""#define WISP_IMPLEMENTATION
        #include "wisp.h"
        int main(void) { WISP_FREE("p", 0x10); WISP_ALLOC("p", 0x20, 8); WISP_FREE("p", 0x30); }""")
    wisp("record", build(str(Path("a.c").resolve())))
    assert heap()["unmatched_frees"] == 2


@pytest.mark.parametrize("options", [(), ("--ring=1M",)], ids=["scanned", "by its stack"])
def test_what_the_library_hands_out_late_is_the_programs(options):
    code = """#include <stdio.h>
        void stream(void) { char *text; size_t size; FILE *file = open_memstream(&text, &size);
                            fputs("abc", file); fclose(file); }
        void scan(void) { char *text; sscanf("abcdef", "%ms", &text); }
        int main(void) { for (int i = 0; i < 100; i++) stream(), scan(); }"""
    record_code(code, *options)
    assert leaks() == {"stream": (100, 400), "scan": (100, 700)}
    assert options or heap()["unreachable_blocks"] >= 198


@pytest.mark.parametrize(
    "place",
    [
        "(void **)((char *)(kept = malloc(1)) + malloc_usable_size(kept)) - 1",
        "(mprotect(kept = aligned_alloc(4096, 65536), 4096, 0), (void **)kept + 2000)",
        "mmap(0, 4096, 3, MAP_SHARED | MAP_ANON, -1, 0)",
    ],
    ids=["slack", "past a guard page", "shared memory"],
)
def test_a_pointer_in_an_odd_place_holds_its_block(place):
    record_code(f"""#include <malloc.h>
        void *kept;
        void lose(void) {{ malloc(999); malloc(100); }}
        int main(void) {{ void **slot = {place}; *slot = malloc(777); slot = 0; lose(); }}""")
    assert set(lost()) == {"lose"}


def test_memory_that_is_only_read_is_not_resident():
    record_code("""int main(void) { volatile char *zeros = calloc(200, 1 << 20);
                                    for (int i = 0; i < 200 << 20; i += 4096) zeros[i]; }""")
    assert 0 < heap()["peak_rss_bytes"] < 20e6 and heap()["rss_blocks_bytes"] < 5e6


def test_growth_beneath_churn_and_growth_that_is_too_seldom_to_tell():
    def batch(number):
        start, first = 1000 * number, 100_000 * number + 16
        made = [(start + 5 * i, first + 16 * i, 1000, "load") for i in range(100)]
        return made + [(start + 900 + i, first + 16 * i) for i in range(100) if i % 20]

    jumps = [(10, 2**30, 1000, "parse"), (7000, 2**31, 1000, "parse")]
    write_heap([event for number in range(10) for event in batch(number)], jumps)
    rows = heap("--growth", "--until=10us")["sites"]
    trends = [(row["function"], row["trend"]) for row in rows]
    assert trends == [("load", "grows"), ("parse", "unsure")]
    assert rows[0]["bytes_per_second"] == pytest.approx(5e9, rel=0.15)
