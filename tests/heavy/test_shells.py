"""The man page as man shows it, and completion as typed into each shell."""

import os
import re
import subprocess
from functools import cache
from pathlib import Path

import pytest
from harness import ROOT, drain, open_terminal, run, wisp

# Each makes Escape-* put every match on the line.
STARTS = {
    "bash": (["bash", "--norc", "-i"], "source ../script"),
    "zsh": (
        ["zsh", "-f", "-i"],
        "autoload compinit; compinit -uD; source ../script; bindkey -e\n"
        "all() { _main_complete; compstate[insert]=all }; zle -C all complete-word all\n"
        "bindkey '\\e*' all",
    ),
}


@cache
def helps():
    names = re.findall(r"^  (\w+) ", wisp("--help").stdout, re.M)
    assert len(names) >= 14
    return {name: wisp(name, "--help").stdout for name in names}


def options_of(name):
    return set(re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", helps()[name], re.M))


def type_into(shell, lines):
    command, start = STARTS[shell]
    keys = [f"{line}\x1b*\x01echo >../{i} \n" for i, line in enumerate(lines)]
    ours, theirs = open_terminal(200)
    with subprocess.Popen(
        ["setsid", "-cw", *command],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env={"PATH": os.environ["PATH"], "TERM": "vt100", "HOME": os.path.abspath("..")},
    ):
        os.close(theirs)
        os.write(ours, f"{start}\n{''.join(keys)}exit\n".encode())
        assert not re.search("not found|invalid|error", screen := drain(ours)), screen
    found = [Path(f"../{i}").read_text().split() for i in range(len(lines))]
    return [set(words[line.count(" ") :]) for words, line in zip(found, lines)]


def ask_fish(lines):
    script = "source ../script; for line in $argv; complete -C $line; echo ==; end"
    result = run("fish", "-c", script, "--", *lines, env={"HOME": os.path.abspath("..")})
    assert result.stderr == ""
    answers = result.stdout.split("==\n")[:-1]
    return [{line.split("\t")[0] for line in answer.splitlines()} for answer in answers]


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completion(shell):
    Path("script").write_text(wisp("completion", shell).stdout)
    os.makedirs("here/traces")
    os.chdir("here")
    Path("trace.wisp").touch()
    files = {"trace.wisp", "traces"}
    expected = {
        "wisp ": {*helps(), "help"},
        "wisp rep": {"report"},
        "wisp help ann": {"annotate"},
        "wisp --ver": {"--version"},
        **{f"wisp {name} --": options_of(name) for name in helps()},
        "wisp report tr": files,
        "wisp report --top 5 --counters tr": files,
        "wisp report --sort tr": {"tr"},
        "wisp callers tree --bottom": {"--bottom"},
        "wisp export -o tr": files,
        "wisp export --output=trace.": {"--output=trace.wisp"},
        "wisp annotate --source-dir tr": {"traces"},
        "wisp diff trace.wisp tr": files,
        "wisp diff trace.wisp v": {"v"},
        "wisp diff trace.wisp --vs tr": files,
        "wisp sql query tr": files,
        "wisp heap --suppressions tr": files,
        "wisp pack tr": files,
        "wisp ctl pau": {"pause"},
        "wisp completion ": {"bash", "zsh", "fish"},
        "wisp record -o out sha256s": {"sha256sum"},
        "wisp record --only file:a.c --ri": {"--ring"},
        "wisp record cat tr": files,
    }
    lines = list(expected)
    answers = ask_fish(lines) if shell == "fish" else type_into(shell, lines)
    for line, answer in zip(lines, answers, strict=True):
        offered = {word.rstrip("/=") for word in answer} or {line.split()[-1]}
        assert offered == expected[line], line


@pytest.mark.parametrize("shells", [[], ["tcsh"], ["bash", "zsh"]])
def test_another_shell_is_refused(shells):
    assert "bash, zsh or fish" in wisp("completion", *shells, status=2).stderr


def test_the_man_page_has_all_of_the_help_and_every_variable():
    Path("wisp.1").write_text(wisp("manual").stdout)
    settings = {"MANWIDTH": "1000", "LC_ALL": "C.UTF-8"}
    shown = run("man", "--warnings=w", "-l", "wisp.1", env=settings)
    assert shown.stderr == ""
    text = " ".join(shown.stdout.split())
    for usage in helps().values():
        assert " ".join(usage.split()[1:]) in text
    variables = set(re.findall(r"^\| `(WISP_\w+)` \| ", settings_table(), re.M))
    assert variables == set(re.findall(r"WISP_\w+", text))
    assert "trace and profile" in run("lexgrog", "wisp.1").stdout


def settings_table():
    return (ROOT / "docs/reference/api.md").read_text().split("| Variable |")[1].split("\n\n")[0]
