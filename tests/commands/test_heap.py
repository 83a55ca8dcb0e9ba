"""`wisp record --heap` and `wisp heap` on real programs."""

import json
import re
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT, pick, run, wisp
from heaps import EXAMPLES, build, example, heap, leaks, record

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the probes are for Linux")

NO_POINTERS, POINTERS = "-fomit-frame-pointer", "-fno-omit-frame-pointer"


def scenes(flag=NO_POINTERS):
    return build("scenes.c", "-O2", flag, BUILD / "libwisp.a")


def total_of_sizes(state):
    """As examples/heap/sizes.h draws them."""
    total = 0
    for _ in range(10_000):
        state = (state * 1664525 + 1013904223) % 2**32
        total += 1 + (state >> 16) % 1024
    return total


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples(name):
    threads = 0 if name == "hello" else 10 if "threads" in name else 1
    blocks, size = 10_000 * threads, sum(total_of_sizes(n + 1) for n in range(threads))
    is_leaky = name.startswith("leak")
    assert record(example(name)).stdout == run(example(name)).stdout
    answer = heap()
    assert pick([answer], "unmatched_frees", "missing_frees", "lost") == [(0, 0, 0)]
    assert list(leaks().values()) == [(blocks, size)] * is_leaky
    if threads:
        row = heap("--sort", "allocations")["sites"][0]
        assert (row["allocations"], row["allocated_bytes"]) == (blocks, size)
        assert row["file"].endswith(f"{name}.c")
        assert size <= answer["peak_bytes"] if is_leaky else answer["peak_bytes"] < 20_000
    wisp("heap", "--fail-on-leak", status=int(is_leaky))


def test_every_allocation_function():
    record(build("functions.cpp"))
    sizes = dict(malloc=101, nothing=0, calloc=102, realloc=103, reallocarray=104, memalign=105)
    sizes.update(aligned_alloc=128, valloc=108, pvalloc=4096, strdup=5, new=110, new_array=111)
    sizes.update(new_sized=112, new_nothrow=113, new_array_nothrow=114, new_aligned=512)
    sizes.update(new_array_aligned=768, new_aligned_nothrow=1024)
    assert {name.split("(")[0]: amount for name, amount in leaks().items()} == {
        **{f"by_{name}": (1, size) for name, size in sizes.items()},
        "aligned": (1, 107),
        "realloc_moves": (1, 2**20),
        "realloc_shrinks": (1, 900),
        "realloc_fails": (1, 77),
        "containers": (2, 1024),
    }
    assert pick([heap()], "unmatched_frees", "missing_frees") == [(0, 0)]


@pytest.fixture(params=["as installed", "with no debug symbols"])
def libc(request):
    """The words that run a program with it. A copy with another build id finds no symbols."""
    if request.param == "as installed":
        return []
    path = Path(re.search(r"=> (\S*/libc\.so\S*)", run("ldd", build("library.c")).stdout)[1])
    content = bytearray(path.read_bytes())
    content[content.index(b"\3\0\0\0GNU\0") + 8] ^= 0xFF
    Path(path.name).write_bytes(content)
    return ["env", f"LD_LIBRARY_PATH={Path.cwd()}"]


def test_the_c_library_keeps_blocks_that_are_no_leaks(libc):
    record(*libc, build("library.c"), input="a line\n")
    assert not libc or "libc.so.6+0x" in wisp("heap", "--by", "stack").stdout
    answer = heap()
    assert leaks() == {} and answer["runtime_blocks"] > 20
    assert heap("--all")["leaked_bytes"] == answer["runtime_bytes"]


def test_what_the_c_library_hands_out_can_leak(libc):
    record(*libc, build("library.c"), "forget", input="a line\n")
    names = "strdup strndup wcsdup asprintf fopen opendir scandir realpath getcwd getaddrinfo"
    names += " regcomp open_memstream glob newlocale iconv_open"
    assert set(leaks()) == {f"with_{name}" for name in names.split()} | {"read_line"}


def test_frees_on_other_threads_are_matched_when_addresses_are_reused_at_once():
    record(scenes(), "handover")
    assert leaks() == {"swap_blocks": (1, 40)}
    answer = heap("--name", "swap_blocks")
    assert pick([answer], "allocations", "unmatched_frees", "missing_frees") == [(80_000, 0, 0)]
    assert answer["peak_bytes"] <= 5 * 40


@pytest.mark.parametrize("flag", [NO_POINTERS, POINTERS])
def test_stacks_pass_through_qsort(flag):
    record(scenes(flag), "sort")
    lines = heap("--by", "stack")["stacks"][0]["stack"].splitlines()
    own = [line.split()[0] for line in lines if "scenes.c" in line]
    assert own == ["leak", "compare", "sort", "main"] and len(lines) > 5


def test_a_tail_call_leaves_no_frame_but_still_leaks():
    record(scenes(), "tail_call")
    assert list(leaks().values()) == [(1, 44)]


def test_spans_and_fibers():
    record(scenes(), "spans")
    assert leaks("--by", "span", table="spans", key="span") == {
        None: (1, 1),
        "load": (2, 40),
        "parse": (1, 300),
        "on a fiber": (2, 8000),
    }
    assert leaks("--by", "thread", table="threads", key="thread")["helper"] == (2, 8000)
    assert leaks("--within", "load") == leaks("--arg", "level=3") == {"leak": (3, 340)}
    assert leaks("--thread", "helper") == {"leak": (2, 8000)}


def test_pools_are_heaps_of_their_own():
    record(scenes(), "pools")
    answer = heap("--by", "pool")
    assert pick(answer["pools"], "pool", "leaked_bytes", "peak_bytes") == [
        ("arena", 100, 300),
        ("nodes", 16, 16),
        ("malloc", 0, 4096),
    ]
    assert (answer["peak_bytes"], answer["unmatched_frees"]) == (4096, 1)
    assert leaks() == {"pools": (2, 116)} and heap("--pool", "arena")["peak_bytes"] == 300


def test_pools_need_no_probe():
    run(scenes(), "pools", env={"WISP_OUT": "trace.wisp"})
    assert heap()["leaked_bytes"] == 116
    assert heap("--suppress", "nodes")["leaked_bytes"] == 100


def test_each_process_has_its_heap_and_exec_ends_its_blocks():
    record(scenes(), "family")
    answer = heap()
    assert pick(answer["heaps"], "leaked_bytes", "peak_bytes") == [
        (1000, 1000),
        (200, 200),
        (33, 33),
        (0, 50_000),
    ]
    assert (answer["peak_bytes"], answer["unmatched_frees"]) == (50_000, 1)


def test_leaks_are_unsure_after_a_kill():
    record(scenes(), "killed", status=137)
    result = wisp("heap", "--json")
    assert "was killed" in result.stderr and json.loads(result.stdout)["leaked_bytes"] == 66


def test_leaks_are_unsure_after_a_stop():
    record(scenes(), "stopped")
    assert "stopped recording" in wisp("heap", "--json").stderr


def test_a_heap_that_was_paused_throughout_passes_no_gate():
    assert "never resumed" in wisp("record", "--heap", "--paused", example("leak")).stderr
    assert "never resumed" in wisp("heap", "--fail-on-leak", status=2).stderr


@pytest.mark.parametrize(
    "option", ["--within", "--thread", "--name", "--category", "--arg", "--from"]
)
def test_a_filter_that_names_nothing_passes_no_gate(option):
    record(scenes(), "spans")
    assert heap(option, "9h")["allocations"] == 0
    diff = "diff trace.wisp trace.wisp --gate allocations --fail-above 0"
    for gate in "heap --fail-on-leak", diff:
        assert option in wisp(*gate.split(), option, "9h", status=2).stderr


def test_a_span_that_allocates_nothing_passes_the_gates():
    record(scenes(), "thrifty")
    wisp("heap", "--fail-on-leak", status=1)
    wisp("heap", "--fail-on-leak", "--within", "thrifty")
    wisp("diff", *["trace.wisp"] * 2, "--gate=allocations", "--fail-above=0", "--within=thrifty")


def test_leaks_are_unsure_in_a_ring():
    wisp("record", "--heap", "--ring", "512K", example("churn_threads"))
    assert "unsure" in wisp("heap", "--json").stderr


@pytest.mark.parametrize(
    "flags, cause", [((), "its own"), (("-static",), "static")], ids=["own malloc", "static"]
)
def test_a_heap_that_cannot_be_recorded_names_the_cause(flags, cause):
    result = record(build("own_malloc.c", *flags))
    assert result.stdout == "Hello, world\n" and cause in result.stderr
    assert cause in wisp("heap", "--fail-on-leak", status=2).stderr


def test_stripped_code_comes_with_advice():
    for strip in [], ["-s"]:
        run("cc", "-g", *strip, ROOT / "examples/heap/leak.c", "-o", "app")
        wisp("record", "--heap", "./app")
        assert ("install its debug symbols" in wisp("heap").stdout) == bool(strip)


def test_text_has_whole_bytes_and_counts_the_rows_left_out():
    Path("app.c").write_text(
        "#include <stdlib.h>\nint main(void) {\nvoid *a = malloc(32);\nreturn a == malloc(8); }"
    )
    run("cc", "-g", "app.c", "-o", "app")
    wisp("record", "--heap", "./app")
    text = wisp("heap", "--top=1").stdout
    assert " 32 B " in text and "1 more row is left out" in text
