"""The plain functions, called as another language would: from a Python process, by ctypes."""

import ctypes
import multiprocessing
import random
import sys
import time
from ctypes import c_char_p, c_double, c_int, c_int64, c_size_t, c_uint32, c_uint64, c_void_p

from harness import BUILD, counts, events, outline, wisp_json

TEXT = [c_char_p, c_size_t]
SIGNATURES = {
    "start": (c_int, c_void_p),
    "stop": (c_int,),
    "set_categories": (c_int, c_char_p),
    "error_text": (c_char_p, c_int),
    "site_create": (c_void_p, *TEXT, *TEXT, c_uint32, *TEXT),
    "track_create": (c_void_p, *TEXT),
    "enabled": (c_int, c_void_p),
    "begin": (None, c_void_p),
    "begin_text": (None, c_void_p, *TEXT),
    "end": (None,),
    "arg_int": (None, c_void_p, c_int64),
    "arg_float": (None, c_void_p, c_double),
    "arg_str": (None, c_void_p, *TEXT),
    "note": (None, *TEXT),
    "work": (None, c_void_p, c_double),
    "mark": (None, c_void_p, *TEXT),
    "counter_int": (None, c_void_p, c_int64),
    "counter_uint": (None, c_void_p, c_uint64),
    "counter_float": (None, c_void_p, c_double),
    "thread_name": (None, *TEXT),
    "thread_order": (None, c_int64),
    "info": (None, c_void_p, *TEXT),
    "now": (c_uint64,),
    "span_at": (None, c_void_p, c_void_p, c_uint64, c_uint64),
}


def text(string):
    """With something after it, since no terminator may be relied on."""
    return string.encode() + b"#junk", len(string.encode())


class Wisp:
    def __init__(self):
        suffix = "dylib" if sys.platform == "darwin" else "so"
        library = ctypes.CDLL(str(BUILD / f"libwisp.{suffix}"))
        for name, (result, *parameters) in SIGNATURES.items():
            function = getattr(library, "wisp_" + name)
            function.restype, function.argtypes = result, parameters
            setattr(self, name, function)

    def site(self, name, category="", line=12):
        return self.site_create(*text(name), *text("app.py"), line, *text(category))


def record(body):
    """Runs the body in a process of its own, between a start and a stop."""

    def child():
        wisp = Wisp()
        assert wisp.start(None) == 0
        body(wisp)
        assert wisp.stop() == 0

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    assert process.exitcode == 0


def test_every_event():
    def body(wisp):
        key = wisp.site("key")
        wisp.thread_name(*text("100%s"))
        wisp.thread_order(1)
        wisp.info(key, *text("%d"))
        wisp.begin(wisp.site("%s outer", "db"))
        wisp.begin_text(wisp.site("query"), *text("select %n"))
        wisp.arg_int(key, -5)
        wisp.arg_float(key, 0.1)
        wisp.arg_str(key, *text("a\0é"))
        wisp.note(*text("%s"))
        wisp.work(key, 3)
        wisp.end()
        wisp.mark(key, None, 0)
        wisp.mark(key, *text("text"))
        wisp.counter_int(key, -(2**63))
        wisp.counter_uint(key, 2**64 - 1)
        wisp.counter_float(key, 1e-300)
        wisp.end()

    record(body)
    assert outline() == (
        "%s outer{ select %n{ arg:key arg:key arg:key note:%s work:key } "
        "mark:key mark:text counter:key counter:key counter:key }"
    )
    values = [event["value"] for event in events() if event["value"] is not None]
    assert values == [-5, 0.1, "a\0é", 3, -(2**63), 2**64 - 1, 1e-300]
    assert counts() == {"%s outer": 1, "query": 1}
    first = events()[0]
    assert [first[k] for k in ("thread", "file", "line", "category")] == [
        "100%s",
        "app.py",
        12,
        "db",
    ]
    assert wisp_json("info")["info"][0]["value"] == "%d"


def test_sites_are_shared_and_outlast_a_recording():
    def body(wisp):
        site = wisp.site("a")
        assert site == wisp.site("a")
        assert site not in (wisp.site("b"), wisp.site("a", "db"), wisp.site("a", line=1))
        wisp.mark(site, None, 0)
        assert wisp.stop() == 0 and not wisp.enabled(site) and not wisp.enabled(None)
        assert wisp.start(None) == 0 and wisp.enabled(site) and wisp.enabled(None)
        wisp.mark(site, None, 0)
        assert len({wisp.error_text(error) for error in range(-1, 6)}) == 7

    record(body)
    assert outline() == outline("trace.wisp.old") == "mark:a"


def test_null_and_unchosen_sites_are_skipped_with_their_details():
    def body(wisp):
        wisp.set_categories(b"-off")
        key = wisp.site("key")
        wisp.begin(wisp.site("kept"))
        for site in (None, wisp.site("skipped", "off")):
            wisp.begin(site)
            wisp.begin_text(site, *text("skipped"))
            wisp.arg_int(key, 1)
            wisp.end()
            wisp.note(*text("skipped"))
            wisp.end()
            wisp.mark(site, None, 0)
            wisp.counter_int(site, 1)
            wisp.span_at(wisp.track_create(*text("gpu")), site, 1, 2)
        wisp.span_at(None, key, 1, 2)
        wisp.arg_int(None, 1)
        wisp.arg_int(key, 1)
        wisp.end()

    record(body)
    assert outline() == "kept{ arg:key }"


def record_timed(spans, shift=0):
    def body(wisp):
        track, now = wisp.track_create(*text("gpu")), wisp.now() + shift
        for name, start, end in spans:
            wisp.span_at(track, wisp.site(name), now + start, now + end)

    record(body)


def test_timed_spans_nest_by_time_in_any_order():
    spans = [("c", 20, 30), ("e", 200, 100), ("b", 0, 50), ("d", 50, 100), ("a", 0, 100)]
    record_timed(spans, shift=-(10**9))  # From before the recording began.
    assert outline() == "a{ b{ c{ } } d{ } } e{ }"
    assert [event["time_ns"] for event in events()] == [0, 0, 20, 30, 50, 50, 100, 100, 200, 200]


def test_overlapping_spans_keep_their_times():
    rng = random.Random(1)
    starts = [rng.randrange(10**6) for _ in range(20000)]
    spans = [(f"s{i % 7}", start, start + rng.randrange(500)) for i, start in enumerate(starts)]
    record_timed(spans)
    listed = events()
    shift = listed[0]["time_ns"] - min(starts)
    ends = [
        (e["name"], e["time_ns"] - shift, e["duration_ns"]) for e in listed if e["kind"] == "end"
    ]
    assert sorted((name, end - length, end) for name, end, length in ends) == sorted(spans)


def test_a_partial_overlap_is_no_child():
    record_timed([("b", 50, 150), ("a", 0, 100)])
    assert {event["depth"] for event in events()} == {0}


def test_now_is_on_the_timeline_of_the_other_events():
    def body(wisp):
        wisp.mark(wisp.site("before"), None, 0)
        time.sleep(0.002)
        now = wisp.now()
        time.sleep(0.002)
        wisp.mark(wisp.site("after"), None, 0)
        wisp.span_at(wisp.track_create(*text("gpu")), wisp.site("late"), now, now)

    record(body)
    assert outline() == "mark:before late{ } mark:after"
