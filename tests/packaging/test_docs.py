"""The manual's links lead somewhere, and it lists every command."""

import re
from urllib.parse import unquote

import pytest
from harness import ROOT, wisp

PLACES = "*.md", "docs/**/*.md", "examples/**/*.md", "tests/**/*.md"
PAGES = sorted(page for place in PLACES for page in ROOT.glob(place))


def prose(page):
    return re.sub(r"^ *```.*?^ *```$", "", page.read_text("utf-8"), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them from headings. One that is taken gets a number."""
    found = set()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.M):
        text = re.sub(r"\]\(.*?\)", "", heading).strip().lower()
        anchor = first = re.sub(r"[^\w -]", "", text).replace(" ", "-")
        repeats = 0
        while anchor in found:
            repeats += 1
            anchor = f"{first}-{repeats}"
        found.add(anchor)
    return found


def resolves(page, link):
    path, _, anchor = unquote(link).partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or target.suffix != ".md" or anchor in anchors(target))


def broken_links(page):
    links = re.findall(r"\]\(([^)\s]+)", re.sub(r"`[^`]*`", "", prose(page)))
    return [link for link in links if not re.match(r"\w+:", link) and not resolves(page, link)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_relative_link_resolves(page):
    assert broken_links(page) == []


def test_a_broken_link_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The heap's `size`\n## Twice\n## Twice\n```sh\n# comment\n```\n"
        "[a](#the-heaps-size) [`b`](page.md#twice-1) [c](https://example.org) `[d](code)`\n"
        "[e](gone.md) [`f`](#twice-2) [g](page.md#comment)\n"
    )
    assert broken_links(page) == ["gone.md", "#twice-2", "page.md#comment"]


def test_every_command_is_listed():
    listed = re.findall(r"^\| \[`(\w+)`\]", prose(ROOT / "docs/reference/commands.md"), re.M)
    assert listed and listed == re.findall(r"^  (\w+) ", wisp("--help").stdout, re.M)
