import gzip
import json
from pathlib import Path

import pytest

from fastcrawl import UsageError
from fastcrawl._inputs.seeds import read_seeds
from fastcrawl._settings.sources import read_options
from support.server import certified, tree

URLS = ["https://a.com/", "https://b.org/x?y=1", "https://c.net/"]
A, B, C = URLS


def read(content, column=None, name="seeds.txt"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [f"line {seed.line}" if seed.error else seed.url for seed in read_seeds(name, column, print)]


@pytest.mark.parametrize(
    "content",
    [
        f"\ufeff{A}\r\n\r\n# mine\r\n  {B}  # the shop\r\n{C}",
        f"{A}\r{B}\r{C}\r".encode("utf-16"),
        gzip.compress(f"{A}\n{B}\n{C}\n".encode("utf-16")),
        "a.com\nB.org/x?y=1\n\xa0c.net\n",
        f'URL\n"{A}"\n<{B}>\n{C}\n',
        "1,a.com\n2,b.org/x?y=1\n3,c.net\n",
        f"rank;url;name\n1;{A};Café\n2;{B};B, Inc.\n3;{C};C\n".encode("cp1252"),
        f"Top sites of the year\n\nName\tAddress\nA\t{A}\n\t{B}\nC\t{C}\n",
        f'sep=,\nname,link,note\n"A, Inc.",{A},"two\nlines"\nB,{B},\nC,{C},5" disk\n,,\n',
        f"| site | note |\n|---|---|\n| {A} | x |\n| {B} | y |\n| {C} | z |\n",
        f"#1,{A}\n#N/A,{B}\n#4 is gone\n#REF!,{C}\n",
        f"1 {A}\n2 {B}\n3 {C}\n",
        f"url,file\n{A},a.pdf\n{B},b.pdf\n{C},c.pdf\n",
        f"{A} main site\n{B} # the shop\n{C}\tnew\n",
        f'{A},main site\n"{B}" the shop\nc.net  new\n',
        f"{A} café\n{B}\n{C}; thé\n".encode("cp1252"),
        f"{A},\n{B}\n{C};;\n",
        f"Our sites\n\nPage URL\n{A}\n{B}\n{C}\n",
        f"url note\n{A} one\n{B} two\n{C} three\n",
        f"rank,url\n1,{A},check later\n2,{B}\n3,{C} main site\n",
        f"Nom\tAdresse\r\nCafé\t{A}\r\nThé\t{B}\r\nÉté\t{C}\r\n".encode("utf-16"),
        json.dumps(URLS),
        json.dumps(URLS, indent=2).replace("/", "\\/"),
        f"```json\n// Our sites\n{json.dumps(URLS)}\n```\n",
        f'url\n"{A}\n{B}"\n{C}\n',
        f"{A};1,5 kg\n{B};2,5 kg\n{C};3,5 kg\n",
    ],
    ids=range(26),
)
def test_lists_as_people_save_them(content):
    assert read(content) == URLS


def test_commas_in_a_list_of_urls_are_not_columns():
    urls = [f"https://maps.example/@52.{n},13.4" for n in range(3)]
    assert read("\n".join(urls)) == urls


def test_bad_lines_are_numbered_and_the_rest_go_on():
    assert read(f"{A}\n\nnot one\nftp://x.org\nhttp://[\n{B}\n") == [A, "line 3", "line 4", "line 5", B]
    assert read(f"n,url\n1,{A}\n2,\n3,tbd\n4,{B}\n") == [A, "line 3", "line 4", B]


@pytest.mark.parametrize("layout", ["{}", "1,{}", '1;"{}"', "1 {}"])
@pytest.mark.parametrize("name", ["seeds.txt", "seeds.csv"])
def test_spaces_in_a_file_name_are_a_part_of_the_url(layout, name):
    text = "\n".join(map(layout.format, [A, B, f"{C}Annual Report - 2020.pdf"]))
    assert read(text, name=name) == [A, B, f"{C}Annual%20Report%20-%202020.pdf"]


@pytest.mark.parametrize(
    "url",
    [
        "https://web.archive.example/web/2020/https://a.com/",
        "https://a.com/?u=http://b.org/,http://c.net/",
        "https://a.com/?ids=1,2|3",
        "https://a.com/;jsessionid=1",
        "https://a.com/it's/0,,12,00.html",
        "https://ann:p%23@a.com/@ann",
        "http://web:3000/logo@2x.png?to=ann@a.com",
    ],
)
def test_punctuation_inside_a_url_is_kept(url):
    assert read(f"{A}\n{url}\n{B}\n") == [A, url, B]
    assert read_options({"urls": url}) == {"urls": (url,)}


@pytest.mark.parametrize(
    ("layout", "entry", "cause"),
    [
        *(("{}", f"{B}{gap}{C}", "more than one URL") for gap in (" ", ",", "; ", "|", "，", " and ")),
        ("{}", "b.org, c.net", "more than one URL"),
        ("1,{}", f'"{B}, {C}"', "more than one URL"),
        ("1,{}", f'"{B}\n{C}"', "more than one URL"),
        ("1,{}", f"{B},{C}", "more than one URL"),
        ("x;{}", f"{B}, {C}", "more than one URL"),
        ("{},x", f"{B},{C}", "more than one URL"),
        ("{}", f"{C}docs the manual", "# before a note, or write %20"),
        ("{}", f"{C}docs/,manual", "# before a note, or write %2C"),
        ("1,{}", f"{C}@52.5,13.4", "put it in quotes"),
        ("{},x", f"{C}@52.5,13.4", "put it in quotes"),
        ("{}", "https://ann:p@HUSH#1@c.net/", "percent-encode"),
        ("{}", "https://ann:p@HUSH/1@c.net/", "percent-encode"),
        ("{}", "https://ann:12#HUSH@c.net/", "percent-encode"),
        ("{}", "https://ann:HUSH 1@c.net/", "percent-encode"),
    ],
)
def test_an_unclear_line_is_reported_and_the_rest_go_on(layout, entry, cause):
    Path("seeds.csv").write_text("\n".join(map(layout.format, [A, A, entry, A, A, A])))
    seeds = list(read_seeds("seeds.csv", None, print))
    bad = seeds.pop(2)
    assert [seed.url for seed in seeds] == [A] * 5
    assert bad.line == 3 and cause in bad.error and "HUSH" not in repr(bad)


def test_a_first_row_with_two_domains_is_not_the_header():
    assert read('name,url\nx,"a.com, b.org"\ny,c.net\n', "url") == ["line 2", C]


def test_a_title_that_begins_with_a_domain_is_no_seed():
    assert read(f"Example.com seed list\n{A}\n{B}\n") == ["line 1", A, B]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps([{"url": A}], indent=2), "line 2 of seeds.txt is not a part of a JSON array of URLs"),
        (f"name;url\nCafé;{A}\nThé;{C}thé\n".encode("cp1252"), 'line 3 cannot be read; .* "CSV UTF-8"'),
        (f"urls = {json.dumps([A, B])}", "line 1 of seeds.txt is not a part of a JSON array"),
        (A.encode("utf-16-le"), "UTF-16 with no byte order mark; save it as UTF-8"),
        (A.encode("utf-16")[:-1], "damaged or cut short"),
    ],
    ids=range(5),
)
def test_a_file_that_cannot_be_read_names_the_cause(content, cause):
    with pytest.raises(UsageError, match=cause):
        read(content)


def test_two_columns_of_addresses_are_named():
    table = f"id,Home,Blog\n1,{A},{B}\n2,{C},{A}\n"
    with pytest.raises(
        UsageError, match=r'"Home" \(column 2\) or "Blog" \(column 3\). Name one with --seed-column'
    ):
        read(table)
    assert read(table, "blog") == read(table, "3") == [B, A]
    with pytest.raises(UsageError, match="has no column 'shop'"):
        read(table, "shop")


def test_a_bare_domain_is_tried_with_https_and_then_http(serve, crawl, names):
    secure, plain = serve(tree(2), tls=certified("a.test")), serve(tree(2))
    names.update({"a.test": ["127.0.0.1"], "b.test": ["127.0.0.1"]})
    Path("seeds.csv").write_text(f"1,a.test:{secure.port}\n2,b.test:{plain.port}\n")
    job = crawl(seeds="seeds.csv", ca_bundle="ca.pem", timeout=2)
    origins = f"https://a.test:{secure.port}", f"http://b.test:{plain.port}"
    assert {record.url for record in job.records()} == {
        origin + path for origin in origins for path in ("/", "/1")
    }
    assert job.status().skipped == {"no_https": 1}


@pytest.mark.parametrize(
    "text",
    [
        "http://a.com/学校\nhttp://a.com/新闻\n",
        "网址,名称\nhttp://a.com/,首页\nhttp://a.com/学校,学校\n",
        "http://a.com/学校\n# 新闻\n",
        "a.com\n新闻.com\n",
    ],
)
def test_a_file_in_gbk_is_refused_if_an_address_is_not_ascii(text):
    Path("seeds.csv").write_bytes(text.encode("gbk"))
    with pytest.raises(UsageError, match="save it as UTF-8"):
        list(read_seeds("seeds.csv", None, print))


def test_a_file_in_gbk_whose_addresses_are_ascii_is_read():
    Path("seeds.csv").write_bytes("网址,名称\nhttp://a.com/,新闻\nhttp://b.com/,学校\n".encode("gbk"))
    assert [seed.url for seed in read_seeds("seeds.csv", None, print)] == ["http://a.com/", "http://b.com/"]
