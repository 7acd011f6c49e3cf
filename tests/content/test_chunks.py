"""Where a page is cut into chunks, and which ids they get."""

import hashlib
import zlib
from random import Random

import pytest

from fastcrawl._content.html_page import Selectors
from support.chunks import URL, check_against_page, chunks_of, outline_of, read
from support.content import pdf, prose, rendered


def markdown_of(html, **options):
    return [chunk.markdown for chunk in chunks_of(html, **options)]


def table(rows):
    return (
        "<table><tr><th>Name<th>Use" + "".join(f"<tr><td>{name}<td>{use}" for name, use in rows) + "</table>"
    )


def test_the_fields_of_a_chunk():
    (chunk,) = read("<title>Tea | Shop</title><h1>Tea</h1><h2 id=green>Green</h2><p>It is mild.").chunks
    markdown = "# Tea\n\n## Green\n\nIt is mild."
    assert chunk.as_dict() == {
        "id": chunk.id,
        "url": f"{URL}#green",
        "title": "Tea | Shop",
        "headings": ["Tea", "Green"],
        "markdown": markdown,
        "hash": hashlib.sha256(markdown.encode()).hexdigest(),
    }


def test_a_heading_with_nothing_under_it_gives_no_chunk():
    html = "<h2>A</h2>1<h2>Empty</h2><h3>Also</h3><h2>B</h2><dl><dt id=e>e<dd>2</dl><h2>Last</h2>"
    assert outline_of(html) == [("", "A"), ("e", "B", "e")]
    assert markdown_of(html) == ["## A\n\n1\n\n## Empty\n\n### Also", "## B\n\ne\n\n2\n\n## Last"]
    assert markdown_of("<h1>Only</h1><h2>Headings</h2>") == ["# Only\n\n## Headings"]
    assert markdown_of("") == []


@pytest.mark.parametrize(
    "block", ["<pre>" + "x = 1\n" * 30 + "</pre>", table([(n, "tea") for n in range(12)])]
)
def test_code_or_a_table_that_just_fits_is_not_cut(block):
    (whole,) = markdown_of(block)
    assert whole in markdown_of(f"<p>{prose(1)}{block}<p>{prose(2)}", size=len(whole))
    (chunk,) = chunks_of(f"<h2>Title</h2>{block}", size=len(whole))
    assert (chunk.headings, chunk.markdown) == (["Title"], whole)


@pytest.mark.parametrize("around", ["{}", "<ol><li><ul><li>{}</ul></ol>", "<blockquote>{}</blockquote>"])
class TestWhatExceedsTheSize:
    def test_a_table_repeats_its_header(self, around):
        rows = [(f"n{n}", prose(n, 200 if n == 7 else 8)) for n in range(30)]
        pieces = [rendered(each) for each in markdown_of(around.format(table(rows)), size=400)]
        assert {tuple(cell.text() for cell in piece.css("th")) for piece in pieces} == {("Name", "Use")}
        for column in (0, 1):
            cells = [cell.text() for piece in pieces for cell in piece.css(f"td:nth-child({column + 1})")]
            assert " ".join(filter(None, cells)) == " ".join(row[column] for row in rows)

    def test_code_stays_fenced(self, around):
        code = "".join(
            f"def f{n}():\n    # ```\n    return {'1 + ' * (200 if n == 7 else 2)}\n\n" for n in range(30)
        )
        html = around.format(f"<pre><code class=language-python>{code}</code></pre>")
        pieces = [rendered(each) for each in markdown_of(html, size=300)]
        blocks = [piece.css("pre > code.language-python") for piece in pieces]
        assert [len(each) for each in blocks] == [1] * len(pieces)
        assert "".join(each[0].text() for each in blocks).split() == code.split()
        assert sum(each[0].text().startswith("def ") for each in blocks) > 4

    def test_a_paragraph_is_cut_between_sentences_and_outside_links(self, around):
        text = " ".join(f"{prose(n, 9)[:-1]} <a href=/{n}>as Dr. Tea says</a>." for n in range(30))
        pieces = [rendered(each) for each in markdown_of(around.format(f"<p>{text}"), size=300)]
        assert all(piece.text().strip().endswith("says.") and not piece.css("pre") for piece in pieces)
        assert sum(len(piece.css("a")) for piece in pieces) == 30


def test_chinese_is_cut_between_sentences_at_a_third_of_the_characters():
    text = "".join(f"第{n}座旧桥在春季洪水之后需要修理，工程将持续两年。" for n in range(200))
    pieces = markdown_of(f"<p>{text}")
    assert "".join(pieces) == text
    assert all(130 < len(each) <= 700 and each.endswith("。") for each in pieces)


def test_without_link_targets():
    html = (
        "<h2><a href=#a>Tea</a></h2><p>See <a href=/a><code>a</code></a><code>.b</code>, "
        "<b><a href=/c>c</a> d</b><img src=x.png> and<img src=y.png alt='a pot'>."
        "<p><a href=/top><img src=up.gif alt=up.gif></a>"
    )
    assert markdown_of(html, link_targets=False) == ["## Tea\n\nSee `a.b`, **c d** and a pot."]


class TestIds:
    @staticmethod
    def differences(before, after):
        """The numbers of chunks that have changed, that are new and that are gone."""
        old, new = ({chunk.id: chunk.hash for chunk in chunks_of(html)} for html in (before, after))
        return (
            sum(old[id] != new[id] for id in old.keys() & new),
            len(new.keys() - old),
            len(old.keys() - new),
        )

    @pytest.mark.parametrize("form", ["<p>{}", "<ol><li>{}</ol>", "{} ", "<tr><td>A<td>{}", "{}\n"])
    def test_an_edit_in_a_long_section_changes_one_chunk(self, form):
        around = {"<tr><td>A<td>{}": "<table><tr><th>A<th>B{}</table>", "{}\n": "<pre>{}</pre>"}.get(
            form, "{}"
        )
        sentences = [prose(n, 30) for n in range(60)]
        html = "<h2>Long</h2>" + around.format("".join(map(form.format, sentences)))
        assert len(chunks_of(html)) > 5
        for sentence in sentences:
            assert self.differences(html, html.replace(sentence, f"{sentence[:-4]}tea.")) == (1, 0, 0)

    def test_a_new_paragraph_leaves_the_chunks_that_are_not_beside_it(self):
        paragraphs = [f"<p>{prose(n)}" for n in range(100)]
        for at in range(0, 100, 7):
            inserted = [*paragraphs[:at], f"<p>{prose(-1 - at, 20)}", *paragraphs[at:]]
            changed, _, gone = self.differences("".join(paragraphs), "".join(inserted))
            assert 1 <= changed + gone <= 3

    @pytest.mark.parametrize(
        "heading",
        [
            "<h2>{name}</h2>",
            "<h2 id=id{number}>{name}</h2>",
            "<h2 id={name}>{name}</h2>",
            "<h2>1.{number}. {name}</h2>",
        ],
    )
    def test_a_new_section_or_headline_renames_no_chunk(self, heading):
        def ids(headline, names):
            sections = (
                heading.format(name=name, number=number)
                + f"{name}<h3 id=example-{number}>Example</h3>Of {name}"
                for number, name in enumerate(names)
            )
            chunks = chunks_of(f"<h1>{headline}</h1>Intro{''.join(sections)}")
            return {chunk.markdown.splitlines()[-1]: chunk.id for chunk in chunks}

        assert ids("Tea", ["Green", "Black"]).items() < ids("All teas", ["White", "Green", "Black"]).items()

    def test_equal_sections_and_equal_pages_get_different_ids(self):
        html = "<h2>Same</h2><p>Text" * 3
        pages = [{}, {"url": f"{URL}2"}, {"key_space": "POST:1"}, {"record_url": f"{URL}3"}]
        assert len({chunk.id for options in pages for chunk in chunks_of(html, **options)}) == 12


class TestFiles:
    SOURCE = (
        "Intro with [a link][ref] and <https://a.example/>.\n\nTea\n===\n\n```sh\n# no heading\n```\n\n"
        "## [Green](green.md) `tea` {#green}\n\n- ![a pot](pot.png)\n- [ref][]\n\n[ref]: /target"
    )

    def test_markdown_is_passed_through(self):
        page = read(self.SOURCE, "text/markdown", with_links=True)
        assert [chunk.headings for chunk in page.chunks] == [[], ["Tea"], ["Tea", "Green tea"]]
        assert "\n\n".join(chunk.markdown for chunk in page.chunks) == self.SOURCE
        assert {(chunk.url, chunk.title) for chunk in page.chunks} == {(URL, "Tea")}
        assert ("https://example.com/target", "a link", True) in page.links

    def test_markdown_without_link_targets(self):
        first, _, last = read(self.SOURCE, "text/markdown", link_targets=False).chunks
        assert first.markdown == "Intro with a link and <https://a.example/>."
        assert last.markdown == "## Green `tea` {#green}\n\n- a pot\n- ref"

    def test_code_in_a_component_of_mdx_has_no_headings(self):
        source = "# Tea\n\n<CodeGroup>\n```sh\nbrew\n\n# pour\n```\n</CodeGroup>\n\n## Pot\n\nText"
        assert [chunk.headings for chunk in read(source, "text/markdown").chunks] == [["Tea"], ["Tea", "Pot"]]

    def test_markdown_that_the_parser_takes_in_several_windows(self):
        section = "## Tea {0}\n\n[a](/b)\n\n```\n" + "-" * 500 + "\n\n# code\n```"
        chunks = read(
            "\n\n".join(map(section.format, range(1500))), "text/markdown", link_targets=False
        ).chunks
        assert [chunk.markdown for chunk in chunks] == [
            section.format(n).replace("[a](/b)", "a") for n in range(1500)
        ]

    def test_plain_text_is_cut_at_empty_lines(self):
        paragraphs = [f"{prose(n, 12)}\n{prose(-n, 12)}" for n in range(1, 40)]
        chunks = read("\n\n".join(paragraphs), "text/plain", size=600).chunks
        texts = [rendered(chunk.markdown).css_first("pre").text().strip() for chunk in chunks]
        assert len(texts) > 5
        assert "\n\n".join(texts) == "\n\n".join(paragraphs)

    def test_a_pdf_has_an_anchor_for_each_page(self):
        empty = b"6 0 obj\n<</Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]>>\nendobj\ntrailer"
        data = pdf(stream=zlib.compress(b"BT /F 12 Tf 50 700 Td (Some text) Tj ET"))
        data = data.replace(b"[3 0 R]/Count 1", b"[3 0 R 6 0 R 3 0 R]/Count 3").replace(b"trailer", empty)
        page = read(data, "application/pdf")
        assert [chunk.url for chunk in page.chunks] == [f"{URL}#page=1", f"{URL}#page=3"]
        assert {(chunk.title, chunk.markdown) for chunk in page.chunks} == {("Annual report", "Some text")}
        check_against_page(page, 2000)

    def test_another_type_has_no_chunks(self):
        assert read("{}", "application/json")[:2] == (None, [])


def random_html(random, depth=0):
    def words():
        count = random.choice([1, 3, 10, 10, 80])
        text = prose(random.random(), count)
        return random.choice(
            [text] * 4
            + [
                f"<a href=/x>{text}</a> <code>{text}</code>",
                "旧桥。" * count,
                "é" * 5 * count,
                f"{text}<br>- > |",
            ]
        )

    def inner():
        return random_html(random, depth + 1)

    level = random.randint(1, 4)
    makers = [
        lambda: f"<p>{words()}</p>",
        lambda: f"<h{level} id=h{random.randrange(9)}>{prose(random.random(), 2)}</h{level}>",
        lambda: f"<pre>{chr(10).join(words() for _ in range(random.randint(1, 6)))}</pre>",
        lambda: table([(words(), words()) for _ in range(random.randint(2, 6))]),
    ]
    if depth < 3:
        makers += [
            lambda: f"<ul><li>{inner()}<li>{inner()}</ul>",
            lambda: f"<ol><li>{inner()}</ol>",
            lambda: f"<blockquote>{inner()}</blockquote>",
            lambda: f"<dl><dt id=e{random.random()}>{words()}<dd>{inner()}</dl>",
        ]
    return "".join(random.choice(makers)() for _ in range(random.randint(1, 3 if depth else 12)))


@pytest.mark.parametrize("size", [100, 250, 2000])
def test_no_text_is_lost_or_repeated(size):
    for seed in range(40):
        html = f"<main>{random_html(Random(seed))}</main>"
        page = read(html, selectors=Selectors(main="main"), size=size, link_targets=seed % 2 == 0)
        check_against_page(page, size)
        check_against_page(read(page.content.markdown, "text/markdown", size=size), size)


def test_any_markdown_is_chunked_whole():
    marks = [
        "- ",
        "> ",
        "1. ",
        "    ",
        "\t",
        "\n",
        "\n",
        "\n\n",
        "\r\n",
        "[a]: b",
        "[a]",
        "](c)",
        "![",
        "<div>",
        "***",
        "é ",
        "word " * 9,
    ]
    for seed in range(400):
        source = "".join(Random(seed).choices(marks, k=60))
        check_against_page(read(source, "text/markdown", size=100, link_targets=seed % 2 == 0), 100)


@pytest.mark.parametrize(
    ("source", "content_type"),
    [
        ("<nav>" + "<a id=a{}>x</a><br><br>" * 30_000 + "</nav><main>Text</main>", "text/html"),
        ("<main><p>Text" + "<p><a id=a{}></a><img src=x>" * 30_000, "text/html"),
        ("<main><p>" + "same words. " * 200_000, "text/html"),
        ("> " * 300_000 + "a\n" * 300_000, "text/markdown"),
    ],
    ids=["menu", "images", "sentences", "quotations"],
)
def test_a_huge_page_takes_no_quadratic_time(source, content_type):
    chunks = read(source.format(*range(30_000)), content_type).chunks
    assert len({chunk.id for chunk in chunks}) == len(chunks) > 0
