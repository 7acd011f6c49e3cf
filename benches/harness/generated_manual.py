"""A manual of any size, whose pages are new mixtures of the sentences of Debian's manuals.

The real manuals are read as one long text. Each generated page has a place in it, and draws its headings,
sentences and code from around that place. So words and phrases are as frequent as in the real manuals, and a
page has a topic. No two pages are copies, but a sentence recurs on many, and the vocabulary does not grow
with the number of pages, as a real site's would.
"""

import bisect
import html
import random
import re
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from harness.manuals import SENTENCE
from harness.questions import MANUALS

_SOURCES = {
    "python": ["*/*.html"],
    "postgresql": ["*.html"],
    "apache": ["en/**/*.html"],
    "sqlite": ["*.html"],
    "git": ["*.html"],
    "reference": ["ch*.zh-cn.html", "ch*.ja.html"],
}
_LONGEST_PIECE = 500
_PAGE_SPREAD, _SECTION_SPREAD = 1500, 100
"""A section lies within so many pieces of its page's place, and a sentence of its section's."""
_SMALLEST, _LARGEST = 8000, 11_500
"""Sections are added to a page until it has a number of bytes between these."""
_CHILDREN, _MENU, _PAGES_IN_A_FOLDER = 8, 15, 1000
_SECTIONS_LINKED_TO = 2
"""Links lead to the first so many sections of a page."""


class GeneratedManual:
    """Page 0 is index.html. Each page lists its children in a tree, so a crawl from there finds all."""

    def __init__(self, pages: int) -> None:
        self._pieces: list[str] = []
        """The sentences, definition terms and blocks of code, in HTML."""
        self._headings: list[str] = []
        self._heading_places: list[int] = []
        for name, patterns in _SOURCES.items():
            MANUALS[name].require()
            for path in sorted(path for pattern in patterns for path in MANUALS[name].root.glob(pattern)):
                self._read(path)
        self._pages, self._chance = pages, random.Random(0)
        self._places = [number * len(self._pieces) // pages for number in range(pages)]
        self._titles = [
            f"{self._heading_at(place)}: {self._heading_at(self._near(place, _PAGE_SPREAD))}"
            for place in self._places
        ]
        self._first_sections = [
            [self._near(place, _PAGE_SPREAD) for _ in range(_SECTIONS_LINKED_TO)] for place in self._places
        ]
        self._menu = self._list(range(0, pages, max(1, pages // _MENU)))

    def write(self, root: Path) -> None:
        for number in range(self._pages):
            path = root / self._path(number)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(self._page(number), "utf-8")

    def _read(self, path: Path) -> None:
        for node in LexborHTMLParser(path.read_text("utf-8", "replace")).css("h1, h2, h3, h4, p, dt, pre"):
            text = html.escape(node.text().strip("¶ \n"), quote=False)
            line = " ".join(text.split())
            if not line:
                continue
            if node.tag == "p":
                pieces = [sentence.strip() for sentence in SENTENCE.findall(line)]
            elif node.tag == "dt":
                pieces = [f"<code>{line}</code>"]
            elif node.tag == "pre":
                pieces = [f"<pre>{text}</pre>"]
            else:
                self._headings.append(re.sub(r"^[A-Z]?[\d.]+ ", "", line))
                self._heading_places.append(len(self._pieces))
                continue
            self._pieces += [piece for piece in pieces if len(piece) <= _LONGEST_PIECE]

    def _near(self, place: int, spread: int) -> int:
        return (place + self._chance.randint(-spread, spread)) % len(self._pieces)

    def _heading_at(self, place: int) -> str:
        return self._headings[bisect.bisect(self._heading_places, place) - 1]

    def _path(self, number: int) -> str:
        return f"part-{number // _PAGES_IN_A_FOLDER}/page-{number}.html" if number else "index.html"

    def _link(self, number: int) -> str:
        return f'<a href="/{self._path(number)}">{self._titles[number]}</a>'

    def _list(self, numbers: range) -> str:
        items = "".join(f"<li>{self._link(number)}</li>" for number in numbers if 0 <= number < self._pages)
        return f"<ul>{items}</ul>" if items else ""

    def _reference(self, number: int) -> str:
        """Makes a link to a page or a section: mostly a nearby one, and otherwise a popular one."""
        if self._chance.random() < 0.7:
            target = (number + self._chance.randint(-100, 100)) % self._pages
        else:
            # Popularity follows Zipf's law. The prime scatters the popular pages over the topics.
            target = int(self._pages ** self._chance.random()) * 7919 % self._pages
        if self._chance.random() < 0.5:
            return self._link(target)
        section = self._chance.randrange(_SECTIONS_LINKED_TO)
        heading = self._heading_at(self._first_sections[target][section])
        return f'<a href="/{self._path(target)}#section-{section}">{heading}</a>'

    def _section(self, number: int, index: int) -> str:
        if index < _SECTIONS_LINKED_TO:
            place = self._first_sections[number][index]
        else:
            place = self._near(self._places[number], _PAGE_SPREAD)
        blocks = []
        for _ in range(self._chance.randint(1, 4)):
            pieces = [self._pieces[self._near(place, _SECTION_SPREAD)] for _ in range(4)]
            sentences = [piece for piece in pieces if not piece.startswith("<pre>")]
            if self._chance.random() < 0.5:
                sentences.append(self._reference(number))
            blocks += [
                f"<p>{' '.join(sentences)}</p>",
                *(each for each in pieces if each.startswith("<pre>")),
            ]
        return f'<section id="section-{index}"><h2>{self._heading_at(place)}</h2>{"".join(blocks)}</section>'

    def _page(self, number: int) -> str:
        title, first_child = self._titles[number], number * _CHILDREN + 1
        top = (
            f'<!DOCTYPE html><html><head><meta charset="utf-8"><title>{title} | The Manual</title></head>'
            f"<body><header><nav>{self._menu}</nav></header><main><h1>{title}</h1>"
        )
        bottom = (
            f"{self._list(range(first_child, first_child + _CHILDREN))}</main>"
            f"<nav>{self._list(range(number - 1, number + 2, 2))}</nav>"
            "<footer>The Manual is made of the sentences of other manuals.</footer></body></html>"
        )
        room = self._chance.randint(_SMALLEST, _LARGEST) - len((top + bottom).encode())
        sections: list[str] = []
        while room > 0 or len(sections) < _SECTIONS_LINKED_TO:
            sections.append(self._section(number, len(sections)))
            room -= len(sections[-1].encode())
        return top + "".join(sections) + bottom
