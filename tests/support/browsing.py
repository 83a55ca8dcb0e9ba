"""The viewer's page in a headless browser, worked by mouse and keys."""

import json
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from harness import program, wisp
from scripted import in_turn, play

MS = 10**6
SPAN_STEP = 18

# Some frames in a row in which nothing is waiting for the server.
SETTLE = """(async () => {
  const isBusy = () => document.querySelector('[aria-busy=true]') ||
    /Opening|Indexing/.test(document.querySelector('#notice:not([hidden])')?.innerText ?? '');
  for (let calm = 0, end = Date.now() + 100000; calm < 3; calm = isBusy() ? 0 : calm + 1) {
    await new Promise(requestAnimationFrame);
    if (Date.now() > end) throw new Error('the page stays busy');
  }
})()"""


class Page:
    def __init__(self, browser="chromium"):
        self.is_firefox = "firefox" in browser
        driver = Path(__file__).parents[1] / "tools" / "drive.js"
        command = ["node", driver, shutil.which(browser)]
        self.driver = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def close(self):
        self.driver.communicate()

    def call(self, *words):
        print(json.dumps(words), file=self.driver.stdin, flush=True)
        answer = json.loads(self.driver.stdout.readline())
        assert "error" not in answer, answer["error"]
        return answer.get("value")

    def do(self, *words):
        self.call(*words)
        self.call("evaluate", SETTLE)

    def open(self, address, width=1208, height=800, **options):
        self.do("open", address, {"viewport": {"width": width, "height": height}, **options})

    def press(self, *keys):
        for key in keys:
            self.do("keyboard.press", key)

    def drag(self, start, end):
        self.call("mouse.move", *start)
        self.call("mouse.down")
        self.call("mouse.move", *end, {"steps": 3})
        self.do("mouse.up")

    def text(self, selector):
        return self.call("innerText", selector)

    def each(self, selector, expression="e.innerText"):
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.call("evaluate", f"{found}.map((e) => {expression})")

    def box(self, selector):
        return self.each(selector, "e.getBoundingClientRect().toJSON()")[0]

    def kept(self, key):
        """The numbers that the address holds under a key, once it is up to date."""
        self.call("evaluate", "new Promise((resolve) => setTimeout(resolve, 360))")
        address = urlsplit(self.call("evaluate", "location.href"))
        parts = parse_qs(address.fragment).get(key, [""])[0].split("_")
        return [float(part) for part in parts if part]


def play_steps():
    """Ten steps of 1 ms that begin every 10 ms. The seventh takes 9 ms, in `slow`."""
    lines = ["0 name first", "0 begin outer"]
    for i in range(10):
        at = i * 10 * MS
        lines += [f"{at} frame", f"{at} begin step", f"{at} int number {i}"]
        lines += in_turn("slow", [8 * MS] if i == 6 else [], at)
        lines += [f"{at + (9 if i == 6 else 1) * MS} end"]
    play([*lines, f"{100 * MS} frame", f"{100 * MS} end"])


def lane(name):
    return f'.name[title^="{name} "]'


def point(page, name, ns, depth, view=(0, 101 * MS)):
    """Where a time and a depth of a lane are."""
    canvas, (first, last) = page.box("#timeline"), view
    x = canvas["left"] + (ns - first) / (last - first) * canvas["width"]
    return x, page.box(lane(name))["top"] + 2 + (depth + 0.5) * SPAN_STEP


def colour_at(page, x, y):
    canvas, scale = page.box("#timeline"), "devicePixelRatio"
    place = f"{x - canvas['left']} * {scale}, {y - canvas['top']} * {scale}"
    return page.each("#timeline", f"[...e.getContext('2d').getImageData({place}, 1, 1).data]")[0]


def rows(page):
    return page.each("#content tbody tr", "[...e.cells].map((cell) => cell.innerText)")


@contextmanager
def running_script():
    """Gives a function that records more lines, in a live trace with a span from 0 to 5 ns."""
    command = [program("tool_script"), "trace.wisp"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0) as script:

        def record(*lines):
            script.stdin.write("".join(f"{line}\n" for line in lines).encode())

        record.end = script.stdin.close
        record("0 name first", "0 begin a", "5 end")
        while "a" not in wisp("events", status=None).stdout.split():
            time.sleep(0.01)
        yield record
