"""Builds the recorder and the test programs for other kinds of Linux."""

import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

from cross import add_launcher
from harness import BUILD, ROOT, run, wisp
from instrumented import SOURCES

PROGRAMS = ROOT / "tests/programs"
PROBES = ROOT / "src/preload"
WARNINGS = ("-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Wformat=2", "-Werror")
FOLDER = tempfile.TemporaryDirectory(prefix="wisp-linux-")


class Target(NamedTuple):
    name: str
    compiler: tuple
    flags: tuple = ("-O2",)
    loader: tuple = ()
    emulator: tuple = ()

    def __str__(self):
        return self.name

    @property
    def folder(self):
        path = Path(FOLDER.name, self.name)
        (path / "built").mkdir(parents=True, exist_ok=True)
        return path

    @cache
    def compile(self, name, *words):
        output = self.folder / "built" / name
        run(*self.compiler, "-I", BUILD, "-pthread", *words, "-o", output, timeout=500)
        return output

    def compile_ours(self, source):
        """With no feature macro, as most users compile it."""
        return self.compile(f"{source.stem}.o", *self.flags, *WARNINGS, "-fPIC", "-c", source)

    def recorder(self):
        return self.compile_ours(ROOT / "src/library/wisp.c")

    def preload(self):
        sources = sorted(PROBES.glob("*.c"))
        flags = ["-D_GNU_SOURCE", "-I", ROOT / "src", "-fvisibility=hidden", "-Wl,-z,now"]
        return self.compile("preload.so", *WARNINGS, *flags, "-shared", "-fPIC", *sources)

    @cache
    def link(self, name, *words, emulator_options=()):
        """Returns what runs the program."""
        is_program = not {"-static", "-shared"} & {*words}
        binary = self.compile(name, *words, *self.loader * is_program)
        if self.emulator and "-shared" not in words:
            add_launcher(self.folder, name, *self.emulator, *emulator_options, binary)
        else:
            (self.folder / name).symlink_to(binary)
        return self.folder / name

    def program(self, name):
        source = PROGRAMS / f"{name}.c"
        words = [*self.flags, "-D_GNU_SOURCE", "-D_FILE_OFFSET_BITS=64", source]
        if "#define WISP_IMPLEMENTATION" not in source.read_text():
            words.append(self.recorder())
        if name.startswith("lib"):
            return self.link(f"{name}.so", *words, "-shared", "-fPIC", "-fvisibility=hidden")
        return self.link(name, *words)


X86_LIBRARIES = "/usr/i686-linux-gnu/lib"
X86_LOADER = (f"-Wl,--dynamic-linker={X86_LIBRARIES}/ld-linux.so.2,-rpath={X86_LIBRARIES}",)
QEMU = ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu")

ARM64 = Target("arm64", ("aarch64-linux-gnu-gcc",), emulator=QEMU)
I686 = Target("i686", ("i686-linux-gnu-gcc",), loader=X86_LOADER)
MUSL = Target("musl", ("musl-gcc",))
I686_CLANG = Target("i686-clang", ("clang", "--target=i686-linux-gnu"), ("-O0",), X86_LOADER)
I686_ALIGNED = I686._replace(
    name="i686-aligned", flags=("-O0", "-w", "-include", PROGRAMS / "aligned.h")
)


class TargetWay(NamedTuple):
    """What instrumented.Way is for this machine. Only the emulator can preload."""

    target: Target
    level: str
    hooks: str
    compiler: str = "cc"

    def __str__(self):
        return f"{self.target}{self.level}-{self.hooks}"

    def build(self, source, *flags):
        name = f"{Path(source).stem}{abs(hash((self, flags))) % 10**8}"
        words = [self.level, "-g", "-finstrument-functions", SOURCES / source, *flags]
        if self.hooks == "preloaded":
            options = ("-E", f"LD_PRELOAD={self.target.preload()}")
            return self.target.link(name, *words, self.target.recorder(), emulator_options=options)
        words += [self.target.compile_ours(ROOT / "src/library/hooks.c"), self.target.recorder()]
        return self.target.link(name, *words, *["-static"] * (self.hooks == "static"))

    def record(self, *command, options=()):
        if options:
            return wisp("record", "--no-preload", *options, *command).stdout
        return run(*command, env={"WISP_OUT": "trace.wisp"}).stdout
