"""How often `wisp diff --fail-above 10%` is wrong about a real program."""

import json
import random
import subprocess

from run import BUILD, WISP, clear, measure, show

POOL, COMPARISONS = 60, 100


def failed_names(old: list[str], new: list[str]) -> set[str]:
    command = [str(WISP), "diff", *old, "--vs", *new, "--fail-above", "10%", "--json"]
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout
    return {row["name"] for row in json.loads(printed)["regressions"]}


def diff() -> None:
    """Comparisons are drawn from a pool of runs, and no run is on both sides of one."""
    clear()
    same = [f"same{i}.wisp" for i in range(POOL)]
    slow = [f"slow{i}.wisp" for i in range(POOL)]
    for pair in zip(same, slow):
        for path, percent in zip(pair, (0, 20)):
            measure(BUILD / "bench" / "stages", percent, env={"WISP_OUT": path})
    dice = random.Random(1)
    for runs in 1, 5:
        alarms = catches = 0
        for _ in range(COMPARISONS):
            drawn = dice.sample(same, 2 * runs)
            alarms += bool(failed_names(drawn[:runs], drawn[runs:]))
            catches += "hash" in failed_names(drawn[:runs], dice.sample(slow, runs))
        show(f"False alarms, runs a side: {runs}", [alarms], f"of {COMPARISONS}")
        show(f"Catches of a 20% slowdown, runs a side: {runs}", [catches], f"of {COMPARISONS}")
