"""The tools. Each method of `Tools` is one, and its docstring and annotations are what the model is shown."""

import functools
import threading
import time
from collections import OrderedDict
from typing import Annotated, Literal

from pydantic import Field

from fastcrawl._audit.explain import Explainer
from fastcrawl._catalog import FILE, Catalog
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._files.folder import Folder
from fastcrawl._jobs.templates import PageTemplates
from fastcrawl._mcp import answers, changes, pages, sections
from fastcrawl._mcp.answers import MAX_URL_CHARS, Refusal, as_data, joined, more, one_line
from fastcrawl._mcp.crawl_files import CrawlRequest
from fastcrawl._mcp.crawls import Action, Crawls
from fastcrawl._mcp.job_folders import JobFolders
from fastcrawl._mcp.job_state import JobState, seed_of
from fastcrawl._mcp.pages import Excerpt, Page
from fastcrawl._mcp.policy import Policy, web_url
from fastcrawl._model.text import counted
from fastcrawl._recrawl.versions import History
from fastcrawl._search.index import Hit, SearchIndex
from fastcrawl._single.fetch import fetch_page
from fastcrawl.errors import FastcrawlError, JobError

INDEX_SECONDS = 10.0
MAX_HITS = 100
MAX_QUERY_CHARS = 2000
MAX_SNIPPET_CHARS = 600
JOBS_PER_ANSWER = 20
JOBS_REMEMBERED = 8
MAX_FETCH_WAIT = 60.0
FETCHES_KEPT = 8
FETCH_LIFETIME = 600.0
"""For so long, the other parts and sections of a fetched page need no new request."""

Job = Annotated[str, Field(description='The name of a job, such as "python-docs". It is not a path.')]
Cursor = Annotated[
    str | None, Field(description="From the last answer, for its next part.", coerce_numbers_to_str=True)
]
Find = Annotated[
    str | None, Field(description="A few words in a row, as from a snippet, at which a long text begins.")
]
Outline = Annotated[bool, Field(description="List the headings and their anchors instead of the text.")]
Links = Annotated[bool, Field(description="Give the URLs of links, which makes the text longer.")]

_BEGUN = {
    Action.START: "The crawl has started",
    Action.RESUME: "The crawl goes on from where it was",
    Action.REFRESH: "A refresh has started, which visits every page again for `changes`",
}


class Tools:
    """The tools of one server. They may be called on several threads at once."""

    def __init__(self, folders: JobFolders, policy: Policy, crawls: Crawls) -> None:
        self._folders = folders
        self._policy = policy
        self._crawls = crawls
        self._fetched = _RecentFetches()
        self._readers_of = functools.lru_cache(JOBS_REMEMBERED)(lambda job, _: _Readers(folders.folder(job)))

    def fetch(
        self,
        url: Annotated[str, Field(description="An http(s) URL. With #anchor, only that section is given.")],
        cursor: Cursor = None,
        find: Find = None,
        outline: Outline = False,
        links: Links = True,
    ) -> str:
        """Fetches one web page now, and gives its main content as Markdown. A long page comes in parts, with
        its outline. For more than a few pages of a site, use `crawl`, and then `search` and `read`."""
        target, anchor = web_url(url), sections.anchor_in(url)
        if not ((cursor or anchor or find or outline) and (body := self._fetched.get(target))):
            body = fetch_page(self._policy.for_fetch(target), max_wait=MAX_FETCH_WAIT)
            self._fetched.keep(target, body)
        return pages.describe(Page.of(body, None, links=links), Excerpt(anchor, cursor, find, outline))

    def crawl(
        self,
        url: Annotated[str, Field(description="The http(s) URL at which the crawl starts.")],
        job: Job,
        max_pages: Annotated[
            int | None, Field(ge=1, description="The job's page limit, at first 1,000.")
        ] = None,
        scope: Annotated[
            Literal["host", "prefix"] | None,
            Field(
                description='"host", the default, follows all links on the host. "prefix" stays in the '
                "URL's folder, which suits one version or one language of a manual."
            ),
        ] = None,
    ) -> str:
        """Starts to crawl a site into a job, and returns at once. The crawl runs in the background, at a
        polite rate, and outlives this session. Call it again with the same url and job to resume a job that
        has stopped, to go past its limit with a higher max_pages, or to refresh a job that has ended, after
        which `changes` says what is different. To see the progress, use `status`."""
        action, limit = self._crawls.start(job, CrawlRequest(url, max_pages, scope))
        if action is Action.NOTHING:
            note = (
                "The job is running already, and nothing was changed. For other arguments, `stop` it first."
            )
        else:
            note = f"{_BEGUN[action]}, with a limit of {limit:,} pages. `status` shows its progress."
        return joined(note, self._summary(job))

    def status(self, job: Job) -> str:
        """Says whether a job is running or has ended, how many pages it has, and which it lacks and why."""
        if unopened := self._describe_unopened(job):
            return unopened
        with self._folders.reading(job) as catalog:
            state = self._state(job, catalog)
            return joined(state.summary(), *state.facts(), as_data("\n".join(state.details())))

    def jobs(self, cursor: Cursor = None) -> str:
        """Lists the jobs, each with its site and its state. Look here before you crawl a site anew."""
        names, start = sorted({*self._folders.names(), *self._crawls.names()}), answers.position_of(cursor)
        if not names:
            return "There are no jobs yet. `crawl` makes one."
        entries = answers.fitting(map(self._describe_briefly, names[start : start + JOBS_PER_ANSWER]))
        end = start + len(entries)
        heading = f"{counted(len(names), 'job')}. `status` says what one lacks."
        return joined(heading, as_data("\n".join(entries)), more(end if end < len(names) else None))

    def search(
        self,
        job: Job,
        query: Annotated[str, Field(description="A question, some keywords, or a name such as json.dumps.")],
        limit: Annotated[int, Field(ge=1, description="The most results in this answer.")] = 8,
        cursor: Cursor = None,
    ) -> str:
        """Finds the sections of a job's pages that best match a query, also while its crawl is running. Each
        result has a snippet, and a URL that `read` takes for the whole section. It matches words, so if the
        results are poor, try the terms that the site would use."""
        if unopened := self._describe_unopened(job):
            return unopened
        start = answers.position_of(cursor)
        with self._folders.reading(job) as catalog:
            summary, readers = self._state(job, catalog).summary(), self._readers_of(job, catalog.job_id())
        if unindexed := readers.index.update(seconds=INDEX_SECONDS):
            summary += f"\nMissing: {counted(unindexed, 'page')} not yet indexed. Each search indexes more."
        if readers.index_warning:
            summary = joined(summary, "The index has a warning.", as_data(one_line(readers.index_warning)))
        hits = readers.index.search(query[:MAX_QUERY_CHARS], min(start + limit + 1, MAX_HITS))
        numbered = enumerate(hits[start : start + limit], start + 1)
        if not (entries := answers.fitting(_describe_hit(number, hit) for number, hit in numbered)):
            return joined(summary, "Nothing matches. Try other words, or fewer.")
        end = start + len(entries)
        return joined(summary, as_data("\n\n".join(entries)), more(end if end < len(hits) else None))

    def read(
        self,
        job: Job,
        url: Annotated[
            str, Field(description="A page of the job. With #anchor, only that section is given.")
        ],
        cursor: Cursor = None,
        find: Find = None,
        outline: Outline = False,
        links: Links = False,
    ) -> str:
        """Gives a page that a job has stored, or one section of it, as Markdown. It sends no request. A long
        page comes in parts, with its outline."""
        target = web_url(url)
        if unopened := self._describe_unopened(job):
            raise Refusal(unopened)
        with self._folders.reading(job) as catalog:
            summary, history = self._state(job, catalog).summary(), History(catalog)
            try:
                version = history.version(target, None)
            except JobError:
                raise
            except FastcrawlError:
                raise Refusal(joined(summary, _describe_absence(catalog, target))) from None
            body = history.body(version)
            templates = self._readers_of(job, catalog.job_id()).templates
            page = Page.of(body, templates.of(catalog, body.url) if body.document else None, links=links)
        text = pages.describe(page, Excerpt(sections.anchor_in(url), cursor, find, outline))
        return joined(summary, f"This copy is from {version.date}.", text)

    def changes(
        self,
        job: Job,
        url: Annotated[str | None, Field(description="Give the whole diff of this one page.")] = None,
        since: Annotated[
            str | None,
            Field(
                description='A time such as "2026-01-31", or a duration such as "7d", for earlier refreshes.'
            ),
        ] = None,
        cursor: Cursor = None,
    ) -> str:
        """Lists the pages that the latest refresh of a job has found new, changed or gone, with the lines
        that differ. It sends no request: to refresh the job, first call `crawl` again and let it end."""
        if unopened := self._describe_unopened(job):
            return unopened
        with self._folders.reading(job) as catalog:
            summary = self._state(job, catalog).summary()
            return joined(summary, changes.describe(catalog, url and web_url(url), since, cursor))

    def stop(self, job: Job) -> str:
        """Stops a job's crawl. Its pages stay, and `crawl` resumes it."""
        if not self._crawls.stop(job):
            note = "There was no crawl to stop."
        elif self._crawls.is_running(job):
            note = "The crawl is stopping, and saves the job first."
        else:
            note = "The crawl has stopped."
        return joined(note, self._summary(job))

    def _state(self, job: str, catalog: Catalog) -> JobState:
        return JobState(job, catalog, self._crawls.files(job))

    def _summary(self, job: str) -> str:
        if unopened := self._describe_unopened(job):
            return unopened
        with self._folders.reading(job) as catalog:
            return self._state(job, catalog).summary()

    def _describe_unopened(self, job: str) -> str | None:
        """The state of a crawl whose process has not made its job. It is None for any other name."""
        files = self._crawls.files(job)
        is_running = files.is_running
        if self._folders.folder(job).exists(FILE):
            return None
        if is_running:
            return f'Job "{job}" is running, and has no pages yet. Ask again in a few seconds.'
        if error := files.read_error():
            return joined(
                f'Job "{job}" could not start. `crawl` tries again.', as_data(one_line(error, MAX_URL_CHARS))
            )
        return None

    def _describe_briefly(self, job: str) -> str:
        try:
            if not self._folders.folder(job).exists(FILE):
                return f'Job "{job}" has no pages yet.'
            with self._folders.reading(job) as catalog:
                seed = one_line(seed_of(catalog) or "none", MAX_URL_CHARS)
                return f"{self._state(job, catalog).headline} Seed: {seed}"
        except (Refusal, FastcrawlError) as error:
            return f'Job "{job}" cannot be read: {one_line(str(error))}'


class _Readers:
    """What is kept of a job between calls, since it takes a while to make."""

    def __init__(self, folder: Folder) -> None:
        self.templates = PageTemplates()
        self.index = SearchIndex(folder, warn=self._note_warning)
        self.index_warning: str | None = None
        """The latest, as of pages that the index could not read."""

    def _note_warning(self, text: str) -> None:
        self.index_warning = text


class _RecentFetches:
    """The latest responses of `fetch`, by URL."""

    def __init__(self) -> None:
        self._bodies: OrderedDict[str, tuple[float, Body]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, url: str) -> Body | None:
        with self._lock:
            expires_at, body = self._bodies.get(url, (0.0, None))
        return body if time.monotonic() < expires_at else None

    def keep(self, url: str, body: Body) -> None:
        """Keeps a page under the URL that was asked for, and under that at the end of its redirects."""
        with self._lock:
            for each in (url, body.url) if body.response.is_success else ():
                self._bodies[each] = time.monotonic() + FETCH_LIFETIME, body
                self._bodies.move_to_end(each)
            while len(self._bodies) > FETCHES_KEPT:
                self._bodies.popitem(last=False)


def _describe_hit(number: int, hit: Hit) -> str:
    return joined(
        f"{number}. {sections.path_of(hit.headings or [hit.title or ''])}",
        f"URL: {one_line(hit.url, MAX_URL_CHARS)}",
        one_line(hit.snippet, MAX_SNIPPET_CHARS),
    )


def _describe_absence(catalog: Catalog, url: str) -> str:
    lines = Explainer(catalog).lines(url)
    found = [f"{label}: {one_line(text)}" for label, text in lines if label in ("Outcome", "Why", "Body")]
    note = (
        "The job has no text for that URL. `search` finds the pages that it has, and `fetch` gets any other."
    )
    return joined(note, as_data("\n".join(found)))
