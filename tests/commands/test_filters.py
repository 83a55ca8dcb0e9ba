"""Each filter chooses the same spans in every command."""

import json

import pytest
from harness import events, outline, pick, report, wisp, wisp_json
from scripted import play


@pytest.fixture(autouse=True)
def recorded(clean_place):
    play(
        "0 name main; 0 begin load io; 0 int size 4096; 10 item 7; 10 str path a.txt; 20 end;"
        "25 mark tick io; 30 count queue 3; 40 end;"
        "50 thread; 50 name worker%201; 50 begin query db; 60 float size 0.5; 70 end; 70 leave;"
        "80 text dynamic; 80 int size -1; 90 end; 90 at kernel gpu 100 110"
    )


@pytest.mark.parametrize(
    "options, names",
    [
        ("--thread main", "load item dynamic"),
        ("--thread work*", "query"),
        ("--thread gpu --thread work*", "query kernel"),
        ("--thread nobody", ""),
        ("--name load", "load"),
        ("--name loa", ""),
        ("--name item*7", "item"),
        ("--name item*%ld", "item"),
        ("--name dynamic --name k*", "dynamic kernel"),
        ("--category io", "load"),
        ("--category IO,db", "load query"),
        ("--category *,-io", "item query dynamic kernel"),
        ("--category default", "item dynamic kernel"),
        ("--arg size", "load query dynamic"),
        ("--arg size=4096", "load"),
        ("--arg size=0x1000", "load"),
        ("--arg size!=4096", "query dynamic"),
        ("--arg size>0.5", "load"),
        ("--arg size>=0.5", "load query"),
        ("--arg size<0", "dynamic"),
        ("--arg size>0 --arg size<1", "query"),
        ("--arg path=*.txt", "item"),
        ("--arg nothing", ""),
        ("--from 45ns", "query dynamic kernel"),
        ("--until 5ns", "load"),
        ("--from 0.025us --until 0.000055ms", "load query"),
        ("--from 1s", ""),
        ("--thread main --arg size --from 45ns", "dynamic"),
    ],
)
def test_every_command_chooses_the_same_spans(options, names):
    def first_words(rows):
        return sorted(row["name"].split()[0] for row in rows)

    options, names = options.split(), sorted(names.split())
    exported = json.loads(wisp("export", "--to", "chrome", "-o", "-", *options).stdout)
    phases = [event["ph"] for event in exported["traceEvents"]]
    assert first_words(wisp_json("report", *options)["spans"]) == names
    assert first_words(wisp_json("report", "--slowest", "9", *options)["slowest"]) == names
    assert first_words(e for e in events(*options) if e["kind"] == "begin") == names
    assert first_words(e for e in events(*options) if e["kind"] == "end") == names
    assert first_words(e for e in exported["traceEvents"] if e["ph"] == "B") == names
    assert phases.count("E") == wisp_json("info", *options)["spans"] == len(names)


def test_a_thread_is_chosen_by_its_id_too():
    tid = wisp_json("info")["threads"][1]["tid"]
    assert report("--thread", tid) == [("query", 1, 20, 20)]


def test_a_hidden_child_is_still_not_self_time():
    assert report("--name", "load") == [("load", 1, 40, 30)]


def test_a_time_range_clips_spans():
    options = ("--from", "15ns", "--until", "28ns")
    assert report(*options) == [("load", 1, 13, 8), ("item %ld", 1, 5, 5)]
    assert pick(events(*options), "time_ns", "kind") == [
        (15, "begin"),
        (15, "begin"),
        (20, "end"),
        (25, "mark"),
        (28, "end"),
    ]
    assert report("--from", "15 ns", "--to", "28ns") == report(*options)


def test_marks_and_counters_are_filtered_too():
    assert outline("--category", "io") == "load{ arg:size mark:tick }"
    assert outline("--name", "queue") == "counter:queue"
    for options in (["--name", "load"], ["--from", "31ns"], ["--thread", "gpu"]):
        assert wisp_json("report", *options)["counters"] == []


def test_an_empty_result_is_explained():
    assert "No span matches" in wisp("report", "--name", "nothing").stdout
    assert "No event" in wisp("events", "--name", "nothing").stdout


@pytest.mark.parametrize(
    "pattern", ["burn", "app::burn", "bu*", "burn<int>", "app::burn<int>(int)"]
)
def test_a_function_is_named_as_for_callers(pattern):
    play("0 begin app::burn<int>(int); 1 end; 1 text app::burn<int>(int); 2 end; 2 begin heartburn")
    assert report("--name", pattern, keys=("name", "count")) == [("app::burn<int>(int)", 2)]


def test_a_list_of_names_gets_a_hint():
    assert "repeat --name" in wisp("report", "--name", "load,query").stdout
