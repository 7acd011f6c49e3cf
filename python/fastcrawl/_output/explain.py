"""What became of a URL in a job, and why."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._files.folder import Folder
from fastcrawl._jobs.opening import saved_settings
from fastcrawl._jobs.status import read_status
from fastcrawl._model import CHECK, SITEMAP, Task
from fastcrawl._output.display import words
from fastcrawl._scheduler.disk.search import find_queued
from fastcrawl._settings import Settings, flag
from fastcrawl._settings.refusal import refusal
from fastcrawl._settings.sources import as_flags
from fastcrawl._store.admission import traps
from fastcrawl._store.admission.links import rules_of

LONGEST_PATH = 1000

_TRAPS = {
    "url_too_long": "it is longer than {} bytes",
    "trap_repeats": "it holds one path segment or parameter more than {} times",
    "trap_calendar": "it steps through a calendar past {} years back, or a tenth as many ahead",
    "trap_chain": "it only changes a number, more than {} links from a seed",
    "trap_growth": "the site's URLs grow from link to link, and {} such were followed",
    "trap_parameters": "it only mixes the filters of its page anew, and {} such mixes were followed",
}


def _result(status: int | None, error: str | None) -> str:
    return ", ".join(filter(None, [f"status {status}" * bool(status), f"error {error}" * bool(error)]))


class Fate(NamedTuple):
    outcome: str
    why: str | None = None
    task: Task | None = None


class Explainer:
    def __init__(self, folder: Folder, db: sqlite3.Connection) -> None:
        self._folder = folder
        self._db = db
        self._settings = Settings(**saved_settings(db, folder))
        self._rules = rules_of(db, self._settings)
        self._status = read_status(folder, db)

    def lines(self, url: str) -> Iterator[tuple[str, str]]:
        """Labels and texts, for a fetch URL."""
        outcome, why, task = self._fate(url, self._rules.key(url))
        if not task and (as_sitemap := self._fate(url, self._rules.key(url, SITEMAP))).task:
            outcome, why, task = as_sitemap
        yield "URL", url
        yield "Key", self._settings.normalize(url)
        if task and task.url != url:
            yield "Met as", f"{task.url}, which has the same key"
        yield "Outcome", outcome
        for number, line in enumerate(why.splitlines() if why else ()):
            yield "" if number else "Why", line
        for copy_of, changed_at, due_at in self._rows(
            "duplicate_of, changed_at, due_at FROM pages", self._rules.key(url)
        ):
            facts = {"Copy of": copy_of, "Changed": changed_at, "Due": due_at}
            yield from ((label, fact) for label, fact in facts.items() if fact)
        for status, error in self._rows("status, error FROM checks", self._rules.key(url, CHECK)):
            yield "Checked", _result(status, error)
        if task and task.depth >= 0:
            seed, *rest = self._path(task)
            start = "names sitemaps" if seed.endswith("/robots.txt") else "a seed"
            yield "Path", f"{seed} ({start})" if len(rest) < LONGEST_PATH else f"... {seed}"
            yield from (("", f"-> {step}") for step in rest)

    def _fate(self, url: str, key: bytes) -> Fate:
        fields = "url, depth, referrer, failed, status, error, location, fetched_at, cause"
        for *found, failed, status, error, location, at, cause in self._rows(f"{fields} FROM pages", key):
            result = _result(status, error)
            moved = f"; it redirects to {location}" if location else ""
            return Fate(
                f"{'failed' if failed else 'fetched'} at {at}: {result}{moved}", cause, Task(key, *found)
            )
        for url_met, referrer, status, error, cause, urls in self._rows(
            "url, referrer, status, error, cause, urls FROM sitemaps", key
        ):
            result = _result(status, error)
            return Fate(
                f"read as a sitemap of {urls or 0:,} URLs: {result}", cause, Task(key, url_met, 0, referrer)
            )
        skipped = self._rows("url, depth, referrer, reason, queued FROM skipped", key)
        was_refused_late = skipped and skipped[0][-1]
        may_be_queued = self._status.state != "finished" and not was_refused_late
        if may_be_queued and (task := find_queued(self._folder, self._db, key, url)):
            return Fate("queued", self._wait(task.url), task)
        for *found, reason, _ in skipped:
            task = Task(key, *found)
            return Fate(f"skipped as {reason}", self._rule(task, reason), task)
        task = Task(key, url, 1, None)
        reason = refusal(self._settings, self._rules, task) or (self._robots_line(url) and "robots")
        why = "no page that was fetched links to it"
        if errors := self._status.dedup.get("expected_errors"):
            why += f", unless it is one of the about {errors:,.2f} URLs that the Bloom filter took for seen"
        return Fate(
            "never met", f"{why}; a link would be skipped: {self._rule(task, reason)}" if reason else why
        )

    def _rule(self, task: Task, reason: str) -> str:
        settings = self._settings
        if reason == "robots":
            return self._robots_line(task.url) or "robots.txt forbade it then, and has changed since"
        if reason == "excluded" and (index := self._rules.excluding(task.url)) is not None:
            return f"it matches {as_flags({'exclude': settings.exclude[index]})}"
        if option := traps.OPTION_OF.get(reason):
            return f"{_TRAPS[reason].format(getattr(settings, option))}; {flag(option)} none lifts that"
        return {
            "logout": "it looks like a link that logs out; --no-skip-logout follows it",
            "private_address": "its address is private, unlike the seeds'; --allow-private allows it",
            "no_https": "the seed had no scheme and https failed, so http was tried",
            "max_pages": "a recrawl met it with the job at --max-pages",
            "max_pages_per_domain": "a recrawl met it with its domain at --max-pages-per-domain",
            "claimed": "another job has claimed it in --redis",
            "no_assets": "it is an asset, and --assets is off",
            "too_nested": "it is an asset more than five steps from a page",
            "site_down": "its site kept failing",
            "out_of_scope": f"it is outside --scope {settings.scope}, judged from the seeds",
            "not_included": f"it does not match {as_flags({'include': settings.include})}",
            "max_depth": f"it is {task.depth} links from a seed, beyond --max-depth {settings.max_depth}",
            "no_follow": "--no-follow fetches only the seeds",
            "nofollow": "the link or its page is marked nofollow",
        }.get(reason, reason)

    def _robots_line(self, url: str) -> str | None:
        origin = _core.origin_of(url)
        row = self._db.execute("SELECT body FROM robots WHERE origin = ?", (origin,)).fetchone()
        body = row[0] if row and not self._settings.ignore_robots else b""
        line = _core.Robots(body, self._settings.user_agent).forbidding(url)
        return line and f"{origin}/robots.txt, line {line[0]}: {line[1]}"

    def _wait(self, url: str) -> str:
        status = self._status
        if cause := status.parked.get(_core.origin_of(url)):
            return f"its site is parked: {cause}"
        for domain in status.domains:
            if domain["domain"] == _core.domain_of(url) and (wait := words.waiting(domain)):
                return f"its domain waits for {wait}"
        if status.stop_reason:
            return (
                f"the job is not running ({words.STOP_REASONS.get(status.stop_reason, status.stop_reason)})"
            )
        return "its turn has not come"

    def _path(self, task: Task) -> list[str]:
        path, referrer = [task.url], task.referrer
        while referrer and referrer not in path and len(path) <= LONGEST_PATH:
            path.append(referrer)
            rows = self._rows("referrer FROM pages", self._rules.key(referrer))
            rows = rows or self._rows("referrer FROM sitemaps", self._rules.key(referrer, SITEMAP))
            referrer = rows[0][0] if rows else None
        return path[::-1]

    def _rows(self, source: str, key: bytes) -> list[sqlite3.Row]:
        return self._db.execute(f"SELECT {source} WHERE key = ?", (key,)).fetchall()
