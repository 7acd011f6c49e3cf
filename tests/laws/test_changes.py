"""The third law: an earlier export, with `--changes` applied, equals a new export, whatever its options."""

import json
import re
import shutil
import time
from datetime import UTC, datetime
from pathlib import Path
from random import Random

import pytest

import fastcrawl
from support.changes import changes_of, files_in, path_of, recrawl_and_agree, rows_of
from support.content import prose
from support.manuals import each_manual
from support.server import redirect, reply

OF_THE_VISIT = {"change", "fetched_at", "due_at", "changed_at", "depth", "referrer", "size"}
LINKS = {"each": "a[href]", "select": {"target": "@href", "label": ":scope"}}
EXPORTS = [{}, {"text": True, "indexable": True}, {"items": True, "unique": True}, {"chunks": True}]
"""Beside these, each test follows a folder of Markdown."""
MORE_EXPORTS = [
    {"markdown": True, "metadata": True, "structured": True},
    {"unique": True, "status": 200},
    {"items": True},
    {"status": "4xx"},
    {"markdown": True, "lang": "en", "drop": "h1"},
    {"items": True, "item_key": "name"},
    {"items": True, "indexable": True, "metadata": True},
    {"items": True, **LINKS},
    {"chunks": True, "chunk_size": 200, "indexable": True, "metadata": True, "no_link_targets": True},
]
ELSEWHERE = "^https?://(?!127)"
BOUNDS = {
    "mediawiki": {"max_depth": 1, "exclude": [ELSEWHERE]},
    "wordpress": {"exclude": [ELSEWHERE]},
    "dokuwiki": {"max_depth": 2, "ignore_nofollow": True, "exclude": ["do=(?!revisions|recent)", ELSEWHERE]},
    "cgit": {"max_depth": 2, "ignore_nofollow": True, "exclude": [ELSEWHERE]},
    "oscar": {"exclude": ["/reviews/", "page=1$|/category/.*page=", ELSEWHERE]},
}


def applied(earlier, changes, options):
    """The rows of a URL, of a value of the key, or of a chunk's id, replace its earlier ones."""

    def group_of(row):
        return row.get("id" if options.get("chunks") else options.get("item_key")) or row["url"]

    replaced = set(map(group_of, changes))
    # The record of a 404 is `gone`, and is also a row of an export that has no filter.
    present = [row for row in changes if row["change"] != "gone" or row.get("fetched_at")]
    return [row for row in earlier if group_of(row) not in replaced] + present


def comparable(rows):
    return sorted(json.dumps({name: row[name] for name in sorted(row.keys() - OF_THE_VISIT)}) for row in rows)


def pages_in(folder):
    return {
        path: re.sub(rb"(?m)^(fetched_at|change): .*\n", b"", text) for path, text in files_in(folder).items()
    }


class Follower:
    """Keeps exports of a job up to date with its changes alone."""

    def __init__(self, job, exports):
        self.job = job
        self.exports = [(options, rows_of(job, **options)) for options in exports]
        job.export("followed/", markdown=True)

    def catch_up(self, **since):
        for options, rows in self.exports:
            rows[:] = applied(rows, rows_of(self.job, changes=True, **since, **options), options)
            assert comparable(rows) == comparable(rows_of(self.job, **options)), options
        self.job.export("followed/", markdown=True, changes=True, **since)
        shutil.rmtree("fresh", ignore_errors=True)
        self.job.export("fresh/", markdown=True)
        assert pages_in("followed") == pages_in("fresh")


@each_manual
def test_on_a_manual(serve, crawl, manual):
    files, edits = manual.files(), {}
    server = serve(lambda hit: edits.get(hit.target) or files(hit))
    job = crawl(server.url + manual.start, max_pages=14, exclude=ELSEWHERE, select={"name": "title"})
    follower = Follower(job, EXPORTS)
    assert recrawl_and_agree(job) == {}

    pages = sorted(path_of(row["url"]) for row in rows_of(job, indexable=True))
    gone, hidden, retitled, extended = Random(1).sample(pages, 4)
    edits[gone] = reply(status=404)
    for path, old, new in [
        (hidden, "</head>", "<meta name=robots content=noindex></head>"),
        (retitled, "</title>", " (old)</title>"),
        (extended, "</p>", f" {prose(1, 40)}</p>"),
    ]:
        edits[path] = reply(Path(manual.root, path[1:]).read_bytes().replace(old.encode(), new.encode()))
    expected = {gone: "gone"} | dict.fromkeys([hidden, retitled, extended], "changed")
    assert recrawl_and_agree(job) == expected
    assert changes_of(job, indexable=True).items() >= {(gone, "gone"), (hidden, "gone")}
    follower.catch_up()


@pytest.mark.parametrize("name", BOUNDS)
def test_on_an_application_that_is_untouched_and_then_edited(request, crawl, name):
    application = request.getfixturevalue(name)
    options = application.login if name == "mediawiki" else {}
    job = crawl(application.url, select={"name": "h1"}, **options, **BOUNDS[name])
    login = [f"--login-field={field}" for field in options.get("login_field", ())]
    assert recrawl_and_agree(job, *login) == {}

    follower = Follower(job, EXPORTS)
    application.edit_at_random(Random(1))
    fastcrawl.recrawl(all=True, **options)
    assert "changed" in changes_of(job).values()
    follower.catch_up()


class Site:
    """Pages that are made from random values, of which `edit` draws some anew."""

    def __init__(self, random):
        self.random = random
        self.paths = [f"/{number}" for number in range(14)]
        self.pages = {path: {name: self._draw(name) for name in self._CHOICES} for path in self.paths}

    _CHOICES = ("status", "text", "language", "robots", "canonical", "download", "items", "notice", "menu")

    def _draw(self, name):
        choose = self.random.choice
        names = self.random.sample("abcdefgh", choose([0, 1, 3]))
        return {
            "status": choose([200] * 8 + [301, 404, 410, 500]),
            "text": choose(range(10)),
            "language": choose(["en", "en", "de"]),
            "robots": choose(["all"] * 4 + ["noindex"]),
            "canonical": choose([None] * 20 + [*self.paths, "/missing"]),
            "download": choose(range(2)),
            "items": [(each, choose(range(2))) for each in names],
            "notice": choose([True, False]),
            "menu": choose(range(100)),
        }[name]

    def edit(self):
        for _ in range(self.random.choice([2, 12])):
            name = self.random.choice(self._CHOICES)
            self.pages[self.random.choice(self.paths)][name] = self._draw(name)
        self.paths.append(path := f"/{len(self.paths)}")
        self.pages[path] = {name: self._draw(name) for name in self._CHOICES}

    def route(self, hit):
        if hit.target == "/":
            return reply("<h1>All</h1>" + "".join(f"<p><a href={path}>{path}</a>" for path in self.paths))
        page = self.pages.get(hit.target, {"status": 404})
        if page["status"] != 200:
            return redirect("/0", 301) if page["status"] == 301 else reply(status=page["status"])
        text = prose(page["text"], 80) if page["language"] == "en" else "Die alte Brücke wird erneuert. " * 20
        # About as many pages have the notice as make it a part of the template.
        notice = f"<p>{prose(99, 30)}" if page["notice"] else ""
        canonical = f"<link rel=canonical href={page['canonical']}>" if page["canonical"] else ""
        items = "".join(f"<li><b>{name}</b> <i>{price}</i>" for name, price in page["items"])
        return reply(
            f"<html lang={page['language']}><meta charset=utf-8><meta name=robots content={page['robots']}>"
            f"{canonical}<nav><a href=/>Menu {page['menu']}</a></nav><main><h1>Text {page['text']}</h1>"
            f"<p>{text}<p>Get <a href=https://files.example/{page['download']}.tgz>it</a>."
            f"<ul>{items}</ul>{notice}</main>"
        )


@pytest.mark.parametrize("seed", range(2))
def test_on_a_generated_site(serve, crawl, seed):
    site = Site(Random(seed))
    job = crawl(serve(site.route).url, retries=0, each="li", select={"name": "b", "price": "i"})
    follower = Follower(job, EXPORTS + MORE_EXPORTS)
    for _ in range(2):
        site.edit()
        fastcrawl.recrawl(all=True)
        follower.catch_up()

    time.sleep(0.01)
    since = datetime.now(UTC).isoformat()
    for _ in range(2):
        site.edit()
        fastcrawl.recrawl(all=True)
    follower.catch_up(since=since)
