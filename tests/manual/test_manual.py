"""The manual against the code."""

import re
import shlex

import pytest

from support import reference
from support.shared import ROOT

PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "CONTRIBUTING.md",
    *sorted((ROOT / "docs").glob("*.md")),
]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def test_the_option_reference_is_what_the_commands_take():
    assert reference.PATH.read_text() == reference.text(), "run `python tests/support/reference.py`"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@each_page
def test_commands_that_are_shown_have_the_options_that_they_use(page):
    for command, rest in re.findall(
        r"(?:^|`|\$ |&& )fastcrawl ([a-z]+) ((?:'[^'`\n]*'|[^`\n&#])*)",
        page.read_text().replace("\\\n", ""),
        re.MULTILINE,
    ):
        if command in reference.COMMANDS:
            used = {
                word for word in shlex.split(rest.partition(" -- ")[0]) if re.fullmatch("--?[a-z-]+", word)
            }
            assert used <= reference.parser_of(command)._option_string_actions.keys(), rest
