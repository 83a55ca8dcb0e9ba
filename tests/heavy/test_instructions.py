"""The fast paths grow no longer. The limits are today's counts with Debian 12's GCC at -O2, and a
little for the slow path, which a busy machine takes more often."""

import platform
import sys

import pytest
from harness import BUILD, ROOT, run

sys.path.append(str(ROOT / "bench"))
import instructions  # noqa: E402

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or run("cc", "-dumpversion").stdout.strip() != "12",
    reason="other compilers and processors have other counts",
)


def test_instructions_for_a_scope():
    assert 40 < instructions.of_scope(BUILD) < 87


def test_instructions_for_an_instrumented_call():
    assert 80 < instructions.of_call(BUILD) < 161


def test_code_for_a_site():
    assert 10 < instructions.bytes_of_site(BUILD) < 62
