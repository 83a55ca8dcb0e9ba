"""The ways to get Wisp, each used from outside the checkout to trace a program."""

import gzip
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from harness import BUILD, ROOT, counts, run, wisp

CONSUMER = ROOT / "tests/programs/consumer"
SPANS, CALLS = {"work": 3}, {"main": 1, "step": 3, "work": 3}


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    assert run("cpack", "-B", folder, cwd=BUILD).stderr.count("Warning") == 0
    (deb,), (tarball,) = folder.glob("*.deb"), folder.glob("*.tar.gz")
    return deb, tarball


@pytest.fixture(scope="module")
def prefixes(packages, tmp_path_factory):
    """Each is moved after it was unpacked."""
    deb, tarball = packages
    first, last = tmp_path_factory.mktemp("first"), tmp_path_factory.mktemp("moved")
    run("dpkg-deb", "-x", deb, first)
    run("tar", "-xf", tarball, "-C", first)
    run("cmake", "--install", BUILD, "--prefix", first / "installed")
    return {
        "deb": (first / "usr").rename(last / "usr"),
        "tarball": next(first.glob("wisp-*")).rename(last / "my tools"),
        "installed": (first / "installed").rename(last / "outils-é"),
    }


@pytest.fixture(params=["deb", "tarball", "installed"])
def prefix(prefixes, request):
    return prefixes[request.param]


def find(prefix, pattern):
    (path,) = prefix.rglob(pattern)
    return path


def configure(*options, **how):
    shutil.copytree(CONSUMER, "project", dirs_exist_ok=True)
    return run("cmake", "-S", "project", "-B", "out", *options, **how)


def traced(*command, env=None):
    run(*command, env={"WISP_OUT": "trace.wisp", **(env or {})})
    return counts()


def libraries_of(path):
    return set(re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", path).stdout))


def test_the_tool_finds_its_preload_library_even_through_a_link(prefix):
    run("cc", "-finstrument-functions", "-DWISP_DISABLE", "-I", BUILD, CONSUMER / "app.c")
    os.symlink(prefix / "bin/wisp", "wisp")
    assert run("./wisp", "record", "-q", "./a.out").stderr == ""
    assert counts() == {"main": 1, "step": 3}
    maps = run("./wisp", "record", "cat", "/proc/self/maps").stdout
    assert str(find(prefix, "libwisp-preload.so")) in maps


@pytest.mark.parametrize("prefix", ["deb", "tarball"], indirect=True)
def test_find_package(prefix):
    configure(f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "out", "--target", "spans", "shared", "calls", "record")
    assert counts("out/trace.wisp") == traced("out/spans") == traced("out/shared") == SPANS
    assert traced("out/calls") == CALLS
    assert libraries_of("out/shared") - libraries_of("out/spans") == {"libwisp.so.0.2"}


def test_the_back_ends_are_installed(prefixes):
    configure(f"-DCMAKE_PREFIX_PATH={prefixes['tarball']}")
    run("cmake", "--build", "out", "--target", "probes")
    assert "Provider: wisp" in run("readelf", "-n", "out/probes").stdout


def test_the_header_and_the_libraries_in_c_and_cpp(prefixes):
    unoptimised = ["-DCMAKE_C_FLAGS_RELEASE=", "-DCMAKE_CXX_FLAGS_RELEASE="]
    prefix = prefixes["installed"]
    said = run(ROOT / "tests/try-installed", prefix, prefix / "bin/wisp", *unoptimised).stdout
    assert said.count('\n"work",3,') == 6


def test_find_package_refuses_a_version_that_is_too_old(prefixes):
    Path("CMakeLists.txt").write_text("project(new NONE)\nfind_package(wisp 999 REQUIRED)")
    result = run("cmake", ".", f"-DCMAKE_PREFIX_PATH={prefixes['deb']}", status=1)
    assert "were considered but not accepted" in " ".join(result.stderr.split())


@pytest.mark.parametrize("way", ["deb", "tarball"])
def test_pkg_config(prefixes, way):
    folder = find(prefixes[way], "pkgconfig")

    def ask(*question):
        return shlex.split(run("pkg-config", *question, env={"PKG_CONFIG_PATH": folder}).stdout)

    def build(name, *flags):
        run("cc", CONSUMER / "app.c", *flags, *ask("--cflags", "--libs", name))
        return "./a.out"

    assert traced(build("wisp"), env={"LD_LIBRARY_PATH": folder.parent}) == SPANS
    assert traced(build("wisp", "-static")) == SPANS
    assert traced(build("wisp-hooks", "-finstrument-functions")) == CALLS
    assert ask("--modversion", "wisp") == wisp("--version").stdout.split()[1:2]
    assert Path(*ask("--variable=backendsdir", "wisp"), "tracy.h").exists()


@pytest.mark.parametrize(
    "library, others",
    [
        ("libwisp.so", set()),
        ("libwisp.a", set()),
        ("libwisp-hooks.a", {"__cyg_profile_func_enter", "__cyg_profile_func_exit"}),
    ],
)
def test_libraries_export_the_whole_api_and_only_our_names(prefixes, library, others):
    table = "-D" if library.endswith(".so") else "-g"
    names = set(
        run("nm", table, "-j", "--defined-only", find(prefixes["deb"], library)).stdout.split()
    )
    assert {name for name in names if not re.match("wispi?_", name)} == others
    header = run("cc", "-E", "-P", prefixes["deb"] / "include/wisp.h").stdout
    declared = set(re.findall(r"^ *__attribute__[^;{]*?\b(wisp_\w+)\([^;{]*\);", header, re.M))
    assert len(declared) > 40 and declared <= names


def test_nothing_names_the_place_where_it_was_built(prefix):
    for path in [*find(prefix, "pkgconfig").iterdir(), *prefix.rglob("*.cmake")]:
        assert not re.search(f"{re.escape(str(ROOT))}|/usr/local|first", path.read_text()), path
    for path in (prefix / "bin/wisp", find(prefix, "libwisp.so")):
        assert "PATH" not in run("readelf", "-d", path).stdout


def test_the_man_page_and_completion_are_where_they_are_looked_for(prefix):
    page = Path(run("man", "-w", "wisp", env={"MANPATH": prefix / "share/man"}).stdout.strip())
    read = gzip.decompress if prefix.name == "usr" else bytes
    assert read(page.read_bytes()).decode() == wisp("manual").stdout
    zsh_folder = "vendor-completions" if prefix.name == "usr" else "site-functions"
    for shell, path in [
        ("bash", "bash-completion/completions/wisp.bash"),
        ("zsh", f"zsh/{zsh_folder}/_wisp"),
        ("fish", "fish/vendor_completions.d/wisp.fish"),
    ]:
        assert (prefix / "share" / path).read_text() == wisp("completion", shell).stdout


def test_the_deb_depends_on_the_owner_of_each_library_that_it_loads(packages, prefixes):
    needed = libraries_of(prefixes["deb"] / "bin/wisp")
    paths = re.findall(r"(\S+) => (\S+)", run("ldd", prefixes["deb"] / "bin/wisp").stdout)
    patterns = ["*/" + "/".join(Path(path).parts[-2:]) for name, path in paths if name in needed]
    owners = {line.split(":")[0] for line in run("dpkg", "-S", *patterns).stdout.splitlines()}
    depends = run("dpkg-deb", "-f", packages[0], "Depends").stdout.split(",")
    assert {"libc6", "libdw1"} <= owners == {each.split()[0] for each in depends}


def test_fetch_content_builds_only_the_recorder():
    # The checkout may have no history, or changes that are not committed.
    git = ["git", f"--git-dir={Path.cwd()}/wisp.git", "-c", "user.name=t", "-c", "user.email=t@t"]
    alone = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    run(*git, "init", "-q", "--bare", "-b", "main", env=alone)
    wanted = [
        "CMakeLists.txt",
        "LICENSE",
        "backends",
        "cmake",
        "examples",
        "include",
        "src",
        "tests",
    ]
    run(*git, f"--work-tree={ROOT}", "add", *wanted, cwd=ROOT, env=alone)
    run(*git, f"--work-tree={ROOT}", "commit", "-qm", "All", cwd=ROOT, env=alone)

    result = configure(f"-DSOURCE={Path.cwd().as_uri()}/wisp.git", env={"CXX": "false", **alone})
    assert "Warning" not in result.stderr
    cache = Path("out/CMakeCache.txt").read_text()
    assert not re.search("CXX|NOTFOUND.*lib|lib(dw|elf|z)\\b|Threads", cache)
    assert "CMAKE_BUILD_TYPE:STRING=\n" in cache
    run("cmake", "--build", "out")
    assert sorted(path.name for path in Path("out").rglob("*.o")) == ["app.c.o", "wisp.c.o"]
    assert traced("out/spans") == SPANS

    run("cmake", "--build", "out", "--target", "shared", "calls", "probes")
    assert (traced("out/shared"), traced("out/calls")) == (SPANS, CALLS)
    run("cmake", "--install", "out", "--prefix", "theirs")
    assert not Path("theirs").exists()


def test_a_cross_build_says_how_to_get_the_man_page():
    def rules(*options):
        cross = ["-DCMAKE_SYSTEM_NAME=Linux", "-DWISP_BUILD_TESTS=OFF", *options]
        said = run("cmake", "-S", ROOT, "-B", "out", *cross).stderr
        return (
            "set WISP_NATIVE_TOOL" in said,
            "wisp.1" in Path("out/cmake_install.cmake").read_text(),
        )

    assert rules() == (True, False)
    assert rules(f"-DWISP_NATIVE_TOOL={BUILD}/wisp") == (False, True)
    run("cmake", "--build", "out", "--target", "wisp_help")
    assert Path("out/help/wisp.1").read_text() == wisp("manual").stdout
