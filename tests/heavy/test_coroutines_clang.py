"""coroutine.h under Clang, which moves much more across a suspension than GCC does."""

import pytest
from harness import ROOT
from known_paths import check_coroutines


@pytest.mark.parametrize("compiler", ["clang++", ROOT / "build/tools/newest/bin/clang++"], ids=str)
def test_nested_tasks_on_a_pool(compiler):
    check_coroutines(compiler)
