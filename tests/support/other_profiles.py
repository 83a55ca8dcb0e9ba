"""One small profile in each of the other tools' formats. All tell of the same run:
main has 10 of its own, and calls parse (30) and draw (20); parse calls read (40)."""

import json
import struct

EXPECTED = {"main": (10, 100), "parse": (30, 70), "draw": (20, 20), "read": (40, 40)}
STACKS = {"main": 10, "main;parse": 30, "main;draw": 20, "main;parse;read": 40}

FOLDED = "".join(f"{stack} {amount}\n" for stack, amount in STACKS.items())

PERF_SCRIPT = "".join(
    f"web 2: x  7/8 [001]  5.00000{i}:  {amount} cycles:u: \n"
    + "".join(
        f"\t  4011a5 {name}+0x1f (/bin/my app (deleted))\n" for name in stack.split(";")[::-1]
    )
    + f"\nweb 2: x  7/8 [001]  5.00000{i}:  3 page-faults:  ffff81 clear+0x1 ([kernel.kallsyms])\n"
    for i, (stack, amount) in enumerate(STACKS.items())
)

CALLGRIND = """\
# callgrind format
creator: callgrind-3.19.0
positions: instr line
events: Ir D1mr
summary: 100 7

ob=(1) /bin/app
fl=(1) app.c
fn=(1) main
0x10 3 10
cfn=(2) parse
calls=1 0x40 12
+2 +1 70 7
cob=(2) /lib/libgl.so
cfi=(2) gl.c
cfn=(3) draw
calls=2 0x90 5
* * 20

fn=(2)
0x40 12 25 2
jump=3 +4 -1
* *
fi=(3) inline.h
+8 2 5
fe=(1)
cfn=(4) read
calls=1 0x60 20
+1 13 40 5
fn=(4)
0x60 20 40 5
ob=(2)
fl=(2)
fn=(3)
0x90 5 20

totals: 100 7
"""


def cpuprofile(samples=(2, 3, 4, 5, 6, 2), steps=(9, 0.01, 0.03, 0.02, 0.04, 77)):
    tree = {"(root)": [2, 6], "main": [3, 4], "parse": [5], "draw": [], "read": [], "(idle)": []}
    nodes = [
        {
            "id": i,
            "callFrame": {"functionName": name, "url": "a.js", "lineNumber": i},
            "children": c,
        }
        for i, (name, c) in enumerate(tree.items(), 1)
    ]
    return json.dumps({"nodes": nodes, "startTime": 5, "samples": samples, "timeDeltas": steps})


def varint(number):
    number &= 2**64 - 1
    return bytes([number & 127 | 128]) + varint(number >> 7) if number > 127 else bytes([number])


def message(*fields):
    """Protobuf, from pairs of a field's number and an integer, a float, text or bytes."""
    parts = []
    for number, value in fields:
        value = value.encode() if isinstance(value, str) else value
        if isinstance(value, bytes):
            parts += varint(number << 3 | 2), varint(len(value)), value
        elif isinstance(value, float):
            parts += varint(number << 3 | 1), struct.pack("<d", value)
        else:
            parts += varint(number << 3), varint(value)
    return b"".join(parts)


def pprof(sign=1, repeats=1):
    strings = ["", *EXPECTED, "inuse_objects", "count", "inuse_space", "bytes"]
    fields = [(1, message((1, 5), (2, 6))), (1, message((1, 7), (2, 8)))]
    for stack, amount in STACKS.items():
        ids = b"".join(varint(strings.index(name)) for name in stack.split(";")[::-1])
        fields.append((2, message((1, ids), (2, 1), (2, sign * amount))))
    tail = [(4, message((1, i), (4, message((1, i), (2, 10 + i))))) for i in range(1, 5)]
    tail += [(5, message((1, i), (2, i))) for i in range(1, 5)] + [(6, text) for text in strings]
    return message(*fields[:2]) + message(*fields[2:]) * repeats + message(*tail)


PROFILES = {
    "folded": FOLDED.encode(),
    "perf": PERF_SCRIPT.encode(),
    "callgrind": CALLGRIND.encode(),
    "cpuprofile": cpuprofile().encode(),
    "pprof": pprof(),
}

NINJA_LOG = """\
# ninja log v5
0\t900\t1700000000900000000\told.o\taa
0\t20\t1700000100020000000\ta.o\tbb
1\t30\t1700000100030000000\tb.o\tcc
1\t30\t1700000100030000000\tb.d\tcc
30\t45\t1700000100045000000\tapp\tdd
"""

GPERFTOOLS_CPU = struct.pack("<12Q", 0, 3, 0, 100, 0, 7, 2, 0x10, 0x21, 0, 1, 0)
GPERFTOOLS_HEAP = b"heap profile: 1: 64 [2: 192] @ heapprofile\n 1: 64 [ 2: 192] @ 0x11 0x21\n"
MAPS = b"00400000-00401000 r-xp 00000000 00:00 7 /no/such/app\n"


def track_events():
    """Two processes, interned names, a clock in steps of 10 ns, nested arguments and a flow."""

    def event(sequence, time, kind, *more):
        return message((10, sequence), (8, time), (11, message((9, kind), *more)))

    own_clock = message((1, 64), (2, 100), (3, 1), (4, 10))
    flow = varint(47 << 3 | 1) + struct.pack("<Q", 9)
    member = message((10, "size"), (12, message((4, -3))), (12, message((6, "x"))))
    packets = [
        message(
            (10, 1),
            (13, 1),
            (6, message((1, message((1, 6), (2, 5000))), (1, own_clock))),
            (59, message((58, 64), (11, message((11, 1))))),
            (12, message((2, message((1, 1), (2, "send"))))),
        ),
        message((10, 1), (8, 1), (11, message((9, 1), (10, 1), (4, member)) + flow)),
        event(1, 2, 2),
        message((10, 2), (8, 5040), (11, message((9, 1), (11, 2), (23, "take")) + flow)),
        event(2, 5090, 2, (11, 2)),
        event(2, 5050, 4, (11, 3), (44, 2.5)),
        message((60, message((1, 1), (4, message((1, 7), (2, 8), (5, "left")))))),
        message((60, message((1, 2), (4, message((1, 9), (2, 9), (5, "right")))))),
        message((60, message((1, 3), (2, "load"), (5, 2), (8, b"")))),
    ]
    return message(*((1, packet) for packet in packets))
