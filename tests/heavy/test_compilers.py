"""The header under GCC and Clang, in each standard."""

import pytest
from compiling import check_disabled, check_program, compile_cleanly
from harness import BUILD

STANDARDS = ["c99", "c11", "c17", "c++11", "c++14", "c++17", "c++20"]
MATRIX = [
    (compilers["++" in standard], standard)
    for compilers in [("gcc", "g++"), ("clang", "clang++")]
    for standard in STANDARDS
]


@pytest.mark.parametrize("compiler, standard", MATRIX)
@pytest.mark.parametrize("order", [[], ["-DSYSTEM_HEADERS_LAST"]], ids=["last", "first"])
def test_no_warning(compiler, standard, order):
    compile_cleanly(compiler, standard, *order, "-fsyntax-only")
    compile_cleanly(compiler, standard, *order, "-fsyntax-only", "-DWISP_IMPLEMENTATION")


@pytest.mark.parametrize("compiler, standard", MATRIX)
def test_linked_and_disabled(compiler, standard):
    check_program(compiler, standard, "-O2", BUILD / "libwisp.a")
    check_disabled(compiler, standard)


# Some warnings come only from the optimiser, which is too slow to run for every standard.
@pytest.mark.parametrize(
    "compiler, standard, level",
    [
        ("gcc", "c99", "-O3"),
        ("g++", "c++20", "-O2"),
        ("clang", "c17", "-Os"),
        ("clang++", "c++11", "-O2"),
    ],
)
def test_optimised_implementation(compiler, standard, level):
    check_program(compiler, standard, level, "-DWISP_IMPLEMENTATION", "-D_FORTIFY_SOURCE=2")
