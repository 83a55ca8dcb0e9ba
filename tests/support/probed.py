"""Writes traces with stacks, samples, context switches and lock waits, from the format's page.

A stack is text such as "main:3 parse:10 libc.so.6/memcpy", from the outside in. In "a:1+b:2", b is
inlined into a, and "?" is an address in no module. Times are nanoseconds, and the threads have the
ids 101, 102 and so on."""

import struct
from collections import defaultdict
from pathlib import Path

import spec_reader as spec
from spec_reader import write_chunk, write_event, write_file

PROGRAM, TOOL, PID = 1, 0, 101


def shortest(kind, delta, site, values):
    if kind == spec.BEGIN and not values and delta < 2**14:
        return struct.pack("<HH", delta << 2 | 1, site)
    if kind == spec.END and delta < 2**15:
        return struct.pack("<H", delta << 1)
    return write_event(kind, delta, site, *values)


class Trace:
    def __init__(self, method="perf_event_open"):
        self.names = {PROGRAM: [], TOOL: []}
        self.numbers = {PROGRAM: {}, TOOL: {}}
        self.addresses = {}
        self.threads, self.observed = defaultdict(list), []
        self.name(PROGRAM, spec.PROCESS, 0, PID, 1, "app\0", 0)
        if method:
            self.name(TOOL, spec.INFO, self.site("sampling", process=TOOL), None, method)

    def name(self, process, kind, site, *values):
        self.names[process].append(write_event(kind, 0, site, *values))

    def define(self, process, kind, *values):
        known = self.numbers[process]
        if (kind, values) not in known:
            known[kind, values] = len(known) + 1
            self.name(process, kind, len(known), *values)
        return known[kind, values]

    def site(self, name, flags=0, line=0, file="", category="", process=PROGRAM):
        return self.define(process, spec.SITE, flags, line, name, file, category)

    def frame(self, text, module):
        name, _, line = text.partition(":")
        return self.site(name, spec.FRAME, int(line or 0), "app.c" if line else "", module, TOOL)

    def stack(self, text, process=PROGRAM):
        stack = 0
        for place in text.split():
            module, _, frames = place.rpartition("/")
            module = module or "app"
            ours, tools = (
                self.site("", spec.MODULE, 0, f"/bin/{module}", process=p) for p in (process, TOOL)
            )
            address = self.addresses.setdefault(place, 0x1000 + len(self.addresses))
            if frames == "?":
                ours = 0
            else:
                inner_first = [self.frame(text, module) for text in frames.split("+")[::-1]]
                self.name(TOOL, spec.PLACE, tools, address, *inner_first)
            stack = self.define(process, spec.STACK, stack, ours, address)
        return stack

    def event(self, thread, time, kind, site=0, *values):
        self.threads[thread].append((time, kind, site, values))

    def span(self, thread, name, start, end, **args):
        self.event(thread, start, spec.BEGIN, self.site(name))
        for key, value in args.items():
            self.event(thread, start, spec.ARG, self.site(key), value)
        self.event(thread, end, spec.END)

    def switch_to(self, thread, time, fiber, open_spans=0):
        self.event(thread, time, spec.SWITCH, fiber, open_spans)

    def wait(self, thread, kind, key, start, end, stack, symbol=""):
        flags = spec.PROBE | spec.WAIT | spec.ANY_WAKE * (kind in ("join", "thread start"))
        stacks = self.stack(stack), self.stack(symbol)
        site = self.site(kind, flags, category="lock")
        self.event(thread, start, spec.BEGIN, site, key, *stacks)
        self.event(thread, end, spec.END)

    def wake(self, thread, kind, key, time, stack):
        self.event(thread, time, spec.WAKE, self.site(kind, spec.PROBE), key, self.stack(stack))

    def timer_sample(self, thread, time, stack, ns=1000):
        self.event(thread, time, spec.SAMPLE, 0, self.stack(stack), ns)

    def sample(self, thread, time, stack, ns=1000):
        self.observed.append((time, spec.SAMPLE, thread, (self.stack(stack, TOOL), ns)))

    def on_core(self, thread, time, core=0):
        self.observed.append((time, spec.ON_CORE, thread, (core,)))

    def off_core(self, thread, time, why, core=0):
        self.observed.append((time, spec.OFF_CORE, thread, (core, why)))

    def to_bytes(self):
        def in_order(events):
            events = sorted(events, key=lambda event: event[0])
            return b"".join(
                shortest(kind, time - before[0], site, values)
                for before, (time, kind, site, values) in zip([(0,), *events], events)
            )

        own, tools = list(self.names[PROGRAM]), list(self.names[TOOL])
        for task in sorted({event[2] for event in self.observed}):
            tools.append(write_event(spec.TASK, 0, task, PID, 100 + task, 1, 0, 1, f"t{task}"))
        blocks = []
        for thread, events in sorted(self.threads.items()):
            own.append(write_event(spec.THREAD_ID, 0, thread, 100 + thread, f"t{thread}"))
            own.append(write_event(spec.THREAD_NAME, 0, thread, None, f"t{thread}"))
            data = write_event(spec.DEPTH, 0, 0, 0, 0) + in_order(events)
            contents = 2 * any(event[1] == spec.SWITCH for event in events)
            blocks.append(
                write_chunk(
                    spec.THREAD, data, stream=thread, counted=len(events), contents=contents
                )
            )
        if self.observed:
            blocks.append(write_chunk(spec.OBSERVED, in_order(self.observed), TOOL, 2**32 - 1))
        names = [write_chunk(spec.NAMES, b"".join(own))]
        return write_file([*names, write_chunk(spec.NAMES, b"".join(tools), TOOL), *blocks])

    def save(self):
        Path("trace.wisp").write_bytes(self.to_bytes())


def of_every_kind(with_fiber=True):
    """The bytes of a small trace that has every event that a probe or the kernel gives."""
    trace = Trace()
    pool = trace.site("malloc", spec.PROBE)
    trace.span(1, "a", 10, 200, a=1, n=2)
    trace.event(1, 20, spec.ALLOC, pool, 0xBEEF, 4096, trace.stack("main:3 libc.so.6/strdup"))
    trace.event(1, 22, spec.FREE, pool, 0xBEEF)
    trace.event(1, 24, spec.ALLOC, pool, 0xBEEF)
    trace.timer_sample(1, 30, "main:4 parse:10+peek:2")
    trace.sample(1, 35, "main:4 parse:11 libc.so.6/memcpy", 500)
    trace.sample(3, 37, "?")
    trace.wait(1, "mutex", 0x40, 40, 90, "main:5", "table_lock")
    trace.off_core(1, 45, spec.BLOCKED)
    trace.wake(2, "mutex", 0x40, 80, "work:20")
    trace.on_core(1, 85, core=1)
    trace.wait(2, "barrier", 3 << 56 | 0x80, 82, 100, "work:21")
    trace.wake(1, "barrier", 3 << 56 | 0x80, 95, "main:6")
    if with_fiber:
        trace.switch_to(2, 110, 1)
        trace.span(2, "on a fiber", 115, 160)
        trace.switch_to(2, 170, 0)
    trace.sample(2, 120, "work:22")
    trace.off_core(2, 130, spec.PREEMPTED)
    trace.on_core(2, 140)
    trace.off_core(1, 210, spec.ENDED, core=1)
    return trace.to_bytes()
