"""Runs the built tool and the test programs as a user would."""

import csv
import fcntl
import io
import json
import os
import pty
import struct
import subprocess
import termios
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD_DIR", ROOT / "build")).resolve()
WISP = Path(os.environ.get("TOOL_UNDER_TEST", BUILD / "wisp"))
PROGRAMS = Path(os.environ.get("PROGRAMS_DIR", BUILD / "tests"))
STRESS = os.environ.get("STRESS") == "1"


def rounds(quick, long):
    """How often to try: `make stress` takes the second."""
    return long if STRESS else quick


def program(name):
    """A program or library built from tests/programs."""
    return PROGRAMS / (name + ".so" if name.startswith("lib") else name)


def run(*command, status=0, env=None, timeout=120, **options):
    """Runs a command and checks its exit status, unless that is None."""
    result = subprocess.run(
        [str(word) for word in command],
        env={**os.environ, **(env or {})},
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        timeout=timeout,
        **options,
    )
    assert status is None or result.returncode == status, result.stderr
    return result


def trace(name, *arguments, env=None, **options):
    """Runs a test program with WISP_OUT=trace.wisp."""
    return run(program(name), *arguments, env={"WISP_OUT": "trace.wisp", **(env or {})}, **options)


def wisp(*arguments, **options):
    return run(WISP, *arguments, **options)


def refusal(*arguments, **options):
    """The one line in which a command refuses its input."""
    result = wisp(*arguments, status=2, **options)
    assert result.stdout == "" and result.stderr.count("\n") == 1
    return result.stderr


def wisp_json(*arguments):
    """A command's JSON. A warning is a failure here."""
    result = wisp(*arguments, "--json")
    assert result.stderr == ""
    return json.loads(result.stdout)


def lossy_json(*arguments):
    """A command's JSON, of a trace that lost events."""
    result = wisp(*arguments, "--json")
    assert "Lost" in result.stderr
    return json.loads(result.stdout)


def ring_json(*arguments):
    """A command's JSON, of a trace that may have overwritten events but has no other fault."""
    result = wisp(*arguments, "--json")
    answer = json.loads(result.stdout)
    assert not answer["damaged"] and "(name lost)" not in result.stdout
    assert len(result.stderr.splitlines()) <= bool(answer["lost"]), result.stderr
    assert "damage" not in result.stderr and "name" not in result.stderr
    return answer


def spans(*arguments):
    """The rows of `wisp report` by name, of a trace that lost nothing."""
    report = wisp_json("report", *arguments)
    assert report["lost"] == 0
    return {row["name"]: row for row in report["spans"]}


def counts(*arguments):
    return {name: row["count"] for name, row in spans(*arguments).items()}


def events(*arguments):
    return wisp_json("events", *arguments)["events"]


def outline(*arguments):
    """The events in short: "a{ b{ } }" for spans, and kind:name for the rest."""
    words = {"begin": "{name}{{", "end": "}}"}
    return " ".join(words.get(e["kind"], "{kind}:{name}").format(**e) for e in events(*arguments))


def pick(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


def report(*arguments, keys=("name", "count", "total_ns", "self_ns")):
    return pick(wisp_json("report", *arguments)["spans"], *keys)


def csv_rows(*arguments):
    return list(csv.DictReader(io.StringIO(wisp(*arguments, "--csv").stdout)))


def open_terminal(columns):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    return ours, theirs


def drain(terminal):
    text = b""
    try:
        while more := os.read(terminal, 65536):
            text += more
    except OSError:  # How Linux says that the other end has closed.
        pass
    os.close(terminal)
    return text.decode()


def on_terminal(columns, *arguments):
    ours, theirs = open_terminal(columns)
    with subprocess.Popen([WISP, *arguments], stdout=theirs, stderr=theirs):
        os.close(theirs)
        return drain(ours).splitlines()
