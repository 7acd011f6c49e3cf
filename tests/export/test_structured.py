from fastcrawl._content import structured
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._model.http import HttpResponse


def body(markup):
    return Body("http://a.test/x", HttpResponse(200, {"content-type": ["text/html"]}, markup.encode()))


def test_structured_data_as_sites_write_it():
    page = """<script type="application/ld+json">{"@graph": [{"@type": "Shop", "name": "a,]\nb",},]}</script>
    <script type="Application/LD+JSON; charset=utf-8">//<![CDATA[\n[{"price": NaN}];\n//]]></script>
    <script type="application/ld+json">{nonsense</script><meta name=description content=no>
    <meta property=og:title content="A &amp; B">
    <meta property=og:image content=1><meta name=og:image content=2>"""
    assert structured.read(body(page)) == {
        "json_ld": [{"@type": "Shop", "name": "a,]\nb"}, {"price": None}],
        "open_graph": {"og:title": "A & B", "og:image": ["1", "2"]},
    }
    assert structured.read(body("<p>")) is None


def test_a_huge_string_that_never_ends_is_given_up():
    assert structured.read(body("<script type=application/ld+json>" + '"\\' * 500_000 + "</script>")) is None
