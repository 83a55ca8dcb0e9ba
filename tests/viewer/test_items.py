"""Single items by their ids: their arrows, causes and twins, and the search among them."""

import random
from collections import Counter

import fiber_model
import pytest
from browsing import running_script
from graphs import random_tasks
from harness import BUILD, pick, wisp, wisp_json
from probed import Trace
from scripted import in_turn, play, word
from viewing import Viewer


def hits(viewer, **wanted):
    place = {"start": 0}
    while found := viewer.ask("search", **place, **wanted)["found"]:
        place = {key: found[0][key] for key in ("row", "depth", "ordinal")}
        place["start"] = found[0]["start_ns"]
        yield place


@pytest.mark.parametrize("kind", ["cholesky", "random"])
def test_each_spans_arrows_are_its_flows(kind):
    if kind == "random":
        play(random_tasks(3)[0])
    else:
        wisp("record", "-q", BUILD / "examples" / kind)
    query = """select s.thread_id, s.depth, s.start_ns, s.end_ns, f.kind, f.from_ns, f.to_ns
        from flows f join spans s on s.id = f.{} where from_ns not null"""
    expected = Counter()
    for is_head, end in enumerate(["from_span_id", "to_span_id"]):
        rows = wisp_json("sql", query.format(end))["rows"]
        expected.update((*row.values(), is_head) for row in rows)
    with Viewer() as viewer:
        outline, found = viewer.ask("trace"), Counter()
        threads = {track["id"]: track["thread_id"] for track in outline["tracks"]}
        rows = {row["id"]: threads[row["track"]] for row in outline["rows"] if row["track"]}
        for place in hits(viewer, text=""):
            span = viewer.ask("span", None, **place)
            for tip in span["arrows"] if not span.get("flags", 512) & 512 else []:
                times = [tip["time_ns"], tip["other_ns"]][:: -1 if tip["is_head"] else 1]
                end = place["start"] + span["duration_ns"]
                own = rows[place["row"]], place["depth"], place["start"], end
                found[(*own, tip["kind"], *times, tip["is_head"])] += 1
        assert found == expected and len(found) > 30
        tips = [viewer.items(row, 0, row["to_ns"], 20) for row in viewer.rows("arrows")]
        (whole,) = wisp_json("sql", "select count(from_ns) as count from flows")["rows"]
        assert sum(map(len, tips)) == 2 * whole["count"]


def test_items_of_one_instant_each_have_an_id():
    play(
        "5 mark one;5 mark two;5 mark three;7 begin a;7 int n 1;7 end;7 begin a;7 int n 2;7 end;"
        "7 begin a;7 int n 3;9 end"
    )
    with Viewer() as viewer:
        marks = list(hits(viewer, text="e"))
        assert [viewer.ask("item", **place)["name"] for place in marks] == ["one", "three"]
        (two,) = hits(viewer, text="two")
        assert viewer.ask("item", **two)["name"] == "two"
        assert viewer.ask("search", text="", backwards="", **two)["found"][0]["ordinal"] == 0
        spans = [viewer.ask("span", **place) for place in hits(viewer, group="a")]
        assert [span["args"]["n"] for span in spans] == [3, 1, 2]


def test_search_covers_arguments_frames_stacks_and_threads():
    play(
        "0 name mailer;0 frame;1 begin get;2 str path /Index.html;3 end;4 frame;"
        "5 begin get;6 int size 42;7 end;8 frame"
    )
    with Viewer() as viewer:
        for text, starts in {"index.h": [1], "size=42": [5], "frame 1": [4], "get": [1, 5]}.items():
            assert [place["start"] for place in hits(viewer, text=text)] == starts
            assert viewer.ask("count", text=text)["count"] == len(starts)
        assert viewer.ask("trace", text="MAIL")["matching_tracks"] == 1
    trace = Trace()
    for time, stack in enumerate(["main:1 parse:2 lex:3", "main:1 emit:4", "main:1 parse:5"]):
        trace.sample(1, 10 + time, stack)
    trace.wait(2, "mutex", 8, 20, 30, "main:1 parse:6", "table_lock")
    trace.save()
    with Viewer() as viewer:
        assert [place["start"] for place in hits(viewer, text="parse")] == [10, 12, 20]
        assert [place["start"] for place in hits(viewer, text="table_lock")] == [20]


def test_an_inner_call_of_a_recursion_has_its_own_causes():
    lines = []
    for at in range(0, 9000, 1000):
        inner = 100 if at == 5000 else 10
        lines += [f"{at} begin walk", f"{at} begin walk", *in_turn("leaf", [inner], at)]
        lines += [f"{at + inner} end", *in_turn("rest", [400], at + inner), f"{at + 500} end"]
    play(lines)
    with Viewer() as viewer:
        why = viewer.ask("causes", row=viewer.rows("spans")[0]["id"], depth=1, start=5000)
    assert why["slow_ns"] == 100 and pick(why["causes"], "name") == [("leaf",)]
    assert wisp_json("report", "--explain", "walk", "--at", "5050ns") == why


@pytest.mark.parametrize("verb", ["text", "begin"])
def test_an_exact_name_wins_over_a_pattern(verb):
    name, other = (word(text.encode()) for text in ("SELECT * FROM t", "SELECT a FROM t"))
    lines = []
    for i, ns in enumerate([10, 10, 10, 90]):
        lines += [f"{i * 1000} {verb} {name}", f"{i * 1000 + ns} end"]
        lines += [f"{i * 1000 + 100} {verb} {other}", f"{i * 1000 + 900} end"]
    play(lines)
    assert wisp_json("report", "--explain", "SELECT * FROM t")["slow_ns"] == 90
    assert wisp_json("path", "--span", "SELECT * FROM t")["length_ns"] == 90
    assert len(wisp_json("report", "--name", "SELECT * FROM t")["spans"]) == 1
    assert len(wisp_json("tree", "--root", "SELECT * FROM t")["tree"]) == 1
    assert len(wisp_json("tree", "--calls", "--root", "SELECT * FROM t")["calls"]) == 4
    assert len(wisp_json("report", "--name", "SELECT *")["spans"]) == 2
    with Viewer() as viewer:
        why = viewer.ask("causes", row=viewer.rows("spans")[0]["id"], depth=0, start=3000)
        assert (why["slow_ns"], why["typical_ns"]) == (90, 10)


def test_functions_of_one_name_in_two_modules_stay_apart():
    trace = Trace()
    for time, stack in enumerate(["app/main:1 app/init:2", *["app/load:1 libz/init:2"] * 2]):
        trace.sample(1, 10 + time, stack)
    trace.save()
    answer = wisp_json("callers", "init")
    assert pick(answer["functions"], "module", "total_ns") == [("libz", 2000), ("app", 1000)]
    assert pick(answer["callers"], "function_module", "name") == [("libz", "load"), ("app", "main")]


def test_tracks_sort_naturally_and_fibers_are_listed_as_asked():
    names = ["w10", "w9", "w100", "w1", "v2b", "v2a"]
    play(";".join(f"0 thread;0 name {name};0 mark m;0 leave" for name in names))
    with Viewer() as viewer:
        shown = [track["name"] for track in viewer.ask("trace")["tracks"] if track["name"] in names]
        assert shown == ["v2a", "v2b", "w1", "w9", "w10", "w100"]
    steps = [f"{i} 0 {words}" for i in range(1, 51) for words in (f"switch {i}", "mark m")]
    fiber_model.play(steps)
    with Viewer() as viewer:
        last = viewer.rows("marks")[-1]
        few = viewer.ask("trace", fibers=3, text="fiber 20", **{"with": last["id"]})
        listed = [track["name"] for track in few["tracks"] if track["kind"] == "fiber"]
        assert listed == [f"fiber {i}" for i in (1, 2, 3, 20, 50)] and few["fibers_left_out"] == 45
        assert few["sums"] == viewer.ask("trace")["sums"]


def test_a_live_index_that_grows_is_the_one_built_at_once():
    dice, now, count = random.Random(1), 10, 1
    with running_script() as record, Viewer() as viewer:
        record("6 begin outer", "6 int kept 7")
        for turn in range(7):
            durations = [dice.randrange(1, 900) for _ in range(60000)]
            record(f"{now} begin turn", *in_turn("b" if turn < 5 else "late", durations, now))
            now += sum(durations)
            record(f"{now} mark m", f"{now} end")
            count += len(durations) + 1
            viewer.wait_until(lambda _: viewer.rows("spans")[0]["count"] == count + 1)
            if turn == 4:
                first_size = viewer.ask("trace")["index_bytes"]
        record(f"{now} end")
        record.end()
        viewer.wait_until(lambda status: not status["live"])
        with Viewer() as fresh:
            assert viewer.ask("trace")["index_bytes"] < fresh.ask("trace")["index_bytes"] / 2
            assert first_size < fresh.ask("trace")["index_bytes"] / 2
            for row in viewer.rows("spans") + viewer.rows("marks"):
                for _ in range(30):
                    width = int(now ** dice.uniform(0.4, 1))
                    start = dice.randrange(now - width + 1)
                    view = row, start, start + width, (width // 500).bit_length()
                    assert viewer.items(*view) == fresh.items(*view)
            assert viewer.ask("count", text="kept=7")["count"] == 1


def test_sql_stops_at_its_limit_and_a_comparison_is_the_commands():
    play(list(in_turn("a", [5, 5])), "old.wisp")
    play(list(in_turn("a", [5, 9, 9])))
    with Viewer("--old", "old.wisp") as viewer:
        endless = "with recursive n(i) as (select 1 union all select i + 1 from n) select i from n"
        assert len(viewer.ask("sql", query=endless, top=3)["rows"]) == 3
        assert "cannot touch files" in viewer.ask("sql", 400, query="attach 'x' as x")["error"]
        assert viewer.ask("diff") == wisp_json("diff", "old.wisp", "trace.wisp")
        assert viewer.ask("run", command="tree", old="") == wisp_json("tree", "old.wisp")
    with Viewer() as viewer:
        assert "no old trace" in viewer.ask("diff", 400)["error"]
