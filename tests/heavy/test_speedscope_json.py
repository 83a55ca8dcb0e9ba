"""speedscope, in Chromium, finds the report's times in Chrome JSON."""

import base64
import json
import shutil
from pathlib import Path

from harness import ROOT, run, wisp
from scripted import play

PAGE = ROOT / "node_modules" / "speedscope" / "dist" / "release" / "index.html"
TABLE = "[...document.querySelectorAll('tr')].map(row => [...row.cells].map(c => c.innerText))"


def test_totals_and_self_times():
    play(
        "0 begin frame;1000000 begin é%22;1000000 int n 1;1000000 write x;4000000 end;"
        "4000000 count c 1;4000000 begin é%22;4000000 read x;4000000 mark m;6000000 end;"
        "6000000 begin empty;6000000 end;9500000 end"
    )
    wisp("export", "-o", "out.json.gz")
    text = base64.b64encode(Path("out.json.gz").read_bytes()).decode()
    loader = Path("load.js").resolve()  # As the speedscope command hands over a file.
    loader.write_text(f"speedscope.loadFileFromBase64('out.json.gz', '{text}')")
    steps = [
        {"open": f"{PAGE.resolve().as_uri()}#localProfilePath={loader}"},
        {"until": "document.title.includes('out.json')"},
        {"click": "text=Sandwich"},
        {"until": "document.body.innerText.includes('é')", "run": TABLE, "as": "table"},
    ]
    tool = ROOT / "tests" / "tools" / "browse.js"
    seen = json.loads(run("node", tool, shutil.which("chromium"), json.dumps(steps)).stdout)
    found = {row[2].strip(): [cell.split()[0] for cell in row[:2]] for row in seen["table"][1:]}
    assert found["frame"] == ["9.50ms", "4.50ms"] and found['é"'] == ["5.00ms", "5.00ms"]
    assert seen["complaints"] == []
