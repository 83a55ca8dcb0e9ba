"""What the docs say that each command shows of a random trace under a filter."""

import operator
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from random_traces import FORMAT, SUSPENDED

RELATIONS = {"=": operator.eq, "!=": operator.ne, ">=": operator.ge, "<": operator.lt}
END_OF_TIME = 2**62


@dataclass(frozen=True)
class Filter:
    threads: tuple = ()
    names: tuple = ()
    categories: str = None
    args: tuple = ()
    no_waits: bool = False
    start: int = 0
    end: int = END_OF_TIME

    def options(self):
        """Gives pairs of an option and its value, which is empty for a flag."""
        yield from (("thread", thread) for thread in self.threads)
        yield from (("name", name) for name in self.names)
        yield from [("category", self.categories)] * bool(self.categories)
        yield from (("arg", test) for test in self.args)
        yield from [("no-waits", "")] * self.no_waits
        yield from [("from", f"{self.start}ns")] * bool(self.start)
        yield from [("until", f"{self.end}ns")] * (self.end < END_OF_TIME)

    def chooses(self, track, site, text):
        names = [site.name, text] if site.flags & FORMAT else [site.name]
        wanted = (self.categories or "*").split(",")
        category = site.category or "default"
        return (
            matches(self.threads, [track.name, str(track.tid)])
            and matches(self.names, names)
            and ("*" in wanted or category in wanted)
            and "-" + category not in wanted
        )

    def keeps(self, span):
        return (
            span.end >= self.start
            and span.start <= self.end
            and not (self.no_waits and span.is_wait)
            and self.chooses(span.track, span.site, span.text)
            and all(passes(test, span.args) for test in self.args)
        )

    def keeps_point(self, point):
        if not self.start <= point.time <= self.end or self.no_waits and point.kind == "wake":
            return False
        if point.span:
            return self.keeps(point.span)
        return not self.args and self.chooses(point.track, point.site, point.site.name)

    def clip(self, time):
        return min(max(time, self.start), self.end)

    def length(self, start, end):
        return self.clip(end) - self.clip(start)


def matches(patterns, texts):
    return not patterns or any(fnmatchcase(text, p) for p in patterns for text in texts)


def passes(test, args):
    key, relation, wanted = re.fullmatch(r"(\w+)([=!<>]*)(.*)", test).groups()
    if key not in args or not relation:
        return key in args
    if isinstance(args[key], str):
        return fnmatchcase(args[key], wanted) == (relation == "=")
    return RELATIONS[relation](args[key], int(wanted))


@dataclass(eq=False)
class Call:
    """A span that the filter keeps, with the times that a tree gives it."""

    span: object
    path: tuple  # The groups of the kept spans around it, and then its own.
    self_ns: int = 0
    children: list = field(default_factory=list)
    total_ns: int = 0


def add_up(rows):
    """Sums the numbers of the rows that have one key."""
    sums = {}
    for key, *numbers in rows:
        sums[key] = tuple(map(operator.add, sums[key], numbers)) if key in sums else tuple(numbers)
    return sums


def is_outermost(path, ending):
    """Whether the names that end the path come nowhere earlier in it. Recursion counts once."""
    return all(path[i : i + len(ending)] != ending for i in range(len(path) - len(ending)))


class Answers:
    def __init__(self, trace, filter):
        self.trace, self.filter, self.calls = trace, filter, []
        for span in trace.spans:
            if not span.parent:
                self.visit(span, None)
        self.own_calls = [call for call in self.calls if not call.span.is_made_up]
        self.points = [point for point in trace.points if filter.keeps_point(point)]

    def visit(self, span, caller):
        """A hidden span gives its self time to its caller, but a hidden wait takes it along."""
        call = caller
        if self.filter.keeps(span):
            call = Call(span, (*(caller.path if caller else ()), span.group))
            self.calls.append(call)
            if caller:
                caller.children.append(call)
        if call and not (self.filter.no_waits and span.is_wait):
            call.self_ns += self.own_time(span)
        for child in span.children:
            self.visit(child, call)
        if call is not caller:
            call.total_ns = call.self_ns + sum(child.total_ns for child in call.children)

    def duration(self, span):
        return self.filter.length(span.start, span.end)

    def own_time(self, span):
        """A report's self time, which no filter but the range changes."""
        lost = sum(self.filter.length(*stretch) for stretch in span.losses)
        return self.duration(span) - sum(map(self.duration, span.children)) - lost

    def time_in(self, span, is_wanted):
        if is_wanted(span):
            return self.duration(span)
        return sum(self.time_in(child, is_wanted) for child in span.children)

    def call_duration(self, span):
        """In a list of calls, a duration keeps what was lost, but not the hidden waits."""
        return self.duration(span) - self.filter.no_waits * self.idle_time(span)

    def idle_time(self, span):
        return span.is_wait * self.own_time(span) + sum(map(self.idle_time, span.children))

    def waiting_time(self, span):
        """A span inside a wait is work, but a fiber that is suspended there is still waiting."""
        away = sum(self.duration(one) for one in span.children if one.group == SUSPENDED)
        own = span.is_wait * (self.own_time(span) + away)
        return own + sum(map(self.waiting_time, span.children))

    def times(self, span):
        return self.filter.clip(span.start), self.filter.clip(span.end)

    def report(self, by_thread=False):
        """By thread and name: the count, and the total, self, waiting, suspended and most time."""
        rows, longest = [], defaultdict(int)
        for call in self.own_calls:
            span, key = call.span, (call.span.track.name if by_thread else None, call.span.group)
            total = waiting = suspended = 0
            if span.group not in call.path[:-1]:
                total = self.duration(span)
                waiting = self.waiting_time(span)
                suspended = self.time_in(span, lambda inner: inner.group == SUSPENDED)
            rows.append((key, 1, total, self.own_time(span), waiting, suspended))
            longest[key] = max(longest[key], self.duration(span))
        return {key: (*sums, longest[key]) for key, sums in add_up(rows).items()}

    def tree(self, by_thread=False):
        """By thread and path: the count, the total and the self time."""
        return add_up(
            ((c.span.track.name if by_thread else None, c.path), 1, c.total_ns, c.self_ns)
            for c in self.calls
        )

    def by_ending(self, length):
        """The same by the last names of a path, which is None above the outermost span."""
        paths = [((None, *path), *numbers) for (_, path), numbers in self.tree().items()]
        return add_up(
            (path[-length:], count, total * is_outermost(path, path[-length:]), own)
            for path, count, total, own in paths
            if len(path) >= length
        )

    def events(self):
        found = Counter((p.track.name, p.time, p.kind, p.site.name, None) for p in self.points)
        for span in (call.span for call in self.calls):
            start, end = self.times(span)
            found[span.track.name, start, "begin", span.text, None] += 1
            found[span.track.name, end, "end", span.text, end - start] += 1
        return found
