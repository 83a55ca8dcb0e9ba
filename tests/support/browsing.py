"""The viewer's page in headless Chromium, worked by mouse and keys."""

import json
import shutil
import subprocess
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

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
    def __init__(self):
        driver = Path(__file__).parents[1] / "tools" / "drive.js"
        command = ["node", driver, shutil.which("chromium")]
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
