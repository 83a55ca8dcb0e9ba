"""Leaks equal what Valgrind's memcheck finds in use at exit."""

import re

import pytest
from harness import run
from heaps import EXAMPLES, example, heap, record


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples(name):
    quick = "--undef-value-errors=no", "--read-inline-info=no", "--vgdb=no"
    printed = run("valgrind", *quick, example(name)).stderr.replace(",", "")
    size, blocks = re.search(r"in use at exit: (\d+) bytes in (\d+) blocks", printed).groups()
    record(example(name))
    sites = heap()["sites"]
    assert sum(row["leaked_bytes"] for row in sites) == int(size)
    assert sum(row["leaked_blocks"] for row in sites) == int(blocks)
