"""The header under the default compilers. heavy/test_compilers.py has the full matrix."""

import pytest
from compiling import check_disabled, check_program
from harness import BUILD, run


@pytest.mark.parametrize(
    "compiler, standard, order",
    [("cc", "c99", "-DSYSTEM_HEADERS_LAST"), ("cc", "c99", "-O0"), ("c++", "c++11", "-O0")],
)
def test_the_implementation_is_clean_and_needs_no_flag(compiler, standard, order):
    check_program(compiler, standard, "-DWISP_IMPLEMENTATION", order)


@pytest.mark.parametrize("compiler, standard", [("cc", "c17"), ("c++", "c++20")])
def test_the_header_alone_is_clean_and_links_to_the_library(compiler, standard):
    check_program(compiler, standard, "-O2", "-DSYSTEM_HEADERS_LAST", BUILD / "libwisp.a")


@pytest.mark.parametrize("compiler, standard", [("cc", "c99"), ("c++", "c++11")])
def test_disabled_leaves_no_symbol_and_no_text(compiler, standard):
    check_disabled(compiler, standard, "-DWISP_IMPLEMENTATION")


@pytest.mark.parametrize("mode", [[], ["-DWISP_DISABLE"]])
@pytest.mark.parametrize("language", ["c", "c++"])
@pytest.mark.parametrize(
    "template, good, bad",
    [
        ("WISP_SCOPE({})", '"name"', "text"),
        ("WISP_BEGIN({})", '"name"', "text"),
        ("WISP_COUNTER({}, 1)", '"name"', "text"),
        ("WISP_ARG_INT({}, 1)", '"name"', "text"),
        ("WISP_MARK({}, 1)", '"%d"', "text"),
        ("WISP_SCOPEF({}, text)", '"%s"', '"%d"'),
        ("WISP_NOTE({}, 1)", '"%d"', '"%d %d"'),
        ('WISP_ARG_STR("key", {})', "text", "1.5"),
    ],
)
def test_misuse_does_not_compile(template, good, bad, language, mode):
    def compiles(argument):
        source = f'#include "wisp.h"\nvoid f(const char *text) {{ {template.format(argument)}; }}'
        command = ["cc", "-Werror=format", "-fsyntax-only", *mode, "-I", BUILD, "-x", language, "-"]
        return run(*command, input=source, status=None).returncode == 0

    assert compiles(good) and not compiles(bad)
