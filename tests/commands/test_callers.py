"""`wisp callers`."""

import pytest
from harness import csv_rows, pick, report, wisp, wisp_json
from scenarios import MUTUAL, PROGRAM, TIMES
from scripted import in_turn, play, random_script, word


def callers(name, *options):
    found = wisp_json("callers", name, *options)
    return [pick(found[table], "name", *TIMES) for table in ("functions", "callers", "callees")]


def test_callers_and_callees():
    play(PROGRAM, "other.wisp")
    assert callers("read", "other.wisp") == [
        [("read", 3, 36, 36)],
        [("parse", 1, 30, 30), ("run", 2, 6, 6)],
        [],
    ]
    assert pick(csv_rows("callers", "run", "other.wisp"), "relation", "name", "count") == [
        ("function", "run", "1"),
        ("caller", "main", "1"),
        ("callee", "read", "2"),
    ]


def test_recursion_never_goes_over_the_whole():
    play(MUTUAL)
    assert callers("a") == [
        [("a", 2, 100, 40)],
        [(None, 1, 100, 20), ("b", 1, 60, 20)],
        [("b", 2, 80, 60)],
    ]


def test_functions_agree_with_the_report():
    play(random_script(3, 5000)[0])
    functions, above, _ = callers("*")
    assert functions == report()
    assert sum(row[1] for row in above) == sum(row[1] for row in functions)


NAMES = ["f(int)", "ns::f(char*)", "ns::f(char**)", "int g<a::f>(int) const", "off(int)", "do f"]


@pytest.mark.parametrize(
    "pattern, found",
    [("f", [0, 1, 2]), ("ns::f", [1, 2]), ("ns::f(char*)", [1]), ("g", [3]), ("o*", [4])],
)
def test_names(pattern, found):
    play(line for i, name in enumerate(NAMES) for line in in_turn(word(name.encode()), [1], i))
    assert {row[0] for row in callers(pattern)[0]} == {NAMES[i] for i in found}


def test_no_match_names_near_names():
    play(PROGRAM)
    result = wisp("callers", "Parze", "--json", status=2)
    assert "nearest: 'parse'" in result.stderr and result.stderr.count("\n") == 1
    assert result.stdout == ""
    assert "name a function" in wisp("callers", status=2).stderr
