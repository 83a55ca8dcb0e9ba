"""Wisp replaces what it wrote, and nothing else unless it is forced to."""

import os
import shlex
import shutil
from pathlib import Path

import pytest
from harness import ROOT, WISP, counts, outline, program, refusal, run, trace, wisp
from running import obedient, tell
from scripted import play
from user_files import FOREIGN
from viewing import Viewer

PLAIN = program("tool_plain")
BOARD = ROOT / "tests" / "frozen" / "board-stream.wisp"
MINE = b"mine\n"


def place(*names, content=MINE):
    for name in names:
        Path(name).write_bytes(content)


def survivors():
    return sorted(str(p) for p in Path().rglob("*") if p.is_file() and p.read_bytes() == MINE)


@pytest.mark.parametrize("name", FOREIGN)
def test_an_export_replaces_only_an_export(name):
    play("0 begin a; 5 end")
    place(name, content=FOREIGN[name])
    assert f"{name} exists" in refusal("export", "-o", name)
    assert Path(name).read_bytes() == FOREIGN[name] and len(os.listdir()) == 2
    wisp("export", "-o", name, "--force")
    first = Path(name).read_bytes()
    assert first != FOREIGN[name]
    play("0 begin b; 5 end; 6 begin c; 9 end")
    if ".json" in name:  # With no events, it begins in another way.
        wisp("export", "-o", name, "--thread", "nobody")
    wisp("export", "-o", name)
    assert Path(name).read_bytes() != first
    place(name, content=FOREIGN[name])  # In the same inode, as `tool > name` would.
    refusal("export", "-o", name)


def test_folded_stacks_that_lost_their_stamp_are_known_if_nothing_would_change():
    play("0 begin a; 5 end")
    place("x.folded", content=b"a 5\n")
    wisp("export", "-o", "x.folded")
    assert os.path.getmtime("x.folded") >= os.path.getmtime("trace.wisp")
    shutil.copy2("x.folded", "y.folded")
    play("0 begin b; 5 end")
    wisp("export", "-o", "y.folded")
    assert Path("y.folded").read_text() == "b 5\n"


def test_a_default_name_is_checked_too():
    play("0 begin a; 5 end", "config.wisp")
    place("config.json", "config.packed.wisp")
    assert "config.json" in refusal("export", "--to", "chrome", "config.wisp")
    assert "config.packed.wisp" in refusal("pack", "config.wisp")
    assert survivors() == ["config.json", "config.packed.wisp"]
    wisp("pack", "config.wisp", "--force")
    assert counts("config.packed.wisp") == {"a": 1}


def test_force_never_destroys_the_input_or_a_live_trace():
    play("0 begin a; 5 end", "a.wisp")
    assert "being read" in refusal("export", "a.wisp", "--to", "svg", "-o", "a.wisp", "--force")
    with obedient() as child:
        tell(child, "mark 1")
        refusal("export", "a.wisp", "--to", "svg", "-o", "trace.wisp", "--force")


def test_a_link_stands_for_what_it_leads_to():
    play("0 begin a; 5 end")
    os.mkdir("sub")
    os.symlink("../notes", "sub/x.json")
    place("notes")
    refusal("export", "-o", "sub/x.json")
    assert Path("notes").read_bytes() == MINE
    os.remove("notes")
    for _ in range(2):
        wisp("export", "-o", "sub/x.json")
    assert os.path.islink("sub/x.json") and counts("notes") == {"a": 1}


@pytest.mark.parametrize("name, redirection", [("/dev/stdout", ">>"), ("/dev/fd/7", "7>>")])
def test_the_shells_own_files_are_written_and_not_emptied(name, redirection):
    play("0 begin a; 5 end")
    assert wisp("export", "--to", "folded", "-o", "/dev/stdout").stdout == "a 5\n"
    wisp("export", "--to", "folded", "-o", "/dev/null")
    place("log")
    run("sh", "-c", f'"$0" export --to folded -o {name} {redirection} log', WISP)
    assert Path("log").read_bytes() == MINE + b"a 5\n"


def test_a_ctf_folder_keeps_what_is_not_the_exports():
    play("0 begin a; 5 end")
    os.mkdir("x.ctf")
    place("x.ctf/metadata", "x.ctf/notes", "y.ctf")
    for name in "x.ctf", "y.ctf":
        refusal("export", "-o", name)
    assert len(survivors()) == 3
    for name in "x.ctf", "y.ctf":
        wisp("export", "-o", name, "--force")
        assert "CTF 1.8" in Path(name, "metadata").read_text()
    assert survivors() == ["x.ctf/notes"]


@pytest.mark.parametrize(
    "name, command",
    [
        ("x.json", [WISP, "export", "-o", "x.json"]),
        ("x.ctf", [WISP, "export", "-o", "x.ctf"]),
        ("x.wisp", [WISP, "pack", "-o", "x.wisp"]),
        ("x.json", ["env", "WISP_OUT=x.json", PLAIN]),
    ],
)
def test_a_file_with_a_drafts_name_stays(name, command):
    play("0 begin a; 5 end")
    taken = f"echo mine | tee {name}.part$$ >{name}.old$$"
    for _ in range(2):
        assert run("sh", "-c", f"{taken}; exec {shlex.join(map(str, command))}").stderr == ""
    assert len(survivors()) == 4 and os.path.exists(name)


@pytest.mark.parametrize(
    "out, taken", [("notes.txt", "notes.txt"), ("x.json", "x.json"), ("x.json", "x.wisp")]
)
def test_a_recording_displaces_nothing_foreign(out, taken):
    place(taken)
    (warning,) = run(PLAIN, env={"WISP_OUT": out}).stderr.splitlines()
    assert "Wisp did not write" in warning and (".wisp" in warning) == (taken == "x.wisp")
    assert run(program("script"), f"start={out}").stdout != "0\n"
    assert f"{taken} exists" in refusal("record", "-o", out, PLAIN)
    assert os.listdir() == survivors() == [taken]
    wisp("record", "-o", out, "--force", PLAIN, "a")
    assert "a" in counts(out) and survivors() == [f"{taken}.old"]


def test_a_name_is_checked_after_it_is_expanded():
    place("50%.wisp")
    refusal("record", "-o", "50%%.wisp", PLAIN)
    assert survivors() == ["50%.wisp"]


def test_a_file_that_takes_the_jsons_name_during_the_run_stays():
    with obedient(WISP_OUT="x.json") as child:
        tell(child, "mark 1")
        place("x.json")
        assert "Wisp did not write" in child.communicate()[1]
    assert survivors() == ["x.json"] and outline("x.wisp") == "mark:mark 1"


@pytest.mark.parametrize("name", ["notes.txt", "notes.json"])
def test_a_snapshot_displaces_nothing_foreign(name):
    place(name)
    result = trace("snapshots", name)
    assert result.stdout != "0\n" and "Wisp did not write" in result.stderr
    assert survivors() == [name] and len(os.listdir()) == 2


@pytest.mark.parametrize(
    "name, command",
    [
        ("x.wisp", [WISP, "record", "-o", "x.wisp", PLAIN]),
        ("x.json", [WISP, "record", "-o", "x.json", PLAIN]),
        ("x.wisp", [WISP, "record", "-o", "x.wisp", "--serial", BOARD]),
        ("x.wisp", [WISP, "pack", "-o", "x.wisp"]),
        ("x.wisp", ["env", "WISP_OUT=x.wisp", PLAIN]),
        ("x.json", ["env", "WISP_OUT=x.json", PLAIN]),
        ("x.wisp", ["env", "WISP_OUT=trace.wisp", program("snapshots"), "x.wisp"]),
    ],
)
def test_a_foreign_old_file_stays_and_so_does_the_last_trace(name, command):
    play("0 begin a; 5 end")
    place(f"{name}.old")
    for _ in range(3):
        last = os.path.exists(name) and Path(name).read_bytes()
        run(*command)
    assert survivors() == [f"{name}.old"] and Path(f"{name}.1.old").read_bytes() == last
    assert not os.path.exists(f"{name}.2.old")


def test_a_board_displaces_nothing_foreign():
    place("notes")
    refusal("record", "--serial", BOARD, "-o", "notes")
    assert survivors() == ["notes"]
    wisp("record", "--serial", BOARD, "-o", "notes", "--force")
    assert counts("notes")


def test_a_file_with_the_indexs_name_stays():
    trace("nested", 1500000)
    place("trace.wisp.index", content=bytes(100) + MINE)
    with Viewer():
        assert Path("trace.wisp.index").read_bytes().endswith(MINE)
    with Viewer("--force"):
        assert Path("trace.wisp.index").read_bytes().startswith(b"\x89WISPidx")
