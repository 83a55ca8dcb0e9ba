"""wisp.exe: built with MinGW, run under Wine, and compared with the native tool."""

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
import wine
from foreign import addresses
from graphs import random_tasks
from harness import WISP, counts, drain, open_terminal, run, wisp, wisp_json
from naming import APP, CALLS, HOMES, SOURCES, check_app
from scenarios import AWKWARD, UNEVEN
from scripted import play
from windows_tool import FOLDER, GUEST, HOOKS, TOOL, tool
from windows_tool import programs  # noqa: F401


@contextmanager
def started(*arguments, **options):
    pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
    command, settings = [*wine.command(TOOL), *arguments], {**os.environ, **wine.environment()}
    with subprocess.Popen(command, env=settings, **{**pipes, **options}) as process:
        try:
            yield process
        except BaseException:
            process.kill()
            raise


def output_of(*arguments):
    with started(*arguments) as process:
        output, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors
    return output


def request(server, ms=0):
    server.stdin.write(b"%d\n" % ms)
    server.stdin.flush()
    assert server.stdout.readline() == b"\n"


def test_it_needs_only_what_windows_has():
    imports = re.findall(r"DLL Name: (\S+)", run("llvm-objdump", "-p", TOOL).stdout)
    system = {"kernel32.dll", "msvcrt.dll", "advapi32.dll", "shell32.dll"}
    assert {name.lower() for name in imports} == system


READINGS = [
    (AWKWARD, "info; report; report --csv --name *; events --json; tree; export -o - --to chrome"),
    (AWKWARD, "pack --plain -o -; annotate --json"),
    (UNEVEN, "frames; frames --json"),
    (random_tasks(1, 2, 4)[0], "path; report --json -j 3"),
    (["0 begin 世界한😀", "1 begin e\u0301ｱ", "5 end", "9 end"], "tree; callers 世界*"),
]


@pytest.mark.parametrize("script, commands", READINGS, ids=range(len(READINGS)))
def test_it_prints_the_same_bytes_as_the_native_tool(script, commands):
    play(script)
    os.rename("trace.wisp", "é 世.wisp")
    for command in commands.split(";"):
        words = [*command.split(), "é 世.wisp"]
        expected = subprocess.run([WISP, *words], capture_output=True, check=True).stdout
        assert output_of(*words) == expected != b"", command


def test_files_are_replaced_whole():
    play(UNEVEN)
    wisp("export", "-o", "native.json")
    os.mkdir("ö")
    wisp("export", "--from", "2ns", "-o", "ö/世.json")
    tool("export", "-o", "ö\\世.json")
    assert Path("ö/世.json").read_bytes() == Path("native.json").read_bytes()
    tool("export", "--to", "chrome", "-o", "NUL")
    assert os.listdir("ö") == ["世.json"] and not list(Path().glob("NUL*"))


@pytest.mark.parametrize(
    "words, status, message",
    [
        ("report é.wisp", 2, "é.wisp: no such file"),
        ("report .", 2, "this is a folder"),
        ("report NUL", 2, "a pipe or a device"),
        ("report go.bat", 2, "not a Wisp trace"),
        ("record nothing", 127, "command not found"),
        ("record go.bat", 126, "not an executable file"),
        ("record bad", 126, "cannot run bad.exe"),
    ],
)
def test_bad_input(words, status, message):
    for name in ("go.bat", "bad.exe"):
        Path(name).write_text("echo this is only some text\n" * 200)
    assert message in tool(*words.split(), status=status).stderr


def test_a_console_gets_characters_and_its_width():
    play([f"0 begin é世{'x' * 100}", "1 end"])
    ours, theirs = open_terminal(60)
    with started("report", stdin=theirs, stdout=theirs, stderr=theirs):
        os.close(theirs)
        shown = drain(ours)
    assert "é世" in shown and "x…" in shown


def test_the_program_gets_its_arguments_as_they_were():
    words = ["", "a b", 'a"b', "\\", "a b\\", '\\\\"', "a\\\\b c", "\t", "*", "%PATH%&^", "é世😀"]
    os.mkdir("my ö")
    shutil.copy(GUEST, "my ö/世.exe")
    output = output_of("record", "-o", "100% é.wisp", "my ö\\世", "echo", *words)
    assert output.decode("utf-16-le").split("\0")[:-1] == words
    assert counts("100% é.wisp") == {"guest": 1}


def test_the_path_is_searched_and_the_last_trace_kept():
    for _ in range(2):
        result = tool("record", "-o", "a b.wisp", "guest", env={"WINEPATH": f"Z:{FOLDER}"})
    assert 'next: wisp report "a b.wisp"' in result.stderr
    assert counts("a b.wisp") == counts("a b.wisp.old") == {"guest": 1}


def test_silence_is_explained():
    assert "link it with libwisp-hooks.a" in tool("record", "cmd", "/c", "exit").stderr


@pytest.mark.parametrize("status, shown", [(7, "7"), (0xC0000005, "0xC0000005")])
def test_the_whole_exit_status_is_passed_on(status, shown):
    shutil.copy(GUEST, ".")
    Path("go.bat").write_text(
        f"@Z:{TOOL} record guest end {status}\r\n@echo %errorlevel%\r\n".replace("/", "\\")
    )
    result = wine.run("cmd", "/c", "go.bat", status=None)
    assert int(result.stdout) % 2**32 == status
    assert ("exception 0xC0000005" in result.stderr) == (status != 7)
    assert f"exited with status {shown}" in wisp("info").stdout


def test_it_waits_for_the_whole_tree():
    with started("record", GUEST, "daemon") as recorder:
        assert b"what it left running" in recorder.stderr.readline()
        Path("go").touch()
        assert recorder.wait(60) == 0
    assert counts() == {"guest": 2, "late": 1}


def test_no_wait_ends_with_the_program():
    with started("record", "--no-wait", GUEST, "daemon") as recorder:
        assert recorder.wait(30) == 0
        Path("go").touch()


def test_ctrl_c_ends_the_program_and_the_trace_is_finished():
    with started("record", GUEST, "serve", start_new_session=True) as recorder:
        request(recorder)
        os.killpg(recorder.pid, signal.SIGINT)  # Wine makes it a Ctrl-C.
        recorder.wait(60)
        assert b"recorded" in recorder.stderr.read()
    assert counts() == {"guest": 1, "request": 1} and "exited with" in wisp("info").stdout


def test_a_live_ring_is_controlled_followed_and_packed():
    with started("record", "--ring", "1M", GUEST, "serve") as recorder:
        request(recorder)
        with started("events", "--follow", "--json", start_new_session=True) as follower:
            seen = b""
            while b"request" not in seen:
                seen += follower.stdout.readline() or pytest.fail("it ended")
            os.killpg(follower.pid, signal.SIGINT)
            assert json.loads(seen + follower.stdout.read())["lost"] == 0
        assert "paused" in tool("ctl", "pause").stdout
        request(recorder)
        tool("ctl", "resume")
        request(recorder)
        tool("pack", "-o", "now.wisp")
        request(recorder)
    assert counts("now.wisp")["request"] == 2 and counts()["request"] == 3
    assert "no program is recording" in tool("ctl", "pause", status=2).stderr


def test_a_trigger_keeps_a_snapshot():
    rule = ["--ring", "1M", "--trigger", "request>20ms"]
    assert "snapshots kept: 1" in tool("record", *rule, GUEST, "serve", input="40\n").stderr
    [row] = wisp_json("report", "trace.trigger-1.wisp", "--name", "request")["spans"]
    assert row["max_ns"] > 20e6


def build_app(*flags):
    sources = [SOURCES / source for source in APP]
    run(*wine.GCC, "-g", "-finstrument-functions", *sources, HOOKS, *flags, "-o", "äpp.exe")


@pytest.mark.parametrize("flags", ["-O0", "-O2 -Wl,--build-id"])
def test_the_native_tool_names_what_ran_under_wine(flags):
    build_app(*flags.split(), "-Wl,--no-insert-timestamp", "-Dhidden=wrong")
    os.rename("äpp.exe", "other.exe")
    build_app(*flags.split(), "-Wl,--no-insert-timestamp")
    assert "needs llvm-symbolizer" in tool("record", "äpp").stderr
    check_app()
    run("sleep", "0.05")  # The clock that stamps files is coarse.
    os.replace("other.exe", "äpp.exe")
    assert "has changed" in wisp("report").stderr


def test_it_talks_to_a_symbolizer():
    """Debian has no llvm-symbolizer for Windows, so the guest repeats the native one's answers."""
    build_app()
    for place in map(hex, [0, *addresses("äpp.exe", *CALLS, nm="x86_64-w64-mingw32-nm")]):
        question = ["llvm-symbolizer", "--obj=äpp.exe", "--verbose", "--addresses", place]
        Path(place).write_text(run(*question).stdout)
    settings = {"LLVM_SYMBOLIZER_PATH": str(GUEST)}
    assert tool("record", "-q", "äpp", env=settings).stderr == ""
    tool("record", "-o", "less.wisp", "--skip", "file:named\\vendor", "äpp", env=settings)
    os.remove("äpp.exe")
    check_app()
    assert counts("less.wisp") == {name: CALLS[name] for name in CALLS if name not in HOMES}
