"""The rows of tables, on small pages of each kind."""

import calendar
import json
import re

import pytest

from fastcrawl._fetcher.parse.body import Body
from fastcrawl._items.tables import table_rows
from support.shared import ROOT

HEAD = "<tr><th>Port<th>Ships"
BODY = "<tr><td>Hull<td>7<tr><td>Oban<td>9"
PORTS = [{"Port": "Hull", "Ships": "7"}, {"Port": "Oban", "Ships": "9"}]


def rows_of(html):
    return table_rows(Body.of_html("https://site.example/a/", f"<!doctype html>{html}".encode()))


def table(content):
    return rows_of(f"<table>{content}</table>")


@pytest.mark.parametrize(
    "content",
    [
        HEAD + BODY,
        f"<thead><tr><td>Port<td>Ships ▲<tbody>{BODY}",
        f"<tbody>{BODY}<thead>{HEAD}",
        f"<tr><td><b>Port</b><td style='font-weight: 700'>Ships{BODY}",
        f"<tr class=header><td>Port<td>Ships{BODY}",
        f"<tr><td>Port<td>Ships{BODY}",
        f"<tr><th colspan=2>Traffic{HEAD}{BODY}",
        f"{HEAD}<tr><th>Hull<td>7{HEAD}<tr><td> <td>&nbsp;<tr><th>Oban<td>9<tfoot>{HEAD}",
        f"{HEAD}{BODY}<tr><td colspan=2>1 <a href='?page=2'>2</a>",
        f"{HEAD}<tr><td>Hull<td hidden>41<td>7<tr style='display:none'><td>Oban<td>9",
        f"{HEAD}<tr><td>Hull<td colspan=99999999999999>7<tr><td>Oban<td colspan=x rowspan=0>9",
    ],
)
def test_ways_to_write_one_table(content):
    assert table(content) == PORTS


def test_the_manual_s_example():
    text = (ROOT / "docs" / "tables.md").read_text()
    printed = [json.loads(line) for line in text.splitlines() if line.startswith("{")]
    assert rows_of(re.search(r"```html\n(.*?)```", text, re.DOTALL)[1]) == printed != []


def test_aria_roles():
    def row(role, *texts):
        return "<div role=row>" + "".join(f"<span role={role}>{text}</span>" for text in texts) + "</div>"

    body = f"<div role=rowgroup>{row('cell', 'Hull', 7)}{row('gridcell', 'Oban', 9)}</div>"
    assert rows_of(f"<div role=table>{row('columnheader', 'Port', 'Ships')}{body}</div>") == PORTS


def test_spans_and_several_header_rows():
    head = "<tr><th rowspan=2>Coast<th colspan=2>Ships<tr><th>2023<th>2024"
    assert table(f"{head}<tr><td rowspan=2>East<td>1<td>2<tr><td colspan=2>none") == [
        {"Coast": "East", "Ships / 2023": "1", "Ships / 2024": "2"},
        {"Coast": "East", "Ships / 2023": "none", "Ships / 2024": "none"},
    ]


def test_empty_and_duplicate_headers_and_short_rows():
    assert table("<tr><th><th>Fee<th>Fee<th><tr><td>a<td>1<td>2<td><tr><td>b<td>3") == [
        {"column_1": "a", "Fee": "1", "Fee (2)": "2"},
        {"column_1": "b", "Fee": "3", "Fee (2)": ""},
    ]


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("<tr><td>Hull<td>East<td>7<tr><td>Oban<td>West<td>9", ["column_1", "column_2", "column_3"]),
        ("<tr><td><td>S<td>M<tr><td>Chest<td>90<td>98<tr><td>Hip<td>92<td>99", ["column_1", "S", "M"]),
        (
            "<tr><td>Plan<td>Mail<td>Chat<tr><td>Free<td>✓<td>✗<tr><td>Paid<td>✓<td>✓",
            ["Plan", "Mail", "Chat"],
        ),
    ],
)
def test_plain_first_rows(content, names):
    assert [list(row) for row in table(content)] == [names, names]


def test_sections_notes_and_footers():
    east = "<tr><th colspan=2>East<tr><td>Hull<td>7<tr><td colspan=2>Closed on Sundays"
    west = "<tr><td colspan=2><b>West</b><tr><td>Oban<td>9"
    assert table(f"{HEAD}{east}{west}<tfoot><tr><td>Total<td>16") == [
        {"section": "East", "Port": "Hull", "Ships": "7", "note": "Closed on Sundays"},
        {"section": "West", "Port": "Oban", "Ships": "9", "note": ""},
        {"section": "footer", "Port": "Total", "Ships": "16", "note": ""},
    ]


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("007", "007"),
        ("1,200.50&nbsp;€", "1,200.50\xa0€"),
        ("<span style='display: none'>0007</span><span class=sortkey>7</span>7", "7"),
        ("7<sup class=reference><a href='#n1'>[1]</a></sup><a href='#n2'><sup>b</sup></a>", "7"),
        ("10<sup>3</sup>", "10^3"),
        ("one<br>two<!-- three --><script>four</script>", "one two"),
        ("<img src=tick.png alt=Yes>", "Yes"),
        ("<svg></svg><span class=sr-only>No</span>", "No"),
        ("<input type=checkbox checked>", "[x]"),
        ("<select><option>1<option selected>2</select>", "2"),
        ("<a href='javascript:go()'>7</a>", "7"),
    ],
)
def test_values_are_the_text_that_is_shown(cell, text):
    assert table(f"{HEAD}<tr><td>Hull<td>{cell}") == [{"Port": "Hull", "Ships": text}]


def test_links():
    rows = table(f"{HEAD}<tr><td><i><a href=hull>Hull</a></i> <a href='/map#h'>map</a><td>7<tr><td>Oban<td>9")
    assert rows == [
        {
            "Port": "Hull map",
            "Port_url": "https://site.example/a/hull https://site.example/map#h",
            "Ships": "7",
        },
        {"Port": "Oban", "Port_url": "", "Ships": "9"},
    ]


@pytest.mark.parametrize(
    "content",
    [
        "<tr><th><a href=help>Colour:</a><td>Red<tr><th>Weight<td>2 kg",
        "<tr><td>Colour<td>Red<tr><td>Weight<td>2 kg",
        "<tr><td><b>Colour</b><td>Red<tr><td><b>Weight</b><td><b>2 kg</b>",
        "<tr><th>Colour<td>Red<th>Weight<td>2 kg",
        "<tr><td>Colour<td>:<td>Red<tr><td>Weight<td>:<td>2 kg",
        "<thead><tr><th>Details<th><tbody><tr><td>Colour<td>Red<tr><td>Weight<td>2 kg",
        "<tr><th colspan=2>Look<tr><th>Colour<td>Red<tr><th colspan=2>Size<tr><th>Weight<td>2 kg",
    ],
)
def test_labels_and_values_are_one_row(content):
    assert table(content) == [{"Colour": "Red", "Weight": "2 kg"}]


def test_a_repeated_label_has_its_section_and_an_empty_value_stays():
    content = "<tr><th>Maker<td><tr><th>Weight<td>2<tr><th colspan=2>Box<tr><th>Weight<td>:"
    assert table(content) == [{"Maker": "", "Weight": "2", "Box / Weight": ":"}]


def test_rows_say_which_of_several_tables_they_are_from():
    one = f"{HEAD}<tr><td>Hull<td>7</table>"
    html = (
        f"<table>{one}<h2>Ports<a class=headerlink href='#p'>¶</a></h2><table>{one}<table>{one}"
        f"<table><caption>Ferries</caption>{one}<figure><table>{one}<figcaption>Tugs</figcaption></figure>"
        "<table><tr><th>table<th>seats<tr><td>Oak<td>4</table>"
    )
    rows = rows_of(html)
    assert [row["table"] for row in rows] == ["Table 1", "Ports", "Ports (2)", "Ferries", "Tugs", "Ports (3)"]
    assert rows[-1]["table (2)"] == "Oak"


def test_nested_tables():
    assert table(f"<tr><td>Menu<td><table>{HEAD}{BODY}</table><tr><td>Left<td>Right") == PORTS
    inner = "<table><tr><td>a<td>b<tr><td>c<td>d</table>"
    assert table(f"{HEAD}<tr><td>Hull<td>{inner}") == [{"Port": "Hull", "Ships": "a b c d"}]


@pytest.mark.parametrize(
    "html",
    [
        f"<table role=presentation>{HEAD}{BODY}</table>",
        f"<nav><table>{HEAD}{BODY}</table></nav>",
        f"<table class=navbox>{HEAD}{BODY}</table>",
        f"<table>{HEAD}</table>",
        "<table><tr><td>Logo<td>Welcome</table>",
        "<table><tr><td>One<tr><td>Two</table>",
        f"<table><tr><td>Menu<td>{'Long prose. ' * 100}<tr><td>Left<td>Right</table>",
        "<table><tr><td>Menu<td><h2>News</h2><tr><td>Left<td>Right</table>",
        "<table>" + "<tr><td><a href=a>Home</a><td>|<td><a href=b>Shop</a>" * 2 + "</table>",
        "<table><tr><th>Name<td><input name=n><tr><th>Password<td><input type=password></table>",
        "<table><tr><td><pre>1\n2</pre><td><pre>a = 1\nb = 2</pre></table>",
        "<table class=highlight><tr><td>1<td>a = 1<tr><td>2<td>b = 2</table>",
        calendar.HTMLCalendar().formatmonth(2026, 2),
    ],
)
def test_what_is_no_table_of_data(html):
    assert rows_of(html) == []


@pytest.mark.parametrize(
    "content",
    [
        f"{HEAD}<tr><td rowspan=0>{'long ' * 20_000}<td>0" + "<tr><td>1" * 1000,
        "<tr>" + "<th>Name" * 499 + "<tr><td>1<td>2" * 1000,
        "<tr>" + "<th>Name" * 499 + "<tr><td>1<td colspan=498>2" * 1000,
        HEAD + "<tr><td colspan=400 rowspan=900>1<td>2" * 1000,
        f"{HEAD}<tr><td>{'long ' * 200}<td><table>" * 100,
    ],
    ids=["long cell", "short rows", "wide cells", "stairs", "deep"],
)
def test_the_rows_are_not_much_larger_than_the_page(content):
    assert 0 < len(repr(table(content))) < 20 * len(content)
