"""Checks that each folder of src/ includes only the folders that it may use."""

import re
import sys
from pathlib import Path

HEADER = {"format", "decode"}
TOOL = HEADER | {"base"}
USES: dict[str, set[str]] = {
    "format": set(),
    "decode": {"format"},
    "chrome": HEADER,
    "platform": {"format"},
    "api": {"format"},
    "record": HEADER | {"api", "chrome", "platform"},
    "bare": {"api", "format"},
    "library": HEADER | {"api", "bare", "chrome", "platform", "record", "probes"},
    "probes": {"format", "record"},
    "base": HEADER,
    "symbols": TOOL,
    "capture": TOOL | {"platform", "probes", "record", "symbols", "trace"},
    "import": TOOL,
    "trace": TOOL | {"import", "symbols", "platform"},
    "table": TOOL,
    "analyse": TOOL | {"trace", "table"},
    "sql": TOOL | {"analyse", "trace", "table"},
    "zoom": TOOL | {"platform", "trace"},
    "serve": TOOL | {"analyse", "platform", "table", "trace", "zoom"},
    "export": TOOL | {"trace", "analyse", "chrome"},
}


def faults(source: Path) -> list[str]:
    found = []
    for path in sorted(source.glob("*/*.[ch]")):
        folder = path.parent.name
        allowed = USES.get(folder, set()) | {folder, "wisp"}
        for used in re.findall(r'^#include "(\w+)/', path.read_text(), re.MULTILINE):
            if folder != "cli" and used not in allowed:
                found.append(f"{path}: {folder}/ may not include {used}/")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).resolve().parent.parent / "src")) or 0)
