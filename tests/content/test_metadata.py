import json

import pytest

from fastcrawl import Content, read
from support.content import prose

URL = "https://www.gazette.test/news/bridge"
GERMAN = "Der Stadtrat hat am Montag beschlossen, die alte Brücke nach dem Hochwasser zu erneuern. " * 3


def json_ld(value):
    return f'<script type="application/ld+json">{json.dumps(value)}</script>'


def test_what_is_unknown_is_none():
    assert read("<p>12") == Content("12", "12")


@pytest.mark.parametrize(
    ("page", "headline"),
    [
        ("<title>Bridge to close | The Gazette</title>", "Bridge to close"),
        ("<title>Gazette - Bridge to close - for two years</title>", "Bridge to close - for two years"),
        ("<title>Bridge closes - Gazette</title><h1>The old bridge closes</h1>", "The old bridge closes"),
        (
            "<title>Bridge closes - Gazette</title><h1><a href=/>Gazette</a></h1><h2>Bridge closes</h2>",
            "Bridge closes",
        ),
        ("<title>Bridge closes - Gazette</title><h1>Gazette</h1><h2>Bridge closes</h2>", "Bridge closes"),
        ("<meta property=og:title content='Q&amp;amp;A'><h1>Subscribe now</h1>", "Q&A"),
        ("<h1>Only a heading</h1>", "Only a heading"),
    ],
)
def test_headline(page, headline):
    assert read(page, URL).headline == headline


@pytest.mark.parametrize(
    ("page", "author"),
    [
        (
            json_ld({"@type": "NewsArticle", "author": [{"name": "Ann Writer"}, "Bo Editor"]}),
            "Ann Writer, Bo Editor",
        ),
        (
            json_ld(
                {
                    "@graph": [
                        {"@type": ["Article"], "author": {"@id": "#a"}},
                        {"@id": "#a", "name": "Ann Writer"},
                    ]
                }
            ),
            "Ann Writer",
        ),
        ("<meta name=author content='By Ann Writer'>", "Ann Writer"),
        ("<meta name=author content='Von Writer'>", "Von Writer"),
        ("<h1>T</h1><p>Von Anna Schreiber", "Anna Schreiber"),
        (
            "<h1>T</h1><p>By <a href=/a>Ann Writer</a> and <b>Bo Editor</b> on May 4, 2024",
            "Ann Writer, Bo Editor",
        ),
        ("<h1>T</h1><span class=post-author>Ann Writer</span>", "Ann Writer"),
        ("<meta property=article:author content=https://social.test/ann>", None),
        ("<meta name=author content=Gazette><meta property=og:site_name content=Gazette>", None),
        ("<h1>T</h1><p>By the way, nothing.<p class=comment-author>Some Reader", None),
        (json_ld({"@type": "Article", "author": {"name": {"a": 1}}, "datePublished": [3, None]}), None),
    ],
)
def test_author(page, author):
    assert read(page, URL).author == author


@pytest.mark.parametrize(
    ("page", "published"),
    [
        (
            json_ld({"@type": "Article", "datePublished": "2024-05-04T08:30:00.123Z"}),
            "2024-05-04T08:30:00+00:00",
        ),
        (
            "<meta property=article:published_time content='2024-05-04 23:30:00-0700'>",
            "2024-05-04T23:30:00-07:00",
        ),
        ("<meta name=date content=2024/5/4>", "2024-05-04"),
        (
            "<h1>T</h1><time class=updated datetime=2025-01-01>x</time><time datetime=2024-05-04>y</time>",
            "2024-05-04",
        ),
        ("<h1>T</h1><p>May 4th, 2024", "2024-05-04"),
        ("<h1>T</h1><p>4. Mai 2024", "2024-05-04"),
        ("<h1>T</h1><p>2024年5月4日", "2024-05-04"),
        ("<html lang=en-US><h1>T</h1><p>05/04/2024", "2024-05-04"),
        ("<html lang=en-GB><h1>T</h1><p>04/05/2024", "2024-05-04"),
        ("<meta name=date content=0001-01-01T00:00:00><h1>T</h1><p>February 30, 2024", None),
        ("<h1>T</h1><p>Market 12, 2024 marks", None),
    ],
)
def test_published(page, published):
    assert read(page, URL).published == published


def test_a_date_in_the_url():
    assert read("<p>a", "https://a.test/2024/05/04/bridge").published == "2024-05-04"


@pytest.mark.parametrize(
    ("declared", "text", "language"),
    [
        ("en-GB", prose(1), "en"),
        ("", GERMAN, "de"),
        ("en", GERMAN, "de"),
        ("xx", GERMAN, "de"),
        ("DE_at", "Hi", "de"),
        ("lb", GERMAN, "lb"),
        ("", "市议会周一决定在洪水之后重建这座老桥，工程需要两年时间。", "zh"),
    ],
)
def test_language(declared, text, language):
    assert read(f"<html lang='{declared}'><p>{text}").language == language


def test_description_and_canonical():
    page = "<base href=/a/><link rel='Canonical' href='b?x=1&amp;y=2'>"
    page += "<meta name=Description content=' Two\n lines'>"
    content = read(page, URL)
    assert (content.canonical, content.description) == ("https://www.gazette.test/a/b?x=1&y=2", "Two lines")
    assert read("<link rel=canonical href='javascript:x'>", URL).canonical is None
