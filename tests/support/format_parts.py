"""Which parts of the format a trace holds, by the reader that was made from the format's page."""

import re

import spec_reader as spec
from spec_reader import BOARD, NAMES, OBSERVED, THREAD, number

FIRST_ADDRESS_SITE = 0x10000
CHUNK_NAMES = {NAMES: "names", THREAD: "thread", OBSERVED: "kernel"}


def bits(title, word):
    return {f"{title} {1 << bit}" for bit in range(32) if word >> bit & 1}


def value_types(data, at):
    while at < len(data):
        kind, at = data[at], at + 1
        yield f"value {kind}" if kind < 10 else "value of a later type"
        if kind:
            size, at = (8, at) if kind == 3 else spec.take_varint(data, at)
            at += size if kind > 2 else 0


def encodings(data):
    at = 0
    while at < len(data):
        word = number(data, at, 2)
        if word & 3 != 3:
            yield "short begin" if word & 1 else "short end"
            at += 4 if word & 1 else 2
            continue
        yield "long event" if word >> 8 else "long event with a second word"
        end = at + 2 * (word >> 8 or number(data, at + 2, 2))
        _, at = spec.take_varint(data, at + (2 if word >> 8 else 4))
        _, at = spec.take_varint(data, at)
        if word >> 2 & 63 in (spec.SHORT_ALLOC, spec.SHORT_FREE):
            yield f"thread event {word >> 2 & 63}"
        else:
            yield from value_types(data[:end], at)
        at = end


def parts_of_events(chunk):
    yield from encodings(chunk.events)
    for kind, _, site, values in spec.raw_events(chunk.events):
        yield f"{CHUNK_NAMES[chunk.kind]} event {kind}"
        values = [value for value in values if value is not None]
        if kind == spec.SITE:
            yield from bits("site flag", values[0])
        elif kind == spec.END and values:
            yield f"end reason {values[0]}"
        elif kind == spec.OFF_CORE:
            yield f"off core {values[1]}"
        elif kind == spec.PROCESS_END:
            yield f"process end {values[2]}"
        elif kind == spec.ALLOC and len(values) == 1:
            yield "failed realloc"
        elif kind == spec.PLACE and len(values) > 2:
            yield "inlined frame"
        elif kind == spec.BEGIN and site >= FIRST_ADDRESS_SITE:
            yield "site that is an address"


def parts_of_chunk(data, chunk):
    if chunk.kind not in CHUNK_NAMES:
        yield "chunk of a later kind"
        return
    in_slot = data[chunk.offset - 64 :].startswith(spec.SLOT_MAGIC)
    state = "sealed" if number(data, chunk.offset + 76) else "live"
    yield "board's slot" if in_slot and number(data, 28) & BOARD else f"{state} chunk"
    yield "chunk in a slot" if in_slot else "chunk outside a slot"
    yield from bits("chunk flag", chunk.flags) | bits("contents", chunk.contents)
    yield from parts_of_events(chunk)
    if chunk.flags & spec.PACKED and not data[chunk.offset + 80]:
        yield "columns of blocks"
    if chunk.folded_at:
        yield "folded chunk"
    if chunk.sequence >= spec.LABELS:
        yield "labels in a slot" if in_slot else "labels outside a slot"
    if chunk.process > 1:
        yield "second process"


def parts_of(data):
    found = spec.chunks(data)
    parts = {f"clock {number(data, 24)}", f"first block at {number(data, 12)}"}
    parts |= bits("file flag", number(data, 28))
    parts |= bits("gap", number(data, 168))
    parts.add("given rate" if number(data, 32, 8) else "rate from pairs")
    for chunk in found:
        parts.update(parts_of_chunk(data, chunk))
    heads = [data[m.start() : m.start() + 24] for m in re.finditer(spec.CHUNK_MAGIC, data)]
    firsts = {(c.process, c.stream): c.sequence for c in reversed(found) if c.kind == THREAD}
    facts = {
        "chunk twice": len(set(heads)) < len(heads),
        "half-marked slot": re.search(spec.SLOT_MAGIC + rb".{4}\0{8}", data, re.S),
        "repeated header": data.count(spec.FILE_MAGIC) > 1,
        "wrapped ring": number(data, 28) & spec.RING and any(firsts.values()),
        "losses in the header": number(data, 136, 8),
    }
    return parts | {name for name, is_so in facts.items() if is_so}
