"""Random scripts through a ring: what each thread keeps is the end of what a model says."""

import json

import pytest
from harness import pick, rounds, wisp
from scripted import play, random_script

SEEDS = range(rounds(4, 100))


def decoded(*arguments):
    return json.loads(wisp(*arguments, "--json").stdout)


def steps(events, thread):
    """Without ends and recovered begins, since only the innermost of the spans that were open are
    known. Arguments and work have no time of their own, and a small ring cuts long texts."""
    return [
        (
            e["kind"],
            e["depth"] if e["kind"] == "begin" else e["name"][:100],
            None if e["kind"] in ("arg", "work") else e["time_ns"],
        )
        for e in events
        if e["thread"] == thread and e["kind"] != "end" and not e["remark"]
    ]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("size", ["64K", "300K"])
def test_a_ring_keeps_each_threads_newest_spans(size, seed):
    threads = 2 + seed % 3
    lines, model = random_script(seed, 30_000, threads)
    play(lines, "whole.wisp")
    play(lines, env={"WISP_RING": size})
    info = decoded("info")
    assert (
        info["lost"] > 0
        and info["events"] + info["lost"] == decoded("info", "whole.wisp")["events"]
    )
    whole, kept = decoded("events", "whole.wisp")["events"], decoded("events")["events"]
    spans = decoded("report", "--slowest", len(model))["slowest"]
    spans = [span for span in spans if span["remark"] != "begin lost"]

    for thread in (f"t{i}" for i in range(threads)):
        ours = steps(kept, thread)
        assert len(ours) > 20 and ours == steps(whole, thread)[-len(ours) :]

        first = next(time for _, _, time in ours if time is not None)
        expected = [s for s in model if s["thread"] == thread and s["start"] > first]
        found = [s for s in spans if s["thread"] == thread and s["start_ns"] > first]
        # One that is open at the end is marked only as that, even if its begin was lost too.
        starts = {(span["start"], span["name"]) for span in expected}
        found = [s for s in found if not s["remark"] or (s["start_ns"], s["name"]) in starts]
        assert sorted(pick(found, "start_ns", "duration_ns", "name")) == sorted(
            (span["start"], span["end"] - span["start"], span["name"]) for span in expected
        )
