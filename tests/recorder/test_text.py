"""Any name stays text: in the terminal, in JSON and in CSV."""

import re

import pytest
from harness import csv_rows, events, wisp, wisp_json
from scripted import play, word

UNSAFE = re.compile("[\0-\t\x0b-\x1f\x7f-\x9f\u202e\udc80-\udcff]")
COMMANDS = [
    ["report"],
    ["report", "--by", "thread"],
    ["report", "--by", "arg:k"],
    ["report", "--slowest", "1"],
    ["events"],
    ["info"],
]


def use_everywhere(name):
    w = word(name)
    play(
        f"0 name {w}; 0 info {w} {w}; 0 begin {w}; 0 str k {w}; 0 int {w} 1; 0 work {w} 1;"
        f"1 note {w}; 2 mark {w}; 3 count {w} 1; 4 wait"
    )


@pytest.mark.parametrize(
    "name, in_terminal, in_csv",
    [
        (b'a"b,c\\', 'a"b,c\\', 'a"b,c\\'),
        (b"a\nb\tc", r"a\nb\tc", "a\nb\tc"),
        (b"\x1b[2J\x07\0\x7f", r"\x1b[2J\x07\x00\x7f", r"\x1b[2J\x07\x00\x7f"),
        ("a\x9b\u202e".encode(), r"a\u009b\u202e", r"a\u009b\u202e"),
        (b"a\xff\xc0\xaf\xed\xa0\x80", r"a\xff\xc0\xaf\xed\xa0\x80", "a" + "\ufffd" * 6),
        ("é中😀".encode(), "é中😀", "é中😀"),
        (b"%s%n", "%s%n", "%s%n"),
        *[(name.encode(), name, "'" + name) for name in ("=1+1", "+1", "-x", "@SUM(A1)", " =1")],
    ],
)
def test_names_stay_text(name, in_terminal, in_csv):
    use_everywhere(name)
    for command in COMMANDS:
        shown = wisp(*command).stdout
        assert in_terminal in shown
        for text in (shown, wisp(*command, "--json").stdout):
            assert not UNSAFE.search(text)
        result = wisp(*command, "--csv")  # Which tells of the open span on stderr.
        assert not UNSAFE.search(result.stdout.replace("\t", "") + result.stderr)
        cells = [cell for row in csv_rows(*command) for cell in row.values()]
        assert in_csv in cells
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)
    assert wisp_json("report")["spans"][0]["name"] == name.decode(errors="replace")
    assert {event["thread"] for event in events()} == {name.decode(errors="replace")}


def test_wide_characters_keep_the_columns_straight():
    play(
        f"0 begin {word('中文😀'.encode())}; 1 end; 1 begin {word('é́'.encode())}; 2 end;"
        "2 begin abcdef; 3 end"
    )
    shown = wisp("report").stdout.replace("中文😀", "......").replace("\u0301", "")
    assert len({len(line) for line in shown.splitlines()}) == 1


def test_a_name_is_cut_between_characters():
    play(f"0 begin {word('中'.encode() * 60)}; 1 end")
    for columns in (50, 51):
        line = wisp("report", env={"COLUMNS": str(columns)}).stdout.splitlines()[1]
        assert re.match("中+… ", line) and len(line) + line.count("中") <= columns
