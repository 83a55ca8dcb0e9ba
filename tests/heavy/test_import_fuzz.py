"""libFuzzer finds no file that harms the importer, or that it turns into a faulty trace.

It runs for 10 s, 300 s with STRESS=1, or FUZZ_SECONDS. FUZZ_SEED chooses another course."""

import os
import sys

import other_profiles as other
import pytest
from chrome_json import FORMS, event, save, span, write
from fuzzing import fuzz
from harness import rounds

LIMITS = "-malloc_limit_mb=200 -rss_limit_mb=3072 -max_len=5000".split()


def sow():
    os.mkdir("corpus")
    for name, content in FORMS.items():
        write(content[:2000], f"corpus/{name}")
    args = {"name": "w", "sort_index": 1, "a": [1.5, {"b": None}], "avg ms": 0}
    kinds = [event(phase, 9 - i, "n", id="0x1", args=args) for i, phase in enumerate("EBCiebFSfts")]
    kinds += [event("M", 0, name, args=args) for name in ("thread_name", "process_sort_index")]
    kinds += [span("Total a", 0, "1e2", pid="p", args=args, bind_id=1, flow_out=True)]
    kinds += [event("f", -1.5, "n", id2={"local": 1}, bp="e", cat="c", tid=2)]
    for i in range(4):
        save(
            kinds, f"corpus/kinds{i}", beginningOfTime=10**i, otherData={"lost": 1}, samples=[{}]
        )
    frame = [event("M", 0, "thread_name", args={"name": "Frames: f"})]
    frame += [event("B", 1, "f", cat="frame", args={"index": 0}), event("E", 2, args={"wisp": "b"})]
    save(frame, "corpus/frame")
    save([span("s", i, 20) for i in range(40)], "corpus/overlapping")
    profiles = *other.PROFILES.values(), other.NINJA_LOG, other.track_events()
    for i, content in enumerate(
        [*profiles, other.GPERFTOOLS_CPU + other.MAPS, other.GPERFTOOLS_HEAP]
    ):
        write(content, f"corpus/profile{i}")


@pytest.mark.skipif(sys.platform != "linux", reason="Apple's Clang has no libFuzzer")
def test_no_input_harms_the_importer():
    sow()
    fuzz("importer", rounds(10, 300), 20, *LIMITS, TMPDIR=".")
