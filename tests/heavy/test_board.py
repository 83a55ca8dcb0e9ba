"""Firmware on an emulated RP2040, whose cycles are exact."""

import json
import random
import re
from pathlib import Path

import board
import pytest
from board import MANUAL, RING, SOURCES, STREAM, build, dump_ring, emulate
from harness import (
    BUILD,
    ROOT,
    counts,
    events,
    pick,
    ring_json,
    rounds,
    run,
    spans,
    wisp,
    wisp_json,
)


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    folder = tmp_path_factory.mktemp("firmware")
    hooks = ["-I", ROOT / "src", "-I", ROOT / "include", ROOT / "src" / "library" / "hooks.c"]
    flags = {
        "timer": ["-O2"],
        "systick": ["-Os", "-DUSE_SYSTICK", "-DCALL_CLOCK"],
        "traced": ["-O2", "-finstrument-functions", *hooks],
    }
    return {name: build(folder / name, SOURCES / "cases.c", *more) for name, more in flags.items()}


def record(elf, case, output, count=0, *options):
    """Returns how many alarms there were."""
    alarms = emulate(elf, case, output, count)["status"]
    if output == RING:
        dump_ring(elf)
    else:
        wisp("record", "--serial", "uart.bin", *options)
    return alarms


def by_thread(*arguments, read=wisp_json):
    rows = read("report", "--by", "thread", *arguments)["spans"]
    return {(row["thread"], row["name"]): row["count"] for row in rows}


@pytest.mark.parametrize("output", [RING, STREAM])
@pytest.mark.parametrize("image", ["timer", "systick"])
def test_every_kind_of_event(images, image, output):
    record(images[image], board.KINDS, output)
    rows = spans()
    assert set(rows) == {"load %d of %s", "transfer", "lock", "left open"}
    assert 1_000_000 <= rows["load %d of %s"]["total_ns"] < 1_500_000
    listed = json.dumps(events())
    for text in "load -3 of four", str(1 << 40), 'a\\"b', "2.5", "here", "level", "core zero":
        assert text in listed
    assert len(wisp_json("frames")["frames"]) == 1
    info = wisp_json("info")
    assert pick(info["info"], "key", "value") == [("revision", "7")]
    assert pick(info["processes"], "ending") == [("stopped recording",)]


@pytest.mark.parametrize("image", ["timer", "systick"])
def test_interrupts_have_their_own_track(images, image):
    alarms = record(images[image], board.INTERRUPTS, STREAM, 5000)
    assert alarms > 300 and spans()
    assert by_thread() == {
        ("core 0", "all"): 1,
        ("core 0", "outer"): 5000,
        ("core 0", "inner"): 5000,
        ("core 0 interrupts", "alarm"): alarms,
    }


def test_a_raw_stream_is_a_trace_too(images):
    alarms = emulate(images["timer"], board.INTERRUPTS, STREAM, 5000)["status"]
    assert counts("uart.bin") == {"all": 1, "outer": 5000, "inner": 5000, "alarm": alarms}


@pytest.mark.parametrize("output", [RING, MANUAL])
def test_kept_plus_lost_is_what_was_recorded(images, output):
    alarms = record(images["timer"], board.INTERRUPTS, output, 20_000)
    info = json.loads(wisp("info", "--json").stdout)
    assert info["lost"] > 50_000 and not info["damaged"]
    assert info["lost"] + sum(row["events"] for row in info["threads"]) == 2 * (40_001 + alarms)
    assert output == MANUAL or all(row["spans"] > 100 for row in info["threads"])


def test_a_debugger_may_stop_the_board_at_any_moment(images):
    chance = random.Random(6)
    for _ in range(rounds(4, 300)):
        cycles = chance.randrange(30_000, 2_500_000)
        assert (
            emulate(images["timer"], board.INTERRUPTS, RING, 10**6, cycles=cycles)["status"]
            is None
        )
        dump_ring(images["timer"])
        rows = {row["name"]: row for row in ring_json("report")["spans"]}
        assert set(rows) == {"all", "outer", "inner", "alarm"}, cycles
        assert abs(rows["outer"]["count"] - rows["inner"]["count"]) <= 1, cycles


@pytest.mark.parametrize("image", ["timer", "systick"])
def test_tasks_that_an_interrupt_switches(images, image):
    alarms = record(images[image], board.TASKS, STREAM, 500)
    expected = {("core 0", "idle"): 1, ("core 0 interrupts", "alarm"): alarms}
    for number, name in enumerate(["first", "second", "third"], 1):
        each = {name: 1, **dict.fromkeys(["all", "outer", "inner"], 500 * number)}
        expected.update({(f"task {number}", span): count for span, count in each.items()})
    assert by_thread() == expected
    third = spans()["third"]
    assert 0.7 < third["suspended_ns"] / third["total_ns"] < 0.8


def whole_spans():
    wisp("record", "--serial", "uart.bin")
    listed = json.loads(wisp("events", "--json").stdout)["events"]
    ends = [event for event in listed if event["kind"] == "end" and not event["remark"]]
    return set(pick(ends, "thread", "name", "time_ns", "duration_ns"))


def test_a_lost_chunk_pairs_no_task_with_a_wrong_span(images):
    emulate(images["timer"], board.TASKS, STREAM, 500)
    truth = whole_spans()
    stream = bytearray(Path("uart.bin").read_bytes())
    for found in list(re.finditer(b"\xf7WCk\x02", stream))[5:-5:3]:
        stream[found.start()] = 0
    Path("uart.bin").write_bytes(stream)
    kept = {span for span in whole_spans() if span[1] in ("all", "outer", "inner")}
    assert 5000 < len(kept) < 8000 and not kept - truth


@pytest.mark.parametrize("image, sleep_us", [("timer", 1_800_000_000), ("systick", 60_000)])
def test_a_narrow_timer_wraps(images, image, sleep_us):
    """Seven sleeps are three laps of either."""
    record(images[image], board.SLEEPS, RING, sleep_us)
    rows = spans()
    assert rows["sleep"]["count"] == 7
    assert abs(rows["sleep"]["max_ns"] - 1000 * sleep_us) < 100_000
    assert abs(rows["all"]["total_ns"] - 7000 * sleep_us) < 200_000


def test_spans_too_deep_for_the_buffer_are_counted(images):
    record(images["timer"], board.DEEP, STREAM, 200)
    result = json.loads(wisp("report", "--json").stdout)
    rows = dict(pick(result["spans"], "name", "count"))
    assert rows.pop("level") + result["lost"] // 2 == 200 and result["lost"]
    assert rows == {"all": 1, "outer": 1, "inner": 1}


def test_functions_get_their_names_from_the_elf_file(images):
    alarms = record(images["traced"], board.CALLS, STREAM, 15, "--elf", images["traced"])
    rows = by_thread()
    assert rows["core 0", "fibonacci"] == 1973
    assert rows["core 0 interrupts", "schedule"] == rows["core 0 interrupts", "alarm"] == alarms
    assert spans()["fibonacci"]["file"].endswith("cases.c")


def test_a_dumped_ring_is_named_when_it_is_read(images):
    elf = images["traced"]
    record(elf, board.CALLS, RING, 8)
    assert counts("--elf", elf)["fibonacci"] == 67
    wisp("pack", "--elf", elf, "-o", "named.wisp")
    assert counts("named.wisp") == counts("--elf", elf)
    for options, cause in ((), "--elf was not given"), (
        ("--elf", images["timer"]),
        "not the build",
    ):
        result = wisp("report", *options)
        assert cause in result.stderr and "0x1000" in result.stdout
        assert "fibonacci" not in result.stdout
    assert "is not a program" in wisp("report", "--elf", "ram.bin", status=2).stderr


def test_plain_spans_fit_their_budget():
    plain, stream = SOURCES / "plain.c", "-DWRITE=send_to_uart"
    without = board.sizes(build("without", plain, "-Os", "-DWISP_DISABLE"))
    code, ram = board.sizes(build("small", plain, "-Os", stream))
    assert code - without[0] <= 4096 and ram - without[1] - 16384 <= 1024
    assert emulate("small")["status"] == 0
    assert counts("uart.bin") == {"scope": 20_000, "by hand": 20_000}

    marks = emulate(build("fast", plain, "-O2"))["cycles"]
    loop = emulate(build("empty", plain, "-O2", "-DWISP_DISABLE"))["cycles"]
    for i in 0, 1:
        assert (marks[i + 1] - marks[i] - (loop[i + 1] - loop[i])) / 20_000 <= 120


def test_the_cache_example_runs_on_the_board():
    source = ROOT / "examples" / "cache" / "cache.c"
    flags = "-O2", "-DPICO_ON_DEVICE", "-DWISP_CORES=1", "--specs=nosys.specs", "-Wl,--defsym=end=0"
    assert emulate(build("cache", source, *flags))["status"] == 0
    wisp("record", "--serial", "uart.bin")
    names = [f"by {way}, {size:5} KiB" for way in ("rows", "columns") for size in (4, 16, 64, 256)]
    assert counts() == dict.fromkeys(names, 1)


def test_two_cores_share_the_buffer():
    flags = "-O1", "-g", "-pthread", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"
    run("gcc", *flags, "-I", BUILD, SOURCES / "two_cores.c", "-o", "cores")
    laps = rounds(50_000, 2_000_000)
    for output in "stream", "ring":
        interrupts = int(run("sh", "-c", f"./cores {laps} {output} > trace.wisp").stderr)
        info = json.loads(wisp("info", "--json").stdout)
        kept = {row["thread"]: row["events"] for row in info["threads"]}
        assert not info["damaged"] and kept["core 0"] and kept["core 1"]
        assert sum(kept.values()) + info["lost"] == 8 * laps + 2 * interrupts


@pytest.mark.parametrize("language", ["c -std=c99", "c++ -std=c++11"])
@pytest.mark.parametrize(
    "compiler",
    [
        "arm-none-eabi-gcc -mcpu=cortex-m33 -DPICO_ON_DEVICE",
        "clang --target=thumbv6m-none-eabi -isystem /usr/include/newlib",
    ],
)
def test_the_header_compiles_and_needs_no_atomics_heap_or_thread_storage(compiler, language):
    flags = "-Werror", "-Wall", "-Wextra", "-Wpedantic", "-fno-exceptions", "-I", BUILD
    source = "-x", *language.split(), ROOT / "src" / "library" / "wisp.c"
    run(*compiler.split(), *flags, "-c", *source)
    needed = run("arm-none-eabi-nm", "-u", "wisp.o").stdout.split()[1::2]
    assert needed and not [n for n in needed if not re.match("mem|str|__aeabi_[^r]|__errno", n)]
