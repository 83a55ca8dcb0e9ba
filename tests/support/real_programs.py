"""Packaged programs, each with a small job whose output is always the same.

Each job keeps a processor busy for long enough that it must be sampled."""

import signal
import socket
from collections import namedtuple

from running import wait_until

# `command` is split as a shell would, and runs in a folder that has `files`. "../" has what
# test_real_programs.py provides.
# `worker` is the program that must be seen to allocate, and None if no library can get into it.
# `module` is part of the name of a module that must be in the samples.
# `waits` are kinds of wait that happen in every run.
# `client` talks to a server and ends it. What it returns is compared too.
Program = namedtuple(
    "Program", "command worker module waits files status client", defaults=((), {}, 0, None)
)


def connect(server):
    line = socket.socket(socket.AF_UNIX)
    line.settimeout(60)
    wait_until(lambda: not line.connect_ex("socket") or server.poll() is not None)
    return line


def exchange(server, request):
    with connect(server) as line, line.makefile("rb") as answer:
        line.sendall(request)
        return answer.read()


def use_redis(server):
    script = "local n = 0 for i = 1, 8000000 do n = n + i % 7 end return n"
    orders = ["SET a 1", "INCR a", "RPUSH b x y", f'EVAL "{script}" 0', "FLUSHALL ASYNC", "QUIT"]
    answer = exchange(server, "".join(order + "\r\n" for order in orders).encode())
    assert answer.startswith(b"+OK\r\n:2\r\n:2\r\n:2399")
    server.send_signal(signal.SIGTERM)
    return answer


def use_nginx(server):
    request = b"GET /numbers HTTP/1.0\r\nAccept-Encoding: gzip\r\n\r\n"
    answers = [exchange(server, request).split(b"\r\n\r\n", 1) for _ in range(3)]
    assert all(b"Content-Encoding: gzip" in head for head, _ in answers)
    server.send_signal(signal.SIGQUIT)
    return [body for _, body in answers]


NGINX = """
daemon off; worker_processes 2; pid pid; error_log stderr;
events {}
http {
    access_log off;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t;
    uwsgi_temp_path t; scgi_temp_path t;
    gzip on; gzip_types *; gzip_comp_level 9; gzip_http_version 1.0;
    server { listen unix:socket; root ..; }
}
"""

SCRIPT = """
trap 'echo caught' USR1
kill -USR1 $$
for ((i = 0; i < 20000; i++)); do ((sum += i % 7)); done
echo "$sum $(head -n 3 ../numbers | sort -r | tr '\\n' ' ')"
(exit 4) & wait $!
echo "child $?" >&2
exit 3
"""

MAKEFILE = """
all: a b
\t@cat $^
a b:
\t@gzip -9 < ../numbers | cksum > $@
"""

NUMPY = """
import sqlite3, threading, numpy
numbers = numpy.arange(400000) * 7919 % 10007
threads = [threading.Thread(target=lambda: [numpy.sort(numbers) for _ in range(3)]) for _ in "ab"]
for thread in threads: thread.start()
for thread in threads: thread.join()
print(numpy.linalg.matrix_rank(numpy.eye(50)), numbers.sum())
print(sqlite3.connect(":memory:").execute("select 6 * 7").fetchall())
"""

PERL = """
use List::Util 'sum'; use POSIX;
my %seen; $seen{$_ * 7919 % 10007}++ for 1 .. 500000;
my $child = fork or POSIX::_exit(5);
waitpid $child, 0;
print sum(keys %seen), ' ', $? >> 8, "\\n";
"""

NODE = """
let n = 0;
for (let i = 0; i < 2e7; i++) n = (n + i) % 10007;
require('crypto').pbkdf2('a', 'b', 20000, 8, 'sha256', (_, key) => console.log(n, key));
"""

QUERY = """
create table t as with recursive n(i) as (select 1 union all select i + 1 from n where i < 100000)
select i, i * 7919 % 10007 as k from n;
create index by_k on t(k);
select count(distinct k), sum(i) from t;
"""

GIT = """
git init -q . && cp ../numbers . && git add numbers
git -c user.name=A -c user.email=a@localhost commit -qm first
git -c pack.threads=2 -c pack.compression=9 repack -adFq && git fsck && git rev-parse HEAD:
"""

LOADING = """
import ctypes
ctypes.CDLL("../plugin.so")
print(sum(n * n % 7 for n in range(1000000)))
"""

CMAKE = """
set(sum 0)
foreach(i RANGE 8000)
  math(EXPR sum "${sum} + ${i} % 7")
endforeach()
execute_process(COMMAND echo ${sum})
"""

FUNCTIONS = "".join(
    f"int f{i}(int n) {{ int s = 0; while (n--) s += n % {i + 3}; return s; }}\n" for i in range(25)
)
SOURCE = {"a.c": FUNCTIONS + "int main(void) { return f7(5); }\n"}
GO = {"a.go": "package a\n" + "var a=1+2\n" * 80000}
PAGE = {"a.1": ".TH A 1\n.SH NAME\na \\- b\n" + ".PP\nSome words to fill a line with.\n" * 15000}
SANDBOX = "bwrap --unshare-all --die-with-parent --new-session --ro-bind / / --bind .. {top}"

PROGRAMS = {
    "bash": Program("bash script", "bash", "bash", files={"script": SCRIPT}, status=3),
    "gcc": Program("gcc -O2 -S -o - a.c", "cc1", "cc1", files=SOURCE),
    "clang and a plug-in": Program(
        "clang -fplugin=../plugin.so -O2 -S -o - a.c", "clang", "libLLVM", ["join"], SOURCE
    ),
    "redis": Program(
        "../redis/bin/redis-server --port 0 --unixsocket socket --save '' --logfile log",
        "redis-server",
        "redis-server",
        ["condition"],
        client=use_redis,
    ),
    "nginx": Program(
        "../nginx/sbin/nginx -p . -e stderr -c conf",
        "nginx",
        "libz",
        files={"conf": NGINX},
        client=use_nginx,
    ),
    "bwrap": Program(SANDBOX + " sh -c 'gzip -9 < ../numbers | sort | cksum'", "sort", "gzip"),
    "man": Program("man -l a.1", "man", "troff", files=PAGE),
    "python": Program(
        "/usr/bin/python3 a.py", "python3", "_multiarray", ["thread start"], {"a.py": NUMPY}
    ),
    "python and a plug-in": Program(
        "/usr/bin/python3 a.py", "python3", "python3", ["join"], {"a.py": LOADING}
    ),
    "perl": Program("perl a.pl", "perl", "perl", files={"a.pl": PERL}),
    "node": Program("node a.js", "node", "node", ["condition"], {"a.js": NODE}),
    "make": Program("make -j2", "make", "gzip", files={"Makefile": MAKEFILE}),
    "cmake": Program("cmake -P a.cmake", "cmake", "cmake", files={"a.cmake": CMAKE}),
    "git": Program("sh -e script", "git", "libz", files={"script": GIT}),
    "sqlite3": Program("sqlite3 db '.read a.sql'", "sqlite3", "libsqlite3", files={"a.sql": QUERY}),
    "xz": Program("xz -T2 -4 --block-size=200k -c ../numbers", "xz", "liblzma", ["condition"]),
    "gdb": Program(
        "gdb -nx --readnever -batch -ex 'python print(sum(range(3000000)))' -ex run --args false",
        "gdb",
        "libpython",
    ),
    "zsh": Program("zsh -fc 'repeat 400000 ((n += 3)); echo $n | cat'", "zsh", "zsh"),
    "gofmt": Program("gofmt a.go", None, "gofmt", files=GO),
}

LUA = """
local co = coroutine.wrap(function() for i = 1, 1e5 do coroutine.yield(i) end end)
local n = 0
for i = 1, 1e5 do n = n + co() + (pcall(error, i) and 1 or 2) end
print(n, ("a b"):gsub("%w", string.upper))
"""

# These are only run with every function patched.
PATCHED_PROGRAMS = {
    name: Program(command, name, name, files={"a.lua": LUA, **SOURCE})
    for name, command in {
        "lua": "lua5.4 a.lua",
        "jq": "jq -s 'group_by(. % 7) | map(add)' ../numbers",
        "gawk": "gawk '{ n[$1 % 97]++ } END { for (i = 0; i < 97; i++) print n[i] }' ../numbers",
        "sed": r"sed -nE '/^9.?9$/s/(.)(.)/\2\1/p' ../numbers",
        "grep": r"grep -cP '^(\d)\1' ../numbers",
        "sort": "sort -nu --parallel=2 ../numbers",
        "bc": "sh -c 'echo \"scale = 300; 4 * a(1)\" | bc -l'",
        "openssl": "openssl enc -aes-256-cbc -pbkdf2 -nosalt -k a -in ../numbers",
        "zstd": "zstd -T2 -12 -c ../numbers",
        "objdump": "objdump -d /usr/bin/true",
        "fish": "fish -N -c 'for i in (seq 300); math $i ^ 2; end'",
        "busybox": "busybox sh -c 'busybox awk \"{ n += \\$1 } END { print n }\" ../numbers'",
        "lld": "sh -c 'cc -c a.c && ld.lld -r a.o -o b.o && cksum b.o'",
        "tar": "tar -cz --mtime=@0 --numeric-owner -C .. numbers",
    }.items()
}
