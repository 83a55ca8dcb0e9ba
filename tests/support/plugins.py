"""Builds plug-ins that hold a recorder, and the programs that load them."""

from collections import Counter

from harness import BUILD, ROOT, events, run

SOURCES = ROOT / "tests/programs/toolchains"
RECORDING = {"WISP_OUT": "trace.wisp"}


def build_plugin(output, *words, compiler=("cc",)):
    run(*compiler, "-I", BUILD, "-shared", "-fPIC", SOURCES / "plugin.c", *words, "-o", output)


def build_host(output, *words, compiler=("cc",)):
    source = SOURCES / "plugin_host.c"
    run(*compiler, "-std=gnu11", source, *words, "-pthread", "-ldl", "-o", output)


def threads_that_work():
    """How many threads had each number of spans."""
    ends = [event for event in events("--name", "work") if event["kind"] == "end"]
    return Counter(Counter((event["pid"], event["tid"]) for event in ends).values())


def nested(plugins, around):
    """The outline of one round. `around` is the program's own span, if it has one."""
    inside = f"plugin{{ call 1{{ {nested(plugins - 1, around)} arg:key }} }}" if plugins else ""
    return " ".join((f"program{{ {inside} }}" if around else inside).split())
