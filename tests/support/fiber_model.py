"""Random scripts for programs/fiber_script.c, and what the docs say they should give."""

import random
from collections import defaultdict
from dataclasses import dataclass, field

from harness import program, run

SUSPENDED = "(suspended)"


def play(script, path="trace.wisp", *ring, player=None, **options):
    """A list of lines, or lines between semicolons."""
    lines = script.split(";") if isinstance(script, str) else script
    player = player or program("fiber_script")
    return run(player, path, *ring, input="\n".join(lines) + "\n", **options)


@dataclass(eq=False, repr=False)  # Following the links would take for ever.
class Span:
    name: str
    kind: str  # span, wait, run or suspension
    track: "Track"
    start: int
    parent: "Span"
    end: int = None
    children: list = field(default_factory=list)

    @property
    def total(self):
        return self.end - self.start

    @property
    def own(self):
        return self.total - sum(child.total for child in self.children)

    @property
    def path(self):
        return (*self.parent.path, self) if self.parent else (self,)

    @property
    def waiting(self):
        """A span inside a wait is work, but a fiber that is suspended there is still waiting."""
        worked = sum(c.total for c in self.children if c.kind != "suspension")
        return (self.kind == "wait") * (self.total - worked) + sum(c.waiting for c in self.children)

    def time_in(self, kind):
        return self.total if self.kind == kind else sum(c.time_in(kind) for c in self.children)


@dataclass(eq=False, repr=False)
class Track:
    name: str
    stack: list = field(default_factory=list)  # None stands for a begin that was skipped.
    events: list = field(default_factory=list)  # Time, kind, and a name or a span.
    runner: "Track" = None
    fiber: "Track" = None
    has_ended: bool = False

    @property
    def top(self):
        return next((span for span in reversed(self.stack) if span), None)


def name_of(thing):
    """A fiber's last name is that of all its runs."""
    if isinstance(thing, Span):
        thing = thing.name
    return thing.name if isinstance(thing, Track) else thing


class Model:
    def __init__(self, seed, steps, threads=3, ids=6, padding=0, pauses=True):
        self.dice, self.ids, self.padding, self.pauses = random.Random(seed), ids, padding, pauses
        self.now, self.paused, self.lines, self.spans = 0, False, [], []
        self.threads = [Track(f"t{number}") for number in range(threads)]
        self.tracks = [*self.threads, Track("async")]
        self.async_track, self.open_async, self.fibers = self.tracks[-1], defaultdict(list), {}
        moves = [self.switch] * 4 + [self.begin] * 5 + [self.end] * 5 + [self.point] * 3
        moves += [self.asynchronous] * 3 + [self.describe, self.pause]
        for _ in range(steps):
            if not self.lines or self.dice.random() < 0.2:
                self.number = self.dice.randrange(threads)
                self.thread = self.threads[self.number]
            self.now += self.dice.choice([1, 1, 7, 300, 5000, 70_000])
            self.dice.choice(moves)()
        for self.number, self.thread in enumerate(self.threads):
            self.now += 1
            self.switch_to(0)
            while self.thread.stack:
                self.end()
        self.now += 1
        self.say("rest")
        for track in self.tracks:
            self.close_all(track)
        for span in self.spans:
            if span.end is None:
                self.close(span)

    def say(self, *words):
        self.lines.append(" ".join(map(str, (self.now, self.number, *words))))

    @property
    def here(self):
        return self.thread.fiber or self.thread

    @property
    def is_stale(self):
        """Another thread has taken its fiber, so all that it may do is switch."""
        return self.thread.fiber and self.thread.fiber.runner is not self.thread

    def open(self, track, name, kind="span"):
        span = Span(name, kind, track, self.now, track.top)
        if track.top:
            track.top.children.append(span)
        track.events.append((self.now, "begin", span))
        self.spans.append(span)
        return span

    def close(self, span):
        if span:
            span.end = self.now
            span.track.events.append((self.now, "end", span))

    def close_all(self, track):
        while track.stack:
            self.close(track.stack.pop())

    def switch(self):
        self.switch_to(self.dice.randrange(self.ids + 1))

    def switch_to(self, key):
        thread = self.thread
        if key and key not in self.fibers:
            self.fibers[key] = Track(f"fiber {key}")
            self.tracks.append(self.fibers[key])
        left, fiber = thread.fiber, self.fibers.get(key)
        self.say("switch", key)
        if fiber is left and not self.is_stale:
            return
        if left:
            self.close(thread.stack.pop())
        if left and left.runner is thread:
            left.runner = None
            if left.has_ended:
                self.close_all(left)
            elif left.top:
                left.stack.append(self.open(left, SUSPENDED, "suspension"))
        thread.fiber = fiber
        if fiber:
            thread.stack.append(self.open(thread, fiber, "run"))
            fiber.runner = thread
            if fiber.top and fiber.top.kind == "suspension":
                self.close(fiber.stack.pop())

    def begin(self):
        if self.is_stale or len(self.here.stack) > 6:
            return
        is_wait = self.dice.random() < 0.2
        name = self.dice.choice("vw" if is_wait else "abcd")
        self.say(*(("wait", name, 1) if is_wait else ("begin", name)))
        kind = "wait" if is_wait else "span"
        self.here.stack.append(None if self.paused else self.open(self.here, name, kind))

    def end(self):
        if not self.is_stale and self.here.stack:
            self.say("end")
            self.close(self.here.stack.pop())

    def point(self):
        verb = self.dice.choice(["int", "note", "note", "mark", "count", "wake"])
        kind = {"int": "arg", "count": "counter"}.get(verb, verb)
        name = verb + "." * self.padding * (verb == "note")
        on_span = kind in ("arg", "note")
        if self.is_stale or on_span and not self.here.stack:
            return
        self.say(verb, name, 1)
        if self.here.stack[-1] if on_span else not self.paused:
            (self.thread if kind == "counter" else self.here).events.append((self.now, kind, name))

    def asynchronous(self):
        key = self.dice.choice([0, 1, 2**64 - 1]), self.dice.choice(["net", "disk"])
        verb, spans = self.dice.choice(["async", "done", "done", "result"]), self.open_async[key]
        name = self.dice.choice("xyz")
        self.say(verb, name, *key, 5)
        if verb == "async" and not self.paused:
            spans.append(self.open(self.async_track, name))
        elif verb == "done" and spans:
            self.close(spans.pop())
        elif verb == "result" and spans:
            self.async_track.events.append((self.now, "arg", name))

    def describe(self):
        key = self.dice.randrange(1, self.ids + 1)
        fiber = self.fibers.get(key)
        if self.dice.random() < 0.3:
            self.say("finish", key)
            if self.fibers.pop(key, None):
                fiber.has_ended = True
                if not fiber.runner:
                    self.close_all(fiber)
        elif fiber:
            fiber.name = f"f{len(self.lines)}"
            self.say("label", key, fiber.name)

    def pause(self):
        if self.pauses and (self.paused or self.dice.random() < 0.2):
            self.paused = not self.paused
            self.say("pause" if self.paused else "resume")
