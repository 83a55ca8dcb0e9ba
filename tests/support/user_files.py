"""Other tools' files, which Wisp must leave alone, and the rights of a file."""

import gzip
import os

# What other tools write under the same names.
FOREIGN = {
    "x.json": b'{"traceEvents":[\n{"ph":"M","ts":0,"pid":1}\n]}\n',
    "x.json.gz": gzip.compress(b'{"traceEvents":[]}'),
    "x.tracecompass.json": b'{"traceEvents":[]}',
    "x.pftrace": b"\x0a\x02\x50\x01",
    "x.pb.gz": gzip.compress(b"\x32\x00\x32\x03cpu"),
    "x.callgrind": b"# callgrind format\nversion: 1\ncreator: callgrind-3.19.0\n",
    "x.folded": b"a 7\n",
    "x.svg": b'<?xml version="1.0" encoding="UTF-8"?>\n<svg width="100%"></svg>\n',
}


def mode(path):
    return os.stat(path).st_mode & 0o777
