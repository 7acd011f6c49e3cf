"""Chooses the few words of a chunk that show why it was found."""

import re

from fastcrawl import _core
from fastcrawl._search.query import Terms

MAX_CHARS = 240
_MAX_PART_CHARS = 120
_MARKUP = re.compile(
    r"""^[ >]*(?P<fence>```+).*\n(?P<block>(?s:.*?))^[ >]*(?P=fence)$
    | (?P<ticks>`+)(?P<code>.+?)(?P=ticks)
    | \\(?P<escaped>[^\w\s]|_)
    | ^(?:[|: -]+|\#+\ .*)$  # The rule of a table, or a heading.
    | ^\ *[>-]\  | \*""",
    re.MULTILINE | re.VERBOSE,
)
_PART = re.compile(
    rf".{{1,{_MAX_PART_CHARS}}}?(?:[.!?] |[。！？]|$)|.{{1,{_MAX_PART_CHARS}}} |.{{1,{_MAX_PART_CHARS}}}"
)
"""A sentence, or a piece of a long one."""


def snippet_of(markdown: str, terms: Terms) -> str:
    """Gives the sentences in a row that hold most of the query, as plain text. Headings are left out."""
    text = " ".join(_MARKUP.sub(r"\g<block>\g<code>\g<escaped>", markdown).split()) or " ".join(
        markdown.split()
    ).lstrip("# ")
    parts = _PART.findall(text)
    found = [terms.weights.keys() & each.split() for each in _core.search_terms(parts, terms.language)]
    best_weight, best = -1.0, (0, 0)
    for start in range(len(parts)):
        end = start + 1
        while end < len(parts) and sum(map(len, parts[start : end + 1])) <= MAX_CHARS:
            end += 1
        weight = round(sum(terms.weights[term] for term in set().union(*found[start:end])), 6)
        if weight > best_weight:
            best_weight, best = weight, (start, end)
    start, end = best
    return f"{'… ' if start else ''}{''.join(parts[start:end]).strip()}{' …' if end < len(parts) else ''}"
