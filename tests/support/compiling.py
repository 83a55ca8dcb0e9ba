"""Compiles a program that uses every name in the header, with strict warnings."""

from pathlib import Path

from harness import BUILD, ROOT, counts, run

SOURCE = ROOT / "tests" / "programs" / "every_name.c"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]


def compile_cleanly(compiler, standard, *arguments):
    language = "c++" if "++" in standard else "c"
    command = [compiler, f"-std={standard}", *STRICT, "-I", BUILD, "-x", language, SOURCE]
    assert run(*command, "-x", "none", *arguments).stderr == ""


def check_program(compiler, standard, *arguments):
    compile_cleanly(compiler, standard, *arguments, "-o", "program")
    run("./program")
    assert sum(counts().values()) == 27


def check_disabled(compiler, standard, *arguments):
    compile_cleanly(compiler, standard, "-DWISP_DISABLE", *arguments, "-c", "-o", "disabled.o")
    assert "wisp" not in run("nm", "disabled.o").stdout.lower()
    assert b"no values" not in Path("disabled.o").read_bytes()
