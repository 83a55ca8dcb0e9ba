"""A reader and a writer of traces, made from the format's page alone, to keep that page true."""

import bisect
import io
import re
import struct
import subprocess
from collections import defaultdict, namedtuple

FILE_MAGIC, SLOT_MAGIC, CHUNK_MAGIC = b"\x89WISP\r\n\x1a", b"\xf7WSt", b"\xf7WCk"
NAMES, THREAD, OBSERVED = 1, 2, 3
BEGIN, END, ARG, NOTE, WORK, MARK, COUNTER, SPAN_AT, STRAY_END = range(1, 10)
DEPTH, OPEN_SPAN, CLOCK, OVERHEAD = range(10, 14)
SWITCH, FIBER_NAME, FIBER_END, ASYNC_BEGIN, ASYNC_END, ASYNC_ARG = range(16, 22)
ON_FIBER, WAIT = 47, 16
PROCESS, SITE, THREAD_ID, THREAD_NAME, THREAD_ORDER, THREAD_END, INFO, PROCESS_END = range(48, 56)
SYMBOL, FIBER_LABEL, FUNCTION, ENDED_BELOW = 57, 58, 4, 3
WAKE, ALLOC, FREE, SAMPLE, ON_CORE, OFF_CORE = range(27, 33)
CPU_TIME, BLOCKED_TIME, SHORT_ALLOC, SHORT_FREE, MEMORY, PROBE_REMOVED = 33, 34, 35, 36, 46, 63
STACK, PLACE, TASK = range(59, 62)
MODULE, FRAME, ANY_WAKE, PROBE = 8, 64, 128, 2048
BLOCKED, PREEMPTED, ENDED = range(3)
LACKABLE = (3, 4, 5, 6, 7, 14, 15, 21, 28, 29, 30)
RING, SNAPSHOT, BOARD, LABELS, PACKED = 1, 2, 4, 2**62, 2
KIND_NAMES = dict(enumerate("begin end arg note work mark counter span_at stray_end".split(), 1))
FLOW_NAMES = dict(enumerate("write read read_next send receive wake".split(), 22))
STACK_NAMES = dict(enumerate("alloc free sample on_core off_core".split(), 28))

Chunk = namedtuple(
    "Chunk",
    "kind flags process stream sequence before tick ns "
    "size counted contents folded_at offset events",
)
Event = namedtuple("Event", "time kind name value")


def checksum(data):
    def mix(total, x, y):
        total ^= x
        return ((total << 13 | total >> 19) + y) * 0x9E3779B1 & 0xFFFFFFFF

    a, b = [0] * 8, [0] * 8
    whole = len(data) // 32 * 32
    for w in struct.iter_unpack("<8I", data[:whole]):
        a = [(x + y) & 0xFFFFFFFF for x, y in zip(a, w)]
        b = [((x << 5 | x >> 27) + y) & 0xFFFFFFFF for x, y in zip(b, a)]
    total = len(data) + 1
    for i in range(4 if whole else 0):
        total = mix(mix(total, a[i], b[i]), a[i + 4], b[i + 4])
    for byte in data[whole:]:
        total = mix(total, byte, 0)
    return total


def number(data, at, size=4):
    return int.from_bytes(data[at : at + size], "little")


def chunk_at(data, at, board_size=0):
    head = data[at : at + 80]
    if board_size:
        head = head[:56] + struct.pack("<Q", board_size) + head[64:76] + bytes(4)
    if len(head) < 80 or head[:4] != CHUNK_MAGIC or number(head, 52) != checksum(head[4:52]):
        return None
    events, seal = data[at + 80 : at + number(head, 56)], number(head, 76)
    if seal and (seal != (checksum(head[52:76]) or 1) or number(head, 72) != checksum(events)):
        return None
    chunk = Chunk(*struct.unpack("<4xHHIIQQQQ8xIIII8x", head), at, events)
    return chunk._replace(events=unpack(events), folded_at=0) if chunk.flags & PACKED else chunk


def numbers(data):
    at = 0
    while at < len(data):
        value, at = take_varint(data, at)
        yield value


def after_step(address, step):
    return (address + 8 * (step >> 1 ^ -(step & 1))) % 2**64


def short_blocks(deltas, sizes, *columns):
    """Returns what makes the bytes of the next short allocation or free."""
    past, last_new = [0], [0, 0]

    def take(frees, stack):
        delta, distance = next(deltas), next(columns[frees])
        if not distance:
            last_new[frees] = after_step(last_new[frees], next(columns[2 + frees]))
        past.append(past[-distance] if distance else last_new[frees])
        step = (past[-1] - past[-2]) // 8
        step = 2 * step if step >= 0 else -2 * step - 1
        fields = [delta // 2 * (1 if delta % 2 else 64), step % 2**32]
        fields += [] if frees else [next(sizes), stack]
        rest = b"".join(map(varint, fields + [step >> 32] * (step >= 2**32)))
        rest += bytes(len(rest) % 2)
        return bytes([SHORT_ALLOC + frees << 2 | 3, 1 + len(rest) // 2]) + rest

    return take


def unpack(packed):
    """The events of a packed chunk."""
    sizes, at = [0] * 12, int(packed[0] == 0)
    for column in range(12 if at else 6):
        sizes[column], at = take_varint(packed, at)
    whole = io.BytesIO(subprocess.check_output(["zstd", "-dcq"], input=packed[at:]))
    symbols, deltas, wide, heads, lengths, values, *more = (whole.read(size) for size in sizes)
    take_block = short_blocks(*map(numbers, more))
    deltas, values = iter(deltas), io.BytesIO(values)
    wide, lengths = numbers(wide), numbers(lengths)
    heads, events = list(zip(*[numbers(heads)] * 2)), bytearray()
    for symbol in numbers(symbols):
        if symbol == 1:
            events += values.read(next(lengths))
            continue
        kind, site = heads[symbol - 2] if symbol else (None, 0)
        if kind in (65, 66):
            events += take_block(kind - 65, site)
            continue
        delta = next(deltas)
        delta += next(wide) if delta == 255 else 0
        if kind is None:
            events += struct.pack("<H", delta << 1)
        elif kind == 64:
            events += struct.pack("<HH", delta << 2 | 1, site)
        else:
            rest = varint(delta) + varint(site) + values.read(next(lengths))
            events += bytes([kind << 2 | 3, 1 + len(rest) // 2]) + rest
    return bytes(events)


def chunks(data):
    """The intact chunks, in the order of process, stream and sequence."""
    found, newest, at = {}, {}, number(data, 12)
    while at < len(data):
        if data[at : at + 4] == SLOT_MAGIC and number(data, at + 12) == checksum(
            data[at : at + 12]
        ):
            used = (number(data, at + 24) - number(data, at + 16)) % 2**32
            if chunk := chunk_at(data, at + 64, used if number(data, 28) & BOARD else 0):
                if chunk.sequence >= LABELS:
                    chunk = chunk._replace(before=number(data, at + 16, 8))
                found[chunk.process, chunk.stream, chunk.sequence] = chunk
            at += number(data, at + 4)
        elif chunk := chunk_at(data, at):
            key = chunk.process, chunk.stream, chunk.sequence
            found[key] = chunk if number(data, 28) & BOARD else found.get(key, chunk)
            at += chunk.size
        else:
            at += 1
    for process, stream, sequence in sorted(found, reverse=True) if number(data, 28) & RING else ():
        if stream and newest.setdefault((process, stream), sequence) > sequence:
            if (process, stream, sequence + 1) not in found:
                del found[process, stream, sequence]
    return [found[key] for key in sorted(found)]


def take_varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return value, at


def take_values(data, at):
    values = []
    while at < len(data):
        kind, at = data[at], at + 1
        if kind == 0:
            values.append(None)
        elif kind == 3:
            values += struct.unpack_from("<d", data, at)
            at += 8
        else:
            n, at = take_varint(data, at)
            if kind < 3:
                values.append(n if kind == 2 else n >> 1 ^ -(n & 1))
            else:
                encoding = {3: "utf-16-le", 4: "utf-32-le"}.get(kind // 2, "utf-8")
                values.append(data[at : at + n].decode(encoding, "replace") + "…" * (kind & 1))
                at += n
    return values


def raw_events(data):
    """Yields kind, delta, site and values. A short allocation or free has the site "malloc"."""
    at = address = 0
    while at < len(data):
        word = number(data, at, 2)
        if word & 1 == 0:
            size = 2
            yield END, word >> 1, 0, []
        elif word & 3 == 1:
            size = 4
            yield BEGIN, word >> 2, number(data, at + 2, 2), []
        else:
            size = 2 * (word >> 8 or number(data, at + 2, 2))
            body = data[at + (2 if word >> 8 else 4) : at + size]
            delta, rest = take_varint(body, 0)
            site, rest = take_varint(body, rest)
            kind = word >> 2 & 63
            if kind in (SHORT_ALLOC, SHORT_FREE):
                fields, count = [*numbers(body[rest:]), 0], 2 * (kind == SHORT_ALLOC)
                address = after_step(address, fields[count] << 32 | site)
                yield ALLOC if count else FREE, delta, "malloc", [address, *fields[:count]]
            else:
                yield kind, delta, site, take_values(body, rest)
        at += size


def text_of(site, values):
    """Knows only the conversions that Python shares with C."""
    flags, _, name = site[:3]
    if flags & WAIT:
        return name
    if flags & 1:
        return re.sub(r"%l+", "%", name) % tuple(values[: name.count("%")])
    return values[0] if values and values[0] is not None else name


def name_functions(sites, symbols):
    names = {(*sites[0, module][2:4], values[0]): values[2] for module, values in symbols}
    for (process, _), site in sites.items():
        if site[0] & FUNCTION:
            build_id, path = sites[process, site[5]][2:4] if site[5] else ("", "")
            unnamed = f"{path.rpartition('/')[2]}+{site[6]:#x}".lstrip("+")
            site[2] = names.get((build_id, path, site[6]), unnamed)


def name_stacks(found, sites):
    """By process and number: the names of a stack's frames, from the innermost out."""
    names = [(c.process, e) for c in found if c.kind == NAMES for e in raw_events(c.events)]

    def module(process, site):
        return tuple(sites[process, site][2:4]) if site else ("", "")

    places = {
        (module(process, site), values[0]): [sites[process, n][2] for n in values[1:] if n]
        for process, (kind, _, site, values) in names
        if kind == PLACE
    }
    stacks = defaultdict(list)
    for process, (kind, _, stack, values) in names:
        if kind == STACK:
            where, address = module(process, values[1]), values[2]
            unnamed = f"{where[1].rpartition('/')[2]}+{address:#x}".lstrip("+")
            unnamed = unnamed if address or values[1] else "(outer frames lost)"
            frames = places.get((where, address), [unnamed])
            stacks[process, stack] = frames + stacks[process, values[0]]
    return stacks


def with_frames(kind, values, stacks, process):
    """Puts the frames in place of the stack's number, in a sample or an allocation."""
    if kind not in STACK_NAMES:
        return values
    at = {SAMPLE: 0, ALLOC: 2}.get(kind)
    return [stacks[process, v] if i == at else v for i, v in enumerate(values) if v is not None]


def observed(found, stacks, start_ns):
    """Yields a task's tid and an event."""
    tids = {}
    for chunk in found:
        ns = chunk.ns
        for kind, delta, task, values in raw_events(chunk.events):
            ns += delta
            if chunk.kind == NAMES and kind == TASK:
                tids[task] = values[1]
            elif chunk.kind == OBSERVED and kind in STACK_NAMES:
                values = with_frames(kind, values, stacks, 0)
                yield tids[task], Event(ns - start_ns, STACK_NAMES[kind], "", values)


def read(data):
    """Each track's events, the spans at given times, and the count of losses.

    A thread goes by its system id, and a fiber by process and number. Number 0 has async spans."""
    assert data[:8] == FILE_MAGIC and number(data, 8) == 1
    assert number(data, 124) == checksum(data[:124])
    rate, start_tick, start_ns = struct.unpack_from("<QQQ", data, 32)
    found = chunks(data)
    sites, tids, recorded, lost = {}, {}, defaultdict(int), number(data, 136, 8)
    pairs, symbols = [(chunk.tick, chunk.ns) for chunk in found], []
    with_chunks = {(chunk.process, chunk.stream) for chunk in found}
    for chunk in found:
        labelled = chunk.process, chunk.sequence - LABELS
        if chunk.sequence >= LABELS and labelled not in with_chunks:
            recorded[labelled] = chunk.before
        for kind, _, site, values in raw_events(chunk.events) if chunk.kind == NAMES else ():
            if kind == SITE:
                sites[chunk.process, site] = values
                if values[0] & PROBE and values[2] == "malloc":
                    sites[chunk.process, "malloc"] = values
            elif kind == SYMBOL:
                symbols.append((site, values))
            elif kind == THREAD_ID:
                tids[chunk.process, site] = values[0]
            elif kind == THREAD_END and not number(data, 28) & SNAPSHOT:
                recorded[chunk.process, site] = values[2]
            elif kind == PROCESS_END:
                pairs.append((values[0], values[1]))
                lost += values[3] or 0
    name_functions(sites, symbols)
    frames = name_stacks(found, sites)

    def time_of(tick, pair):
        if rate:
            return (tick - start_tick) * 10**9 // rate
        last_tick, last_ns = max(pairs)
        slope = (last_ns - start_ns) / (last_tick - start_tick)
        return pair[1] - start_ns + round((tick - pair[0]) * slope)

    threads, stacks, timed = defaultdict(list), defaultdict(list), []
    woven, fiber = [], 0
    for chunk in (chunk for chunk in found if chunk.kind == THREAD):
        stream, tick, pair = (chunk.process, chunk.stream), chunk.tick, (chunk.tick, chunk.ns)
        recorded[stream] = max(recorded[stream], chunk.before + chunk.counted)
        lost -= chunk.counted
        fiber = fiber if chunk.flags & 1 else 0
        for kind, delta, site_number, values in raw_events(chunk.events):
            tick += delta
            site = sites.get((chunk.process, site_number), (0, 0, "", "", ""))
            if kind == CLOCK:
                tick, pair = values[0], (values[0], values[1])
            if kind in (SWITCH, ON_FIBER):
                fiber = site_number
            if kind == OPEN_SPAN and not fiber and tids[stream] not in threads:
                stacks[stream].append(site[2])
            if kind == SPAN_AT:
                timed.append((sites[chunk.process, values[0]][2], site[2], values[1], values[2]))
            elif kind in (ASYNC_BEGIN, ASYNC_END, ASYNC_ARG):
                plain = {ASYNC_BEGIN: BEGIN, ASYNC_END: END, ASYNC_ARG: ARG}[kind]
                stack = stacks[chunk.process, site[4] or "default", values[0]]
                event = time_of(tick, pair), plain, site, values[1:]
                woven.append((event, (chunk.process, 0), stack))
            elif kind in KIND_NAMES or kind in FLOW_NAMES or kind in STACK_NAMES:
                values = with_frames(kind, values, frames, chunk.process)
                event = time_of(tick, pair), kind, site, values
                if fiber and kind != COUNTER:
                    stack = stacks["fiber", chunk.process, fiber]
                    woven.append((event, (chunk.process, fiber), stack))
                else:
                    threads[tids[stream]].append(follow(stacks[stream], *event))
    for event, track, stack in sorted(woven, key=lambda item: item[0][0]):
        if track[1] or stack or event[1] == BEGIN:
            threads[track].append(follow(stack, *event))
    for tid, event in observed([c for c in found if not c.process], frames, start_ns):
        bisect.insort(threads[tid], event, key=lambda event: event.time)
    return threads, timed, lost + sum(recorded.values())


def follow(stack, time, kind, site, values):
    value = None
    if kind in STACK_NAMES:
        return Event(time, STACK_NAMES[kind], site[2], values)
    if kind in (ARG, WORK, COUNTER) or kind in FLOW_NAMES:
        name, value = site[2], values[0]
    elif kind == END:
        above = values[1] if values[:1] == [ENDED_BELOW] else 0
        name = stack.pop(-1 - above) if stack else None
    else:
        name = "WISP_END" if kind == STRAY_END else text_of(site, values)
    if kind == BEGIN:
        stack.append(name)
    return Event(time, KIND_NAMES.get(kind) or FLOW_NAMES[kind], name, value)


def varint(n):
    return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)


def value_bytes(value):
    """Bytes stand for themselves, so that a test can write any type."""
    if isinstance(value, str):
        text = value.encode(errors="surrogateescape")
        return b"\4" + varint(len(text)) + text
    if isinstance(value, float):
        return struct.pack("<Bd", 3, value)
    if isinstance(value, int):
        return b"\1" + varint(value << 1 ^ value >> 63) if value < 0 else b"\2" + varint(value)
    return value or b"\0"


def write_event(kind, delta=0, site=0, *values):
    body = varint(delta) + varint(site) + b"".join(map(value_bytes, values))
    body += bytes(len(body) % 2)
    if len(body) < 510:
        return bytes([kind << 2 | 3, len(body) // 2 + 1]) + body
    return struct.pack("<HH", kind << 2 | 3, len(body) // 2 + 2) + body


def write_chunk(
    kind,
    events,
    process=1,
    stream=0,
    sequence=0,
    before=0,
    tick=0,
    ns=0,
    counted=0,
    flags=0,
    contents=0,
    folded_at=0,
):
    head = struct.pack("<HHIIQQQQ4x", kind, flags, process, stream, sequence, before, tick, ns)
    tail = struct.pack(
        "<6I", checksum(head), 80 + len(events), counted, contents, folded_at, checksum(events)
    )
    return CHUNK_MAGIC + head + tail + struct.pack("<I", checksum(tail) or 1) + events


def write_file(
    blocks, version=1, rate=10**9, tick=0, ns=0, wall=0, lost=0, clock=3, flags=0, **identity
):
    body, host = b"".join(blocks), identity.get("host", "host").encode()
    recording = identity.get("number", 1)
    head = FILE_MAGIC + struct.pack(
        "<IIQIIQQQQ60s", version, 192, recording, clock, flags, rate, tick, ns, wall, host
    )
    return head + struct.pack("<IQQ48x", checksum(head), 192 + len(body), lost) + body
