"""Checks real fibers and coroutines, however they were built."""

from harness import BUILD, counts, run, wisp_json
from instrumented import SOURCES, Way, paths, short


def build_plain(way, source, *flags):
    cxx = {"cc": "c++", "clang": "clang++"}[way.compiler]
    command = [cxx if source.endswith(".cpp") else way.compiler, way.level, "-pthread", *flags]
    run(*command, "-I", BUILD, SOURCES / source, BUILD / "libwisp.a", "-o", "plain")
    return "./plain"


def check_real_fibers(way):
    way.record(build_plain(way, "fibers.c"))
    assert counts() == {"lap": 20}
    way.record(way.build("fibers.c"))
    found = counts()
    expected = dict(body=4, step=20, lap=20, leaf=40, jump=4, big=4, worker=6, resume=24)
    assert found == {**expected, "yield": 24}
    lap = {f"body/step{rest}": 5 for rest in ("", "/lap", "/lap/yield", "/lap/yield/")}
    once = {f"body{rest}": 1 for rest in ("", "/jump", "/big", "/yield")}
    assert paths("--thread", "f2") == {**lap, **once, "body/step/lap/leaf": 10}


def check_coroutines(way, calls):
    way.record((Way.build if calls else build_plain)(way, "coroutines.cpp", "-std=c++20"))
    found = {short(name): count for name, count in counts().items()}
    expected = dict(request=8, whole=8, lap=400)
    if calls:
        expected.update(leaf=400, thrower=400, big=400)
    assert {name: found.get(name) for name in expected} == expected
    assert wisp_json("report")["problems"] == []
