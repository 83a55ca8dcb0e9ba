"""What pprof and speedscope make of a file."""

import base64
import json
import re
import shutil
from pathlib import Path

from harness import ROOT, run

PAGE = ROOT / "node_modules" / "speedscope" / "dist" / "release" / "index.html"
TABLE = "[...document.querySelectorAll('tr')].map(row => [...row.cells].map(c => c.innerText))"


def pprof(*arguments):
    tools = sorted(Path("/usr/lib").glob("go*/pkg/tool/*/pprof"))
    return run(*(tools[-1:] or ["go", "tool", "pprof"]), *arguments)


def rows_of_top(text):
    row = r"^ *(\d+)\S* +\S+% +\S+% +(\d+)\S* +\S+% +(.*?)(?: \((?:partial-)?inline\))?$"
    return {name: (int(flat), int(total)) for flat, total, name in re.findall(row, text, re.M)}


def pprof_top(unit, *arguments):
    """Flat and cumulative amounts by name."""
    return rows_of_top(
        pprof("-top", "-nodefraction=0", *[f"-unit={unit}"] * bool(unit), *arguments).stdout
    )


def speedscope_table(path):
    """The total and the self amount by name, as its Sandwich view shows them in Chromium."""
    text = base64.b64encode(Path(path).read_bytes()).decode()
    loader = Path("load.js").resolve()  # As the speedscope command hands over a file.
    loader.write_text(f"speedscope.loadFileFromBase64('{path}', '{text}')")
    steps = [
        {"open": f"{PAGE.resolve().as_uri()}#localProfilePath={loader}"},
        {"until": f"document.title.includes('{path.partition('.')[0]}.')"},
        {"click": "text=Sandwich"},
        {"until": "document.querySelectorAll('tr').length > 1", "run": TABLE, "as": "table"},
    ]
    tool = ROOT / "tests" / "tools" / "browse.js"
    seen = json.loads(run("node", tool, shutil.which("chromium"), json.dumps(steps)).stdout)
    assert seen["complaints"] == []
    return {row[2].strip(): [cell.split()[0] for cell in row[:2]] for row in seen["table"][1:]}
