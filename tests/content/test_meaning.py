"""What a page says by its icons, styles, tabs and dialogs, and not by its plain text alone."""

import subprocess
import sys
from pathlib import Path

import pytest

from fastcrawl import read
from support.content import prose, rendered, site_page
from support.shared import require

ARTICLE = "<h1>Ferry times</h1><p>The ferry leaves at nine on weekdays.</p>"
ARTICLE_TEXT = "Ferry times\n\nThe ferry leaves at nine on weekdays."
NOTICE = "We use cookies to measure visits and to show offers, as our partners do with your consent. " * 5
MENU = "<nav><ul>" + "".join(f"<li><a href=/{n}>Topic {n}</a>" for n in range(40)) + "</ul></nav>"
each_menu = pytest.mark.parametrize("menu", ["", MENU], ids=["plain", "full"])


@pytest.fixture(params=["a plain page", "a full page"])
def within(request):
    """Reads a piece of markup between two paragraphs, and gives the text and the Markdown of the piece."""

    def read_piece(piece):
        content = f"<p>{prose(1)}</p>{piece}<p>{prose(2)}</p>"
        found = read(site_page(content) if request.param == "a full page" else content)
        return tuple(
            each.removeprefix(prose(1)).removesuffix(prose(2)).strip("\n")
            for each in (found.text, found.markdown)
        )

    return read_piece


@each_menu
@pytest.mark.parametrize(
    "dialog",
    [
        f"<div role=dialog aria-modal=true><h2>Your privacy</h2><p>{NOTICE}</p><button>Accept</button></div>",
        f"<div><dialog open><h1>Before you go on</h1><p>{NOTICE}</p></dialog></div>",
        f"<div id=cookie-banner><p>{NOTICE}</p></div>",
        "<div class=x7><p>Our partners process personal data.</p><input type=button value=Agree></div>",
        f"<div role=alertdialog><h2>Join our list</h2><p>{prose('list', 80)}</p></div>",
    ],
    ids=["role", "element", "name", "button", "newsletter"],
)
@pytest.mark.parametrize("frame", ["{}", "<main>{}</main>", "<article>{}</article>"])
def test_a_short_article_behind_a_dialog(menu, dialog, frame):
    content = read(f"<div aria-hidden=true>{menu}{frame.format(ARTICLE)}</div>{dialog}")
    assert content.markdown == f"# {ARTICLE_TEXT}"
    assert content.headline == "Ferry times"


def test_what_is_hidden_beside_a_dialog_for_another_reason_stays_hidden():
    closed = (
        "<div class=modal aria-hidden=true><p>Log in first</p></div><div hidden><p>An old offer</p></div>"
    )
    page = f"<div aria-hidden=true>{ARTICLE}</div>{closed}<div role=dialog>{NOTICE}</div>"
    assert read(page).text == ARTICLE_TEXT


@each_menu
@pytest.mark.parametrize(
    "notice",
    [
        f"<div class=cookie-notice><p>{NOTICE}</p></div>",
        f"<div id=onetrust-banner-sdk><h2>Your privacy</h2><p>{NOTICE}</p><p>{prose(7)}</p></div>",
        f"<div class=x7><p>{NOTICE}</p><p>{prose(7)}</p><button>Accept all</button></div>",
        f"<div><p>{NOTICE}</p></div>",
    ],
    ids=["class", "vendor", "button", "wording"],
)
def test_a_short_page_without_its_cookie_notice(menu, notice):
    for page in (f"{notice}{menu}<main>{ARTICLE}</main>", f"{menu}<main>{ARTICLE}</main>{notice}"):
        assert read(page).markdown == f"# {ARTICLE_TEXT}"


@pytest.mark.parametrize(
    "state", ["<div class=availability>Back in May</div>", "<form><button disabled>Sold out</button></form>"]
)
def test_a_products_price_and_availability_are_kept(state):
    description = "".join(f"<p>{prose(seed)}</p>" for seed in range(3))
    page = site_page(f"<h1>Kettle</h1><div class=buy><div>£19.00</div>{state}</div><div>{description}</div>")
    assert f"£19.00\n\n{read(state, main='body').text}\n\n{prose(0)}" in read(page).text


def test_a_short_main_element_is_kept_beside_a_longer_text():
    page = f"{MENU}<main><h1>Contact</h1><p>Ring 0123.</p></main><div><p>{prose(1)}<p>{prose(2)}</div>"
    assert "Ring 0123." in read(page).text


@pytest.mark.parametrize(
    "page",
    [
        f"<main><h1>Policy</h1><div class=cookie-policy><p>{NOTICE}</p></div></main>",
        f"<h1>Policy</h1><section id=cookies><p>{NOTICE}</p></section>",
        f"<body class=cookie-banner-open><h1>Policy</h1><p>{NOTICE}</p><button>Accept</button>",
    ],
)
def test_a_text_about_cookies_is_no_notice(page):
    assert NOTICE.strip() in read(page).text


@pytest.mark.parametrize(
    "cell",
    [
        "<svg><path d=M0/></svg><span class=sr-only>Included</span>",
        "<svg/><span class=sr-only>Included</span>",
        "<span aria-hidden=true>✓</span><span class=visually-hidden>Included</span>",
        "<svg role=img aria-label=Included><path d=M0/></svg>",
        "<svg><title>Included</title></svg>",
        "<svg aria-label=Included></svg><span class=sr-only>Included</span>",
        "<i class='fa fa-check' title=Included></i>",
        "<span aria-label=Included><svg aria-hidden=true></svg></span>",
        "<span aria-hidden=true>Included</span>",
        "<span aria-label=Included>✓</span>",
        "<i class=material-icons aria-label=Included>check</i>",
        "<img src=/tick.png alt=Included>",
    ],
)
def test_an_icon_in_a_cell_is_its_word(within, cell):
    text, markdown = within(f"<table><tr><th>Feature<th>Pro<tr><td>Backups<td>{cell}</td></tr></table>")
    assert text == "Feature\tPro\nBackups\tIncluded"
    assert markdown.count("Included") == 1


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<ul><li><svg></svg><span class=sr-only>Not included:</span>Backups</ul>", "Not included: Backups"),
        ("<ul><li><img src=/no.png width=16 alt='Not included:'>Backups</ul>", "Not included: Backups"),
        ("<p>A fine <img class=emoji src=/sun.svg alt=🌞> day.", "A fine 🌞 day."),
        ("<p>Rated<span role=img aria-label='4 of 5'></span>by buyers.", "Rated 4 of 5 by buyers."),
        ("<p>Rated <b aria-hidden=true>★★</b><span class=sr-only>2 of 5</span> here.", "Rated 2 of 5 here."),
        ("<ul><li><span class=sr-only>Not included:</span>Backups</ul>", "Not included: Backups"),
        (
            "<p>Tea is <a href=/a><ins aria-hidden=true>£7</ins><span class=sr-only>now £7</span></a> a box.",
            "Tea is now £7 a box.",
        ),
        ("<p>See <a href=/a>this<svg></svg><span class=sr-only>(new tab)</span></a> too.", "See this too."),
        ("<p>See <a href=/a>this<svg aria-label=External></svg></a> too.", "See this too."),
        ("<p><svg aria-hidden=true><title>leaf</title></svg>It is green.", "It is green."),
        ("<a class=sr-only href=#main>Skip</a><p>It is green.", "It is green."),
    ],
)
def test_an_icon_in_a_text_is_its_word_unless_it_is_an_ornament(within, markup, text):
    assert within(markup)[0] == text


@pytest.mark.parametrize(
    ("markup", "text", "markdown"),
    [
        ("£<del>80</del><ins>70</ins>", "£80 70", "£~~80~~ 70"),
        ("<del>£80</del><ins>£70</ins>", "£80 £70", "~~£80~~ £70"),
        ("<s>80€</s>70€", "80€ 70€", "~~80€~~ 70€"),
        ("70<s>80</s>", "70 80", "70 ~~80~~"),
        ("<del>80 kr.</del>70 kr.", "80 kr. 70 kr.", "~~80 kr.~~ 70 kr."),
        ("colo<del>u</del>r", "colour", "colo~~u~~r"),
        ("<style>p > #a{text-decoration:line-through}</style><p><b id=a>80</b>70", "80 70", "~~80~~ 70"),
        ("<del>cat</del><ins>dog</ins>", "cat dog", "~~cat~~ dog"),
        ("<span style='TEXT-DECORATION: red line-through'>80</span>70", "80 70", "~~80~~ 70"),
        ("<span class=line-through>80</span><span>70</span>", "80 70", "~~80~~ 70"),
        (
            "<style>a{color:red} b.x, .was{text-decoration-line:line-through}</style><b class=was>80</b> 70",
            "80 70",
            "~~80~~ 70",
        ),
        ("<style>.done .was{text-decoration:line-through}</style><span class=was>80</span>", "80", "80"),
        ("<span class=was>80</span><span class=now>70</span>", "80 70", "80 70"),
        ("原价<del>¥80</del>", "原价¥80", "原价<del>¥80</del>"),
        ("<ul><li style='text-decoration:line-through'>Tea<li>Milk</ul>", "Tea\nMilk", "- ~~Tea~~\n- Milk"),
        (
            "<table><tr><th>A<th>B<tr style='text-decoration:line-through'><td>1<td>2</table>",
            "A\tB\n1\t2",
            "| A | B |\n| --- | --- |\n| ~~1~~ | ~~2~~ |",
        ),
        ("<pre>x = <del>80</del><ins>70</ins></pre>", "x = 80 70", "```\nx = 80 70\n```"),
    ],
)
def test_struck_text_is_struck_and_apart_from_what_replaces_it(markup, text, markdown):
    content = read(markup)
    assert (content.text, content.markdown) == (text, markdown)


@pytest.mark.parametrize(
    "item",
    [
        "<input type=checkbox disabled {0}> {1}",
        "<label><input type=checkbox {0}>{1}</label>",
        "<input type=checkbox {0}><p>{1}</p>",
        "<div><input type=checkbox {0}></div><div>{1}</div>",
        "<span role=checkbox aria-checked={2}></span>{1}",
    ],
)
def test_checkboxes_in_a_list(within, item):
    items = [item.format("checked", "Pack the tent", "true"), item.format("", "Buy a map", "false")]
    assert within(f"<ul><li>{'<li>'.join(items)}</ul>") == (
        "[x] Pack the tent\n[ ] Buy a map",
        "- [x] Pack the tent\n- [ ] Buy a map",
    )


def test_checkboxes_in_a_table_and_none_that_folds_a_menu(within):
    table = "<table><tr><th>Task<th>Done<tr><td>Tent<td><input type=checkbox checked></table>"
    assert within(f"<input type=checkbox id=fold>{table}")[0] == "Task\tDone\nTent\t[x]"


CODE = "def f(x):\n    return x"


@pytest.mark.parametrize(
    "block",
    [
        f"<div style='white-space: pre'>{CODE}</div>",
        f"<code style='display:block;white-space:pre-wrap'>{CODE}</code>",
        f"<div class='font-mono whitespace-pre-wrap'>{CODE}</div>",
        f"<style>.listing {{ white-space: pre }}</style><div class=listing>{CODE}</div>",
        f"<style>code {{ white-space: pre-wrap }}</style><p><code>{CODE}</code></p>",
        f"<div><code>{CODE}</code></div>",
        "<div style='white-space:pre'><div>def f(x):</div><div>    return x</div></div>",
        "<div><div style='white-space:pre'>def f(x):</div>"
        "<div style='white-space:pre'>    return x</div></div>",
    ],
)
def test_code_without_pre_keeps_its_lines_and_indentation(within, block):
    assert within(block) == (CODE, f"```\n{CODE}\n```")


def test_prose_that_keeps_its_white_space_keeps_its_lines_and_is_no_code(within):
    post = "<p style='white-space:pre-wrap'>Dear all,\nthe <b>ferry</b> is late.\n\nIt leaves at ten.</p>"
    assert within(post)[1] == "Dear all,  \nthe **ferry** is late.\n\nIt leaves at ten."
    assert within("<p>It is <span style='white-space:pre'>10 km</span> away.")[1] == "It is 10 km away."


@pytest.mark.parametrize(
    "tabs",
    [
        "<div><div role=tablist><button role=tab aria-controls=a>Linux</button><button role=tab "
        "aria-controls=b>macOS</button></div><div id=a>{}</div><div id=b hidden>{}</div></div>",
        "<div><ul role=tablist><li role=tab>Linux<li role=tab>macOS</ul>"
        "<div><div role=tabpanel>{}</div><div role=tabpanel hidden>{}</div></div></div>",
        "<ul class='nav nav-tabs'><li><a data-toggle=tab href=#a>Linux</a>"
        "<li><a data-toggle=tab href=#b>macOS</a></ul>"
        "<div class=tab-content><div class=tab-pane id=a>{}</div><div class=tab-pane id=b>{}</div></div>",
    ],
    ids=["by id", "by order", "Bootstrap"],
)
def test_each_tabs_label_stands_before_its_own_panel(within, tabs):
    text, _ = within(tabs.format("<pre>apt install tides</pre>", "<pre>brew install tides</pre>"))
    assert text.split("\n\n") == ["Linux", "apt install tides", "macOS", "brew install tides"]


@pytest.mark.parametrize(
    ("box", "label"),
    [
        ("<div class='admonition note'><p class=admonition-title>Note</p>{}</div>", "Note"),
        ("<div class='admonition old'><p class=admonition-title>Older API</p>{}</div>", "Old: Older API"),
        ("<div class=warning>{}</div>", "Warning"),
        (
            "<div class='theme-admonition theme-admonition-tip'>"
            "<div class=admonitionHeading_x>Save time</div><div>{}</div></div>",
            "Tip: Save time",
        ),
    ],
)
def test_an_admonition_is_a_quotation_that_begins_with_its_kind(within, box, label):
    assert within(box.format(f"<p>{prose(3)}</p>"))[1] == f"> **{label}**\n>\n> {prose(3)}"


def test_very_many_tabs_of_one_large_panel_are_read():
    tabs = "<div role=tablist><b role=tab aria-controls=p>a</b></div>" * 100_000
    assert read(f"{tabs}<div id=p>{'<i></i>' * 280_000}</div>").text.count("a") == 100_000


MKDOCS_CONFIGURATION = """
site_name: Tides
theme: {name: material, font: false}
markdown_extensions:
  - admonition
  - pymdownx.details
  - pymdownx.superfences
  - pymdownx.tabbed: {alternate_style: true}
  - pymdownx.tasklist: {custom_checkbox: true}
"""
MKDOCS_PAGE = """
# Install

The tool runs on three systems, and is installed in another way on each of them.

=== "Linux"

    ```
    apt install tides
    ```

=== "macOS"

    ```
    brew install tides
    ```

=== "Windows"

    Download the installer.

!!! warning

    This deletes the old tables.

!!! danger "Back up first"

    There is no way back.

!!! tip ""

    It is quicker at night.

??? example "A small harbour"

    It needs one table.

- [x] Download
- [ ] Configure
"""


def test_a_real_build_of_mkdocs_material():
    mkdocs = Path(sys.prefix, "applications/bin/mkdocs")
    require(mkdocs.exists(), "mkdocs-material; see CONTRIBUTING.md")
    Path("mkdocs.yml").write_text(MKDOCS_CONFIGURATION)
    Path("docs").mkdir()
    Path("docs/index.md").write_text(MKDOCS_PAGE)
    for number in range(30):
        Path(f"docs/page{number}.md").write_text(f"# Page {number}")
    subprocess.run([mkdocs, "build", "--quiet"], check=True, capture_output=True)
    markdown = read(Path("site/index.html").read_bytes()).markdown
    assert markdown.split("\n\n")[2:] == [
        "**Linux**",
        "```\napt install tides\n```",
        "**macOS**",
        "```\nbrew install tides\n```",
        "**Windows**",
        "Download the installer.",
        "> **Warning**\n>\n> This deletes the old tables.",
        "> **Danger: Back up first**\n>\n> There is no way back.",
        "> **Tip**\n>\n> It is quicker at night.",
        "> **Example: A small harbour**\n>\n> It needs one table.",
        "- [x] Download\n- [ ] Configure",
    ]


def test_a_label_never_becomes_markup():
    page = "<div role=tablist><b role=tab aria-controls=a>[a](b) &lt;hr></b></div><p id=a>Tea"
    page += "<svg aria-label='*x* <img src=y>'></svg>"
    shown = [each.text() for each in rendered(read(page).markdown).css("p")]
    assert shown == ["[a](b) <hr>", "Tea *x* <img src=y>"]


def test_what_the_browser_did_not_show_is_left_out_even_in_a_panel():
    page = "<div class=panel><p>In stock</p><p fastcrawl-hidden>Sold out</p></div>"
    assert read(page).text == "In stock"


@pytest.mark.parametrize(
    "bar",
    [
        "<table><tr><td><a href=a title='Spring tides'>Prev</a><td><a href=b title='Neap tides'>Next</a>"
        "<tr><td>Spring tides<td>Neap tides</table>",
        "<p>Other languages: <a href=/en>en</a> | <a href=/fr hreflang=fr rel=alternate>fr</a></p>",
    ],
)
def test_a_bar_that_leads_to_other_pages_is_left_out(within, bar):
    assert within(bar) == ("", "")
