"""Asks the same questions of Perfetto's trace processor and of Wisp."""

import json
from collections import defaultdict

from harness import BUILD, ROOT, events, pick, run

QUERIES = [
    "select s.id, t.name as thread, s.name, ts, dur, depth from slice s"
    " join thread_track k on s.track_id = k.id join thread t using (utid) order by s.id",
    "select s.id, key, coalesce(int_value, real_value, string_value) as value"
    " from slice s join args using (arg_set_id)",
    "select name, ts, value from counter c join counter_track k on c.track_id = k.id",
    "select name, value from stats where severity != 'info' and value > 0",
]


def ask_perfetto(path, *queries):
    result = run(
        "node", ROOT / "tests/tools/perfetto-query.js", BUILD / "tools/perfetto", path, *queries
    )
    return map(json.loads, result.stdout.split("\n")[:-1])


def in_wisp(*options):
    threads, stacks, samples = defaultdict(list), defaultdict(list), []
    for event in events(*options):
        kind, name, time, value = pick([event], "kind", "name", "time_ns", "value")[0]
        stack = stacks[event["thread"]]
        if kind in ("begin", "mark", "note"):
            threads[event["thread"]].append([name, time, 0, len(stack), {}])
            stack += threads[event["thread"]][-1:] * (kind == "begin")
        elif kind == "arg":
            stack[-1][4][name] = value
        elif kind == "work":
            stack[-1][4][name] = stack[-1][4].get(name, 0) + value
        elif kind == "end":
            stack[-1][2] = event["duration_ns"]
            stack.pop()[4].update({"wisp": event["remark"]} if event["remark"] else {})
        elif kind == "counter" and value != "nan":
            samples.append((name + " value", time, value))
    return threads, sorted(samples)
