"""Samples of what other compilers, linkers and run times make."""

import os
from pathlib import Path

import pytest
from harness import run, spans, wisp_json
from sampled import SOURCES, Recording, both, record

RUST = """
fn black_box(n: u64) -> u64 { unsafe { std::ptr::read_volatile(&n) } }
struct A;
trait Work { fn fast(&self, n: u64) -> u64; fn slow(&self, n: u64) -> u64; }
impl Work for A {
    #[inline(never)]
    fn fast(&self, n: u64) -> u64 { (0..n).fold(1u64, |s, i| s.wrapping_mul(s | 3) ^ i) }
    #[inline(never)]
    fn slow(&self, n: u64) -> u64 { (0..n).fold(2u64, |s, i| s.wrapping_mul(s | 5) ^ i) }
}
fn main() { black_box(A.fast(black_box(50_000_000)) ^ A.slow(black_box(200_000_000))); }
"""

GO = """
package main
//go:noinline
func slow(n int) int { s := 1; for i := 0; i < n; i++ { s = s*(s|3) ^ i }; return s }
//go:noinline
func fast(n int) int { s := 2; for i := 0; i < n; i++ { s = s*(s|5) ^ i }; return s }
func main() { println(fast(50000000), slow(200000000)) }
"""

BLAS = """
#include <cblas.h>
enum { N = 300 };
static double a[N * N], b[N * N], c[N * N];
int main(void)
{
    for (int i = 0; i < 300; i++)
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, N, N, N, 1, a, N, b, N, 0, c, N);
    return 0;
}
"""

RUST_NAMES = "<app::A as app::Work>::slow", "<app::A as app::Work>::fast", "app::main"


@both
@pytest.mark.parametrize(
    "source, text, compiler, names",
    [
        ("app.rs", RUST, "rustc -O", RUST_NAMES),
        ("app.rs", RUST, "rustc -O -Csymbol-mangling-version=v0", RUST_NAMES),
        ("app.go", GO, "go build", ("main.slow", "main.fast", "main.main")),
    ],
    ids=["rust", "rust v0", "go"],
)
def test_functions_stay_apart(method, source, text, compiler, names):
    Path(source).write_text(text)
    run(*compiler.split(), source)
    record(method, "./app", status=0)
    slow, fast, main = (spans()[name]["total_ns"] for name in names)
    assert slow / (slow + fast) == pytest.approx(0.8, abs=0.05) and main > 0.95 * (slow + fast)


@both
def test_the_kernels_of_openblas_have_their_callers(method):
    Path("app.c").write_text(BLAS)
    run("cc", "-O1", "app.c", "-lopenblas", "-o", "app")
    record(method, "env", "OPENBLAS_NUM_THREADS=1", "./app", status=0)
    samples = [[frame.name for frame in each.frames] for each in Recording().samples]
    inside = [names for names in samples if names[-1].startswith("dgemm_kernel")]
    assert sum({"main", "cblas_dgemm"} <= set(names) for names in inside) > 0.9 * len(inside) > 50


@both
def test_node(method):
    script = """
        function hot(n) { let s = 0; for (let i = 0; i < n; i++) s = (s * 3 + i) | 0; return s; }
        for (let k = 0; k < 8; k++) hot(1e7);
        console.log(process.pid);"""
    pid = record(method, "node", "--perf-basic-prof", "-e", script, status=0).stdout.strip()
    os.remove(f"/tmp/perf-{pid}.map")
    assert "hot" in wisp_json("report")["spans"][0]["name"]


def test_a_dwp_file():
    run(*"clang -O1 -g -gsplit-dwarf -D_GNU_SOURCE -c".split(), SOURCES / "work.c")
    run("clang", "work.o", "-pthread", "-o", "app")
    run("llvm-dwp", "-e", "app", "-o", "app.dwp")
    os.remove("work.dwo")
    assert "warning" not in record("outside", "./app", "inlined", 50).stderr
    assert {"leaf", "inlined", "around_inlined"} <= spans().keys()
