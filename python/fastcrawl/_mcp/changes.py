"""The answers of `changes`: the pages that a job's refreshes have found new, changed or gone."""

import itertools
import re
from collections import Counter

from fastcrawl._catalog import Catalog
from fastcrawl._export.options import parse_time
from fastcrawl._mcp import answers
from fastcrawl._mcp.answers import MAX_URL_CHARS, as_data, joined, more, shortened
from fastcrawl._model.reasons import VisitOutcome
from fastcrawl._model.text import counted
from fastcrawl._recrawl.comparison import moment_of
from fastcrawl._recrawl.versions import History

MAX_PAGES = 40
"""The most pages in one answer. Both versions of each that has changed must be read."""
MAX_EXCERPT_CHARS = 1000
CONTEXT_CHARS = 80
_LINK_TARGET = re.compile(r"(?<=\])\([^\s()]{1,2000}\)")
_OUTCOMES = (VisitOutcome.CHANGED, VisitOutcome.NEW, VisitOutcome.GONE)


def describe(catalog: Catalog, url: str | None, since: str | None, cursor: str | None) -> str:
    time = parse_time(since, "since") if since else None
    if not catalog.recrawls.latest().number:
        return (
            "No change is known, since the job has not been refreshed. Once it has ended, call `crawl` with "
            "the same url and job. That visits its pages again, and `changes` then gives what is different."
        )
    return _of_page(catalog, url, time, cursor) if url else _of_job(catalog, time, cursor)


def _of_page(catalog: Catalog, url: str, time: str | None, cursor: str | None) -> str:
    if not (diff := "\n".join(History(catalog).diff(url, time))):
        return "No refresh has found a change in that page."
    part = answers.part_of(diff, cursor)
    return joined(
        "The change, as a unified diff of the page's Markdown:", as_data(part.text), more(part.next_cursor)
    )


def _of_job(catalog: Catalog, time: str | None, cursor: str | None) -> str:
    moment, start = moment_of(catalog, time), answers.position_of(cursor)
    counts = Counter(outcome for *_, outcome in catalog.changes.logged(moment))
    period = f"Since {time}" if time else f"In the refresh of {catalog.recrawls.latest().began_at}"
    heading = f"{period}: {', '.join(f'{counts[outcome]:,} {outcome}' for outcome in _OUTCOMES)}."
    if uncompared := sum(1 for _ in catalog.changes.uncompared()):
        heading += f" Missing: {counted(uncompared, 'page')} that the refresh compares when it ends."
    if not (pages := list(itertools.islice(catalog.changes.logged(moment), start, start + MAX_PAGES))):
        return joined(
            heading, None if time or counts else 'For earlier refreshes, give since, such as "30d".'
        )
    changed = {key: url for key, url, outcome in pages if outcome is VisitOutcome.CHANGED}
    diffs = dict(zip(changed, History(catalog).diffs(changed, changed.values(), moment), strict=False))
    entries = answers.fitting(
        joined(f"{outcome}: {shortened(url, MAX_URL_CHARS)}", _excerpt(diffs.get(key, [])))
        for key, url, outcome in pages
    )
    end = start + len(entries)
    return joined(
        heading,
        "Lines with - were removed, and those with + were added. Give a url for that page's whole diff."
        if changed
        else None,
        as_data("\n\n".join(entries)),
        more(end if end < counts.total() else None),
    )


def _excerpt(diff: list[str]) -> str:
    """The first removed and added lines of a diff. One that replaces another begins near their difference."""
    lines: list[str] = []
    for line, following in itertools.pairwise([*diff, ""]):
        is_label = (line[:4], following[:4]) == ("--- ", "+++ ") or (line[:4], following[:2]) == (
            "+++ ",
            "@@",
        )
        if line.startswith(("-", "+")) and line[1:].strip() and not is_label:
            lines.append(line)
    lines = _without_link_targets(lines)
    for index, (old, new) in enumerate(itertools.pairwise(lines[:])):
        if (old[0], new[0]) == ("-", "+") and (start := _common_length(old[1:], new[1:]) - CONTEXT_CHARS) > 1:
            lines[index : index + 2] = f"-…{old[start:]}", f"+…{new[start:]}"
    return shortened("\n".join(map(shortened, lines)), MAX_EXCERPT_CHARS)


def _without_link_targets(lines: list[str]) -> list[str]:
    """Leaves out the URLs of links, except from the lines in which only those have changed."""
    bare = [_LINK_TARGET.sub("", line) for line in lines]
    removed, added = ({line[1:] for line in bare if line[0] == sign} for sign in "-+")
    alike = removed & added
    return [line if short[1:] in alike else short for line, short in zip(lines, bare, strict=True)]


def _common_length(first: str, second: str) -> int:
    differences = (index for index, pair in enumerate(zip(first, second, strict=False)) if pair[0] != pair[1])
    return next(differences, min(len(first), len(second)))
