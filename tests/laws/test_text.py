"""The second law: a block that `read` keeps, and that no other page of the site has, is in the export."""

import random
from collections import defaultdict

import pytest

import fastcrawl
from support.content import prose, site_page
from support.exports import exported_texts
from support.manuals import each_manual
from support.server import reply

MAX_LOST_SHARE = 0.01
ELSEWHERE = "^https?://(?!127)"
APPLICATIONS = {
    "mediawiki": {"exclude": [ELSEWHERE, "Special:", r"(api|load)\.php", "action=", "[=/]User"]},
    "wordpress": {"exclude": [ELSEWHERE, "/feed/", "replytocom"], "include": [r"/20\d\d/", r"\?p=1$"]},
    "dokuwiki": {"exclude": [ELSEWHERE, "do=media", "idx="]},
    "cgit": {"exclude": [ELSEWHERE], "ignore_nofollow": True},
    "oscar": {"exclude": [ELSEWHERE], "include": ["/catalogue/[^/]*/?$"]},
}


def lines_of(text):
    """Paragraphs, items and rows each have a line, so no block is smaller."""
    return {line.strip() for line in text.splitlines()} - {""}


def own_and_lost_blocks(job):
    """Returns the blocks that only one page has and `read` keeps, and those of them that the export lacks."""
    exported = exported_texts()
    pages_with, kept = defaultdict(set), set()
    for record in job.records(extract=lambda page: {"html": page.text}):
        if record.data and record.content_type == "text/html":
            for line in lines_of(fastcrawl.read(record.data["html"], main="body").text):
                pages_with[line].add(record.url)
            kept |= {(record.url, line) for line in lines_of(fastcrawl.read(record.data["html"]).text)}
    own = [(url, line) for url, line in sorted(kept) if pages_with[line] <= {url}]
    return own, [(url, line) for url, line in own if line not in exported[url]]


def assert_law(job, least_blocks):
    own, lost = own_and_lost_blocks(job)
    assert len(own) >= least_blocks
    assert len(lost) <= MAX_LOST_SHARE * len(own), lost[:10]


@each_manual
def test_on_a_manual(serve, crawl, manual):
    folder = serve(manual.files()).url + manual.start.rpartition("/")[0]
    start = f"{folder}/{manual.start.rpartition('/')[2]}"
    assert_law(crawl(start, include=[f"^{folder}/"], max_pages=40, workers=1), least_blocks=200)


@pytest.mark.parametrize("name", APPLICATIONS)
def test_on_an_application_before_and_after_edits(request, crawl, name):
    application = request.getfixturevalue(name)
    login = application.login if name == "mediawiki" else {}
    # WordPress's listings repeat each post in full, so the crawl goes from post to post without them.
    start = application.url + ("/?p=1" if name == "wordpress" else "")
    job = crawl(start, max_pages=12, workers=1, **login, **APPLICATIONS[name])
    assert_law(job, least_blocks=3)
    application.edit_at_random(random.Random(2))
    assert_law(fastcrawl.recrawl(job.path, all=True, **login), least_blocks=3)


OWN_BLOCKS = [
    "<p>{sentence}</p>",
    "<h2>Part {name}</h2>",
    "<p>{name}</p>",
    "<dl><dt>{name}(a: <a href=/str>str</a>, b: <a href=/int>int</a>)<dd>{sentence}</dl>",
    "<table><tr><th><a href=/s>Syntax</a><td>{name}<tr><th><a href=/d>Default</a><td>Off</table>",
    "<p>Tags: <a href=/tea>tea</a>, <a href=/green>green</a>, <a href=/{name}>{name}</a></p>",
    "<ul><li>Dishwasher safe<li>Model {name}</ul>",
    "<pre>run({name})</pre>",
]
BOILERPLATE = prose("appeal")


def generated_site(chance):
    """Pages with blocks of the same few kinds, of which some pages also have one outside the article."""
    frame = chance.choice([site_page, lambda content, before: f"{before}<div>{content}</div>"])
    kinds = chance.sample(OWN_BLOCKS, 4)

    def block(kind):
        return kind.format(name=f"n{chance.randrange(10**9)}", sentence=prose(chance.random()))

    def page(number):
        blocks = [
            block(kind) for kind in [OWN_BLOCKS[0], *kinds, *chance.choices(kinds, k=chance.randrange(6))]
        ]
        before = f"<div>{block(OWN_BLOCKS[0])}</div>" if chance.random() < 0.3 else ""
        return frame(f"<h1>Page {number}</h1>{''.join(blocks)}<p>{BOILERPLATE}</p>", before=before)

    return {f"/{number}": reply(page(number)) for number in range(chance.randrange(4, 36))}


def test_on_generated_sites(serve, crawl):
    sites = [generated_site(random.Random(seed)) for seed in range(8)]
    servers = [serve(site) for site in sites]
    urls = [server.url + path for server, site in zip(servers, sites, strict=True) for path in site]
    own, lost = own_and_lost_blocks(crawl(*urls, follow=False))
    assert len(own) > 500
    assert lost == []
    assert [url for url, text in exported_texts().items() if BOILERPLATE in text] == []
