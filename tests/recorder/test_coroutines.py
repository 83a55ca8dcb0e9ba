"""Scopes across co_await are right with coroutine.h, and are a listed problem without it."""

from harness import pick, wisp, wisp_json
from known_paths import WITH_WISP, build, check_coroutines


def test_nested_tasks_on_a_pool():
    check_coroutines("c++", "-Wall", "-Wextra", "-Wshadow", "-Werror")


def test_a_scope_that_ends_elsewhere_is_a_problem():
    wisp("record", "-q", build("c++", "coroutines.cpp", "-std=c++20", "-DPLAIN", *WITH_WISP))
    problems = set(pick(wisp_json("report")["problems"], "kind", "name"))
    assert {("ended_elsewhere", "child"), ("stray_scope", None)} <= problems
    assert "coroutine.h" in wisp("report").stdout
