"""Checks that each folder of src/ includes only the folders that it may use."""

import re
import sys
from pathlib import Path

# A name stands for a folder and all that is under it. Every folder may use `format` and `util`.
TOOL = "base reader"
USES: dict[str, str] = {
    "format": "",
    "util": "",
    "os": "",
    "reader": "",
    "chrome": "reader",
    "recorder/storage": "os",
    "recorder/shared": "",
    "recorder/core": "os recorder/storage recorder/shared recorder/calls recorder/fibers",
    "recorder/calls": "os recorder/core recorder/fibers",
    "recorder/fibers": "recorder/core",
    "recorder/api": "os recorder/core recorder/shared",
    "recorder/wasm": "os recorder/storage recorder/core recorder/calls",
    "recorder/convert": "os recorder/storage recorder/core reader chrome",
    "recorder/bare": "recorder/shared",
    "library": "os recorder reader chrome",
    "preload": "recorder/calls",
    "agent": "preload",
    "base": "",
    "symbols": "base",
    "table": TOOL,
    "import": f"{TOOL} symbols",
    "load": f"{TOOL} os import symbols",
    "files": f"{TOOL} os import load",
    "writer": f"{TOOL} recorder/storage load files",
    "query": f"{TOOL} os load",
    "model": f"{TOOL} load query",
    "report": f"{TOOL} load query model table",
    "sql": f"{TOOL} load query model table",
    "export": f"{TOOL} load files query model table report sql chrome",
    "zoom": f"{TOOL} os load files query model",
    "serve": f"{TOOL} os load query model report table sql zoom",
    "tsp": f"{TOOL} os load query model report table zoom serve",
    "capture/proc": "base os",
    "capture/sampling": f"{TOOL} os symbols writer capture/proc capture/perf capture/outside",
    "capture/outside": f"{TOOL} capture/proc capture/sampling",
    "capture/perf": f"{TOOL} symbols capture/proc capture/sampling",
    "capture/patching": f"{TOOL} os symbols writer",
    "capture/injection": f"{TOOL} os preload symbols writer capture/proc capture/patching",
    "capture/memory": f"{TOOL} recorder/storage writer capture/proc capture/patching"
    " capture/injection",
    "capture/serial": f"{TOOL} os recorder/storage load files writer",
    "capture/trigger": f"{TOOL} os recorder/storage load files query writer",
    "capture/launch": f"{TOOL} os recorder/storage preload symbols load files writer capture",
    "cli": f"{TOOL} os recorder/storage symbols import load files writer query model table report"
    " sql chrome export serve tsp capture",
}


def is_under(folder: str, top: str) -> bool:
    return f"{folder}/".startswith(f"{top}/")


def faults(source: Path) -> list[str]:
    found = []
    for path in sorted(source.rglob("*.[ch]")):
        folder = path.parent.relative_to(source).as_posix()
        layer = next((name for name in USES if is_under(folder, name)), None)
        if layer is None:
            found.append(f"{path}: {folder}/ is in no layer")
            continue
        allowed = [layer, "wisp", "format", "util", *USES[layer].split()]
        for used in re.findall(r'^#include "([\w/]+)/', path.read_text(), re.MULTILINE):
            if not any(is_under(used, name) for name in allowed):
                found.append(f"{path}: {folder}/ may not include {used}/")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).resolve().parent.parent / "src")) or 0)
