"""Writes random traces by docs/format.md, and keeps the spans that a reader should find in them."""

import random
import struct
from dataclasses import dataclass, field

import spec_reader as spec

FORMAT, SUSPENDED, LOST_TEXT = 1, "(suspended)", "…"
HAS_OWN_TIMES, HAS_FIBERS = 1, 2  # A chunk's contents.


@dataclass(frozen=True)
class Site:
    name: str
    category: str = ""
    flags: int = 0


PLAIN = [Site("a"), Site("b"), Site("c", "io"), Site("d", "net"), Site("a", "io")]
BY_TEXT, FORMATTED = Site("%s", "", FORMAT), Site("job %d", "net", FORMAT)
WAITS = [Site("lock", "", spec.WAIT), Site("recv", "net", spec.WAIT)]
ASYNC = [Site("get", "net"), Site("b", "io")]
SIZE, PATH, NOTE, GPU = Site("size"), Site("path"), Site("hello"), Site("gpu")
MARK, COUNTER = Site("tick", "io"), Site("queue")
SITES = [*PLAIN, BY_TEXT, FORMATTED, *WAITS, *ASYNC, SIZE, PATH, NOTE, GPU, MARK, COUNTER]
SITES += [Site(SIZE.name, site.category) for site in ASYNC]
NUMBERS = {site: number for number, site in enumerate(SITES, 1)}


@dataclass(eq=False, repr=False)
class Track:
    name: str
    tid: int = None
    number: int = 0  # A thread's stream, or a fiber's number.
    stack: list = field(default_factory=list)
    runner: "Thread" = None
    suspension: "Span" = None


@dataclass(eq=False, repr=False)
class Span:
    site: Site
    group: str  # Its name in a report.
    text: str
    track: Track
    start: int
    parent: "Span" = None
    end: int = None
    is_made_up: bool = False  # It is a fiber's run or suspension, which no report has.
    is_seen: bool = True
    args: dict = field(default_factory=dict)
    children: list = field(default_factory=list)
    losses: list = field(default_factory=list)  # The lost stretches directly inside it.

    @property
    def is_wait(self):
        return bool(self.site.flags & spec.WAIT)


@dataclass
class Point:
    kind: str
    site: Site
    track: Track
    time: int
    span: Span = None  # The span that an argument, a note or a wake belongs to.


class Thread(Track):
    """A track that has a stream of chunks."""

    def __init__(self, number):
        super().__init__(f"t{number}", 100 + number, number)
        self.fiber = self.run = self.chunk = None
        self.sequence = self.recorded = self.tick = self.last_seen = 0
        self.is_losing = False


@dataclass(frozen=True)
class Shape:
    steps: int = 900
    chunk_events: int = 40  # The mean number of events in a chunk.
    depth: int = 0  # The first thread keeps this many spans open from start to end.
    root_text: bool = False  # One of those is named by its text.
    padding: int = 0  # Bytes to add to each chunk, so that a thread is read in several shards.
    fibers: bool = True  # Fibers, async spans and spans with their own times.
    loss: str = None  # The first two threads lose their oldest chunks ("ring") or any ("gaps").
    loses_fibers: bool = False  # All threads do. The spans that are kept here are then no guide.


class RandomTrace:
    def __init__(self, seed, shape):
        self.dice, self.shape = random.Random(seed), shape
        self.threads = [Thread(number) for number in range(1, 5)]
        self.async_track, self.gpu = Track("async"), Track(GPU.name)
        self.fibers, self.fiber_count, self.open_async, self.gpu_time = [], 0, {}, 5
        self.spans, self.points, self.chunks, self.lost, self.now = [], [], [], 0, 10
        self.thread, self.step = self.threads[0], 0  # The step is None at the end.
        for level in range(shape.depth):
            self.now += 1
            self.begin(*((BY_TEXT, "level1") if shape.root_text and level == 1 else (PLAIN[1],)))
        for self.step in range(shape.steps):
            self.take_step()
        self.finish()
        self.spans = [span for span in self.spans if span.is_seen]

    def take_step(self):
        dice = self.dice
        if dice.random() < 0.25:
            self.thread = dice.choices(self.threads, [5, 1, 2, 2])[0]
            self.now += 1  # Only events of one thread share a time, so that their order is known.
        self.now += dice.choice([0, 1, 1, 7, 300, 5000, 40_000])
        moves = [self.begin_any] * 6 + [self.end] * 6 + [self.argument] * 4 + [self.point] * 2
        if self.shape.fibers and self.thread.number > (2 if self.shape.loss else 1):
            moves += [self.switch] * 3 + [self.asynchronous] * 3 + [self.own_times, self.retire]
        dice.choice(moves)()

    def finish(self):
        self.step = None
        for self.thread in self.threads:
            self.now += 1
            self.cut()
        for fiber in self.fibers:
            if fiber.runner:
                self.thread, self.now = fiber.runner, self.now + 1
                self.switch_to(None)
        self.thread = self.threads[-1]
        while self.fibers:
            self.retire()
        for key in list(self.open_async):
            self.end_async(key)
        for self.thread in self.threads:
            while self.thread.stack and self.thread.number != 2:
                self.now += 3
                self.end()
            self.seal()
        for span in self.threads[1].stack:  # These are still open when the process exits.
            span.end = self.now

    # ---- Chunks ----

    def checkpoint(self, stack, padding=0):
        """A reader ignores a value after an event's last, so that can be the padding."""
        listed = stack[-64:]
        events = spec.write_event(spec.DEPTH, 0, 0, len(stack), len(listed), "." * padding)
        for span in listed:
            events += spec.write_event(spec.OPEN_SPAN, 0, NUMBERS[span.site], self.now - span.start)
        return events

    def should_lose(self):
        is_spared = self.thread.number > 2 and not self.shape.loses_fibers
        if not self.shape.loss or is_spared or self.step is None:
            return False
        if self.shape.loss == "ring":
            return self.step < self.shape.steps // 3
        return self.dice.random() < 0.25

    def cut(self):
        thread = self.thread
        self.seal()
        was_losing, thread.is_losing = thread.is_losing, self.should_lose()
        if was_losing and not thread.is_losing:
            self.recover()
        thread.chunk = dict(before=thread.recorded, tick=self.now, contents=0)
        thread.events = self.checkpoint(thread.stack, self.shape.padding * (thread.number == 1))
        thread.tick = self.now
        if not thread.is_losing:
            thread.last_seen = self.now
        if thread.fiber:
            self.list_fiber()

    def list_fiber(self):
        thread, fiber = self.thread, self.thread.fiber
        since = self.now - thread.run.start
        thread.events += spec.write_event(spec.ON_FIBER, 0, fiber.number, fiber.number, since)
        thread.events += self.checkpoint(fiber.stack)
        thread.chunk["contents"] |= HAS_FIBERS

    def seal(self):
        thread = self.thread
        if not thread.chunk:
            return
        counted = thread.recorded - thread.chunk["before"]
        if thread.is_losing:
            self.lost += counted
        else:
            place = dict(stream=thread.number, sequence=thread.sequence, counted=counted)
            self.chunks.append(
                spec.write_chunk(spec.THREAD, thread.events, **place, **thread.chunk)
            )
        thread.sequence += 1

    def recover(self):
        """After a loss, the checkpoint gives the sites and starts of the spans that began in it."""
        stack = self.thread.stack
        for span, inner in zip(stack, [*stack[1:], None]):
            if inner and inner.is_seen:
                continue
            since = self.thread.last_seen if span.is_seen else span.start
            span.losses.append((since, inner.start if inner else self.now))
        for span in stack:
            if not span.is_seen and span.site.flags & FORMAT:
                span.text = span.site.name[:-2] + LOST_TEXT
                span.group = span.text if span.site is BY_TEXT else span.group
            if not span.is_seen and span.parent:
                span.parent.children.append(span)
            span.is_seen = True

    def write(self, kind, site=0, *values, contents=0):
        """Returns whether the event reaches the file."""
        thread = self.thread
        if not thread.chunk or self.dice.random() * self.shape.chunk_events < 1:
            self.cut()
        delta, site = self.now - thread.tick, NUMBERS.get(site, site)
        if kind == spec.END and delta < 2**15:
            thread.events += struct.pack("<H", delta << 1)
        elif kind == spec.BEGIN and not values and delta < 2**14:
            thread.events += struct.pack("<HH", delta << 2 | 1, site)
        else:
            thread.events += spec.write_event(kind, delta, site, *values)
        thread.chunk["contents"] |= contents
        thread.tick, thread.recorded = self.now, thread.recorded + 1
        if not thread.is_losing:
            thread.last_seen = self.now
        return not thread.is_losing

    def as_bytes(self):
        names = spec.write_event(spec.PROCESS, 0, 0, 100, 1, "random\0", 0)
        for site, line in NUMBERS.items():
            facts = site.flags, line, site.name, "random.c", site.category
            names += spec.write_event(spec.SITE, 0, line, *facts)
        for thread in self.threads:
            names += spec.write_event(spec.THREAD_ID, 0, thread.number, thread.tid, thread.name)
        names += spec.write_event(spec.PROCESS_END, 0, 0, self.now, self.now, 1, 0)
        flags = spec.RING * (self.shape.loss == "ring")
        return spec.write_file([spec.write_chunk(spec.NAMES, names), *self.chunks], flags=flags)

    # ---- What a program does ----

    @property
    def here(self):
        return self.thread.fiber or self.thread

    def open(self, site, track, text=None, **fields):
        text = text or site.name
        fields = {"start": self.now, "parent": track.stack[-1] if track.stack else None, **fields}
        span = Span(site, text if site is BY_TEXT else site.name, text, track, **fields)
        if span.parent and span.is_seen:
            span.parent.children.append(span)
        self.spans.append(span)
        return span

    def begin(self, site, *values):
        is_seen = self.write(spec.BEGIN, site, *values)
        text = site.name % values if site.flags & FORMAT else None
        self.here.stack.append(self.open(site, self.here, text, is_seen=is_seen))

    @property
    def floor(self):
        return self.shape.depth if self.here is self.threads[0] and self.step is not None else 0

    def begin_any(self):
        dice = self.dice
        special = [(BY_TEXT, dice.choice(["a", "one", "two"])), (FORMATTED, dice.randrange(3))]
        special += [(site, 1) for site in WAITS]
        if len(self.here.stack) < self.floor + 6:
            self.begin(*dice.choice([(site,) for site in PLAIN] * 2 + special))

    def end(self):
        if len(self.here.stack) > self.floor:
            self.write(spec.END)
            self.here.stack.pop().end = self.thread.last_seen

    def any_argument(self):
        if self.dice.random() < 0.7:
            return SIZE, self.dice.randrange(-1, 3)
        return PATH, self.dice.choice(["x.c", "y.h"])

    def describe(self, span, site, value):
        span.args[site.name] = value
        self.points.append(Point("arg", site, span.track, self.now, span))

    def argument(self):
        site, value = self.any_argument()
        if self.here.stack and self.write(spec.ARG, site, value):
            self.describe(self.here.stack[-1], site, value)

    def point(self):
        kind = self.dice.choice(["mark", "counter", "wake", "note"])
        if kind == "mark" and self.write(spec.MARK, MARK):
            self.points.append(Point(kind, MARK, self.here, self.now))
        elif kind == "counter" and self.write(spec.COUNTER, COUNTER, 1):
            self.points.append(Point(kind, COUNTER, self.thread, self.now))
        elif kind == "wake" and self.write(spec.WAKE, COUNTER, 2):
            self.points.append(Point(kind, COUNTER, self.here, self.now, *self.here.stack[-1:]))
        elif kind == "note" and self.here.stack and self.write(spec.NOTE, NOTE):
            self.points.append(Point(kind, NOTE, self.here, self.now, self.here.stack[-1]))

    def switch(self):
        idle = [fiber for fiber in self.fibers if not fiber.runner]
        if len(self.fibers) < 4 and self.dice.random() < 0.3:
            self.fiber_count += 1
            self.fibers.append(Track(f"fiber {self.fiber_count}", number=self.fiber_count))
            self.switch_to(self.fibers[-1], self.fiber_count)
        elif choices := idle + [None] * 2 * bool(self.thread.fiber):
            self.switch_to(self.dice.choice(choices))

    def switch_to(self, fiber, *new_id):
        thread, left = self.thread, self.thread.fiber
        number, depth = (fiber.number, len(fiber.stack)) if fiber else (0, len(thread.stack))
        self.write(spec.SWITCH, number, depth, *new_id, contents=HAS_FIBERS)
        if left:
            thread.run.end, left.runner = self.now, None
            if left.stack:
                left.suspension = self.open(Site(SUSPENDED, "fiber"), left, is_made_up=True)
        thread.fiber = fiber
        if fiber:
            thread.run = self.open(Site(fiber.name, "fiber"), thread, is_made_up=True)
            fiber.runner = thread
            if fiber.suspension:
                fiber.suspension.end, fiber.suspension = self.now, None
            if self.shape.loss == "ring":
                self.list_fiber()

    def retire(self):
        """Ends a fiber that is not running, and with it the spans that it has open."""
        if idle := [fiber for fiber in self.fibers if not fiber.runner]:
            self.fibers.remove(fiber := idle[0])
            self.write(spec.FIBER_END, fiber.number, contents=HAS_FIBERS)
            for span in filter(None, [*fiber.stack, fiber.suspension]):
                span.end = self.now

    def asynchronous(self):
        site, id = key = self.dice.choice(ASYNC), self.dice.randrange(2)
        if key not in self.open_async:
            self.write(spec.ASYNC_BEGIN, site, id, contents=HAS_FIBERS)
            self.open_async[key] = self.open(site, self.async_track)
        elif self.dice.random() < 0.4:
            size, value = Site(SIZE.name, site.category), self.dice.randrange(3)
            self.write(spec.ASYNC_ARG, size, id, value, contents=HAS_FIBERS)
            self.describe(self.open_async[key], size, value)
        else:
            self.end_async(key)

    def end_async(self, key):
        self.write(spec.ASYNC_END, *key, contents=HAS_FIBERS)
        self.open_async.pop(key).end = self.now

    def own_times(self):
        """Records a span, its child and one that overlaps its end, far from their own time."""
        start = self.gpu_time + self.dice.randrange(1, 200_000)
        end = start + self.dice.randrange(10, 200_000)
        self.gpu_time = end + self.dice.choice([1, 9000])
        beside = self.open(self.dice.choice(PLAIN), self.gpu, start=end - 7, end=self.gpu_time)
        outer = self.open(self.dice.choice(PLAIN), self.gpu, start=start, end=end)
        inner = self.open(
            self.dice.choice(PLAIN), self.gpu, start=start + 2, end=end - 5, parent=outer
        )
        for span in inner, beside, outer:
            times = span.start, span.end - span.start
            self.write(spec.SPAN_AT, span.site, NUMBERS[GPU], *times, contents=HAS_OWN_TIMES)
