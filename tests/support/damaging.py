"""Makes damaged and made-up traces, and gives them to the tool's sanitizer build."""

import json
from pathlib import Path

import pytest
import spec_reader as spec
from harness import BUILD, run
from probed import of_every_kind
from spec_reader import write_chunk, write_event, write_file

SANITIZERS = {"ASAN_OPTIONS": "max_allocation_size_mb=128:hard_rss_limit_mb=512:exitcode=99"}
COMMANDS = [
    "report --json",
    "events --json",
    "export --to chrome -o -",
    "info",
    "events --overhead",
    "report --by thread --from 3ns --until 1ms",
    "report --by arg:a --csv",
    "report --slowest 3",
    "report --by site --name *1*",
    "events --arg a>0 --from 5ns --csv",
    "tree --json",
    "tree --bottom-up --by thread --from 3ns",
    "tree --arg a --root *",
    "tree --calls --min-time 2ns --name *1*",
    "tree --calls --csv",
    "callers *",
    "callers nothing",
    "annotate --all",
    "frames --json",
    "frames --sort cost --set a --from 3ns",
    "frames --frame slowest",
    "frames --frame 1 --name *1* --csv",
    "path",
    "path --json --from 3ns --name *1*",
    "path --span * --csv",
    "path --frame slowest",
    "report --explain *",
    "diff trace.wisp trace.wisp --fail-above 0 --gate time,counts --markdown",
    "sql SELECT*FROM[spans]LEFT/**/JOIN[args]ON(id=span_id);SELECT*FROM[flows] --from 3ns",
    "sql SELECT*FROM[marks];SELECT*FROM[counters];SELECT*FROM[frames];SELECT*FROM[threads]",
    "report --explain a --slowest 2 --until 1ms",
    *(f"export -o out.{end}" for end in "pftrace ctf callgrind pprof folded svg".split()),
    "pack -o packed.wisp --from 3ns",
]
FOR_STACKS = [
    "report --samples --by site",
    "report --samples --by thread --within * --name *a* --from 3ns",
    "report --spans --by thread",
    "report --by core",
    "report --by core --from 30ns --thread *1* --top 1",
    "report --locks",
    "tree --samples --bottom-up --by thread",
    "tree --calls",
    "callers * --samples --category *,-libc*",
    "annotate --samples",
    "events --follow",
    "diff trace.wisp trace.wisp --fail-above 0 --samples",
    "sql SELECT*FROM[samples]JOIN[stacks]USING(stack_id);SELECT*FROM[allocations],[switches]",
    "heap --all",
    "heap --by span --from 3ns",
    "heap --by stack --suppress a",
    "heap --by span --within * --live-at 23ns --json",
    "heap --by size --name *a* --csv",
    "export -o out.pftrace",
    "export -o out.pprof --profile heap",
    "export -o out.callgrind --profile samples",
    "export -o out.svg --profile peak",
]
NUMBERS = [
    0,
    0,
    1,
    1,
    2,
    3,
    64,
    65,
    1000,
    2**16,
    2**18,
    2**31 - 1,
    2**31,
    2**32 - 1,
    2**32,
    2**62,
    2**63 - 1,
    2**63,
    2**64 - 1,
]
FORMATS = [
    "a",
    "%s",
    "%.*s",
    "%n%n",
    "%",
    "%*d",
    "%-*.*f",
    "%999999999999d",
    "%.999999999f",
    "%m",
    "%2$s %1$*3$d",
    "%0$d",
    "%99$s",
    "%*99$d",
    "%ls%lc",
    "%c%p%b",
    "%hhd%Lg%zu",
    "%#+- 0'a",
    "%400s" * 40,
    "%d" * 50,
    "%.*e%.*g",
    "%----------------------d",
    "\udcff%\0d",
    "x" * 5000,
]


def survive(data, dice, others=COMMANDS[3:]):
    Path("trace.wisp").write_bytes(data)
    for command in COMMANDS[:3] + dice.sample(others, 6):
        result = run(
            BUILD / "sanitize/wisp", *command.split(), status=None, env=SANITIZERS, timeout=60
        )
        assert result.returncode in (0, 2), (command, result.stderr[:3000])
        if command in COMMANDS[:3] and result.returncode == 0:
            parsed = json.loads(result.stdout.encode(), parse_constant=pytest.fail)
            times = [row["time_ns"] for row in parsed.get("events", [])]
            assert times == sorted(times)


def mutate(data, dice):
    data = bytearray(data)
    for _ in range(dice.choice([1, 3, 20])):
        at, other = dice.randrange(len(data) + 1), dice.randrange(len(data) + 1)
        data[at : at + dice.choice([0, 1, 1, 4, 200])] = dice.choice(
            [b"", dice.randbytes(1), b"\xff" * 4, bytes(8), data[other : other + 200]]
        )
    return bytes(data)


def any_chunk(dice, kind, events, **fields):
    """Sealed, so that the tool trusts it."""
    for name, bits in (
        ("sequence", 64),
        ("before", 64),
        ("tick", 64),
        ("ns", 64),
        ("counted", 32),
        ("flags", 1),
        ("folded_at", 32),
        ("process", 32),
        ("stream", 32),
    ):
        if dice.random() < 0.06:
            fields[name] = dice.choice(NUMBERS) % 2**bits
    return write_chunk(kind, events, **fields)


def with_changed_events(real, dice, count):
    """Gives copies of a trace whose events are changed, and whose checksums are valid."""
    found = spec.chunks(real)
    for _ in range(count):
        yield write_file(
            any_chunk(
                dice,
                chunk.kind,
                mutate(chunk.events, dice) if dice.random() < 0.4 else chunk.events,
                stream=chunk.stream,
                sequence=chunk.sequence,
                tick=chunk.tick,
                counted=chunk.counted,
                contents=chunk.contents,
            )
            for chunk in found
        )


def with_changed_stacks(dice, count):
    found = spec.chunks(of_every_kind())

    def changed(chunk):
        events = [list(event) for event in spec.raw_events(chunk.events)]
        for _ in range(dice.choice([0, 1, 8])):
            event = dice.choice(events)
            within = dice.choice([event, event[3] or event])
            at = dice.randrange(1, 3) if within is event else dice.randrange(len(within))
            within[at] = dice.choice([dice.randrange(12), dice.choice(NUMBERS)])
        data = b"".join(write_event(*event[:3], *event[3]) for event in events)
        kept = {key: getattr(chunk, key) for key in ("process", "stream", "counted", "contents")}
        return any_chunk(dice, chunk.kind, data, **kept)

    for _ in range(count):
        yield write_file(map(changed, found))


def any_value(dice):
    return dice.choice(
        [
            dice.choice(NUMBERS),
            dice.choice(NUMBERS),
            dice.randrange(6),
            -dice.choice(NUMBERS[:-1]),
            dice.choice([0.5, -1e308, 1e308, 5e-324, float("inf"), float("nan")]),
            dice.choice(FORMATS),
            None,
            b"\1" + spec.varint(dice.choice(NUMBERS)),
            bytes([dice.randrange(4, 12), 7]) + dice.randbytes(7),
        ]
    )


def any_events(dice, kinds, count, wildness):
    def number(usual):
        return dice.choice(NUMBERS) if dice.random() < wildness else dice.randrange(usual)

    return b"".join(
        write_event(
            dice.choice(kinds),
            number(100),
            number(6),
            *(any_value(dice) for _ in range(dice.randrange(5)))
        )
        for _ in range(count)
    )


def made_up_traces(dice, count):
    for _ in range(count):
        wildness = dice.choice([0, 0.02, 0.2])
        sites = b"".join(
            write_event(spec.SITE, 0, site, dice.randrange(4), 1, dice.choice(FORMATS), "f", "c")
            for site in range(2, 6)
        ) + write_event(spec.SITE, 0, 1, 0, 1, "a", "f", "")
        labels = any_events(dice, range(48, 62), dice.choice([0, 3, 12]), wildness)
        blocks = [any_chunk(dice, spec.NAMES, sites + labels)]
        for i in range(6):
            level = dice.choice([0, 0, 2, 70, dice.choice(NUMBERS)])
            listed = min(level, dice.choice([64, 64, 1]))
            events = write_event(spec.DEPTH, 0, 0, level, listed) + b"".join(
                write_event(spec.OPEN_SPAN, 0, dice.randrange(6), dice.choice(NUMBERS))
                for _ in range(listed)
            )
            events += any_events(dice, [1, 1, 1, 2, 2, *range(1, 16), *range(22, 33)], 40, wildness)
            blocks.append(
                any_chunk(
                    dice,
                    spec.THREAD,
                    events,
                    stream=1 + i % 2,
                    sequence=i // 2,
                    tick=5000 * i,
                    ns=4000 * i,
                    contents=1,
                )
            )
        yield write_file(
            blocks,
            rate=dice.choice([0, 0, 10**9, dice.choice(NUMBERS)]),
            **{
                key: dice.choice([0, 0, dice.choice(NUMBERS)])
                for key in ("tick", "ns", "wall", "lost")
            }
        )
