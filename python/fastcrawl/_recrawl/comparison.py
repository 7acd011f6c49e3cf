"""Decides whether the pages whose bodies differ after a recrawl have changed, by reading both versions.

The Store logs what it can be sure of without reading a page, and leaves the other visits uncompared.
"""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.changes import Moment, Revisit
from fastcrawl._catalog.exports import ArchivedResponse, RecordFilter, Row
from fastcrawl._content.html_page import Template
from fastcrawl._display.stderr import with_progress
from fastcrawl._fetcher.parse.parser import agent_name
from fastcrawl._files.temporary import ScratchSet
from fastcrawl._jobs import saved_settings
from fastcrawl._jobs.archived import ArchivedPages
from fastcrawl._jobs.commands import Commands
from fastcrawl._jobs.templates import SiteTemplates
from fastcrawl._jobs.workers import Mapper, on_threads
from fastcrawl._model.reasons import VisitOutcome
from fastcrawl._recrawl.appearance import Appearance, surely_appear_alike
from fastcrawl._recrawl.revisits import conclude_visits
from fastcrawl._settings import Settings
from fastcrawl._store.copies import CopyDetector
from fastcrawl.errors import UsageError

VISITS_PER_COMMIT = 500


class TemplatePair(NamedTuple):
    """The templates of some sites, as they were at an earlier moment and as they are now."""

    then: SiteTemplates
    now: SiteTemplates
    records: RecordFilter
    """Chooses the records of those sites."""

    def of(self, url: str) -> tuple[Template | None, Template | None]:
        origin = _core.origin_of(url)
        return self.then.template_of(origin), self.now.template_of(origin)


@contextlib.contextmanager
def learn_templates(
    then: Catalog, now: Catalog, urls: Iterable[str], mapper: Mapper
) -> Iterator[TemplatePair]:
    """Learns the earlier and the present templates of the hosts of these URLs."""
    with (
        ScratchSet(map(_core.host_of, urls)) as hosts,
        SiteTemplates(then, mapper) as earlier,
        SiteTemplates(now, mapper) as present,
    ):
        which = RecordFilter(urls=lambda url: _core.host_of(url) in hosts)
        if hosts:
            earlier.learn(which)
            present.learn(which)
        yield TemplatePair(earlier, present, which)


class _Version(NamedTuple):
    row: Row
    response: ArchivedResponse
    template: Template | None


_Pair = tuple[Revisit, list[_Version]]
"""A visit, with the earlier and the present version of its page if the job has both."""


def log_uncompared(catalog: Catalog, settings: Settings, should_stop: Callable[[], bool]) -> bool:
    """Compares the pages that wait for it, and logs their visits. Gives False if it was stopped."""
    verdicts, copies = compare(catalog, on_threads), CopyDetector(catalog)
    if not settings.quiet:
        verdicts = with_progress(verdicts, "pages compared", None, redraws=False)
    while not should_stop() and (some := list(itertools.islice(verdicts, VISITS_PER_COMMIT))):
        with catalog.transaction():
            conclude_visits(catalog, settings, copies, some)
        copies.after_commit()
    copies.after_commit(is_last=True)
    return not any(catalog.changes.uncompared())


def moment_of(catalog: Catalog, since: str | None) -> Moment:
    """The moment from which changes count: a time, or else the beginning of the last recrawl."""
    if not (recrawl := catalog.recrawls.latest().number):
        advice = Commands.of(catalog).recrawl()
        raise UsageError(f"the job in {catalog.folder} has had no recrawl, so no change; first: {advice}")
    if not since and (imported := catalog.imports.state()) and imported.last_recrawl == recrawl:
        # An import logs each further version of its pages as a recrawl, and all of them count.
        since = catalog.recrawls.latest().began_at
    return Moment(time=since) if since else Moment(recrawl)


def changed_pages(
    catalog: Catalog, moment: Moment, mapper: Mapper
) -> Iterator[tuple[bytes, str, VisitOutcome]]:
    """The key and the URL of each page that is new, changed or gone since a moment.

    It includes those that a recrawl has yet to compare, because it is running or was stopped.
    """
    yield from catalog.changes.logged(moment)
    for visit, has_changed in compare(catalog, mapper):
        page = catalog.pages.get(visit.key) if has_changed else None
        if page and visit.recrawl >= moment.recrawl and page.fetched_at >= (moment.time or ""):
            yield page.key, page.url, VisitOutcome.CHANGED


def compare(catalog: Catalog, mapper: Mapper) -> Iterator[tuple[Revisit, bool]]:
    """Gives each uncompared visit, and whether its page has changed."""
    if not (first := next(catalog.changes.uncompared(), None)):
        return
    then = catalog.as_of(Moment(first.recrawl))
    pages = filter(None, (catalog.pages.get(visit.key) for visit in catalog.changes.uncompared()))
    with learn_templates(then, catalog, (page.url for page in pages), mapper) as templates:
        pairs = (_pair_of(visit, then, catalog, templates) for visit in catalog.changes.uncompared())
        archived = ArchivedPages(catalog, agent_name(saved_settings.settings_of(catalog)))
        judge = functools.partial(_has_changed, archived)
        yield from mapper(judge, pairs, lambda pair: sum(each.response.size for each in pair[1]))


def _pair_of(visit: Revisit, then: Catalog, now: Catalog, templates: TemplatePair) -> _Pair:
    old, new = then.exports.record_of(visit.key), now.exports.record_of(visit.key)
    if not old or not new:
        return visit, []
    old_template, new_template = templates.of(new[1].url)
    return visit, [_Version(*old, old_template), _Version(*new, new_template)]


def _has_changed(pages: ArchivedPages, pair: _Pair) -> tuple[Revisit, bool]:
    """Gives the visit, and whether its page has changed. If a version is lost, the fingerprints decide."""
    visit, versions = pair
    bodies = [body for each in versions if (body := pages.body_if_any(each.response))]
    if len(bodies) < 2:
        return visit, not visit.looks_the_same
    if surely_appear_alike(*bodies):
        return visit, False
    (old, new), (old_body, new_body) = versions, bodies
    present = Appearance.of(new_body, new.template, new.row["fetched_at"])
    # If it looks the same under the new template, then only other pages have changed.
    templates = [old.template] if old.template == new.template else [old.template, new.template]
    earlier = (Appearance.of(old_body, template, old.row["fetched_at"]) for template in templates)
    return visit, all(map(present.differs_from, earlier))
