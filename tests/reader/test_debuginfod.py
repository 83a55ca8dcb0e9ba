"""Only --debuginfod lets a build id reach the network."""

import ctypes.util

import pytest
from debug_server import debug_server
from harness import counts, wisp

pytestmark = pytest.mark.skipif(
    not ctypes.util.find_library("debuginfod"), reason="libdw has no client to ask with"
)


@pytest.mark.parametrize("options", [[], ["--only", "hidden"], ["--heap"], ["--sample"]])
def test_recording_asks_nobody_and_the_program_keeps_the_variable(options):
    with debug_server() as (env, asked):
        result = wisp("record", *options, "sh", "-c", "./app; ./app", env=env)
        assert result.stdout.split() == [env["DEBUGINFOD_URLS"]] * 2 and asked == []


def test_recording_asks_if_told_to():
    with debug_server() as (env, asked):
        wisp("record", "--debuginfod", "./app", env=env)
        assert asked and "hidden" in counts()


@pytest.mark.parametrize("command", [["report"], ["export", "--to", "svg"], ["pack"]])
def test_reading_asks_only_if_told_to(command):
    with debug_server() as (env, asked):
        wisp("record", "./app", env=env)
        wisp(*command, env=env)
        assert asked == []
        wisp(*command, "--debuginfod", env=env)
        assert asked
