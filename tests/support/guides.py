"""Runs the commands of a page in docs/guides."""

import os
import re

from harness import BUILD, ROOT, WISP, run

GUIDES = ROOT / "docs/guides"


def follow(guide):
    """Runs a guide's commands in a stand-in for the repository. Returns all that they printed."""
    os.mkdir("build")
    os.symlink(ROOT / "examples", "examples")
    for name in "examples", "wisp.h":
        os.symlink(BUILD / name, f"build/{name}")
    path = {"PATH": f"{WISP.parent}{os.pathsep}{os.environ['PATH']}"}
    printed = ""
    for block in re.findall("```sh\n(.*?)```", (GUIDES / guide).read_text(), re.DOTALL):
        for line in block.splitlines():
            result = run("sh", "-c", line, env=path, status=int(line.endswith("# exits with 1")))
            printed += result.stdout + result.stderr
    return printed
