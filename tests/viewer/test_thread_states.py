"""The timeline repairs dropped context switches as the reports do."""

from harness import pick, wisp_json
from probed import Trace
from spec_reader import BLOCKED, ENDED
from viewing import Viewer


def test_a_core_shows_one_thread_at_a_time():
    trace = Trace()
    trace.span(1, "a", 0, 100)
    trace.on_core(1, 0)
    trace.on_core(2, 10)  # The event that took the first thread off was dropped.
    trace.off_core(2, 40, ENDED)
    trace.on_core(1, 60)
    trace.off_core(1, 90, BLOCKED)
    trace.save()
    threads = wisp_json("report", "--by", "core")["threads"]
    assert pick(threads, "tid", "busy_ns") == [(101, 40), (102, 30)]
    with Viewer() as viewer:
        items = viewer.all_items(viewer.rows("core")[0])
        assert [(item.start, item.end) for item in items] == [(0, 10), (10, 40), (60, 90)]
