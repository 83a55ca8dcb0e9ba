"""The user's files on Windows. Wine keeps a file's list as its mode, and gives the group all
that it gives the user."""

import os
from pathlib import Path

import pytest
import wine
from harness import counts, outline
from scripted import play
from user_files import FOREIGN, mode
from windows_programs import PROGRAMS, TRACE, build, recorder, script
from windows_tool import tool
from windows_tool import programs  # noqa: F401


@pytest.mark.parametrize("sharing, old", [(7, "trace.wisp.old"), (1, "trace.wisp.1.old")])
def test_recording_goes_on_while_the_old_trace_is_open(sharing, old):
    wine.run(build("held_open.exe", PROGRAMS / "windows" / "held_open.c", recorder()), sharing)
    assert (outline(old), outline()) == ("mark:run 2", "mark:run 3")
    assert set(os.listdir()) == {"trace.wisp", "trace.wisp.old", old}


def test_a_foreign_file_is_not_displaced():
    Path("trace.wisp").write_text("mine")
    assert "Wisp did not write" in script("mark=io", env=TRACE).stderr
    assert Path("trace.wisp").read_text() == "mine"


def test_what_comes_of_a_private_trace_is_private():
    script("scope=io", env=TRACE)
    tool("export", "-o", "open.json")
    os.chmod("trace.wisp", 0o600)
    script("scope=net", env=TRACE)
    tool("export", "-o", "private.json")
    assert mode("open.json") & 0o004
    assert not (mode("trace.wisp") | mode("private.json")) & 0o007
    assert counts("private.json") == {"net": 1}


@pytest.mark.parametrize("name", ["x.json", "x.folded", "x.svg"])
def test_an_export_replaces_only_an_export(name):
    Path(name).write_bytes(FOREIGN[name])
    play("0 begin a; 5 end")
    tool("export", "-o", name, status=2)
    tool("export", "-o", name, "--force")
    play("0 begin other; 5 end")
    tool("export", "-o", name)
    assert "other" in Path(name).read_text()
