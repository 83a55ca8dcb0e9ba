"""The protocol's real client finds a model in every answer, with the figures of `wisp report`."""

import json
import os
import subprocess
from subprocess import PIPE

from harness import BUILD, ROOT, counts, wisp, wisp_json
from trace_server import TraceServer, times


def test_the_client_reads_every_view_of_a_real_program():
    wisp("record", "--sample", BUILD / "examples" / "cholesky")
    wisp("record", "-o", "frames.wisp", BUILD / "examples" / "frames")
    tool = ROOT / "tests/tools/tsp-client.js"
    with TraceServer() as server, subprocess.Popen(
        ["node", tool, server.address], stdin=PIPE, stdout=PIPE, text=True
    ) as client:

        def call(*words):
            print(json.dumps(words), file=client.stdin, flush=True)
            answer = json.loads(client.stdout.readline())
            assert answer["status"] == 200 and answer["model"] is not None, words
            return answer["model"]

        def model(method, output, **parameters):
            return call(method, uuid, outputs[output], parameters)["model"]

        assert call("checkHealth") == {"status": "UP"}
        paths = "trace.wisp", "frames.wisp"
        for path in paths:
            trace = call("openTrace", {"name": path, "uri": os.path.abspath(path)})
            experiment = call("createExperiment", {"name": path, "traces": [trace["UUID"]]})
            uuid, whole = experiment["UUID"], times(0, experiment["end"], 1000)
            assert experiment["end"] == wisp_json("report", path)["duration_ns"]
            outputs = {output["name"]: output["id"] for output in call("experimentOutputs", uuid)}
            ids = [entry["id"] for entry in model("fetchTimeGraphTree", "Flame Chart")["entries"]]
            rows = model("fetchTimeGraphStates", "Flame Chart", requested_items=ids, **whole)[
                "rows"
            ]
            row, state = [
                (row, state) for row in rows for state in row["states"] if "style" in state
            ][-1]
            element = {
                "elementType": "STATE",
                "time": state["start"],
                "duration": state["end"] - state["start"],
            }
            tip = model(
                "fetchTimeGraphTooltip",
                "Flame Chart",
                requested_times=[state["start"]],
                requested_items=[row["entryId"]],
                requested_element=element,
            )
            assert tip["Name"] == state["label"]
            assert state["style"]["parentKey"] in model("fetchStyles", "Flame Chart")["styles"]
            arrows = wisp_json("sql", "select count(from_ns) n from flows", path)["rows"][0]["n"]
            assert len(model("fetchTimeGraphArrows", "Flame Chart", **whole)) == arrows
            assert "Marks" in model("fetchAnnotations", "Flame Chart", **whole)["annotations"]
            assert call("fetchMarkerSets", uuid)["model"] == []
            rows = model("fetchDataTree", "Statistics")["entries"]
            assert {row["labels"][0]: int(row["labels"][1]) for row in rows} == counts(path)
            for chart in {"Histogram", "Counters"} & set(outputs):
                ids = [entry["id"] for entry in model("fetchXYTree", chart)["entries"]]
                series = model("fetchXY", chart, requested_items=ids, **whole)["series"]
                assert chart == "Counters" or sum(series[0]["yValues"]) == experiment["nbEvents"]
                assert series and all(len(each["yValues"]) == 1000 for each in series)
            assert len(model("fetchTableColumns", "Events Table")) == 6
            table = model(
                "fetchTableLines", "Events Table", requested_table_index=0, requested_table_count=50
            )
            assert len(table["lines"]) == 50 and table["size"] == experiment["nbEvents"]
        assert len(call("fetchExperiments")) == len(call("fetchTraces")) == 2
