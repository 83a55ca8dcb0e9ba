"""scripts/install-packages, on a PATH that holds only mocks."""

import os
import shutil
from pathlib import Path

import pytest
from harness import ROOT, run


def mock(name, body=""):
    path = Path("bin", name)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture(autouse=True)
def machine(clean_place):
    """A user's machine with a compiler and Python, but no CMake, zstd or pytest."""
    os.mkdir("bin")
    for name in ("dirname", "env", "grep"):
        os.symlink(shutil.which(name), f"bin/{name}")
    for name in ("cc", "c++", "python3"):
        mock(name)
    mock("id", "echo 1000")
    mock("sudo", 'echo sudo >>"$LOG"; "$@"')
    mock("apt-get", 'echo "apt-get $*" >>"$LOG"')
    Path("log").touch()


def install(*groups, answer="", status=0, **env):
    """What it said, and what it ran."""
    result = run(
        ROOT / "scripts/install-packages",
        *groups,
        input=answer,
        status=status,
        env={"PATH": os.path.abspath("bin"), "LOG": os.path.abspath("log"), **env},
    )
    return result.stdout + result.stderr, Path("log").read_text()


def test_it_says_what_it_installs_and_asks_before_sudo():
    said, ran = install("build", "test", answer="y\n")
    assert "installing with apt: cmake zstd python3-pytest" in said and "[y/N]" in said
    assert ran.startswith("sudo") and ran.endswith(" cmake zstd python3-pytest\n")


@pytest.mark.parametrize("answer", ["no\n", "\n", ""])
def test_nothing_is_installed_without_a_yes(answer):
    said, ran = install("build", answer=answer, status=1)
    assert "nothing was installed" in said and ran == ""


def test_a_yes_can_be_given_beforehand():
    said, ran = install("build", WISP_YES="1")
    assert "[y/N]" not in said and ran.startswith("sudo") and ran.endswith(" cmake\n")


def test_root_needs_no_sudo():
    mock("id", "echo 0")
    ran = install("build")[1]
    assert "sudo" not in ran and ran.endswith(" cmake\n")


def test_a_missing_header_is_noticed():
    mock("cc", "! grep -q zlib.h")
    assert install("build", answer="y\n")[1].endswith(" cmake zlib1g-dev\n")


def test_nothing_missing_is_nothing_said():
    mock("cmake")
    assert install("build") == ("", "")


def test_homebrew_needs_no_sudo():
    os.remove("bin/apt-get")
    mock("brew", 'echo "brew $*" >>"$LOG"')
    said, ran = install("build", "test")
    assert "cmake zstd pytest" in said and ran == "brew install cmake zstd pytest\n"


def test_without_a_package_manager_it_names_the_packages():
    os.remove("bin/apt-get")
    assert "please install: cmake" in install("build", status=1)[0]


def test_a_failed_installation_is_a_failure():
    mock("apt-get", "exit 100")
    install("build", answer="y\n", status=100)
