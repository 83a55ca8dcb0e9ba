"""Writes Chrome JSON for the tool to import."""

import gzip
import json
from pathlib import Path

from harness import pick, wisp


def event(phase, ts, name=None, **more):
    return {"ph": phase, "ts": ts, "pid": 1, "tid": 1, **({"name": name} if name else {}), **more}


def span(name, ts, dur, **more):
    return event("X", ts, name, dur=dur, **more)


def save(entries, path="t.json", **more):
    Path(path).write_text(json.dumps({"traceEvents": entries, **more}))
    return path


def write(content, path="t.json"):
    Path(path).write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def answer(*arguments):
    return json.loads(wisp(*arguments, "--json").stdout)


def facts(path):
    return dict(pick(answer("info", path)["info"], "key", "value"))


LIST = json.dumps([event("B", 1, "a"), span("b", 2, 3), event("E", 11)], indent=1)
OBJECT = '{"before": [{"ph": "X"}], "traceEvents": %s, "after": {"traceEvents": []}}'
FORMS = {
    "list": LIST,
    "object": OBJECT % LIST,
    "no bracket": LIST[:-1],
    "comma and no bracket": LIST[:-1] + ",\n",
    "comma and bracket": LIST[:-1] + ",\r\n]",
    "comma and bracket in an object": OBJECT % (LIST[:-1] + ",]"),
    "comma and a distant bracket": LIST[:-1] + "," + " " * 200_000 + "]",
    "empty last event": LIST[:-1] + ",{}]",
    "byte-order mark": "\ufeff\r\n" + LIST.replace("\n", "\r\n"),
    "gzip": gzip.compress(LIST.encode()),
    "two gzip members": gzip.compress(LIST[:50].encode()) + gzip.compress(LIST[50:].encode()),
}
