"""Compiles the programs of programs/calls with -finstrument-functions, and records them."""

import re
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

from harness import BUILD, ROOT, events, run, wisp, wisp_json

SOURCES = ROOT / "tests" / "programs" / "calls"
FOLDER = tempfile.TemporaryDirectory(prefix="wisp-calls-")
FORTIFY = ("-O2", "-U_FORTIFY_SOURCE", "-D_FORTIFY_SOURCE=2")
LIBRARY = ("-shared", "-fPIC")
MARKS = {None: "", "did not return": "!", "still open": "?"}


class Way(NamedTuple):
    """How a user builds and records. The hooks are "preloaded", "linked" or "static"."""

    compiler: str
    level: str
    hooks: str = "preloaded"

    def __str__(self):
        return f"{self.compiler}{self.level}-{self.hooks}"

    @cache
    def build(self, source, *flags):
        compiler = self.compiler
        if source.endswith(".cpp"):
            compiler = {"cc": "c++", "clang": "clang++"}[compiler]
        output = Path(tempfile.mkdtemp(dir=FOLDER.name)) / Path(source).stem
        command = [compiler, self.level, "-g", "-finstrument-functions", "-pthread", "-I", BUILD]
        command += [SOURCES / source, *flags, "-o", output]
        if "-shared" not in flags:
            command += [BUILD / "libwisp-hooks.a"] * (self.hooks != "preloaded")
            command += ["-static"] * (self.hooks == "static")
        run(*command, *[BUILD / "libwisp.a"] * (self.hooks == "preloaded" or "-shared" in flags))
        return output

    def record(self, *command, options=()):
        """Returns what the program printed."""
        if self.hooks == "preloaded" or options:
            return wisp("record", *options, *command).stdout
        return run(*command, env={"WISP_OUT": "trace.wisp"}).stdout


def ways(*compilers, hooks=("preloaded",)):
    return [
        Way(name, level, how) for name in compilers for level in ("-O0", "-O2") for how in hooks
    ]


def short(name):
    """One word, without C++ scopes and parameters. The programs' formats are all given a 1."""
    return re.sub(r"\(.*|^.*::", "", name).replace(" %d", " 1").replace(" ", "_")


def paths(*options):
    """The counts of `wisp tree`, by paths such as "main/parse"."""
    found, path = Counter(), []
    for row in wisp_json("tree", *options)["tree"]:
        path = [*path[: row["depth"]], short(row["name"])]
        found["/".join(path)] += row["count"]
    return dict(found)


def shape():
    """Every call in order: "a(b c!)". ! did not return, ? is open, and | parts the threads."""
    threads = {}
    for event in events():
        words = threads.setdefault(event["thread"], [])
        if event["kind"] == "begin":
            words.append(f" {short(event['name'])}(")
        elif event["kind"] == "end":
            words.append(")" + MARKS.get(event["remark"], f"[{event['remark']}]"))
        else:
            words.append(f" {event['kind']}:{event['name']}")
    text = " |".join("".join(words) for words in threads.values())
    return text.replace("()", "").replace("( ", "(").strip()


def paths_of(text):
    """What `paths` should give for a shape."""
    found, path = Counter(), []
    for word in re.findall(r"[\w~:]+\(?|\)", text):
        if word == ")":
            path.pop()
        elif ":" not in word:
            found["/".join([*path, word.rstrip("(")])] += 1
            path += [word[:-1]] * word.endswith("(")
    return dict(found)


def check(expected, times=1):
    """The events and the tree both have this shape."""
    expected = " ".join([expected] * times)
    assert shape() == expected
    assert paths() == paths_of(expected)
