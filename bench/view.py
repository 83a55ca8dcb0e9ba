"""The viewer's server on a large trace, and Perfetto beside it on smaller ones."""

import atexit
import http.client
import json
import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path
from subprocess import PIPE
from typing import Any, Callable
from urllib.parse import urlsplit

from run import BUILD, MIB, RECORDING, ROOT, WISP, clear, expect_spans, measure, show

SPANS = int(float(os.environ.get("VIEW_SPANS", "1e8")))
THREADS, PIXELS, QUERIES = 4, 1920, 500


def status_kib(pid: int, key: str) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"{key}:")[2].split()[0])


class Server:
    def __init__(self) -> None:
        start = time.monotonic()
        self.process = subprocess.Popen([WISP, "view", "--no-open"], stdout=PIPE, text=True)
        atexit.register(self.process.kill)
        assert self.process.stdout
        self.address = self.process.stdout.readline().strip()
        self.connection = http.client.HTTPConnection(urlsplit(self.address).netloc)
        while not json.loads(self.get("status"))["ready"]:
            time.sleep(0.005)
        self.outline: dict[str, Any] = json.loads(self.get("trace"))
        self.seconds = time.monotonic() - start

    def get(self, question: str) -> bytes:
        self.connection.request("GET", f"{urlsplit(self.address).path}api/{question}")
        answer = self.connection.getresponse()
        body = answer.read()
        if answer.status != 200:
            sys.exit(f"the viewer answered {body!r}")
        return body

    def stop(self) -> float:
        """Gives its peak memory in MiB."""
        peak = status_kib(self.process.pid, "VmHWM")
        self.process.kill()
        self.process.wait()
        return peak / 1024


def record(spans: int) -> None:
    clear()
    measure(BUILD / "bench" / "timeline", spans, THREADS, env=RECORDING)
    expect_spans(spans)


def time_views(whole: int, ask: Callable[[int, int], None]) -> list[float]:
    """Every depth of every thread, at widths from a microsecond to the whole trace."""
    dice, times = random.Random(1), []
    for _ in range(QUERIES):
        width = int(1000 * (whole / 1000) ** dice.random())
        first, start = dice.randrange(whole - width + 1), time.monotonic()
        ask(first, width)
        times.append((time.monotonic() - start) * 1000)
    return sorted(times)


def query_ms(server: Server) -> list[float]:
    rows = ",".join(str(row["id"]) for row in server.outline["rows"])

    def ask(first: int, width: int) -> None:
        level = max((width // PIXELS).bit_length() - 1, 0)
        server.get(f"items?rows={rows}&from={first}&to={first + width}&level={level}")

    return time_views(server.outline["duration_ns"], ask)


def protocol_ms() -> list[float]:
    """The same views through `wisp tsp`."""
    command = [str(WISP), "tsp", "--port", "0"]
    with subprocess.Popen(command, stdout=PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        assert server.stdout
        atexit.register(server.kill)
        connection = http.client.HTTPConnection(urlsplit(server.stdout.readline()).netloc)

        def post(path: str, **parameters: object) -> bytes:
            connection.request("POST", f"/tsp/api/{path}", json.dumps({"parameters": parameters}))
            answer = connection.getresponse()
            if answer.status != 200:
                sys.exit(f"the server answered {answer.read()!r}")
            return answer.read()

        trace = json.loads(post("traces", uri=os.path.abspath("trace.wisp")))
        opened = json.loads(post("experiments", name="bench", traces=[trace["UUID"]]))
        chart = f"experiments/{opened['UUID']}/outputs/timeGraph/wisp.flamechart"
        ids = [entry["id"] for entry in json.loads(post(f"{chart}/tree"))["model"]["entries"]]

        def ask(first: int, width: int) -> None:
            times = {"start": first, "end": first + width, "nbTimes": PIXELS}
            post(f"{chart}/states", requested_items=ids, requested_timerange=times)

        times = time_views(opened["end"], ask)
        server.kill()
    return times


def page_mib(server: Server) -> float:
    """The most memory that the page's process has of its own, as the wheel goes in and out."""
    command = ["node", str(ROOT / "tests" / "tools" / "drive.js"), shutil.which("chromium") or ""]
    dice, most = random.Random(1), 0
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, text=True) as driver:

        def call(*words: object) -> Any:
            assert driver.stdin and driver.stdout
            print(json.dumps(words), file=driver.stdin, flush=True)
            return json.loads(driver.stdout.readline())["value"]

        call("open", server.address, {"viewport": {"width": PIXELS, "height": 1080}})
        call("forgetResponses")
        pages = [each["id"] for each in call("processes") if each["type"] == "renderer"]
        for step in range(500):
            call("waitForSelector", "#timeline[aria-busy=false]")
            call("mouse.move", dice.randrange(300, PIXELS - 50), 300)
            call("mouse.wheel", 0, 300 if step // 20 % 2 else -300)
            for pid in pages:
                most = max(most, status_kib(pid, "RssAnon") + status_kib(pid, "RssShmem"))
    return most / 1024


def beside_perfetto(spans: int) -> None:
    record(spans)
    server = Server()
    show(f"{spans // 10**6} million spans: Wisp's first open", [server.seconds], "s")
    show("  Memory", [server.stop()], "MiB")
    measure(WISP, "export", "-o", "trace.pftrace")
    query = "node", ROOT / "tests" / "tools" / "perfetto-query.js", BUILD / "tools" / "perfetto"
    try:
        loaded = measure(*query, "trace.pftrace", "select count(*) from slice")
    except subprocess.CalledProcessError:
        print("  Perfetto's trace processor could not load it")
        return
    show("  Perfetto's trace processor, in WebAssembly", [loaded.wall_ns / 1e9], "s")
    show("  Memory", [loaded.peak_bytes / MIB], "MiB")


def live_updates() -> None:
    """A program records a million spans a second, and the viewer follows it from its start."""
    seconds = int(os.environ.get("VIEW_SECONDS", "60"))
    clear()
    command = [str(BUILD / "bench" / "steady"), str(seconds)]
    with subprocess.Popen(command, env={**os.environ, **RECORDING}):
        time.sleep(0.2)
        server, times = Server(), {}
        while (status := json.loads(server.get("status")))["live"]:
            times[status["generation"]] = status["opening_ns"] / 1e6
            time.sleep(0.1)
    server.stop()
    ordered = list(times.values())
    print(f"A live trace that grows to {seconds} million spans")
    show("  An update, among the first ten", ordered[:10], "ms", 100)
    show("  An update, among the last ten", ordered[-10:], "ms", 100)


def view() -> None:
    record(SPANS)
    print(f"The viewer, {SPANS:,} spans on {THREADS} threads")
    report = min(measure(WISP, "report").wall_ns for _ in range(2)) / 1e9
    first = Server()
    peak = first.stop()
    show("  First open", [first.seconds], "s")
    show("  First open", [first.seconds / report], "x report", 2)
    server = Server()
    if not server.outline["index_was_cached"]:
        sys.exit("the index was not cached")
    show("  Later open", [server.seconds], "s", 1)
    times = query_ms(server)
    show("  Pan or zoom, median", [times[len(times) // 2]], "ms")
    show("  Pan or zoom, p99", [times[len(times) * 99 // 100]], "ms", 16)
    protocol = protocol_ms()
    for title, place in ("median", len(times) // 2), ("p99", len(times) * 99 // 100):
        show(f"  Through wisp tsp, {title}", [protocol[place] / times[place]], "x that", 1)
    show("  Page's memory", [page_mib(server)], "MiB", 200)
    show("  Server's memory", [max(peak, server.stop())], "MiB", 512)
    share = os.path.getsize("trace.wisp.index") / os.path.getsize("trace.wisp")
    show("  Index on disk", [share], "x trace", 0.25)
    live_updates()


def perfetto() -> None:
    for spans in 1_000_000, 10_000_000:
        beside_perfetto(spans)
