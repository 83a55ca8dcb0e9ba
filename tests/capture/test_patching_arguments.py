"""`wisp record --calls --args` gives arguments and results as those of spans."""

import pytest
from harness import pick, refusal, spans, wisp, wisp_json
from patched import SOURCES, arguments_of, check_arguments, only_x86, record_calls
from sampled import build

pytestmark = only_x86


def record_arguments(functions, *flags):
    return record_calls(build(SOURCES / "arguments.c", *flags), options=["--args", functions])


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O2 -gdwarf-4", "-O2 -static"])
def test_by_their_types(flags):
    assert record_arguments("query,mixed,many,gives_large,passes_on,changed", *flags.split()) == ""
    check_arguments()


def test_which_query_was_slow():
    record_arguments("query")
    assert pick(wisp_json("report", "--arg", "limit=50000")["spans"], "name", "count") == [
        ("query", 1)
    ]
    slowest = """select value from args join spans on spans.id = span_id where key = 'sql'
                 order by duration_ns desc limit 1"""
    assert 'select "slow"' in wisp("sql", slowest).stdout


def test_by_position_with_no_debug_information():
    wishes = "query @ sql=1:STR @2:int@result:int, many@7@9:int,mixed@2:double@result:double"
    assert record_arguments(wishes, "-g0") == ""
    assert arguments_of("query")[0] == {"sql": "select 'quick'", "arg2": 1, "result": -1}
    assert arguments_of("many") == [{"arg7": 7, "arg9": -9}]
    assert arguments_of("mixed") == [{"float2": 2.25, "result": 2.75}]


@pytest.mark.parametrize("flag", ["-g0", "-g1"])
def test_with_no_types_the_registers_are_recorded_and_that_is_said(flag):
    assert "no debug information describes 'many'" in record_arguments("many", "-g0", flag)
    assert arguments_of("many") == [{**{f"arg{n}": n for n in range(1, 7)}, "result": 27}]


def test_a_function_of_the_c_library():
    record_arguments("usleep@us=1:uint")
    assert [each["us"] for each in arguments_of("usleep")] == [1, 50000, 2, 3, 4, 5]


def test_their_cost_is_shown_as_overhead():
    record_arguments("name_of")
    assert spans()["name_of"]["overhead_ns"] > spans()["name_of"]["total_ns"] / 3


def test_a_name_that_matches_nothing():
    assert "--args 'absent' matched no function" in record_arguments("absent")


@pytest.mark.parametrize(
    "options, why",
    [
        ("--args f", "--args needs --calls"),
        ("--calls --args f@0", "a position from 1"),
        ("--calls --args f@", "a position from 1"),
        ("--calls --args f@9:double", "a position from 1"),
        ("--calls --args f@1:text", "a type is int"),
        ("--calls --args @1", "name must come before @"),
        ("--calls --args f@=1", "a label"),
    ],
)
def test_refusals(options, why):
    assert why in refusal("record", *options.split(), "true")
