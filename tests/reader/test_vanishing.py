"""A trace that is cut short or deleted while a command reads it."""

import itertools
import os
import shutil
from pathlib import Path

import pytest
from harness import program, trace, wisp
from running import obedient, tell
from viewing import Viewer


def meddled(what, call, *command):
    env = {"LD_PRELOAD": str(program("libmeddler")), "MEDDLE": what, "MEDDLE_AT": str(call)}
    return wisp(*command, env=env, status=None)


@pytest.mark.parametrize("what", ["0", "5000", "delete"])
@pytest.mark.parametrize(
    "command",
    [
        ["report", "--csv"],
        ["tree", "--csv"],
        ["events", "--follow", "--csv"],
        ["export", "--to", "chrome", "-o", "-"],
        ["export", "--to", "folded", "-o", "-"],
        ["pack", "-o", "-"],
        ["sql", "--csv", "SELECT count(*) FROM spans"],
    ],
    ids=" ".join,
)
def test_the_answer_is_right_or_the_loss_is_told(command, what):
    trace("script", "spans=20000")
    os.rename("trace.wisp", "whole")
    shutil.copy("whole", "trace.wisp")
    right = wisp(*command).stdout
    for call in itertools.count(1):
        result = meddled(what, call, *command)
        assert result.returncode in (0, 2), call
        assert result.stdout == right or (what != "delete" and result.stderr), call
        if os.path.exists("trace.wisp") and os.path.getsize("trace.wisp") > 5000:
            break
        shutil.copy("whole", "trace.wisp")
    assert call > 3


@pytest.mark.parametrize("command", [["pack", "-o", "x.wisp"], ["export", "-o", "x.json"]])
def test_an_output_is_not_replaced_by_a_part(command):
    trace("script", "spans=20000")
    wisp(*command)
    before = Path(command[-1]).read_bytes()
    assert "cut short while" in meddled("5000", 1, *command).stderr
    assert Path(command[-1]).read_bytes() == before and len(os.listdir()) == 2


def test_ctl_outlives_the_page_that_it_has_mapped():
    said = ""
    for call in itertools.count(1):
        with obedient() as child:
            tell(child, "mark 1")
            result = meddled("0", call, "ctl", "pause")
            if os.path.getsize("trace.wisp"):
                break
        assert result.returncode in (0, 2), call
        said += result.stderr
        os.remove("trace.wisp")
    assert "cut short while" in said


@pytest.mark.parametrize("spoil", [Path.unlink, lambda path: os.truncate(path, 0)])
def test_the_viewer_goes_on(spoil):
    trace("script", "spans=20000")
    with Viewer() as viewer:
        (row,) = viewer.rows("spans")
        spoil(Path("trace.wisp"))
        for level in 0, 8, 16:
            viewer.ask("items", None, rows=row["id"], to=2**level * 500, level=level, **{"from": 0})
        assert "ready" in viewer.ask("status")
