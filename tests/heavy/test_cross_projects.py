"""Users' CMake projects for Windows and the Pico, which take Wisp in as a subdirectory."""

from pathlib import Path

import pytest
import wine
from foreign import configure
from harness import BUILD, ROOT, counts, outline, run

MINGW = ROOT / "cmake/toolchains/mingw.cmake"
NEWEST = ROOT / "build/tools/newest/bin"
BOARD = ROOT / "tests/programs/board"
CORTEX = "-mcpu=cortex-m0plus", "-mthumb"
RECORDING = {"WISP_OUT": "trace.wisp"}


def build_project(targets, *options):
    head = f"cmake_minimum_required(VERSION 3.21)\nproject(user C)\nadd_subdirectory({ROOT} wisp)\n"
    Path("CMakeLists.txt").write_text(head + targets)
    run("cmake", "-B", "out", *options)
    run("cmake", "--build", "out", timeout=500)


def clang_toolchain():
    """Clang compiles, and MinGW links."""
    Path("clang.cmake").write_text(
        f"""include({MINGW})
        set(CMAKE_C_COMPILER {NEWEST}/clang)
        set(CMAKE_C_COMPILER_TARGET x86_64-w64-mingw32)
        set(CMAKE_C_FLAGS_INIT --sysroot=/usr)
        link_directories({wine.LIBGCC})
        set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)"""
    )
    return "clang.cmake"


@pytest.mark.parametrize("toolchain", [lambda: MINGW, clang_toolchain], ids=["gcc", "clang"])
def test_two_dlls_and_their_program_all_link_wisp(toolchain):
    Path("dll.c").write_text('#include "wisp.h"\nvoid NAME(void) { WISP_FUNC(); }')
    Path("app.c").write_text(
        '#include "wisp.h"\nvoid one(void), two(void);\n'
        "int main(void) { WISP_FUNC(); one(); two(); }"
    )
    targets = """
        foreach(name one two)
          add_library(${name} SHARED dll.c)
          target_compile_definitions(${name} PRIVATE NAME=${name})
        endforeach()
        target_link_libraries(one PRIVATE wisp::wisp)
        target_link_libraries(two PRIVATE wisp::hooks)
        set_target_properties(two PROPERTIES LINK_FLAGS -Wl,-u,__cyg_profile_func_enter)
        foreach(kind wisp shared)
          add_executable(with_${kind} app.c)
          target_link_libraries(with_${kind} PRIVATE one two wisp::${kind})
        endforeach()"""
    build_project(targets, "--toolchain", toolchain())
    for kind in "wisp", "shared":
        wine.run(f"out/with_{kind}.exe", env={**RECORDING, "WINEPATH": "out/wisp"})
        assert outline() == "main{ one{ } two{ } }"


def test_the_tool_and_the_recorder_with_ucrt():
    specs = run(*wine.GCC, "-dumpspecs").stdout
    Path("ucrt.specs").write_text(specs.replace("-lmsvcrt", "-lucrt"))
    # Debian's library of threads was built for the older C library, and knows this by its name.
    old_name = "-Wl,-u,__intrinsic_setjmpex,--defsym,_setjmp=__intrinsic_setjmpex"
    flags = [f"-specs={Path.cwd()}/ucrt.specs", "-D_UCRT", "-D__MSVCRT_VERSION__=0xE00"]
    options = "-DCMAKE_UNITY_BUILD=ON", f"-DCMAKE_C_FLAGS=-Werror -g0 {' '.join(flags)}"
    configure("out", "--toolchain", MINGW, *options, f"-DCMAKE_EXE_LINKER_FLAGS={old_name}")
    run("cmake", "--build", "out", "--target", "wisp", timeout=500)
    sources = ROOT / "examples/hello.c", BUILD / "wisp.c"
    run(*wine.GCC, *flags, "-I", BUILD, *sources, "-o", "hello.exe")
    for program in "out/wisp.exe", "hello.exe":
        needs = run("x86_64-w64-mingw32-objdump", "-p", program).stdout
        assert "api-ms-win-crt" in needs and "msvcrt.dll" not in needs
    wine.run("out/wisp.exe", "record", "./hello.exe")
    assert counts() == {"hello": 1}
    assert "hello" in wine.run("out/wisp.exe", "report").stdout


def test_the_library_has_the_picos_two_cores():
    """The SDK names the system, and defines PICO_ON_DEVICE only for targets that link it."""
    Path("Platform").mkdir()
    Path("Platform/PICO.cmake").touch()
    options = [
        "-DCMAKE_SYSTEM_NAME=PICO",
        f"-DCMAKE_MODULE_PATH={Path.cwd()}",
        "-DCMAKE_C_COMPILER=arm-none-eabi-gcc",
        f"-DCMAKE_C_FLAGS={' '.join(CORTEX)} -Werror --specs=nosys.specs",
    ]
    targets = f"""
        add_executable(app {BOARD}/plain.c {BOARD}/start.c)
        target_compile_definitions(app PRIVATE PICO_ON_DEVICE=1)
        target_link_options(app PRIVATE -nostartfiles -T {BOARD}/rp2040.ld --specs=nano.specs)
        target_link_libraries(app PRIVATE wisp::wisp)"""
    build_project(targets, *options)
    assert "wispi_linked_on_two_cores" in run("arm-none-eabi-nm", "out/wisp/libwisp.a").stdout


@pytest.mark.parametrize("on_device, status", [(0, 0), (1, 1)])
def test_files_that_disagree_about_the_cores_do_not_link(on_device, status):
    compiler = "arm-none-eabi-gcc", *CORTEX, "-I", BUILD
    run(*compiler, "-c", ROOT / "src/library/wisp.c")
    sources = BOARD / "plain.c", BOARD / "start.c", "wisp.o", f"-DPICO_ON_DEVICE={on_device}"
    linking = "-nostartfiles", "--specs=nano.specs", "-T", BOARD / "rp2040.ld"
    said = run(*compiler, *sources, *linking, status=status).stderr
    assert ("on_two_cores" in said) == bool(status)
