"""Traces whose times are exact, played from scripts."""

import random
from collections import Counter

from harness import program, run


def play(script, path="trace.wisp", *limit, **options):
    """Records a script of programs/tool_script.c: a list of lines, or lines between semicolons."""
    lines = script.split(";") if isinstance(script, str) else script
    return run(program("tool_script"), path, *limit, input="\n".join(lines) + "\n", **options)


def word(text):
    """Any bytes as one word of a script."""
    return "".join(f"%{byte:02x}" for byte in text)


def in_turn(name, durations, start=0):
    for duration in durations:
        yield from (f"{start} begin {name}", f"{start + duration} end")
        start += duration


def many_paths(spans, depth=50):
    """A script of random stacks, and each path's self time. Two threads never leave `main`."""
    dice, lines, own = random.Random(1), [], Counter()
    for thread in range(2):
        now = 0
        lines += ["0 thread", f"0 name t{thread}", "0 begin main"]
        for _ in range(spans // 2 // depth):
            path = "main"
            for name in dice.choices("abcdefgh", k=depth):
                lines.append(f"{now} begin {name}")
                path += ";" + name
                own[path] = own.get(path, 0) + 1
                now += 1
            lines += [f"{now} end"] * depth
            own["main"] += 3
            now += 3
        lines += [f"{now} end", f"{now} leave"]
    return lines, own


def random_script(seed, steps, threads=2):
    """A script, and its spans as a model. Spans near the root last for many chunks."""
    dice, lines, model = random.Random(seed), [], []
    for thread in range(threads):
        now, stack, floor = dice.randrange(1000), [], 0
        lines += [f"{now} thread", f"{now} name t{thread}"]
        for step in range(steps // threads):
            if step % 3000 == 0:
                floor = dice.choice([2, 3, 5, 8, 70])
            now += dice.choice([0, 1, 7, 300, 5000, 70_000])
            roll = dice.random()
            if len(stack) < floor or roll < 0.35:
                # A bare string near the root would keep the reader from splitting this thread.
                verb = dice.choice(["begin", "text"] if thread or len(stack) > 7 else ["begin"])
                name = dice.choice("abcdefg")
                lines.append(f"{now} {verb} {name}")
                stack.append(
                    dict(
                        name=name,
                        thread=f"t{thread}",
                        start=now,
                        n=None,
                        work=0,
                        parent=stack[-1] if stack else None,
                    )
                )
                model.append(stack[-1])
            elif roll < 0.8 and len(stack) > floor:
                lines.append(f"{now} end")
                stack.pop()["end"] = now
            elif roll < 0.85:
                stack[-1]["n"] = dice.randrange(3)
                lines.append(f"{now} int n {stack[-1]['n']}")
            elif roll < 0.9:
                stack[-1]["work"] += 3
                lines.append(f"{now} work bytes 3")
            else:
                lines.append(f"{now} note {'.' * 200}")  # Megabytes for few lines.
        for span in reversed(stack):
            span["end"] = now
            lines += [f"{now} end"] * thread  # The first thread leaves them open.
        lines.append(f"{now} leave")
    return lines + [f"{max(span['end'] for span in model)} wait"], model
