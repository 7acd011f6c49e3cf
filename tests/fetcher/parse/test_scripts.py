"""The modules and files that a script names, and what `--assets` makes of them."""

import json

import pytest

from fastcrawl._fetcher.parse.import_maps import ImportMap
from fastcrawl._fetcher.parse.scripts import references_in
from support.server import by_path, reply


@pytest.mark.parametrize(
    ("source", "specifiers"),
    [
        (
            """import"a";import b from'b';import*as c from"c";import d,{e as f,"g-h" as g}from"d";""",
            "a b c d",
        ),
        ("""export*from"a";export * as b from "b";export{c as default}from"c";export{d};"no" """, "a b c"),
        ("""import {\n a, // it's\n /* } */ b,\n} /* c */ from // d\n "a" with { type: "json" }""", "a"),
        ("""import from from "a"; import é from "\\/b"; import { from } from "c" """, "a /b c"),
        ("""import("a"); import(`b`, {}); import("no" + x); import(`no${x}`); [...import('c')]""", "a b c"),
        ("""new URL("a.png", import.meta.url); new URL("./", import.meta.url); new URL("no", x)""", "a.png"),
        (
            """// import "no"\n/* import "no" */ 'import "no"'; `import "no" ${import("a")} import "no"`""",
            "a",
        ),
        ("""x.import("no"); reimport("no"); ({ import: "no" }); class A { #import("no") }""", ""),
        ("""x = /"/; import("a"); y = z / 2; import("b"); z = [1] / w; import("c")""", "a b c"),
        ("""if (f(x)) /'[/]/.test(y); import("a"); return /`/; i++ / 2; import("b")""", "a b"),
        ("""`${{ a: `${"}"}` }.a} import("no")`; import("a"); /import("no")/""", "a"),
    ],
)
def test_what_a_script_names(source, specifiers):
    assert [each.specifier for each in references_in(source)] == specifiers.split()


@pytest.mark.parametrize(
    "piece", ["import ", "import {", "import/*", "=/[", "`${", "export{'", "(", "import a"]
)
def test_a_script_that_never_closes_anything_is_read_in_one_pass(piece):
    assert references_in(piece * 20_000 + "import") == []


@pytest.mark.parametrize(
    "text",
    ["", "[]", "[" * 9999, '{"imports": {"a": 1, "b": "bare", "": "/x", "c": "/\\ud800"}, "scopes": 1}'],
)
def test_what_is_invalid_in_an_import_map_is_ignored(text):
    found = ImportMap.parse([text, '{"imports": {"a": "./a.js"}}'], "https://a.example/")
    assert found.targets == ["https://a.example/a.js"]


def test_assets_include_those_of_drawings_and_manifests(serve, crawl):
    drawing = '<svg><image xlink:href="/photo?a&amp;b"/><a href="/no"><use href="#no"/></a></svg>'
    server = serve(
        {
            "/": reply("<link rel=manifest href=/app/manifest.json><object data=/map.svg></object>"),
            "/app/manifest.json": reply('{"icons": [{"src": "icon.png"}]}', type="application/json"),
            "/map.svg": reply(drawing, type="image/svg+xml"),
        }
    )
    assert set(by_path(crawl(server.url, assets=True))) == {*server.routes, "/app/icon.png", "/photo?a&b"}


def test_assets_include_frames_modules_and_feeds(serve, crawl):
    import_map = {"imports": {"mapped": "/mapped.js", "lib/": "/lib/"}}
    inner = "<iframe srcdoc='<base href=/deep/><img src=in.png>'></iframe>"
    page = f"""<iframe srcdoc="<img src=/in.png>{inner}"></iframe>
    <script type=importmap>{json.dumps(import_map)}</script><script type=module src=/main.js></script>
    <link rel=alternate type=application/atom+xml href=/feed><link rel=alternate type=text/x-wiki href=/edit>
    <template><img src="{{{{ url }}}}"></template><script type=text/template>import "/no.js"</script>"""
    source = reply('import "./part.js"; import "lib/a.js"; import "unmapped"', type="application/javascript")
    server = serve({"/": reply(page), "/main.js": source})
    expected = {"/", "/in.png", "/deep/in.png", "/mapped.js", "/main.js", "/part.js", "/lib/a.js", "/feed"}
    assert set(by_path(crawl(server.url, assets=True))) == expected
    assert set(by_path(crawl(server.url, job="later"))) == {"/"}
    assert set(by_path(crawl(job="later", assets=True))) == expected
