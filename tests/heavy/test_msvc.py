"""The branches that Microsoft's compiler takes. Clang stands in for it, with its name hidden."""

import re

import pytest
import wine
from compiling import SOURCE as EVERY_NAME
from harness import BUILD, ROOT, counts, outline, run

PROGRAMS = ROOT / "tests" / "programs"
RECORDER = ROOT / "src" / "library" / "wisp.c"
LIBC = "errno math setjmp stdio stdlib string".split()
UNUSED = "fcntl pthread signal sys/mman sys/stat time unistd".split()
BACKEND = [f'-DWISP_BACKEND_HEADER="{PROGRAMS}/backends/tiny.h"', "-DWISP_KEEP_RECORDER"]
GNU_ONLY = re.compile(
    r"\b(__attribute(__)?|__builtin_\w+|__atomic_\w+|__sync_\w+|(__)?typeof(__)?|(__)?asm(__)?"
    r"|__extension__|__auto_type|__thread|__int128|__volatile__|_Pragma)\b"
    r"|\(\s*\{|\?\s*:|#\s*pragma\s+(GCC|clang|weak)"
)
# What the standard headers' macros become under Clang.
STANDARD = re.compile(r"__builtin_(va_\w+|offsetof)")


@pytest.fixture(scope="module")
def cl(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libc")
    (folder / "sys").mkdir()
    for name in [f"{name}.h" for name in LIBC + UNUSED] + ["string", "thread"]:
        (folder / name).write_text(f'#include "{PROGRAMS}/windows/msvc_libc.h"\n')

    def compile_with(language, *arguments, machine="x86_64", **options):
        standard = {"c": ["-std=c11"], "c++": ["-std=c++14", "-fno-exceptions"]}[language]
        command = ["clang", f"--target={machine}-pc-windows-msvc", "-U__clang__", "-ffreestanding"]
        command += ["-Wall", "-Wextra", "-Wpedantic", "-Wno-language-extension-token", "-Werror"]
        command += ["-Wno-unused-function", "-Wno-unused-variable", "-Wno-unused-parameter"]
        command += ["-I", BUILD, "-isystem", folder, "-x", language, *standard]
        return run(*command, *arguments, **options)

    return compile_with


def gnu_tokens(preprocessed):
    """Those in Wisp's own lines, and in what its macros expand to."""
    found, is_ours = [], False
    for line in preprocessed.splitlines():
        if marker := re.match(r'# \d+ "(.*)"', line):
            is_ours = marker[1].startswith((str(ROOT), str(BUILD)))
        elif is_ours:
            code = re.sub(r'"(\\.|[^"\\])*"', "0", STANDARD.sub("", line))
            found += [match[0] for match in GNU_ONLY.finditer(code)]
    return set(found)


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
@pytest.mark.parametrize("language", ["c", "c++"])
def test_the_recorder_compiles_with_no_gnu_extension(cl, language, machine):
    cl(language, "-c", RECORDER, "-o", "wisp.obj", machine=machine)
    # With -dD the macros' definitions are shown too.
    assert gnu_tokens(cl(language, "-E", "-dD", RECORDER, machine=machine).stdout) == set()


@pytest.mark.parametrize("mode", [[], ["-DWISP_DISABLE"], ["-DWISP_DLL"], BACKEND])
def test_every_macro_compiles_with_no_gnu_extension(cl, mode):
    cl("c++", "-fsyntax-only", *mode, EVERY_NAME)
    assert gnu_tokens(cl("c++", "-E", "-dD", *mode, EVERY_NAME).stdout) == set()


def test_the_back_end_for_tracy_has_no_gnu_extension(cl):
    tracy = ROOT / "build/tools/tracy/include/tracy"
    mode = [f'-DWISP_BACKEND_HEADER="{ROOT}/backends/tracy.h"', "-DTRACY_ENABLE", "-isystem", tracy]
    cl("c++", *mode, "-Wno-missing-field-initializers", "-c", EVERY_NAME, "-o", "program.obj")
    assert gnu_tokens(cl("c++", "-E", "-dD", *mode, EVERY_NAME).stdout) == set()


def test_the_search_finds_what_clang_itself_is_given(cl):
    found = gnu_tokens(cl("c", "-E", "-D__clang__", RECORDER).stdout)
    assert {"__attribute__", "__atomic_load_n", "__asm__", "#pragma GCC"} <= found


def test_clang_cl(cl):
    cl("c", "-D__clang__", "-c", RECORDER, "-o", "wisp.obj")
    cl("c", "-D__clang__", "-c", EVERY_NAME, "-o", "program.obj")
    link("program.exe", "program.obj", "wisp.obj")
    wine.run("program.exe")
    assert sum(counts().values()) == 27


def test_the_header_is_ascii():
    """Microsoft's compiler reads other bytes in the machine's code page."""
    assert (BUILD / "wisp.h").read_bytes().isascii()


def link(output, *inputs):
    stack_probe = "-Wl,--defsym,__chkstk=___chkstk_ms,-u,___chkstk_ms"
    run(*wine.GCC, stack_probe, "-Wl,--gc-sections", *inputs, "-o", output)


def test_a_c_recorder_in_a_dll_runs_under_a_cpp_program(cl):
    cl("c", "-DWISP_DLL", "-c", RECORDER, "-o", "wisp.obj")
    cl("c++", "-DWISP_DLL", "-O2", "-c", EVERY_NAME, "-o", "program.obj")
    link("wisp.dll", "-shared", "wisp.obj")
    link("program.exe", "program.obj", "wisp.dll")
    wine.run("program.exe")
    assert sum(counts().values()) == sum(counts("snapshot.wisp").values()) == 27


C_PROGRAM = """#include "wisp.h"
int main(void) {
    WISP_BEGINF("row %d", 1);
    WISP_COUNTER("ratio", 0.5);
    WISP_WRITE("datum", "key");
    SPAN;
    WISP_END();
    return 0;
}
"""


def test_a_cpp_recorder_starts_and_finishes_around_a_c_program(cl):
    cl("c++", "-c", RECORDER, "-o", "wisp.obj")
    cl("c", "-DSPAN=(void)0", "-c", "-", "-o", "program.obj", input=C_PROGRAM)
    link("program.exe", "program.obj", "wisp.obj")
    wine.run("program.exe", env={"WISP_OUT": "trace.wisp"})
    assert outline() == "row 1{ counter:ratio write:datum }"
    wine.run("program.exe", env={"WISP_OUT": "x.json"})
    assert '"row 1"' in open("x.json").read()


@pytest.mark.parametrize(
    "span, advice",
    [
        ('WISP_SCOPE("a")', "use WISP_BEGIN"),
        ('WISP_SCOPEF("%d", 1)', "use WISP_BEGIN"),
        ("WISP_FUNC()", "use WISP_BEGIN"),
        ('WISP_ASYNC_SCOPE(1, "a")', "use WISP_ASYNC_BEGIN"),
    ],
)
def test_a_scope_in_c_is_one_clear_error(cl, span, advice):
    result = cl("c", f"-DSPAN={span}", "-fsyntax-only", "-", input=C_PROGRAM, status=1)
    (error,) = [line for line in result.stderr.splitlines() if "error:" in line]
    assert advice in error
