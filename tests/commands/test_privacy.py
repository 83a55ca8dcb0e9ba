"""What is made from a trace is no more readable than the trace, or than what it replaces."""

import itertools
import os
import shutil
import struct
import tempfile
from pathlib import Path

import pytest
from harness import ROOT, WISP, counts, program, run, trace, wisp
from running import obedient, tell
from scripted import play
from user_files import mode
from viewing import Viewer

PLAIN = program("tool_plain")
BOARD = ROOT / "tests" / "frozen" / "board-stream.wisp"
USER, OURS, OTHER = 65534, 4001, 4002
COMMANDS = [["export", "-o", f"x.{end}"] for end in ("json", "pb.gz", "folded", "ctf")]
COMMANDS += [["pack", "-o", "x.wisp"]]
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def modes(name):
    """Of a file, or of a folder and its files as if it were one."""
    return {mode(path) & 0o666 for path in [name, *Path(name).glob("*")]}


def make(name="trace.wisp", bits=0o644, group=-1):
    play("0 begin secret; 5 end", name)
    os.chmod(name, bits)
    os.chown(name, -1, group)


@pytest.mark.parametrize("bits, expected", [(0o600, 0o600), (0o640, 0o640), (0o666, 0o644)])
@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_an_output_takes_after_its_trace(command, bits, expected):
    make(bits=bits)
    wisp(*command)
    assert modes(command[-1]) == {expected}


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_an_output_takes_after_what_it_replaces(command):
    make()
    wisp(*command)
    os.chmod(command[-1], 0o700)
    wisp(*command)
    assert modes(command[-1]) == {0o600}


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_a_draft_is_private_too(command):
    make(bits=0o600)
    for call in itertools.count(1):
        env = {"LD_PRELOAD": str(program("libmeddler")), "MEDDLE": "kill", "MEDDLE_AT": str(call)}
        if not wisp(*command, env=env, status=None).returncode:
            break
    files = [path for path in Path().rglob("*") if path.is_file()]
    assert any(".part" in str(path) for path in files) and set(map(mode, files)) == {0o600}


def test_every_input_counts_and_so_does_json():
    make("a.wisp")
    make("b.wisp")
    wisp("export", "b.wisp", "-o", "b.json")
    wisp("export", "a.wisp", "b.json", "-o", "open.svg")
    os.chmod("b.json", 0o600)
    wisp("export", "a.wisp", "b.json", "-o", "private.svg")
    assert (mode("open.svg"), mode("private.svg")) == (0o644, 0o600)


def test_the_index_follows_the_trace():
    trace("nested", 1500000)
    for bits in 0o644, 0o600:
        os.chmod("trace.wisp", bits)
        with Viewer():
            assert mode("trace.wisp.index") == bits


@pytest.mark.parametrize(
    "name, command",
    [
        ("x.wisp", [WISP, "record", "-o", "x.wisp", PLAIN]),
        ("x.wisp", [WISP, "record", "-o", "x.wisp", "true"]),
        ("x.json", [WISP, "record", "-o", "x.json", PLAIN]),
        ("x.wisp", [WISP, "record", "-o", "x.wisp", "--serial", BOARD]),
        ("x.wisp", ["env", "WISP_OUT=x.wisp", PLAIN]),
        ("x.json", ["env", "WISP_OUT=x.json", PLAIN]),
        ("x.wisp", ["env", "WISP_OUT=trace.wisp", program("snapshots"), "x.wisp"]),
    ],
)
def test_a_trace_that_replaces_a_private_one_is_private(name, command):
    run(*command)
    assert mode(name) == 0o644
    os.chmod(name, 0o600)
    run(*command)
    assert mode(name) == 0o600 and not list(Path().glob("*.part*"))


def test_a_run_that_starts_while_another_moves_the_last_trace_is_private():
    make("trace.wisp.old", 0o600)
    trace("script", "mark=io")
    assert mode("trace.wisp") == 0o600


def test_runs_that_start_together_are_all_private():
    make(bits=0o600)
    loop = 'for round in $(seq 200); do for run in 1 2 3 4 5 6; do "$0" mark=io & done; wait; done'
    run("sh", "-c", loop, program("script"), env={"WISP_OUT": "trace.wisp"})
    assert set(map(mode, os.listdir())) == {0o600}


def test_snapshots_take_after_the_trace():
    make(bits=0o600)
    trace("snapshots", "a.wisp", "a.json")
    wisp("record", "--trigger", "request>1ms", program("obedient"), input="request 5\n")
    assert {mode(name) for name in ("a.wisp", "a.json", "trace.trigger-1.wisp")} == {0o600}


def test_json_at_exit_takes_after_the_trace():
    with obedient(WISP_OUT="x.json") as child:
        tell(child, "mark 1")
        os.chmod("x.wisp", 0o600)
        child.communicate()
    assert mode("x.json") == 0o600


def test_a_list_that_bars_the_group_is_not_taken_for_its_mask():
    make()
    owner, user, group, mask, others = 1, 2, 4, 16, 32
    entries = [(owner, 6, -1), (user, 4, USER), (group, 0, -1), (mask, 4, -1), (others, 0, -1)]
    listed = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr("trace.wisp", "system.posix_acl_access", listed)
    except OSError as error:
        pytest.skip(f"this file system has no lists: {error}")
    wisp("export", "-o", "x.json")
    assert (mode("trace.wisp"), mode("x.json")) == (0o640, 0o600)


@as_root
def test_traces_of_two_groups_give_a_file_for_neither():
    make("a.wisp", 0o640, OURS)
    make("b.wisp", 0o640, OTHER)
    wisp("export", "a.wisp", "b.wisp", "-o", "x.json")
    assert mode("x.json") == 0o600


@pytest.fixture
def as_user(monkeypatch):
    """Runs commands as a member of OURS, in a folder that all may use."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o1777)
        monkeypatch.chdir(folder)
        for source in WISP, PLAIN:
            shutil.copy(source, ".")
        yield lambda *command, **options: run(
            *command, user=USER, group=USER, extra_groups=[OURS], **options
        )


@as_root
@pytest.mark.parametrize(
    "bits, group, expected",
    [(0o640, OURS, (0o640, OURS)), (0o640, OTHER, (0o600, USER)), (0o604, OTHER, (0o600, USER))],
)
def test_the_group_is_kept_or_barred(as_user, bits, group, expected):
    make(bits=bits, group=group)
    os.chown("trace.wisp", USER, -1)
    as_user("./wisp", "export", "-o", "x.json")
    as_user("./tool_plain", env={"WISP_OUT": "trace.wisp"})
    assert {(mode(name), os.stat(name).st_gid) for name in ("x.json", "trace.wisp")} == {expected}


@as_root
def test_files_of_other_users_stay(as_user):
    make("trace.wisp.old")
    make("x.json", 0o600)
    for name in "first", "second":
        as_user("./tool_plain", name, env={"WISP_OUT": "trace.wisp"})
    assert "secret" in counts("trace.wisp.old") and "first" in counts("trace.wisp.1.old")
    assert "cannot be read" in as_user("./wisp", "export", "-o", "x.json", status=2).stderr


@as_root
def test_read_only_files_are_still_known(as_user):
    make(bits=0o444)
    as_user("./wisp", "export", "-o", "x.json")
    os.chmod("x.json", 0o400)
    as_user("./wisp", "export", "-o", "x.json")
    assert mode("x.json") == 0o600
