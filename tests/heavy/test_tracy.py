"""backends/tracy.h with Tracy's real client, as a server would receive it. That client listens and
broadcasts, so programs run only through capture(), in a network namespace with just loopback."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from backends import BESIDE, EVERY_COMPILER, RECORD, build
from compiling import SOURCE
from harness import ROOT, counts, run

TRACY = ROOT / "build" / "tools" / "tracy"
HEADERS = TRACY / "include" / "tracy"
LINK = ["-DTRACY_ENABLE", "-isystem", HEADERS, TRACY / "lib" / "libTracyClient.so"]
LINK += [f"-Wl,-rpath,{TRACY / 'lib'}"]

SIZES = """
#include <stdio.h>
#include <common/TracyProtocol.hpp>
#include <common/TracyQueue.hpp>
int main() {
    printf("%u %u", tracy::ProtocolVersion, tracy::WelcomeMessageSize);
    for (size_t size : tracy::QueueDataSize) printf(" %zu", size);
}
"""


@pytest.fixture(scope="module")
def kinds(tmp_path_factory):
    """The layout of the protocol, from the client's own headers. Nothing of Tracy is linked."""
    folder = tmp_path_factory.mktemp("protocol")
    run("c++", "-I", HEADERS, "-x", "c++", "-", "-o", folder / "sizes", input=SIZES)
    version, welcome_size, *sizes = map(int, run(folder / "sizes").stdout.split())
    queue = (HEADERS / "common" / "TracyQueue.hpp").read_text()
    names = re.findall(r"(\w+),", re.search(r"enum class QueueType[^}]*", queue)[0])
    assert len(names) == len(sizes)
    (folder / "kinds").write_text(json.dumps([version, welcome_size, list(zip(names, sizes))]))
    return folder / "kinds"


def capture(kinds, **options):
    server = [sys.executable, Path(__file__).with_name("tracy_capture.py"), kinds, "./program"]
    return json.loads(run("unshare", "-rn", *server, **options).stdout)


def only(rows, *prefixes):
    return [tuple(row[:2]) for row in rows if row[0].startswith(prefixes)]


def check_events(rows):
    end = ("ZoneEnd",)
    assert only(rows, "Zone") == [
        ("ZoneBegin", "spans"),
        ("ZoneBegin", "load %d %s"),
        ("ZoneName", "load 1 file"),
        ("ZoneText", "size"),
        ("ZoneValue", 2),
        ("ZoneText", "offset: -3"),
        ("ZoneText", "ratio: 1.5"),
        ("ZoneText", "path: /a"),
        ("ZoneText", "array 5 0.5%"),
        ("ZoneText", "bytes: 4"),
        ("ZoneBegin", "plain"),
        ("ZoneBegin", "%s"),
        ("ZoneName", "step"),
        *[end, end, ("ZoneBegin", "lock"), end, ("ZoneBegin", "early"), end, end, end],
    ]
    assert only(rows, "Frame") == [
        ("FrameMarkMsg",),
        ("FrameMarkMsgStart", "audio"),
        ("FrameMarkMsgEnd", "audio"),
    ]
    assert only(rows, "Message") == [("MessageAppInfo", "version: 2.0"), ("Message", "tick 5")]
    assert ["PlotDataDouble", "depth", 6] in rows


@pytest.mark.parametrize("compiler, standard", EVERY_COMPILER)
def test_a_server_receives_every_event(kinds, compiler, standard):
    build("tracy.h", "-O2", *LINK, compiler=compiler, standard=standard)
    check_events(capture(kinds))


def test_the_recorder_runs_beside_tracy(kinds):
    build("tracy.h", *BESIDE, *LINK)
    check_events(capture(kinds, env=RECORD))
    assert counts()["load %d %s"] == 1


def test_a_thread_has_its_name(kinds):
    """Tracy keeps a name of its own for the main thread."""
    Path("named.cpp").write_text(
        """#include "wisp.h"
        #include <thread>
        int main() { std::thread([] { WISP_THREAD_NAME("worker %d", 1); WISP_FUNC(); }).join(); }
        """
    )
    build("tracy.h", "-pthread", *LINK, compiler="c++", standard="c++11", source="named.cpp")
    assert ["thread", "worker 1"] in capture(kinds)


def test_files_share_zones_and_names_and_excess_is_dropped_in_pairs(kinds):
    Path("begin.c").write_text(
        """#include "wisp.h"
        void begin(void) {
            WISP_FRAME_BEGIN("set");
            for (int i = 0; i < 600; i++) WISP_BEGIN("deep");
        }\n"""
    )
    Path("end.c").write_text(
        """#include "wisp.h"
        void begin(void);
        int main(void) {
            WISP_NOTE("no zone");
            begin();
            WISP_ARG_INT("too deep", 1);
            for (int i = 0; i < 601; i++) WISP_END();
            WISP_FRAME_END("set");
        }\n"""
    )
    build("tracy.h", "begin.c", *LINK, source="end.c")
    rows = capture(kinds)
    assert only(rows, "Zone") == [("ZoneBegin", "deep")] * 512 + [("ZoneEnd",)] * 512
    start, end = (row for row in rows if row[0].startswith("Frame"))
    assert start[1:] == end[1:]


@pytest.mark.parametrize("compiler, standard", EVERY_COMPILER)
@pytest.mark.parametrize("mode", [[], BESIDE], ids=["alone", "beside"])
def test_every_name_is_clean(compiler, standard, mode):
    build("tracy.h", "-O2", *mode, *LINK, compiler=compiler, standard=standard, source=SOURCE)


@pytest.mark.parametrize("compiler, standard", EVERY_COMPILER)
def test_it_relies_on_nothing_that_tracy_0_14_changed(compiler, standard):
    """conda-forge has no 0.14, so its two changes are made to a copy of these headers."""
    header = shutil.copytree(HEADERS, Path("later")) / "tracy/TracyC.h"
    text, renamed = re.subn(r"___tracy_emit_message\(", "___tracy_renamed(", header.read_text())
    text, added = re.subn(r"(struct ___tracy_c_zone_context\s*{[^}]*)", r"\1 uint64_t more;", text)
    assert renamed and added
    header.write_text(text)
    flags = "-DTRACY_ENABLE", "-isystem", "later", "-c"
    build("tracy.h", *flags, compiler=compiler, standard=standard, source=SOURCE)
