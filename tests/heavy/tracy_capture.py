"""Runs a program and prints, as JSON, what its Tracy client sends: tracy_capture.py KINDS PROGRAM.

KINDS is JSON: the protocol's version, the size of its welcome, and each item's name and size.
The client listens and broadcasts, so this runs it only where loopback is the one device."""

import json
import os
import socket
import struct
import subprocess
import sys
import time

PORT = 8086
# What a server may ask.
STOP, STRING, THREAD, SOURCE, PLOT, FRAME = range(6)
LONG_PAYLOADS = {"FrameImageData", "SymbolCode", "SourceCode"}


def inflate(block, out):
    """Appends an LZ4 block to the stream that it may refer back to."""
    at = 0

    def length(short):
        nonlocal at
        more = 255 if short == 15 else 0
        while more == 255:
            more = block[at]
            short += more
            at += 1
        return short

    while True:
        token = block[at]
        at += 1
        size = length(token >> 4)
        out += block[at:][:size]
        at += size
        if at == len(block):
            return
        back = block[at] | block[at + 1] << 8
        at += 2
        for _ in range(length(token & 15) + 4):
            out.append(out[-back])


def items(stream, kinds):
    """Each item's kind, fixed part and text, until the client hangs up."""
    names = [name for name, _ in kinds]
    data, at = bytearray(), 0

    def take(size):
        nonlocal at
        start, at = at, at + size
        return bytes(data[start:at])

    while head := stream.read(4):
        inflate(stream.read(int.from_bytes(head, "little")), data)
        while at < len(data):
            index = take(1)[0]
            kind, size = kinds[index]
            fixed, text = take(size - 1), b""
            if index >= names.index("StringData") or kind.endswith("StringData"):
                text = take(int.from_bytes(take(4 if kind in LONG_PAYLOADS else 2), "little"))
            yield kind, fixed, text.decode(errors="replace")


def connect(version):
    for _ in range(400):
        try:
            link = socket.create_connection(("127.0.0.1", PORT), timeout=30)
            break
        except ConnectionRefusedError:
            time.sleep(0.05)
    link.sendall(b"TracyPrf" + struct.pack("<I", version))
    return link


def capture(link, stream, kinds):
    rows, answers, asked = [], {}, set()
    sources = []  # Their answers have no address, but come in order.
    text, has_ended = "", False

    def ask(query, address):
        if (query, address) not in asked:
            asked.add((query, address))
            link.sendall(struct.pack("<BQI", query, address, 0))
            sources.extend([address] * (query == SOURCE))
        return query, address

    replies = {"StringData": STRING, "ThreadName": THREAD, "PlotName": PLOT, "FrameName": FRAME}
    for kind, fixed, payload in items(stream, kinds):
        first, second = (int.from_bytes(fixed[at:][:8], "little") for at in (0, 8))
        if kind == "SingleStringData":
            text = payload
        elif kind in replies:
            answers[replies[kind], first] = payload
        elif kind == "SourceLocation":
            answers[SOURCE, sources.pop(0)] = ask(STRING, first)
        elif kind == "ThreadContext" and first:
            rows.append(["thread", ask(THREAD, first)])
        elif kind == "ZoneBegin":
            rows.append([kind, ask(SOURCE, second)])
        elif kind == "ZoneEnd":
            rows.append([kind])
        elif kind in ("ZoneText", "ZoneName", "Message", "MessageAppInfo"):
            rows.append([kind, text])
        elif kind == "ZoneValue":
            rows.append([kind, first])
        elif kind == "PlotDataDouble":
            rows.append([kind, ask(PLOT, first), *struct.unpack("<16xd", fixed)])
        elif kind.startswith("FrameMarkMsg"):
            rows.append([kind, ask(FRAME, second), second] if second else [kind])
        has_ended = has_ended or kind == "Terminate"
        if has_ended and asked <= answers.keys():
            link.sendall(struct.pack("<BQI", STOP, 0, 0))
            break

    def resolve(value):
        return resolve(answers[value]) if isinstance(value, tuple) else value

    return [[resolve(value) for value in row] for row in rows]


def main(kinds_file, *command):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "not in a namespace of its own"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with open(kinds_file) as file:
        version, welcome_size, kinds = json.load(file)
    settings = {"TRACY_NO_EXIT": "1", "TRACY_PORT": str(PORT), "TRACY_NO_INVARIANT_CHECK": "1"}
    # As root, the client would otherwise turn on the kernel's tracing for the whole machine.
    settings["TRACY_NO_SYS_TRACE"] = "1"
    with subprocess.Popen(command, env={**os.environ, **settings}, stdout=sys.stderr) as program:
        try:
            with connect(version) as link, link.makefile("rb") as stream:
                assert stream.read(1 + welcome_size)[0] == 1, "not welcome"
                json.dump(capture(link, stream, kinds), sys.stdout)
                return program.wait(30)
        finally:
            program.kill()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
