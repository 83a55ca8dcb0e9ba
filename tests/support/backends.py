"""Builds programs whose spans go to other tracers."""

from compiling import STRICT
from harness import BUILD, ROOT, run

PROGRAMS = ROOT / "tests" / "programs" / "backends"
EVENTS = PROGRAMS / "events.c"
INCLUDES = ["-I", BUILD, "-I", PROGRAMS, "-I", ROOT / "backends"]
BESIDE = ["-DWISP_KEEP_RECORDER", BUILD / "libwisp.a"]
RECORD = {"WISP_OUT": "trace.wisp"}
EVERY_COMPILER = [("gcc", "c99"), ("g++", "c++20"), ("clang", "c17"), ("clang++", "c++11")]

PRINTED = """\
thread_name worker 0
info version|2.0
frame frame
frame_begin audio
begin spans|spans|io|spans
begin load %d %s|load 1 file|io|spans
arg_int size|2
arg_int offset|-3
arg_float ratio|1.5
arg_str path|/a
note %s %d %.1f%%|array 5 0.5%
work bytes|4
begin plain|plain|io|spans
begin %s|step|io|spans
end
end
begin lock|lock|io|spans
end
begin early|early|io|spans
end
end
end
frame_end audio
mark tick %d|tick 5
counter depth|6
async_begin 7|job %d|job 7
async_begin 8|get %s|get page
async_end 8
fiber_name 9|fiber 9
fiber_switch 9
fiber_switch 0
fiber_end 9
flow tile|write|10
flow tile|read|10
alloc pool|11|12
free pool|11
async_end 7
evaluated 26
"""


def build(backend, *arguments, compiler="cc", standard="c99", source=EVENTS):
    """Builds ./program, with no warning."""
    language = "c++" if "++" in standard else "c"
    header = [f'-DWISP_BACKEND_HEADER="{backend}"'] if backend else []
    command = [compiler, f"-std={standard}", *STRICT, *INCLUDES, *header, "-x", language, source]
    assert run(*command, "-x", "none", *arguments, "-o", "program").stderr == ""
