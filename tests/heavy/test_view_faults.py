"""Steps on the viewer's page that once went wrong."""

import os
import subprocess
import time
from pathlib import Path

import pytest
from browsing import MS, colour_at, lane, play_steps, point, rows, running_script
from harness import BUILD, ROOT, run, wisp
from scripted import in_turn, play
from viewing import Viewer

SECOND = 1000 * MS


def picked_name(page):
    return page.text("#content h2")


def test_following_shows_the_newest_events_and_stays_where_it_stops(page):
    with running_script() as record, Viewer() as viewer:
        record(*in_turn("early", [SECOND] * 10, 10))
        viewer.wait_until(lambda _: viewer.rows("spans")[0]["count"] == 11)
        page.open(viewer.address)
        page.press("l")
        record(*in_turn("late", [SECOND] * 3590, 10 + 10 * SECOND))
        page.call("waitForSelector", "text=3,601 spans")
        page.press("w", "w", "w")
        x, y = page.box("#timeline")["right"] - 40, point(page, "first", 0, 0.3)[1]
        assert colour_at(page, x, y) != colour_at(page, x, y + 60)
        page.press("l")
        assert page.kept("view")[1] == pytest.approx(3600 * SECOND, abs=SECOND)
        page.press("l")
        record(*in_turn("last", [SECOND] * 100, 10 + 3600 * SECOND))
        record.end()
        page.call("waitForSelector", ".badge", {"state": "detached"})
        first, last = page.kept("view")
        assert last == pytest.approx(3700 * SECOND, abs=SECOND) and last - first < 5 * SECOND


def test_a_span_of_a_live_ring_keeps_its_id_as_the_clock_is_refitted(page):
    Path("app.c").write_text(
        '#include "wisp.h"\n#include <unistd.h>\nint main(void) { for (;;) {'
        'for (int i = 0; i < 200; i++) { WISP_SCOPE("quick"); }'
        ' WISP_SCOPE("nap"); usleep(50000); } }'
    )
    run("cc", f"-I{BUILD}", "app.c", BUILD / "libwisp.a", "-o", "app")
    env = {**os.environ, "WISP_OUT": "trace.wisp", "WISP_RING": "256K"}
    with subprocess.Popen("./app", env=env) as app:
        try:
            while "nap" not in wisp("events", status=None).stdout:
                time.sleep(0.05)
            with Viewer() as viewer:
                page.open(viewer.address + "#query=nap")
                page.do("click", "#next")
                row, depth, start, *_ = map(int, page.kept("picked"))
                page.do("click", "text=Report")
                generation = viewer.ask("status")["generation"]
                viewer.wait_until(lambda status: status["generation"] > generation + 3)
                assert viewer.ask("span", row=row, depth=depth, start=start)["name"] == "nap"
                page.do("click", "text=Selection")
                assert picked_name(page) == "nap"
        finally:
            app.kill()


def play_frames(cause, path="trace.wisp"):
    """Frames of 1 ms, and from 5 ms a slow one in which the cause's eighth call takes 30 ms."""
    lines, now = ["0 name first"], 0
    for index in range(10):
        durations = [30 * MS if index == 5 and call == 7 else MS // 10 for call in range(10)]
        lines += [f"{now} frame", *in_turn(cause, durations, now)]
        now += sum(durations)
    play([*lines, f"{now} frame"], path)


def test_a_frame_has_its_own_processs_causes_which_lead_to_the_slow_call(page):
    play_frames("physics", "a.wisp")
    play_frames("audio", "b.wisp")
    with Viewer("a.wisp", "b.wisp") as viewer:
        page.open(viewer.address)
        titles = page.each("#frame-set option", "e.textContent")
        assert len(set(titles)) == 2
        page.do("selectOption", "#frame-set", {"label": titles[1]})
        page.do("click", "#frames")
        assert rows(page)[0][0] == "audio"
        page.do("click", "td >> text=audio")
        assert "Duration\n30 ms" in page.text("#content")


@pytest.mark.parametrize("each, waited", [(7 * MS, 0), (1000, 56 * MS)])
def test_a_large_cause_on_another_thread_comes_first(page, each, waited):
    lines = ["0 thread", "0 name loader", *in_turn("decode", [56 * MS], 3 * MS), f"{59 * MS} leave"]
    lines += [f"{index * MS} frame" for index in range(4)]
    for cause in range(8):
        lines += in_turn(f"tiny{cause}", [each], 3 * MS + cause * each)
    now = 3 * MS + 8 * each
    play([*lines, f"{now} await loaded", f"{now + waited} end", f"{now + waited + MS} frame"])
    with Viewer() as viewer:
        page.open(viewer.address)
        page.press(".", ".", ".", ".")
        assert picked_name(page) == "Frame 3"
        assert (rows(page)[0][0], rows(page)[0][-1]) == ("decode", "loader") and len(rows(page)) > 8


def test_frames_are_slow_by_the_median_of_all(page):
    lines, now = [], 0
    for index in range(12001):
        lines.append(f"{now} frame")
        now += 500_000 if index % 10 == 9 else 100_000
    play(lines)
    with Viewer() as viewer:
        page.open(viewer.address)
        assert page.text("#slow-frames") == "1,200 slow"
        pixels = "[...e.getContext('2d').getImageData(20, e.height - 4, 900, 1).data]"
        (line,) = page.each("#frames", pixels)
        assert sum(red > 180 > 100 > green for red, green in zip(line[::4], line[1::4])) > 850
        page.press("n", "n")
        assert picked_name(page) == "Frame 19"


def test_an_edited_source_is_told_and_a_spans_callers_are_not_the_samples(page):
    Path("app.c").write_text(
        '#include "wisp.h"\n#include <time.h>\nint main(void) { WISP_SCOPE("outer");\n'
        'WISP_SCOPE("inner"); while (clock() < 100000) {} }'
    )
    run("cc", f"-I{BUILD}", Path("app.c").resolve(), BUILD / "libwisp.a", "-o", "app")
    wisp("record", "-q", "--sample", "./app")
    os.utime("app.c", (time.time() + 9,) * 2)
    with Viewer() as viewer:
        page.open(viewer.address + "#query=inner")
        page.do("click", "#next")
        assert "newer than the trace" in page.text("#content")
        page.do("click", "#content >> text=Callers")
        assert rows(page)[0][0] == "outer"
    os.mkdir("elsewhere")
    with Viewer("../trace.wisp", cwd="elsewhere") as viewer:
        page.open(viewer.address + "#query=inner")
        page.do("click", "#next")
        assert "not under the current" in page.text("#content")
        assert "--" not in page.text("#content")


def test_marks_of_one_instant_are_each_found_and_zoomed_to(page):
    play(f"0 begin a;{MS} mark m1;{MS} mark m2;{MS} mark m3;{2 * MS} end")
    with Viewer() as viewer:
        page.open(viewer.address)
        page.press("/")
        page.do("keyboard.type", "m")
        assert page.text("#hit-count") == "3 matches"
        for number in 1, 2, 3:
            page.press("Enter")
            assert f"Text\nm{number}" in page.text("#content")
        page.press("Escape")
        assert "query" not in page.call("url") and page.text("#hit-count") == ""
        page.press("f")
        first, last = page.kept("view")
        assert first < MS < last < first + MS / 5


def test_every_level_of_every_pin_can_be_reached(page):
    deep = ["0 thread", "0 name deep", *(f"0 begin level{i}" for i in range(100))]
    deep += ["90 end"] * 100
    play([*deep, "90 leave", "0 thread", "0 name flat", "0 begin only", "90 end", "90 leave"])
    with Viewer() as viewer:
        page.open(viewer.address)
        for name in "deep", "flat":
            page.call("waitForSelector", lane(name))
            page.do("click", f"{lane(name)} .pin")
        page.do("mouse.click", *point(page, "flat", 45, 0, (0, 91)))
        assert picked_name(page) == "only"
        box = page.box(lane("deep"))
        page.call("mouse.move", 100, box["top"] + 30)
        for _ in range(20):
            page.do("mouse.wheel", 0, 200)
        page.do("mouse.click", 600, box["bottom"] - 10)
        assert picked_name(page) == "level99"


def test_a_double_click_at_the_edge_takes_that_frame(page):
    play_steps()
    with Viewer() as viewer:
        page.open(viewer.address)
        page.do("mouse.dblclick", *point(page, "Frames", 97 * MS, 0))
        assert picked_name(page) == "Frame 9"
        assert page.kept("view") == pytest.approx([90 * MS, 100 * MS], abs=MS)


def test_the_keyboard_alone_selects_spans_ranges_rows_and_boxes(page):
    play_steps()
    with Viewer() as viewer:
        page.open(viewer.address)
        page.call("focus", f"{lane('first')} .text")
        page.press("Enter", "Shift+ArrowDown", *["Shift+ArrowRight"] * 6, "Shift+ArrowDown")
        assert picked_name(page) == "slow"
        page.press("Shift+ArrowUp", "r")
        assert page.kept("range") == [60 * MS, 69 * MS]
        page.call("focus", "tbody tr")
        page.press("ArrowDown", "Enter")
        assert picked_name(page) == "step"
        page.press("p", "ArrowRight", "Enter")
        page.call("focus", ".flame div")
        page.press("ArrowDown", "ArrowDown", "ArrowDown", "Enter")
        assert page.each(".flame :focus", "[e.innerText, e.style.width]") == [["slow", "100%"]]
        page.do("click", '[role=tab]:text-is("Report")')
        page.call("focus", "tbody tr")
        page.press("Tab")  # Last, since this may leave the page.
        assert page.call("evaluate", "document.activeElement.tagName") != "TR"


def test_tab_goes_through_two_hundred_tracks_in_order(page):
    play(";".join(f"0 thread;0 name t{i};0 begin a;9 end;9 leave" for i in range(200)))
    with Viewer() as viewer:
        page.open(viewer.address)
        page.call("focus", f"{lane('t0')} .text")
        for number in range(1, 25):
            page.press("Tab", "Tab")
            assert page.call("evaluate", "document.activeElement.textContent") == f"t{number}"
        for number in range(23, 3, -1):
            page.press("Shift+Tab", "Shift+Tab")
            assert page.call("evaluate", "document.activeElement.textContent") == f"t{number}"
        assert page.each("#names, .name", "e.scrollTop").count(0) == len(page.each(".name")) + 1


def test_a_names_colour_does_not_depend_on_what_was_seen_first(page):
    play([line for i in range(40) for line in in_turn(f"name{i}", [100], i * 100)])
    colours = set()
    with Viewer() as viewer:
        for view in "0_4000", "2900_3200":
            page.open(f"{viewer.address}#view={view}&tab=report")
            swatch = "e.firstChild.style.background"
            colours.add(tuple(page.each("td > span[title]", swatch)))
    assert len(colours) == 1 and len(set(*colours)) > 12


def test_the_first_task_of_cholesky_has_its_seven_arrows(page):
    wisp("record", "-q", BUILD / "examples" / "cholesky")
    with Viewer("--source-dir", ROOT) as viewer:
        page.open(viewer.address + "#query=potrf")
        page.do("click", "#next")
        assert "7 arrows" in page.text("#content").lower()
        page.do("click", "td >> text=/^to /")
        assert picked_name(page) == "trsm"
