"""Starts `wisp view`, and asks it what the page would."""

import http.client
import json
import subprocess
import time
from collections import namedtuple
from urllib.parse import urlencode, urlsplit

from harness import WISP

Item = namedtuple("Item", "start end depth name flags value")


class Viewer:
    def __init__(self, *arguments, opens=False, **options):
        command = [WISP, "view", *["--no-open"] * (not opens), "--port", "0", *map(str, arguments)]
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
        )
        self.address = self.process.stdout.readline().strip()
        assert self.address, self.process.communicate()[1]
        self.parts = urlsplit(self.address)

    def __enter__(self):
        self.wait_until(lambda status: status["ready"])
        return self

    def __exit__(self, *_):
        is_running = self.process.poll() is None
        self.process.kill()
        self.complaints = self.process.communicate()[1]
        assert is_running, self.complaints

    def get(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection(self.parts.hostname, self.parts.port, timeout=120)
        connection.request(method, path, headers=headers)
        answer = connection.getresponse()
        answer.body = answer.read()
        connection.close()
        return answer

    def ask(self, route, status=200, **parameters):
        answer = self.get(f"{self.parts.path}api/{route}?{urlencode(parameters)}")
        assert status is None or answer.status == status, answer.body
        return json.loads(answer.body)

    def wait_until(self, condition):
        for _ in range(6000):
            if condition(status := self.ask("status")):
                return status
            time.sleep(0.01)
        raise AssertionError(status)

    def rows(self, kind):
        """Each with its track's name as "thread"."""
        outline = self.ask("trace")
        names = {track["id"]: track["name"] for track in outline["tracks"]}
        rows = [row for row in outline["rows"] if row["kind"] == kind]
        return [{**row, "thread": names.get(row["track"])} for row in rows]

    def items(self, row, first, last, level, depths=""):
        answer = self.ask(
            "items", rows=f"{row['id']}{depths}", to=last, level=level, **{"from": first}
        )
        numbers, labels = answer["rows"][0]["items"], answer["labels"]
        return [
            Item(first + at, first + at + duration, depth, labels[label]["name"], flags, value)
            for at, duration, depth, label, flags, value in zip(*[iter(numbers)] * 6)
        ]

    def all_items(self, row):
        """Of a trace that is short enough for a cell to be a nanosecond."""
        return self.items(row, 0, row["to_ns"], 0)
