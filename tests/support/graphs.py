"""Random graphs of tasks with exact times, and their critical paths by brute force."""

import random
from dataclasses import dataclass, field
from functools import cache


@dataclass(eq=False)
class Task:
    name: str
    thread: int
    start: int
    end: int = 0
    busy: set = field(default_factory=set)  # The nanoseconds in which it worked.


def random_tasks(seed, threads=3, tasks_each=12):
    """A script, its tasks and their events. No two threads share a time."""
    dice, lines, tasks, uses = random.Random(seed), [], [], []

    def say(words, task=None):
        nonlocal now
        step = threads * dice.randint(1, 6)
        if task:
            task.busy.update(range(now, now + step))
        now += step
        lines.append(f"{now} {words}")

    def use(verb, task, is_inside=True):
        key = dice.randrange(4)
        say(f"{verb} x {key}", task if is_inside else None)
        uses.append((now, verb, key, task))

    for thread in range(threads):
        now, wrappers = thread, dice.randrange(3)
        lines += [f"{now} thread", f"{now} name t{thread}"] + [f"{now} begin loop"] * wrappers
        for number in range(tasks_each):
            task = Task(f"task{thread}.{number}", thread, 0)
            fiber = dice.choice([0, 0, 1 + len(tasks)])
            say(f"switch {fiber}")
            is_early = dice.random() < 0.3
            if is_early:
                use("next", task, False)
            say(f"begin {task.name}")
            task.start = now
            for _ in range(dice.randrange(not is_early, 4)):
                use(dice.choice(["read", "read", "write", "write", "send", "receive"]), task)
                roll = dice.random()
                if roll < 0.2:
                    say("begin child", task)
                    say("end", task)
                elif roll < 0.4:
                    say("await lock 0", task)
                    say("end")
                elif roll < 0.6 and fiber:
                    say("switch 0", task)
                    say(f"switch {fiber}")
            say("end", task)
            task.end = now
            say("switch 0")
            tasks.append(task)
        lines += [f"{now + 999} end"] * wrappers + [f"{now + 999} leave"]
    return lines + ["100000 wait"], tasks, sorted(uses, key=lambda one: one[0])


def match(uses):
    """Edges as ((task, time), (task, time)), and how many reads had no write."""
    latest, queues, edges, unmatched = {}, {}, [], 0
    for time, verb, key, task in uses:
        queue = queues.setdefault(key, [])
        if verb == "write":
            latest[key] = task, time
        elif verb == "send":
            queue.append((task, time))
        elif not (source := (queue and queue.pop(0)) if verb == "receive" else latest.get(key)):
            unmatched += 1
        elif source[0] is not task:
            writer, written = source
            leaves = writer.end if writer.end <= task.start else written
            edges.append(((writer, leaves), (task, task.start if written < task.start else time)))
    return edges, unmatched


def longest(tasks, edges):
    @cache
    def ending_at(task, time):
        def work_since(start):
            return len(task.busy.intersection(range(start, time)))

        ways = [ending_at(*a) + work_since(b[1]) for a, b in edges if b[0] is task and b[1] <= time]
        return max([work_since(task.start), *ways])

    return max(ending_at(task, task.end) for task in tasks)
