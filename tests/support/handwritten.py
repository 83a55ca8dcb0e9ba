"""Writes the smallest traces, byte by byte."""

from pathlib import Path

import spec_reader as spec
from spec_reader import write_chunk, write_event, write_file


def names(*more):
    return write_chunk(
        spec.NAMES,
        b"".join(
            [
                write_event(spec.PROCESS, 0, 0, 77, 1, "app\0"),
                write_event(spec.THREAD_ID, 0, 1, 78, "main"),
                write_event(spec.SITE, 0, 1, 0, 12, "a", "a.c", ""),
                *more,
            ]
        ),
    )


def thread(*more, **fields):
    return write_chunk(
        spec.THREAD, write_event(spec.DEPTH, 0, 0, 0, 0) + b"".join(more), stream=1, **fields
    )


def save(*blocks, **fields):
    Path("trace.wisp").write_bytes(write_file(blocks, **fields))


SPAN = write_event(spec.BEGIN, 10, 1) + write_event(spec.END, 20)
