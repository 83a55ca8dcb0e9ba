"""A debuginfod server on this machine, and a stripped program whose debug file only it has."""

import http.server
import os
import threading
from contextlib import contextmanager
from pathlib import Path

from harness import run

SOURCE = """#include <stdio.h>
#include <stdlib.h>
static void hidden(void) { puts(getenv("DEBUGINFOD_URLS")); }
int main(void) { hidden(); }
"""


@contextmanager
def debug_server():
    """Builds ./app. Gives the settings that name the server, and the paths that it is asked for."""
    Path("app.c").write_text(SOURCE)
    run("cc", "-g", "-finstrument-functions", "-Wl,--build-id", "app.c", "-o", "app")
    debug_file, asked = Path("app").read_bytes(), []
    run("strip", "app")

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.send_header("Content-Length", str(len(debug_file)))
            self.end_headers()
            self.wfile.write(debug_file)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield {
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
            "DEBUGINFOD_CACHE_PATH": os.path.abspath("cache"),
            "no_proxy": "127.0.0.1",
        }, asked
        server.shutdown()
