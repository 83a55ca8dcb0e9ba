"""The guide that needs a packaged server."""

import os
import re
import signal
from contextlib import suppress
from pathlib import Path

from guides import follow
from harness import ROOT
from patched import only_x86


@only_x86
def test_the_slow_request_compresses_a_large_file(monkeypatch):
    monkeypatch.setenv("PATH", str(ROOT / "build/tools/nginx/sbin"), prepend=os.pathsep)
    try:
        printed = follow("slow-request.md")
    except BaseException:
        with suppress(OSError):
            os.kill(int(Path("build/nginx.pid").read_text()), signal.SIGKILL)
        raise
    assert re.search(r"calls of ngx_http_process_request took .*: deflate", printed)
    assert re.search(r"longest_ms\n\S*export.csv .*\n\S*index.html ", printed)
