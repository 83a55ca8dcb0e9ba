"""`wisp record --serial`, fed through a pseudo-terminal with what emulated firmware sent."""

import json
import os
import pty
import random
import re
import signal
import struct
import termios
from contextlib import contextmanager
from pathlib import Path

import board
import pytest
from harness import WISP, counts, pick, rounds, wisp, wisp_json
from running import started, wait_until

CHUNK_HEADER_SIZE = 80
LAPS = 60
EVENTS = LAPS * 402
LINE = "température is fine\n"
WHOLE = {"all": LAPS, "outer": 100 * LAPS, "inner": 100 * LAPS}


@pytest.fixture(scope="module")
def stream(tmp_path_factory):
    os.chdir(tmp_path_factory.mktemp("firmware"))
    elf = board.build("cases", board.SOURCES / "cases.c", "-Os")
    board.emulate(elf, board.CHATTER, board.STREAM, LAPS)
    return Path("uart.bin").read_bytes()


def chunks(stream):
    """The place, size and count of events of each chunk of a thread."""
    starts = [found.start() for found in re.finditer(b"\xf7WCk\x02", stream)]
    return [(start, *struct.unpack_from("<II", stream, start + 56)) for start in starts]


@contextmanager
def listening(*options):
    ours, theirs = pty.openpty()
    before = termios.tcgetattr(theirs)
    with started(WISP, "record", "--serial", os.ttyname(theirs), *options) as child:
        assert "reading" in child.stderr.readline()
        with open(ours, "wb") as line:
            yield child, line, theirs
            assert termios.tcgetattr(theirs) == before
    os.close(theirs)


def send(data, status=0):
    """Returns what wisp printed and what it said."""
    with listening() as (child, line, _):
        line.write(data)
        line.flush()
        printed, said = child.communicate(timeout=60)
    assert child.returncode == status, said
    return printed, said


def kept_and_lost(path="trace.wisp"):
    info = json.loads(wisp("info", path, "--json").stdout)
    return sum(row["events"] for row in info["threads"]), info["lost"]


def test_text_between_chunks_goes_to_the_terminal(stream):
    printed, said = send(b"booting\r\n" + stream)
    assert printed == "booting\n" + LINE * LAPS and "warning" not in said
    assert counts() == WHOLE
    assert pick(wisp_json("info")["processes"], "ending") == [("stopped recording",)]


def test_joining_in_mid_stream_costs_only_what_went_before(stream):
    start, size, _ = chunks(stream)[11]
    printed, said = send(stream[start + size // 2 :])
    missed = sum(events for _, _, events in chunks(stream)[:12])
    assert kept_and_lost() == (EVENTS - missed, missed) and f"{missed} events were lost" in said
    assert set(printed.splitlines(True)) == {LINE}
    assert "(name lost)" not in wisp("report").stdout


@pytest.mark.parametrize("harm", ["drop", "flip", "text"])
def test_damage_costs_only_the_chunks_that_it_hits(stream, harm):
    chance = random.Random(harm)
    for _ in range(rounds(3, 200)):
        hit = sorted({*chance.sample(chunks(stream), 4), chunks(stream)[-1]}, reverse=True)
        data, lines = bytearray(stream), {LINE, "oops\n"}
        for start, size, _ in hit:
            at = start + chance.randrange(1, size - 9)
            if harm == "text":  # Nothing tells text from the chunk's bytes that look like it.
                before = stream[start + CHUNK_HEADER_SIZE : at].rpartition(b"\n")[2]
                lines.add(before.decode(errors="replace") + "oops\n")
            data[at : at + 1] = {
                "drop": b"",
                "flip": bytes([data[at] ^ 1 << chance.randrange(8)]),
                "text": b"oops\r\n" + data[at : at + 1],
            }[harm]
        printed, said = send(data)
        missed = sum(events for _, _, events in hit)
        assert kept_and_lost() == (EVENTS - missed, missed) and f"{missed} events were lost" in said
        assert set(printed.splitlines(True)) <= lines


@pytest.mark.parametrize("loses_header", [False, True])
def test_a_reset_begins_another_file(stream, loses_header):
    end = chunks(stream)[20][0]
    second = stream.replace(b"\x89WISP", b"?", 1) if loses_header else stream
    _, said = send(stream[:end] + second)
    assert "trace.2.wisp" in said and counts("trace.2.wisp") == WHOLE
    assert kept_and_lost() == (sum(events for _, _, events in chunks(stream)[:20]), 0)


def test_ctrl_c_keeps_what_has_come(stream):
    expected = sum(events for _, _, events in chunks(stream)[:20]), 0
    with listening("--baud", "921600") as (child, line, port):
        assert termios.tcgetattr(port)[4] == termios.B921600
        line.write(stream[: chunks(stream)[20][0] + 100])
        line.flush()
        wait_until(lambda: os.path.exists("trace.wisp") and os.path.getsize("trace.wisp") > 1000)
        wait_until(lambda: kept_and_lost() == expected)
        child.send_signal(signal.SIGINT)
        assert child.wait(60) == 0
    assert kept_and_lost() == expected


def test_silence_and_noise_are_explained_and_keep_the_last_trace(stream):
    send(stream)
    for data, cause in (b"hello\r\n", "sent no trace"), (bytes(range(256)), "--baud"):
        with listening("--for", "300ms") as (child, line, _):
            line.write(data)
            line.flush()
            assert cause in child.communicate(timeout=60)[1] and child.returncode == 2
    assert counts() == WHOLE


def test_a_pipe_will_do(stream):
    Path("log").write_bytes(stream)
    with open("log", "rb") as log:
        wisp("record", "--serial", "-", "-o", "piped.wisp", stdin=log)
    assert counts("piped.wisp") == WHOLE


@pytest.mark.parametrize(
    "options, cause",
    [
        (["--serial", "missing"], "plugged in"),
        (["--serial", "."], "folder"),
        (["--serial", "-", "--elf", "missing"], "is not there"),
        (["--serial", "-", "--ring", "1M"], "the board decides"),
        (["--serial", "-", "-o", "x.json"], "wisp export"),
        (["--baud", "9600", "true"], "needs --serial"),
    ],
)
def test_mistakes_are_named(options, cause):
    assert cause in wisp("record", *options, status=2).stderr


@pytest.mark.parametrize("baud", ["9", "12345"])
def test_an_odd_speed_is_refused(baud):
    ours, theirs = pty.openpty()
    result = wisp("record", "--serial", os.ttyname(theirs), "--baud", baud, status=2)
    os.close(ours)
    os.close(theirs)
    assert "standard speed" in result.stderr
