import gzip
from pathlib import Path

import pytest

from fastcrawl import UsageError
from fastcrawl._inputs.seeds import read_seeds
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
        gzip.compress(f"{A}\n{B}\n{C}\n".encode("utf-16-be")),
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
    ],
    ids=range(13),
)
def test_lists_as_people_save_them(content):
    assert read(content) == URLS


def test_commas_in_a_list_of_urls_are_not_columns():
    urls = [f"https://maps.example/@52.{n},13.4" for n in range(3)]
    assert read("\n".join(urls)) == urls


def test_bad_lines_are_numbered_and_the_rest_go_on():
    assert read(f"{A}\n\nnot one\nftp://x.org\nhttp://[\n{B}\n") == [A, "line 3", "line 4", "line 5", B]
    assert read(f"n,url\n1,{A}\n2,\n3,tbd\n4,{B}\n") == [A, "line 3", "line 4", B]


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
