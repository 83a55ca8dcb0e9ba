"""No public name goes away, and none comes in unlisted. CONTRIBUTING.md has the rules."""

import re
from collections import defaultdict
from pathlib import Path

import interface
import pytest
from harness import BUILD, ROOT, counts, run


def read_list():
    """By section, the pairs of a heading and a name."""
    sections = defaultdict(set)
    for line in (interface.FROZEN / "interface.txt").read_text().splitlines():
        if line.startswith("["):
            section = sections[line.strip("[]")]
        elif line and not line.startswith("#"):
            heading, names = line.split(": ", 1)
            section.update((heading, name) for name in names.split("; "))
    return sections


LISTED = read_list()


def faults(section):
    found = {(heading, name) for heading, names in interface.FINDERS[section]() for name in names}
    gone = [f"gone, which breaks users' programs: {h}: {n}" for h, n in LISTED[section] - found]
    new = [f"new, so add it to interface.txt: {h}: {n}" for h, n in found - LISTED[section]]
    return sorted(gone + new)


@pytest.mark.parametrize("section", sorted({*LISTED, *interface.FINDERS}))
def test_the_interface_is_as_listed(section):
    found = faults(section)
    assert LISTED[section] and not found, "\n".join(found)


@pytest.mark.parametrize(
    "old, new, listed",
    [
        ("#define WISP_NOTE(", "#define WISP_REMARK(", "macro: WISP_NOTE(...)"),
        ("wisp_thread_order(int64_t", "wisp_thread_order(int", "wisp_thread_order(int64_t)"),
        ("uint64_t ring;", "uint64_t first; uint64_t ring;", "12 uint64_t ring"),
        ("WISP_ERROR_MEMORY = 5", "WISP_ERROR_MEMORY = 6", "WISP_ERROR_MEMORY=5"),
    ],
)
def test_a_change_is_noticed(old, new, listed, monkeypatch, tmp_path):
    Path("wisp.h").write_text((BUILD / "wisp.h").read_text().replace(old, new))
    monkeypatch.setattr(interface, "BUILD", tmp_path)
    found = faults("header")
    assert found[0].startswith("gone") and found[0].endswith(listed)
    assert found[-1].startswith("new")


def test_a_program_uses_every_macro_and_function():
    source = ROOT / "tests" / "programs" / "every_name.c"
    listed = " ".join(name for head, name in LISTED["header"] if head in ("macro", "function"))
    called = r"\b((?:WISP|wisp)_\w+)\("
    assert set(re.findall(called, listed)) == set(re.findall(called, source.read_text()))
    run("cc", "-I", BUILD, source, BUILD / "libwisp.so", f"-Wl,-rpath,{BUILD}", "-o", "program")
    run("./program")
    assert counts()["scope"] == 1


@pytest.mark.parametrize("wanted, is_found", [("0.0", True), ("0.1", True), ("999", False)])
def test_find_package_takes_any_later_release(wanted, is_found):
    Path("ask.cmake").write_text(
        f'include("{BUILD}/wisp-config-version.cmake")\nmessage("${{PACKAGE_VERSION_COMPATIBLE}}")'
    )
    said = run("cmake", f"-DPACKAGE_FIND_VERSION={wanted}", "-P", "ask.cmake").stderr
    assert said.strip() == str(is_found).upper()
