"""Exports a trace, and reads what was written."""

import json
from collections import defaultdict
from pathlib import Path

import pytest
from harness import wisp
from spec_reader import take_varint

SVG = "{http://www.w3.org/2000/svg}"


def export(*options):
    return wisp("export", "--to", "chrome", "-o", "-", *options).stdout


def rows(text):
    """The events, once it is known that each end names its begin."""
    events, stacks = json.loads(text, parse_constant=pytest.fail)["traceEvents"], defaultdict(list)
    for event in events:
        if event["ph"] == "B":
            stacks[event["tid"]].append(event["name"])
        elif event["ph"] == "E":
            assert event.get("name") == (stacks[event["tid"]].pop() or None)
    assert not any(stacks.values())
    return events


def slices_in(events):
    """As (row, name, start, end), each with the slices around it."""
    names, stacks, found = {}, defaultdict(list), {}
    times = [round(event["ts"] * 1000) for event in events]
    assert times == sorted(times)
    for event, time in zip(events, times):
        stack = stacks[event["tid"]]
        if event.get("name") == "thread_name":
            names[event["tid"]] = event["args"]["name"]
        elif event["ph"] == "B":
            stack.append((event["name"], time))
        elif event["ph"] == "E":
            found[(names[event["tid"]], *stack.pop(), time)] = tuple(stack)
    assert not any(stacks.values())
    return found


def arrows_in(path):
    """As (span, time, span, time), once the file has been checked against the viewers' rules."""
    stacks, tails, found, last = defaultdict(list), {}, [], 0
    for event in json.loads(Path(path).read_text())["traceEvents"]:
        stack, time = stacks[event["tid"]], round(event["ts"] * 1000)
        assert time >= last
        last = time
        if event["ph"] == "B":
            stack.append(event["name"])
        elif event["ph"] == "E":
            stack.pop()
        elif event["ph"] == "s":
            assert event["id"] not in tails
            tails[event["id"]] = event["cat"], event["name"], stack[-1], time
        elif event["ph"] == "f":
            tail, tails[event["id"]] = tails[event["id"]], None
            assert tail[:2] == (event["cat"], event["name"]) and event["bp"] == "e"
            found.append((*tail[2:], stack[-1], time))
    assert not any(tails.values())
    return sorted(found)


def folded(*options):
    lines = wisp("export", "--to", "folded", "-o", "-", *options).stdout.splitlines()
    return {stack: int(amount) for stack, amount in (line.rsplit(" ", 1) for line in lines)}


def phases(path="x.json"):
    events = json.loads(Path(path).read_text())["traceEvents"]
    return " ".join(e["ph"] + e.get("name", "") for e in events if e["ph"] in "BE")


def fields_of(message):
    """The fields of a protocol buffer, as lists of numbers or bytes by the field's number."""
    fields, at = defaultdict(list), 0
    while at < len(message):
        tag, at = take_varint(message, at)
        value, at = (8, at) if tag & 7 == 1 else take_varint(message, at)
        if tag & 7:
            value, at = message[at : at + value], at + value
        fields[tag >> 3].append(value)
    return fields
