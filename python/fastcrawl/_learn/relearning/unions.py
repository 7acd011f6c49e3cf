"""Joins two selectors into one, for a site whose pages have partly the old layout and partly the new."""

import contextlib
from collections.abc import Iterator

from fastcrawl._settings import xpath
from fastcrawl._settings.selection import EACH_MATCH, Query, Selection, Syntax


def joined_selections(old: str, new: str) -> Iterator[str]:
    """Yields selections for what either matches, the plainest first. All are in the form NAME=SELECTOR."""
    first, second = Selection.parse(old), Selection.parse(new)
    name = old.partition("=")[0]
    if first.attribute == second.attribute and (css := _joined_css(first.query, second.query)):
        yield f"{name}={css}" + (f"@{first.attribute}" if first.attribute else "")
    paths = _path_of(first.query, first.attribute), _path_of(second.query, second.attribute)
    if None in paths:
        return
    # Only paths have a union. An expression that gives a string is empty on the other layout.
    for form in ("{} | {}", "concat(normalize-space({}), normalize-space({}))"):
        with contextlib.suppress(ValueError):
            Selection.parse(joined := f"{name}=xpath:{form.format(*paths)}")
            yield joined


def joined_each(old: str, new: str) -> Iterator[str]:
    """Yields a value of --each for the records of both, if there is one."""
    first, second = Query.parse(old), Query.parse(new)
    if css := _joined_css(first, second):
        yield css
    elif (first_path := _path_of(first)) and (second_path := _path_of(second)):
        yield f"xpath:{first_path} | {second_path}"


def _joined_css(*queries: Query) -> str | None:
    is_plain = all(query.syntax is Syntax.CSS and query.text != EACH_MATCH for query in queries)
    return ", ".join(query.text for query in queries) if is_plain else None


def _path_of(query: Query, attribute: str | None = None) -> str | None:
    if query.text == EACH_MATCH:
        path: str | None = "."
    else:
        path = query.text if query.syntax is Syntax.XPATH else xpath.from_css(query.text)
    return f"({path})/@{attribute}" if path and attribute else path
