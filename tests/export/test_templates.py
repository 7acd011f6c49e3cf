"""A site's template removes its boilerplate, and none of the values that many of its pages share."""

import re

import pytest

from support.content import prose, site_page
from support.exports import exported_texts
from support.manuals import APACHE
from support.server import reply
from support.web_apps.oscar import PRODUCTS, SOLD_OUT

BOILERPLATE = f"<div>{prose('appeal')}</div><div>Was this page helpful?</div>"
each_frame = pytest.mark.parametrize("frame", [str, site_page], ids=["plain", "full"])


@pytest.fixture
def export_of(serve, crawl):
    """Crawls the pages, and gives their exported texts in the same order."""

    def export(pages, field="text"):
        server = serve(
            {f"/{number}": reply(f"<meta charset=utf-8>{page}") for number, page in enumerate(pages)}
        )
        urls = [f"{server.url}/{number}" for number in range(len(pages))]
        crawl(*urls, follow=False)
        texts = exported_texts(field)
        return [texts[url] for url in urls]

    return export


def product(number, facts):
    return f"<h1>Kettle {number}</h1><p>{prose(number)}</p>{facts}{BOILERPLATE}"


def has_boilerplate(text):
    return prose("appeal") in text or "helpful" in text


def test_apaches_manual_keeps_every_directives_table(serve, crawl):
    paths = sorted((APACHE.root / "en/mod").glob("mod_*.html"))[:50]
    server = serve(APACHE.files())
    crawl(*(f"{server.url}/en/mod/{path.name}" for path in paths), follow=False)
    text = "\n".join(exported_texts().values())
    tables = sum(path.read_bytes().count(b'<table class="directive">') for path in paths)
    assert len(re.findall("^Syntax:\t", text, re.MULTILINE)) == tables > 200
    boilerplate = ["Available Languages", "The Apache Software Foundation", "httpd changelog", "Bugfix"]
    assert [each for each in boilerplate if each in text] == []


@each_frame
def test_signatures_whose_types_are_links(export_of, frame):
    signature = "<dl><dt>set_{}(name: <a href=/str>str</a>, retries: <a href=/int>int</a>)<dd>{}"
    returns = "<dl><dt>Return type<dd><a href=/bool>bool</a></dl></dl>"
    texts = export_of([frame(product(n, signature.format(n, prose(n + 9)) + returns)) for n in range(6)])
    for number, text in enumerate(texts):
        assert f"set_{number}(name: str, retries: int)" in text
        assert text.endswith("Return type\n\nbool")


LONG = "This release works with version {} of the server, and with every later one."


@each_frame
@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("<p>In stock</p>", "<p>Sold out</p>"),
        ("<p class=instock>In stock</p>", "<div class=alert><b>Sold out</b></div><p>Ask us about it</p>"),
        ("<p>Size: M</p><p>49.00 CHF</p>", "<p>Size: XL</p><p>59.00 CHF</p>"),
        (f"<p>{LONG.format('2.4')}</p>", f"<p>{prose('more')}</p><p>{LONG.format('3.0')}</p>"),
        ("<p><a href=/acme>Acme</a></p>", f"<p>{prose('more')}</p><p><a href=/brill>Brill</a></p>"),
        (f"<p>{prose('ships', 12)}</p>", f"<p>{prose('more')}</p><p>{prose('waits', 14)}</p>"),
        (f"<p>{prose('ships')}</p>", "<p>No longer made</p>"),
        (
            "<table><tr><th>Default<td>Off<tr><th>Context<td>server, host, directory and location</table>",
            "<table><tr><th>Default<td>On<tr><th>Context<td>server</table>",
        ),
    ],
    ids=[
        "availability",
        "other markup",
        "two values",
        "version",
        "link",
        "sentence",
        "long and short",
        "table",
    ],
)
def test_a_value_that_five_of_six_pages_share(export_of, frame, usual, other):
    facts = [usual] * 5 + [other]
    texts = export_of([frame(product(number, each)) for number, each in enumerate(facts)])
    for markup, text in zip(facts, texts, strict=True):
        assert [words for words in re.findall(">([^<]+)", markup) if words not in text] == []
        assert not has_boilerplate(text)


def test_a_value_that_differs_only_on_a_page_outside_the_sample(export_of):
    pages = [product(number, "<p>In stock</p>") for number in range(120)]
    *usual, other = export_of([*pages, product(120, "<p>Sold out</p>")])
    assert all(text.endswith("In stock") for text in usual)
    assert other.endswith("Sold out")


def test_what_all_pages_share_stays_if_it_is_an_entry_of_their_lists_or_names_their_own_file(export_of):
    facts = "<ul><li>Holds {0} cups<li>Boils quietly</ul><p><a href=/manual-{0}.pdf>Download</a></p>"
    texts = export_of([product(number, facts.format(number)) for number in range(6)], "markdown")
    for number, text in enumerate(texts):
        assert re.search(rf"- Boils quietly\n\n\[Download\]\(.*/manual-{number}.pdf\)$", text)


def test_the_last_card_of_a_listing_keeps_its_label(export_of):
    cards = "<div><h2>Kettle {0}a</h2><p>In stock</p></div><div><h2>Kettle {0}b</h2><p>In stock</p></div>"
    texts = export_of([product(number, cards.format(number)) for number in range(6)])
    assert [text.count("In stock") for text in texts] == [2] * 6


def test_a_value_that_the_menu_has_too(export_of):
    colours = ["Red", "Green", "Blue", "Black", "White", "Grey"]
    menu = "<nav><ul>" + "".join(f"<li><a href=/{each}>{each}</a>" for each in colours) + "</ul></nav>"
    texts = export_of([menu + product(number, f"<p>{each}</p>") for number, each in enumerate(colours)])
    assert [text.split("\n\n")[-1] for text in texts] == colours


def test_boilerplate_goes_although_an_index_lacks_it(export_of):
    index = "<h1>Kettles</h1><p>Welcome to the shop.</p><ul><li><a href=/1>First</a></ul>"
    texts = export_of([index, *(product(number, "") for number in range(6))])
    assert texts[1:] == [f"Kettle {number}\n\n{prose(number)}" for number in range(6)]


def test_oscars_products_keep_their_prices_and_availability(crawl, oscar):
    crawl(oscar.url, include=["/catalogue/[^/]*/?$"], exclude=["^https?://(?!127)"])
    texts = exported_texts()
    for number, title in enumerate(PRODUCTS):
        [text] = (text for url, text in texts.items() if f"/{title.split()[0].lower()}" in url)
        assert f"£{10 + 3 * number}.00" in text
        assert ("Unavailable" if title == SOLD_OUT else "In stock (5 available)") in text
