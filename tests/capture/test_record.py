"""`wisp record`."""

import json
import os
import pty
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import WISP, counts, drain, lossy_json, program, spans, wisp, wisp_json

PLAIN = program("tool_plain")


def ending():
    return wisp_json("info")["processes"][0]["ending"]


def test_it_records_and_says_what_comes_next():
    result = wisp("record", PLAIN)
    assert result.stdout == "" and result.stderr.endswith("next: wisp report\n")
    assert counts() == {"plain": 1, "io": 1}
    assert wisp("record", "-o", "x.wisp", PLAIN).stderr.endswith("next: wisp report x.wisp\n")
    assert wisp("record", "--quiet", PLAIN).stderr == ""


def test_the_program_keeps_its_options_streams_and_status():
    wisp("record", PLAIN, "--quiet", 7, status=7)
    assert "--quiet" in counts() and ending() == "exited with status 7"
    assert wisp("record", "--", "cat", input="text").stdout == "text"


def test_a_killed_program_leaves_its_trace():
    assert "signal 9" in wisp("record", PLAIN, "a", "kill", status=128 + 9).stderr
    assert spans()["a"]["open"] == 1 and ending() == "killed by signal 9"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1])
def test_signals_are_passed_on(number):
    with subprocess.Popen(
        [WISP, "record", PLAIN, "a", "wait"],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as tool:
        tool.stdout.readline()
        assert spans()["a"]["open"] == 1  # The trace can be read while it is written.
        tool.send_signal(number)
        assert tool.wait(60) == 128 + number
    assert ending() == f"killed by signal {number:d}"


def test_ctrl_c_ends_the_program_and_keeps_the_trace():
    pid, terminal = pty.fork()
    if not pid:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.execv(WISP, [WISP, "record", PLAIN, "a", "wait"])
    os.read(terminal, 100)
    os.write(terminal, b"\x03")
    assert "next: wisp report" in drain(terminal)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 128 + signal.SIGINT
    assert counts() == {"a": 1, "io": 1}


def test_the_last_trace_is_kept():
    wisp("record", PLAIN, "first")
    with open("trace.wisp", "rb") as reader:
        before = Path("trace.wisp").read_bytes()
        wisp("record", PLAIN, "second")
        assert reader.read() == before == Path("trace.wisp.old").read_bytes()
    assert "second" in counts()


@pytest.mark.parametrize(
    "command, status, cause",
    [
        ("./missing", 127, "not found"),
        ("here", 127, "did you mean ./here"),
        ("./text", 126, "not an executable"),
        ("./", 126, "not an executable"),
    ],
)
def test_a_program_that_cannot_run_leaves_the_last_trace_alone(command, status, cause):
    shutil.copy(PLAIN, "here")
    Path("text").touch()
    wisp("record", PLAIN, "first")
    assert cause in wisp("record", command, status=status, env={"PATH": "/bin"}).stderr
    assert "first" in counts() and not os.path.exists("trace.wisp.old")


def test_a_program_without_wisp_is_explained():
    assert "is not instrumented" in wisp("record", "--quiet", "true").stderr
    assert counts() == {}


@pytest.mark.parametrize("options", [[], ["--ring", "1M"]])
def test_runs_that_record_nothing_do_not_push_out_the_last_real_trace(options):
    wisp("record", PLAIN, "first")
    for command in ["true"], ["true"], [PLAIN, "second"]:
        wisp("record", *options, *command)
        assert "first" in counts("trace.wisp.old")
    assert "second" in counts()


def test_a_process_tree_gives_one_file():
    os.mkdir("sub")
    wisp("record", "-o", "50%%.wisp", "sh", "-c", 'cd sub; "$0" a & "$0" b; wait; "$0" a', PLAIN)
    assert counts("50%.wisp") == {"a": 2, "b": 1, "io": 3}
    commands = [process["command"] for process in wisp_json("info", "50%.wisp")["processes"]]
    assert sum(command.startswith(str(PLAIN)) for command in commands) == 3
    assert sorted(os.listdir()) == ["50%.wisp", "sub"] and os.listdir("sub") == []


@pytest.mark.parametrize(
    "options, env, names",
    [
        (["--categories", "IO"], {}, {"io"}),
        (["--categories=*, -io"], {}, {"plain"}),
        (["--category", "io"], {}, {"io"}),  # As the other commands spell it.
        ([], {"WISP_CATEGORIES": "io"}, {"io"}),
        (["--categories", "default"], {"WISP_CATEGORIES": "io"}, {"plain"}),
        (["--paused"], {}, set()),
        ([], {"WISP_PAUSED": "Yes"}, set()),
        ([], {"WISP_PAUSED": "off"}, {"plain", "io"}),
        *[(["--limit", size], {}, {"plain", "io"}) for size in ("16m", "16 MiB", "1.5GB", " 2M ")],
    ],
)
def test_settings_read_as_people_type_them(options, env, names):
    wisp("record", *options, PLAIN, env=env)
    assert set(counts()) == names


def test_the_limit_holds_and_losses_are_told():
    script = "0 begin a\n1 end\n" * 300_000
    result = wisp("record", "--limit", "1 MiB", program("tool_script"), "unused", input=script)
    assert os.path.getsize("trace.wisp") <= 1.1 * 2**20 and lossy_json("report")["lost"] > 0
    assert "lost" in result.stderr


@pytest.mark.parametrize("how, status", [("0", 0), ("kill", 128 + 9)])
def test_an_output_named_json_is_chrome_json(how, status):
    wisp("record", "-o", "x.json", PLAIN, "a", how, status=status)
    exported = json.loads(Path("x.json").read_text())["traceEvents"]
    assert [event["name"] for event in exported if event["ph"] == "B"] == ["a", "io"]


def test_a_file_that_is_no_trace_is_not_displaced():
    shutil.copy(PLAIN, "app")
    wisp("record", "-o", "app", "./app", status=2)
    assert os.listdir() == ["app"] and Path("app").read_bytes() == PLAIN.read_bytes()


def test_only_an_earlier_export_is_displaced_by_json():
    Path("package.json").write_text("{}")
    assert "not a trace" in wisp("record", "-o", "package.json", PLAIN, status=2).stderr
    assert os.listdir() == ["package.json"]
    for name in "first", "second":
        wisp("record", "-o", "x.json", PLAIN, name)
    assert "first" in counts("x.json.old") and "second" in counts("x.json")
