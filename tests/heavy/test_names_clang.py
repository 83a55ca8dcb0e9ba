"""The names of functions that Clang compiled."""

import pytest
from naming import BUILDS, check_build, check_library, check_shapes


@pytest.mark.parametrize("flags", BUILDS + ["-O2 -fuse-ld=lld", "-O2 -flto=thin"])
def test_names_files_and_lines(flags):
    check_build("clang", flags + " -fuse-ld=lld" * ("-flto" in flags))


@pytest.mark.parametrize("flags", ["-O2", "-O2 -fno-PIE -no-pie"])
def test_a_shared_library(flags):
    check_library("clang", flags)


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O2 -gsplit-dwarf"])
def test_cpp_is_demangled(flags):
    check_shapes("clang++", flags)
