"""Starts `wisp tsp`, and asks it over plain HTTP. If TSP_SPEC names a copy of the protocol's
API.yaml, every answer is held against its schema there."""

import http.client
import json
import os
import re
import subprocess
from functools import cache
from urllib.parse import urlsplit

from harness import WISP


@cache
def specification():
    import yaml

    with open(os.environ["TSP_SPEC"]) as file:
        return yaml.safe_load(file)


def check_schema(method, path, status, body):
    import jsonschema

    spec = specification()
    fitting = [each for each in spec["paths"] if re.fullmatch(re.sub("{.*?}", "[^/]+", each), path)]
    operation = spec["paths"][min(fitting, key=lambda each: each.count("{"))][method.lower()]
    schema = operation["responses"][str(status)]["content"]["application/json"]["schema"]
    # As it is written, no style's value fits: it must be an object, and also a string or a number.
    spec["components"]["schemas"]["StyleValue"] = {"type": ["string", "number"]}
    jsonschema.Draft4Validator({**schema, "components": spec["components"]}).validate(body)


class TraceServer:
    def __init__(self, *folders, **options):
        command = [WISP, "tsp", "--port", "0", *folders]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)
        self.address = self.process.stdout.readline().strip()
        self.parts = urlsplit(self.address)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        is_running = self.process.poll() is None
        self.process.kill()
        self.process.communicate()
        assert is_running

    def send(self, method, path, body=None, **headers):
        connection = http.client.HTTPConnection(self.parts.hostname, self.parts.port, timeout=120)
        connection.request(method, self.parts.path + path, body, headers)
        answer = connection.getresponse()
        answer.body = answer.read()
        connection.close()
        assert answer.getheader("Content-Type") == "application/json"
        return answer

    def ask(self, method, path, status=200, **parameters):
        body = json.dumps({"parameters": parameters}) if method == "POST" else None
        answer = self.send(method, path, body)
        assert answer.status == status, answer.body
        found = json.loads(answer.body)
        if "TSP_SPEC" in os.environ and status == 200:
            check_schema(method, path, status, found)
        return found

    def open(self, *paths):
        traces = [self.ask("POST", "/traces", uri=os.path.abspath(path))["UUID"] for path in paths]
        self.experiment = self.ask("POST", "/experiments", name="run", traces=traces)
        self.outputs = f"/experiments/{self.experiment['UUID']}/outputs"
        return self.experiment

    def model(self, path, **parameters):
        answer = self.ask("POST", f"{self.outputs}/{path}", **parameters)
        assert answer["status"] == "COMPLETED"
        return answer["model"]


def times(start, end, count=None):
    return {
        "requested_timerange": {"start": start, "end": end, "nbTimes": count or end - start + 1}
    }
