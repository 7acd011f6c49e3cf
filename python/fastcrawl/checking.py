"""`check`: finds the broken links and anchors of a site, or of a folder of built pages."""

import contextlib
import json
import os
import signal
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Unpack

from fastcrawl._audit.link_check.anchors import broken_anchors
from fastcrawl._audit.link_check.faults import LinkFaults, as_json
from fastcrawl._audit.link_check.folder import FolderCheck
from fastcrawl._catalog import FILE, Catalog
from fastcrawl._catalog.exports import Row
from fastcrawl._export.links import LinkChecker, is_worth_telling
from fastcrawl._files.folder import Folder
from fastcrawl._files.temporary import temporary_folder
from fastcrawl._jobs.anchors import has_links
from fastcrawl._jobs.features import JobView, features
from fastcrawl._jobs.problems import LIMITS
from fastcrawl._jobs.run_report import RunReport
from fastcrawl._jobs.saved_settings import settings_of
from fastcrawl._jobs.status import Status, read_status
from fastcrawl._jobs.trust import with_trusted_file
from fastcrawl._jobs.workers import Mapper, in_this_process
from fastcrawl._model.batch import Batch, Links
from fastcrawl._model.reasons import StopReason
from fastcrawl._model.request import Kind
from fastcrawl._settings import Settings, flag, subsets, values
from fastcrawl._settings.keywords import CrawlOptions
from fastcrawl._settings.sources import GivenOptions, read_options
from fastcrawl._store.admission.links import LinkAdmission, rules_with_scope
from fastcrawl.errors import UsageError

__all__ = ["CheckResult", "check"]

_NEEDED = {"check_links": True, "bodies": True}


@dataclass
class CheckResult:
    """What `check` has found.

    Each entry has its `target`, `status` and `error`, and the `sources` that link to it. A source has its
    `page`, and the `text` of the link.
    """

    links: int = 0
    """The number of links that were looked at."""
    broken: list[Row] = field(default_factory=list)
    unverified: list[Row] = field(default_factory=list)
    """The targets that could not be checked, as when a site turns crawlers away."""
    complete: bool = True
    """It is False if the check did not get to the end of the site, as with `max_pages`."""


def check(
    target: str | os.PathLike[str],
    *,
    base: str | None = None,
    offline: bool = False,
    **options: Unpack[CrawlOptions],
) -> CheckResult:
    """Checks the links, the assets and the anchors of a site or a folder.

    Args:
        target: A URL from which the site is crawled, a folder of HTML files, or an imported job.
        base: For a folder, the URL at which it is published. Links to there are looked up in the folder.
        offline: For a folder, whether to leave out the links that lead outside it.
        **options: The options of `crawl`. No job is left unless `job` is given.

    Returns:
        The broken targets, and those that could not be checked, each with the pages that link to it.

    Raises:
        UsageError: The target or an option cannot be used.
        CrawlError: The URL could not be fetched.

    Example:
        assert not fastcrawl.check("public/", offline=True).broken
    """
    given = with_trusted_file(read_options(options), default_path=None)
    with LinkFaults() as faults:
        _check(os.fspath(target), base, offline, {"quiet": True} | given, in_this_process, faults)
        return CheckResult(**json.loads("".join(as_json(faults))))


def _check(
    target: str, base: str | None, offline: bool, given: GivenOptions, mapper: Mapper, faults: LinkFaults
) -> None:
    """Checks a site or a folder, and adds what it finds to `faults`."""
    for name, value in _NEEDED.items():
        if given.get(name, value) != value:
            raise UsageError(f"a check cannot do without {flag(name)}.")
    if os.path.isfile(os.path.join(target, FILE)):
        _check_job(Folder(target), base, given, faults)
        return
    if os.path.isdir(target):
        _check_folder(target, base, offline, given, mapper, faults)
        return
    if "://" not in target:
        raise UsageError(f"{target} is neither a folder nor a URL that begins with https://.")
    if base or offline:
        raise UsageError(f"{'--base' if base else '--offline'} is for a folder, and {target} is a URL.")
    with _job(given) as given:
        # A limit on the depth would not hold back the pages of a sitemap, which all have depth 0.
        defaults = {"assets": True, "follow_sitemaps": "max_depth" not in given and "sitemap" not in given}
        status = _run(defaults | given | read_options({"urls": target}))
        with Catalog.reading(Folder(given["job"])) as catalog:
            faults.shortfall = _shortfall_of(catalog, status)
            _add_faults_of(catalog, faults)


def _check_job(folder: Folder, base: str | None, given: GivenOptions, faults: LinkFaults) -> None:
    """Checks the links of a job by what it has stored. It sends no request."""
    for name in ({"base": base} if base else given).keys() - {"quiet"}:
        raise UsageError(f"{flag(name)} has no use here, since {folder} is a job, which is checked as it is.")
    with Catalog.reading(folder) as catalog:
        if not has_links(catalog, settings_of(catalog)):
            raise UsageError(f"the job in {folder} has kept no links; give `check` the site's URL instead.")
        if read_status(catalog).state != "finished":
            faults.shortfall = (
                f"the job in {folder} has not ended, so it lacks pages; `status` says how to go on."
            )
        _add_faults_of(catalog, faults)


def _add_faults_of(catalog: Catalog, faults: LinkFaults) -> None:
    settings = settings_of(catalog)
    faults.add(broken_anchors(catalog, settings))
    faults.links = faults.add(LinkChecker(catalog, settings).rows())


def _check_folder(
    root: str, base: str | None, offline: bool, given: GivenOptions, mapper: Mapper, faults: LinkFaults
) -> None:
    for name in filter(given.get, subsets.FOR_SITES_ONLY):
        raise UsageError(f"{flag(name)} is for the check of a URL, and {root} is a folder.")
    try:
        base = base and values.url(base)
    except ValueError as error:
        raise UsageError(f"--base {error}") from None
    with FolderCheck(root, base, Settings(**given).offsite_rules()) as folder:
        faults.add(folder.broken_links(mapper))
        faults.links = folder.checked
        if offline or not any(folder.outside_links()):
            return
        with _job(given) as given:
            _queue_checks(given, folder.outside_urls())
            status = _run(given)
            with Catalog.reading(Folder(given["job"])) as catalog:
                faults.shortfall = _shortfall_of(catalog, status)
                faults.links += faults.add(_outside_rows(folder, LinkChecker(catalog, settings_of(catalog))))


def _outside_rows(folder: FolderCheck, checker: LinkChecker) -> Iterator[Row]:
    for file, href, url in folder.outside_links():
        row = checker.target_of(url).row(folder.site.shown(file), url)
        # The text costs another reading of the file.
        yield row | {"text": folder.text_of(file, href) if is_worth_telling(row) else ""}


@contextlib.contextmanager
def _job(given: GivenOptions) -> Iterator[GivenOptions]:
    """Gives the options of a check's job, which is temporary unless the user has named it."""
    if "job" in given:
        report = RunReport.read(folder := Folder(given["job"]))
        if folder.exists(FILE) and report and report.stop_reason == StopReason.FINISHED:
            raise UsageError(
                f"the job in {given['job']} has ended, and would give its old results; name a new one."
            )
        yield given | _NEEDED
    else:
        with temporary_folder(tempfile.gettempdir(), "fastcrawl-check-") as path:
            yield given | _NEEDED | {"job": path}


def _queue_checks(given: GivenOptions, url_lists: Iterable[list[str]]) -> None:
    """Queues the checks of outside links. As seeds, they would open private addresses to the crawl."""
    from fastcrawl._jobs import opening

    folder = Folder(given["job"])
    if not folder.exists(FILE):
        folder.path.mkdir(parents=True, exist_ok=True)
        opening.create(folder, given, lambda _: None)
    with Catalog.open(folder) as catalog, catalog.transaction():
        admission = LinkAdmission(catalog, Settings(**given))
        for urls in url_lists:
            batch = Batch()
            admission.admit(Links(admission.rules.pack(urls), 1, None, kind=Kind.CHECK), batch)
            catalog.journal.append(batch)


def _run(given: GivenOptions) -> Status | None:
    from fastcrawl._engine.engines import launch_and_run

    result = launch_and_run(given, sums_up=False)
    if result.signal:
        signal.raise_signal(result.signal)
    return result.status


def _shortfall_of(catalog: Catalog, status: Status | None) -> str | None:
    """Why a check's crawl has left a part of the site unchecked, or None if it has not."""
    reason = status.stop_reason if status else StopReason.INTERRUPTED
    if reason and reason in LIMITS:
        return f"the check stopped at {flag(reason)} with links left; raise that limit or leave it out."
    if reason != StopReason.FINISHED:
        return f"the check stopped with links left ({reason}); run it again when the site answers."
    job = JobView.of(catalog)
    for feature in features():
        if cause := feature.why_unchecked(job):
            return cause
    if unread := catalog.findings.first_unread():
        url, error = unread
        return f"the links of {url} could not all be read ({error}); --exclude leaves a page out."
    rules = rules_with_scope(catalog, job.settings)
    unread_pages = (not rules.refusal(url) for _, url in catalog.gaps.nofollow_links(of_whole_pages=True))
    if job.settings.follow and job.settings.max_depth != 0 and any(unread_pages):
        return "the start page is marked nofollow, so no other was read; give --ignore-nofollow."
    return None
