"""The viewer's page, used as a person would: by clicking and typing."""

from pathlib import Path

import pytest
from browsing import MS, SPAN_STEP, colour_at, lane, play_steps, point, rows, running_script
from harness import BUILD, wisp, wisp_json
from probed import of_every_kind
from scripted import in_turn, play, word
from viewing import Viewer

ODD = '<img src=x onerror="alert(1)">'


def test_a_span_is_explained_and_leads_to_others_of_its_kind(page):
    play_steps()
    with Viewer() as viewer:
        page.open(viewer.address)
        assert page.text("#summary") == "100 ms · 12 spans · 10 frames"
        page.call("mouse.move", *point(page, "first", 20.5 * MS, 1))
        assert page.text("#tooltip").split("\n") == ["step", "1.00 ms at 20 ms"]
        page.do("mouse.click", *point(page, "first", 20.5 * MS, 1))
        assert "number\n2" in page.text("#content")
        page.press("]")
        assert "number\n3" in page.text("#content")
        page.do("click", "text=Slowest: 9.00 ms")
        assert "number\n6" in page.text("#content") and "The slowest of 10" in page.text("#content")
        assert rows(page)[0][:2] == ["slow", "+8.00 ms"]
        assert page.each(".histogram > div", "e.className")[-1] == "own"
        page.do("reload")
        assert "number\n6" in page.text("#content")
        page.do("goBack")
        assert "number\n3" in page.text("#content")


def test_the_wheel_a_drag_and_the_keys_move_the_view(page):
    play_steps()
    with Viewer() as viewer:
        page.open(viewer.address)
        x, y = point(page, "first", 60 * MS, 1)
        page.call("mouse.move", x, y)
        page.do("mouse.wheel", 0, -300)
        first, last = page.kept("view")
        assert last - first < 60 * MS
        assert point(page, "first", 60 * MS, 1, (first, last))[0] == pytest.approx(x, abs=2)
        page.drag((x, y), (x + 100, y))
        assert point(page, "first", 60 * MS, 1, page.kept("view"))[0] == pytest.approx(
            x + 100, abs=2
        )
        first, last = page.kept("view")
        page.press("w")
        narrower = page.kept("view")
        assert first < narrower[0] and narrower[1] < last
        page.press("d")
        assert page.kept("view")[0] > narrower[0]
        page.press("0")
        assert page.kept("view") == []


def test_a_range_has_a_report_callers_and_flame_graphs(page):
    play_steps()
    with Viewer() as viewer:
        page.open(viewer.address)
        page.call("keyboard.down", "Shift")
        page.drag(point(page, "first", 45 * MS, 0), point(page, "first", 75 * MS, 0))
        page.call("keyboard.up", "Shift")
        assert page.kept("range") == pytest.approx([45 * MS, 75 * MS], rel=0.01)
        assert [row[:2] for row in rows(page)] == [["outer", "1"], ["slow", "1"], ["step", "3"]]
        page.do("click", "th >> text=Count")
        assert rows(page)[0][:4] == ["step", "3", "11.0 ms", "3.00 ms"]
        page.do("click", "td >> text=step")
        assert [row[:2] for row in rows(page)] == [["outer", "3"], ["slow", "1"]]
        page.do("click", "text=Flame graph")
        widths = "[e.innerText, Math.round(parseFloat(e.style.width))]"
        assert page.each(".flame div", widths)[1:] == [["outer", 100], ["step", 37], ["slow", 27]]
        page.do("click", "text=Bottom-up")
        assert page.each(".flame div", widths)[1:3] == [["outer", 63], ["slow", 27]]


def test_a_slow_frame_is_explained(page):
    frames = [1] * 20 + [30] + [1] * 20
    starts = [sum(frames[:i]) * MS for i in range(len(frames) + 1)]
    lines = [
        f"{start} frame;{start} begin {'load' if ms > 1 else 'draw'};{start + ms * MS} end"
        for start, ms in zip(starts, frames)
    ]
    play(";".join([*lines, f"{starts[-1]} frame"]))
    with Viewer() as viewer:
        page.open(viewer.address)
        page.do("click", "#frames")
        assert page.kept("view") == pytest.approx([20 * MS, 50 * MS], abs=3 * MS)
        assert rows(page)[0][:2] == ["load", "+30.0 ms"]


def test_a_spike_shows_among_many_and_nanoseconds_hold_after_hours(page):
    late = 5 * 3600 * 10**9
    spans = [*in_turn("usual", [2] * 30000), *in_turn("spike", [9], 60000)]
    play(
        [
            "0 name first",
            *spans,
            *in_turn("usual", [2] * 30000, 60009),
            *in_turn("late", [3, 4], late),
        ]
    )
    with Viewer() as viewer:
        page.open(viewer.address + "#view=0_120000")
        x, y = point(page, "first", 60005, 0, (0, 120000))
        usual = colour_at(page, x - 20, y)
        assert usual == colour_at(page, x + 20, y) != colour_at(page, x, y + SPAN_STEP)
        assert sum(colour_at(page, x + step, y) != usual for step in (-1, 0, 1)) == 1
        view = late - 16, late + 4
        page.open(viewer.address + f"#view={view[0]}_{view[1]}")
        page.do("mouse.click", *point(page, "first", late + 1.5, 0, view))
        assert page.kept("picked")[2:] == [late, late + 3, 0]


def test_search_goes_through_names_notes_and_marks_which_stay_text(page):
    odd = word(ODD.encode())
    play(
        f"0 name {odd};0 begin {odd};5 note {odd};6 str {odd} {odd};7 count {odd} 1;10 end;"
        f"20 mark {odd};30 begin other;40 end"
    )
    with Viewer() as viewer:
        page.open(viewer.address)
        page.press("/")
        page.call("keyboard.type", "ONERROR")
        found = []
        for key in "Enter", "Enter", "Enter", "Shift+Enter":
            page.press(key)
            found.append(page.text("#content h2"))
            assert ODD in page.text("#content")
        assert found == [ODD, "Note", "Mark", "Note"]
        for tab in "Report", "Flame graph", "Critical path":
            page.do("click", f"text={tab}")
            assert ODD in page.text("#content")
        assert page.each(".name .text")[1:] == [ODD, ODD] and page.each("main img") == []
        page.call("fill", "#query", "absent")
        page.press("Enter")
        page.call("waitForSelector", "text=No match")


def test_a_thousand_tracks_scroll_fold_and_pin(page):
    each = "0 thread;0 name t{0:03};{0} begin a;{0} begin b;2000 end;2000 end;2000 leave"
    play(";".join(each.format(i) for i in range(1000)))
    with Viewer() as viewer:
        page.open(viewer.address)
        folded = page.box(lane("t001"))["height"]
        page.do("click", f"{lane('t001')} .fold")
        assert page.box(lane("t001"))["height"] > folded
        page.do("click", f"{lane('t001')} .pin")
        page.call("mouse.move", 100, 300)
        page.call("mouse.wheel", 0, 10**5)
        page.call("waitForSelector", lane("t999"))
        assert page.kept("scroll")[0] > 20000
        page.do("reload")
        names = page.each(".name .text")
        assert {"t001", "t999"} <= set(names) and len(names) < 40
        page.do("mouse.click", *point(page, "t999", 1500, 0, (0, 2020)))
        assert "Track\nt999" in page.text("#content")


def test_samples_the_heap_and_cores(page):
    Path("trace.wisp").write_bytes(of_every_kind())
    with Viewer() as viewer:
        page.open(viewer.address)
        assert {"Core 0", "Core 1", "Heap"} <= set(page.each(".name .text"))
        page.do("click", "text=Flame graph")
        for title, profile in ("Samples", "samples"), ("Live heap", "leaks"), ("Allocated", "heap"):
            page.do("click", f".choices >> text={title}")
            expected = [row["name"] for row in wisp_json("tree", "--profile", profile)["tree"]]
            assert page.each(".flame div")[1:] == expected != []


def test_the_critical_path_and_the_source_of_a_real_program(page):
    wisp("record", "-q", BUILD / "examples" / "cholesky")
    with Viewer("--source-dir", Path(__file__).parents[2]) as viewer:
        page.open(viewer.address)
        picture = "#timeline", "e.toDataURL()"
        before = page.each(*picture)
        page.press("c")
        assert f"{len(wisp_json('path')['steps'])} steps" in page.text("#content").lower()
        assert page.each(*picture) != before
        page.call("fill", "#query", "potrf")
        page.press("Enter")
        page.call("waitForSelector", ".source .own")
        assert "potrf" in page.text(".source") and "WISP_FUNC" in page.text(".source .own")


def test_a_live_trace_grows_on_the_page(page):
    with running_script() as record, Viewer() as viewer:
        page.open(viewer.address + "#tab=report")
        assert page.text("#badges") == "● Live"
        record("6 begin b", "9 end")
        page.call("waitForSelector", "text=2 spans")
        record.end()
        page.call("waitForSelector", ".badge", {"state": "detached"})
        page.call("waitForSelector", "td >> text=b")


def test_themes_dense_screens_help_and_a_server_that_stops(page):
    play_steps()
    with Viewer() as viewer:
        address = viewer.address + "#theme=dark" * page.is_firefox
        page.open(address, deviceScaleFactor=2, colorScheme="dark")
        assert page.each("#timeline", "e.width") == [2 * page.box("#timeline")["width"]]
        empty = point(page, "first", 5 * MS, 2)
        assert max(colour_at(page, *empty)[:3]) < 50
        page.press("t")
        assert min(colour_at(page, *empty)[:3]) > 200
        page.press("?")
        assert page.call("isVisible", "text=Zoom in and out")
        page.press("Escape")
    page.call("click", "text=Flame graph")
    page.call("waitForSelector", "text=The viewer has stopped")


def test_an_empty_trace_says_what_to_do(page):
    play("0 wait")
    with Viewer() as viewer:
        page.open(viewer.address + "#view=x&picked=9_9_9_9&tab=__proto__&toggled=-1")
        assert "no events" in page.text("#notice")


def test_a_new_recording_is_opened_by_a_click(page):
    play([f"{depth} begin old" for depth in range(1100)])
    with Viewer() as viewer:
        page.open(viewer.address + "#tab=report")
        assert page.text("#badges") == "Only 1,024 depths are drawn"
        play("0 thread;0 begin new;5 end;5 leave")
        page.call("evaluate", "dispatchEvent(new Event('focus'))")
        page.do("click", "text=Open it again")
        page.call("waitForSelector", "td >> text=new")
        assert page.text("#badges") == ""
        assert page.text(lane("thread") + " .quiet") == ""  # Its name has its id.


def test_long_names_huge_values_and_several_files_in_a_small_window(page):
    name = "vector<" * 100 + "tail"
    play(f"0 name first;0 begin {name};{100 * MS} end", "one.wisp")
    play(f"0 gauge huge -1e308;1 gauge huge 1e308;{100 * MS} wait", "two.wisp")
    with Viewer("one.wisp") as viewer:
        page.open(viewer.address + "#tab=report", 520, 500)
        assert page.each("h1", "e.scrollWidth <= e.clientWidth") == [True]
        assert page.box("td")["width"] > 100
        place = point(page, "first", 99 * MS, 0.3)
        plain = colour_at(page, *place)
        page.do("fill", "#query", "tail")
        assert colour_at(page, *place) == plain
        page.press("Enter")
        assert page.box("#content h2")["height"] < 50
    with Viewer("two.wisp") as viewer:
        page.open(viewer.address)
        inside, below = (colour_at(page, *point(page, "huge", 50 * MS, y)) for y in (0.3, 1.5))
        assert inside != below
    with Viewer("one.wisp", "two.wisp") as viewer:
        page.open(viewer.address)
        remarks = page.each(".heading .quiet")
        assert [text.split()[0] for text in remarks] == ["one.wisp", "two.wisp"]


def test_a_trace_of_only_the_heap_has_its_flame_graph(page):
    wisp("record", "-q", "--heap", BUILD / "examples" / "heap_leak")
    with Viewer() as viewer:
        page.open(viewer.address + "#tab=flame")
        assert "main" in page.each(".flame div") and "Time" not in page.each(".choices button")


def test_a_crash_is_named(page):
    wisp("record", "-q", "sh", "-c", "kill -KILL $$", status=None)
    with Viewer() as viewer:
        page.open(viewer.address)
        assert page.text("#badges") == "Killed by signal 9"
