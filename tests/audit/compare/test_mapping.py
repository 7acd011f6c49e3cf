"""`--map` and `--map-file`."""

from pathlib import Path

import pytest

from fastcrawl import UsageError
from fastcrawl._audit.compare.mapping import AddressMap

OLD, NEW = "https://old.example", "https://new.example"


def expected(path, *pairs, table=None):
    with AddressMap(OLD, NEW) as addresses:
        addresses.add_prefixes(pairs)
        if table is not None:
            Path("map.csv").write_bytes(table if isinstance(table, bytes) else table.encode())
            addresses.add_file("map.csv")
        addresses.map_origins()
        return addresses.expected(OLD + path).removeprefix(NEW)


@pytest.mark.parametrize(
    ("path", "pairs", "result"),
    [
        ("/a", [], "/a"),
        ("/blog/2020/a", ["/blog/=/news/", "/blog/2020/=/archive/"], "/archive/a"),
        ("/blogger", ["/blog=/news"], "/blogger"),
        ("/blog/a", ["/blog=/news/"], "/news/a"),
        ("/a", [f"{OLD}={NEW}/v2"], "/v2/a"),
        ("/?p=1", [f"{OLD}/?p=1={NEW}/?page=a"], "/?page=a"),
        ("/?p=12", ["/?p=1=/a"], "/?p=12"),
        ("/index.php?title=Tea", ["/index.php?title==/wiki/"], "/wiki/Tea"),
        ("/a", [f"{OLD}/a={OLD}/b"], "/b"),
        ("/caf%C3%A9/a", ["/café/=/tea/"], "/tea/a"),
    ],
)
def test_prefixes(path, pairs, result):
    assert expected(path, *pairs) == result


@pytest.mark.parametrize("pairs", [["/a"], ["old=new"], ["/a=/b=/c"], ["/a=/b", "/a=/c"], ["a.example=/b"]])
def test_a_prefix_that_is_unclear_is_refused(pairs):
    with pytest.raises(UsageError, match="--map"):
        expected("/", *pairs)


@pytest.mark.parametrize(
    "table",
    [
        "/a,/b",
        f"Redirects\r\n\r\nOld URL;New URL;Note\r\n{OLD}/c;;gone\r\n{OLD}/a;{NEW}/b;x, y\r\n",
        "new_url,old_url\n/b,/a\n",
        "id\tfrom\tstaging\tto\n1\t/a\t/x\t/b\n".encode("utf-16"),
        "Redirect 301 /a /b\n",
        '"/x,y","/z"\n"/a","/b"\n',
    ],
)
def test_tables(table):
    assert expected("/a", table=table) == "/b"
    assert expected("/a/more", table=table) == "/a/more"


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("", "needs two columns"),
        ("/a\n/b\n", "needs two columns"),
        ("/a,/b,/c\n", "3 columns of addresses"),
        ("/a,/b\n/a,/c\n", "lines 1 and 2"),
        ("/a,/b\n/c,later\n", "line 2"),
        ("/a,/b\n/c,/d\n/e;/f\n", "line 3"),
        (b"/a,/caf\xe9\n", "not in UTF-8"),
    ],
)
def test_a_table_that_is_unclear_is_refused(table, message):
    with pytest.raises(UsageError, match=message):
        expected("/", table=table)
