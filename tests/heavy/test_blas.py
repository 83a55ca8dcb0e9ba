"""--blas on OpenBLAS, on the reference BLAS, and under NumPy."""

from glob import glob

import pytest
from harness import spans, wisp, wisp_json
from known_paths import build

REFERENCE = ":".join(glob("/usr/lib/*/blas") + glob("/usr/lib/*/lapack"))


@pytest.mark.parametrize("folders", ["", REFERENCE], ids=["OpenBLAS", "reference"])
def test_calls_have_their_sizes_and_flops(folders):
    program = build("cc", "blas.c", "-llapack", "-lblas")
    wisp("record", "-q", "--blas", program, env={"LD_LIBRARY_PATH": folders})
    assert {name: (row["count"], row["work"]["flop"]) for name, row in spans().items()} == {
        "dgemm": (1, 2 * 10 * 20 * 30),
        "sgemm": (1, 2 * 2 * 3 * 4),
        "dpotrf": (1, 60**3 // 3),
        "dtrsm": (1, 5 * 7 * 7),
        "sdot": (1, 100),
    }
    (call,) = wisp_json("report", "--slowest", 1, "--name", "dgemm")["slowest"]
    assert call["args"] == dict(m=10, n=20, k=30) and "FLOP/s" in wisp("report").stdout


def test_numpy_loads_its_blas_privately():
    script = """import numpy as n
a = n.arange(6.0).reshape(2, 3) * 1j
print((a @ a.T.copy()).sum(), n.linalg.solve(2 * n.eye(50), n.ones(50)).sum())"""
    printed = wisp("record", "-q", "--blas", "/usr/bin/python3", "-c", script).stdout
    assert printed.split() == ["(-83+0j)", "25.0"]
    assert spans()["zgemm"]["work"]["flop"] == 8 * 2 * 2 * 3 and "dgesv" in spans()
