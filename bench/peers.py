"""The same loop of empty spans under Wisp, LTTng-UST and Tracy.

Both peers open sockets and LTTng has daemons, so this runs itself again in namespaces of its own:
they meet no network and no other LTTng, and every process ends with this one."""

import os
import re
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from run import BUILD, MIB, RECORDING, RUNS, clear, expect_spans, floor_ns, loop, measure, show

SPANS = 5_000_000
PROGRAMS = BUILD / "bench"
APART = "unshare --map-root-user --net --mount --ipc --pid --kill-child --mount-proc".split()

TRACY_PORT = "8086"
# Send everything before the exit, and do none of the work that the others do not.
TRACY = {f"TRACY_NO_{what}": "1" for what in ("EXIT", "SYS_TRACE", "SAMPLING", "INVARIANT_CHECK")}
# Large packets make few system calls. With blocking, no event is dropped if the consumer is late.
CHANNEL = "--userspace --subbuf-size 1M --num-subbuf 8 --blocking-timeout inf".split()


@dataclass
class Cost:
    cpu_ns: float
    memory_bytes: float
    trace_bytes: float


def by_wisp(count: int) -> Cost:
    usage = loop("scope", count, env=RECORDING)
    expect_spans(count)
    return Cost(usage.cpu_ns, usage.peak_bytes, os.path.getsize("trace.wisp"))


def by_tracy(count: int) -> Cost:
    command = [str(PROGRAMS / "tracy_receiver"), TRACY_PORT]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as receiver:
        limit = "timeout", "--foreground", 60
        usage = measure(*limit, PROGRAMS / "tracy_spans", count, env=TRACY)
        begins, ends, size = map(int, receiver.communicate()[0].split())
    if not begins == ends == count:
        sys.exit(f"expected {count} zones of Tracy, but {begins} began and {ends} ended")
    return Cost(usage.cpu_ns, usage.peak_bytes, size)


def lttng(*words: str) -> str:
    return subprocess.check_output(["lttng", "--no-sessiond", *words], text=True)


def lttng_daemons() -> Cost:
    """Their CPU time so far, and their memory but for the buffers, which the program counts."""
    total = Cost(0, 0, 0)
    for process in Path("/proc").glob("[0-9]*"):
        status = (process / "status").read_text()
        if status.startswith("Name:\tlttng-"):
            ticks = sum(map(int, (process / "stat").read_text().split()[13:15]))
            total.cpu_ns += ticks * 1e9 / os.sysconf("SC_CLK_TCK")
            total.memory_bytes += 1024 * sum(map(int, re.findall(r"RssAnon:\s*(\d+)", status)))
    return total


def by_lttng(count: int) -> Cost:
    clear()
    lttng("create", "bench", "--output", os.path.abspath("lttng"))
    lttng("enable-channel", *CHANNEL, "spans")
    lttng("enable-event", "--userspace", "--channel", "spans", "span:*")
    lttng("start")
    before = lttng_daemons()
    waiting = {"LTTNG_UST_ALLOW_BLOCKING": "1", "LTTNG_UST_REGISTER_TIMEOUT": "-1"}
    usage = measure(PROGRAMS / "lttng_spans", count, env=waiting)
    lttng("stop")
    after = lttng_daemons()
    if re.findall(r"<discarded_events>(\d+)", lttng("--mi", "xml", "list", "bench")) != ["0"]:
        sys.exit("LTTng discarded events")
    lttng("destroy")
    size = sum(path.stat().st_size for path in Path("lttng").rglob("spans_*"))
    cpu_ns = usage.cpu_ns + after.cpu_ns - before.cpu_ns
    return Cost(cpu_ns, usage.peak_bytes + after.memory_bytes, size)


def expect_lttng_events(count: int) -> None:
    counter = ["babeltrace2", "lttng", "--component", "sink.utils.counter", "--params", "step=+0"]
    found = re.findall(r"(\d+) Event message", subprocess.check_output(counter, text=True))
    if found != [str(count)]:
        sys.exit(f"expected {count} events of LTTng, but found {found}")


def compare(title: str, record: Callable[[int], Cost]) -> None:
    """The start and exit are left out, which favours the peers."""
    fixed, plain = record(1), loop("floor", 1)
    runs = [(record(SPANS), floor_ns()) for _ in range(min(RUNS, 5))]
    print(title)
    ratios = [(run.cpu_ns - fixed.cpu_ns) / SPANS / floor for run, floor in runs]
    show("  A span, CPU of all processes", ratios, "x floor")
    show("  Bytes a span", [run.trace_bytes / SPANS for run, _ in runs], "bytes")
    show("  Added memory", [(run.memory_bytes - plain.peak_bytes) / MIB for run, _ in runs], "MiB")


def compare_all() -> None:
    if os.getpid() != 1 or [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("this needs namespaces of its own: run the group peers of run.py")
    subprocess.check_call(["ip", "link", "set", "lo", "up"])
    for folder in "/run", "/dev/shm":  # LTTng takes us for root, and keeps its sockets there.
        subprocess.check_call(["mount", "-t", "tmpfs", "none", folder])
    os.environ["LTTNG_HOME"] = "/run"
    compare(f"Wisp, {SPANS:,} empty spans", by_wisp)
    compare("Tracy's client alone: its package has no capture tool; bytes are as sent", by_tracy)
    subprocess.check_call(["lttng-sessiond", "--daemonize", "--no-kernel", "--group", "root"])
    compare("LTTng-UST with its daemons", by_lttng)
    expect_lttng_events(2 * SPANS)


def peers() -> None:
    if subprocess.call([*APART, sys.executable, "-u", __file__, BUILD]):
        sys.exit("the group peers failed; it needs Linux, and a user who may make namespaces")


if __name__ == "__main__":
    compare_all()
