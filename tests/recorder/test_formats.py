"""Formats: the recorder stores the values, and the reader renders them."""

import pytest
from harness import counts, events, trace


def texts(scenario):
    trace("formats", scenario)
    return [event["name"] for event in events()]


@pytest.mark.parametrize(
    "scenario", ["integers", "floats", "strings", "wide", "numbered", "numbered_twice"]
)
def test_text_equals_printf(scenario):
    expected = trace("formats", scenario).stdout.splitlines()
    assert expected and [event["name"] for event in events()] == expected


def test_text_with_a_length_is_not_read_past_it():
    assert texts("guarded") == ["xxx", "xxxx", "[]", "xxxxx", "xxxxxx", "xx"]


def test_percent_n_null_and_too_many_values():
    assert texts("odd") == ["ab 6", "(null) (null)", "1" * 10 + "2" * 10 + "3" * 10 + "45……"]


def test_long_text_is_visibly_cut():
    fits, one_more, huge, several, multibyte = texts("long_text")
    assert fits == "x" * 4000
    assert one_more == huge == fits + "…"
    assert several.rstrip("…") == fits != several
    assert multibyte == "€" * 1333 + "…"


def test_spans_group_by_format_and_a_bare_string_by_text():
    trace("formats", "groups")
    assert counts() == {"row %d": 6, "eat %s": 6, "apple": 4, "pear": 2, "ap": 4, "pe": 2}
