"""A rendered page has what a visitor gets: with its cookies, workers, dialogs, frames and stylesheets."""

import asyncio
import json
import re
from pathlib import Path

import pytest

import fastcrawl
from support.applications import exported_texts, script, scripted, text_of
from support.archive import holders_of, stored
from support.browser import opened
from support.server import by_path, redirect, reply

ARTICLE = f"<h1>Tides</h1><p>{text_of(1)}</p>"


def crawl_pages(serve, render, pages, others=None, **options):
    server = serve(pages | (others or {}))
    job = render(*(server.url + path for path in pages), per_domain=8, autothrottle=False, **options)
    return server, job


def root_texts(job):
    return {path: (each.data or {}).get("root") for path, each in by_path(job).items()}


def echo(hit):
    return reply("; ".join(sorted(hit.headers.get("cookie", "").split("; "))))


def behind_cookie(cookie, gate):
    return lambda hit: scripted("show('real')") if cookie in hit.headers.get("cookie", "") else scripted(gate)


def test_the_cookies_that_scripts_set_are_kept(serve, render):
    asks = "fetch(location.pathname + '/echo').then((r) => r.text()).then(show)"
    pages = {
        "/choose": scripted("document.cookie = 'lang=en; path=/en'; location = '/en'"),
        "/gate": behind_cookie("ok=1", "document.cookie = 'ok=1; path=/gate'; location.reload()"),
        "/wine": lambda hit: scripted("show('real')") if "cookie" in hit.headers else redirect("/ask"),
        "/spelt": scripted("location = '/spelt?utm_source=a'"),
        "/stored": scripted("sessionStorage.ok ? show('real') : (sessionStorage.ok = 1, location.reload())"),
        "/loop": scripted(
            "show('loop'); document.cookie = `n=${Math.random()}; path=/loop`; location.reload()"
        ),
        "/change": scripted(
            "for (const each of ['a=né', 'b=; max-age=0', 'c=forged'])"
            "  document.cookie = each + '; path=/change';" + asks,
            set_cookie="\r\nset-cookie: ".join(
                f"{each}; path=/change" for each in ("a=1", "b=2", "c=3; HttpOnly")
            ),
        ),
    }
    others = {
        "/en": behind_cookie("lang=en", "show('no cookie')"),
        "/change/echo": echo,
        "/spelt?utm_source=a": scripted("show('real')"),
        "/ask": scripted("document.cookie = 'adult=1; path=/wine'; location = '/wine'"),
    }
    server, job = crawl_pages(serve, render, pages, others, select="root=#root")
    assert root_texts(job) == {
        "/choose": None,
        "/en": "real",
        "/gate": "real",
        "/ask": None,
        "/wine": "real",
        "/spelt": "real",
        "/stored": "real",
        "/loop": "loop",
        "/change": "a=né; c=3".encode().decode("latin-1"),
    }
    assert [server.pages.count(path) for path in ("/gate", "/stored", "/loop")] == [2, 2, 4]


def test_workers_are_waited_for_and_their_requests_are_the_crawls_own(serve, render):
    shows = "(event) => (root.textContent = event.data)"
    pages = {
        "/late": scripted(f"show('Wait'); new Worker('/late.js').onmessage = {shows}"),
        "/progress": scripted(f"show('Wait'); new Worker('/progress.js').onmessage = {shows}"),
        "/shared": scripted(f"show('Wait'); new SharedWorker('/shared.js').port.onmessage = {shows}"),
        "/ready": scripted(
            "show('Wait'); navigator.serviceWorker.register('/service.js'); navigator.serviceWorker.ready"
            ".then(async () => {"
            "  if (!navigator.serviceWorker.controller) return location.reload();"
            "  root.textContent = await (await fetch('/made-up')).text();"
            "})"
        ),
        "/offline": scripted(f"show('{text_of(1)}'); navigator.serviceWorker.register('/copying.js')"),
    }
    others = {
        "/robots.txt": reply("User-agent: *\nDisallow: /private"),
        "/late.js": script("setTimeout(() => postMessage('late'), 500)"),
        "/progress.js": script("postMessage('half'); setTimeout(() => postMessage('whole'), 500)"),
        "/shared.js": script(
            "onconnect = async (e) => e.ports[0].postMessage(await (await fetch('/a')).text())"
        ),
        "/service.js": script(
            "oninstall = (e) => e.waitUntil(Promise.allSettled([fetch('/private'), fetch('/installed')]));"
            "onfetch = (e) => e.respondWith(fetch(e.request.url.replace('made-up', 'b')))"
        ),
        "/copying.js": script("oninstall = (e) => e.waitUntil(fetch('/whole-site'))"),
        "/installed": reply("x"),
        "/a": reply("shared"),
        "/b": reply("served"),
    }
    server, job = crawl_pages(serve, render, pages, others, select="root=#root")
    expected = ["late", "whole", "shared", "served", text_of(1)]
    assert root_texts(job) == dict(zip(pages, expected, strict=True))
    assert set(server.targets) == {*pages, *others}
    assert {each.url.removeprefix(server.url) for each in stored() if each.url} >= set(server.pages)


def test_a_page_is_kept_whatever_it_does_to_its_window(serve, render):
    redefines = (
        "var URL = '/api', Promise, Set, Map, Node, Object, JSON, Reflect, getComputedStyle, performance;"
        "Array.prototype.filter = Element.prototype.querySelectorAll = null;"
    )
    form = (
        "<form><input name=childNodes><input name=attributes><input name=prefix>field</form><img name=body>"
    )
    pages = {
        "/dialogs": scripted("alert('Hi'); show(`${confirm('Sure?')} ${prompt('Name?')}`)"),
        "/globals": scripted(f"{redefines} setTimeout(() => show('{form}<a href=/x></a>'), 50)"),
        "/moved": scripted("history.replaceState(null, '', '/app/home'); show('built<a href=next></a>')"),
    }
    _, job = crawl_pages(serve, render, pages, select="root=#root", scroll=2)
    missing = dict.fromkeys(("/x", "/app/home", "/app/next"))
    assert root_texts(job) == {"/dialogs": "false null", "/globals": "field", "/moved": "built", **missing}
    assert job.status().complete


def test_deep_links_that_come_with_404_are_pages(serve, crawl):
    source = f"""const views = {{
      '/': '<a href=/guide>a</a><a href=/gone>b</a><a href=/plain>c</a><a href=/via>d</a>',
      '/guide': '{ARTICLE}', '/via': '<h1>Via</h1><p>{text_of(2)}'}};
    show(views[location.search.slice(1) || location.pathname] ?? '<h1>Page not found</h1>')"""
    routes = {
        "/": scripted(source),
        "/?/via": scripted(source),
        "/guide": scripted(source, status=404),
        "/gone": scripted(source, status=404),
        "/plain": reply("<h1>Not Found</h1><script>location = '/'</script>", status=404),
        "/via": scripted("location.replace('/?' + location.pathname)", status=404),
    }
    server = serve(routes)
    job = crawl(server.url, render="auto")
    statuses = {path: each.status for path, each in by_path(job).items()}
    assert statuses == dict.fromkeys(routes, 200) | {"/gone": 404, "/plain": 404}
    texts = exported_texts(job)
    assert (text_of(1) in texts["/guide"][0], text_of(2) in texts["/?/via"][1]) == (True, True)
    assert text_of(1) in fastcrawl.fetch(f"{server.url}/guide", render="auto", rate="inf").content.text


STYLED = f"""<!doctype html><title>Shop</title><style>
.none {{display: none}} .unseen {{visibility: hidden}} .seen {{visibility: visible}} .clear {{opacity: 0}}
.tiny {{font-size: 0}} .row {{display: flex}} .old {{text-decoration: line-through}} .shown {{display: block}}
</style><main>{ARTICLE}<div class=panel>
<p><span class="stock none">Soldout1</span><span class=stock>Instock1</span> now, and it ships today.
<p class=unseen>Soldout2 <b class=seen>Instock2 is here for all who want it.</b>
<p class=clear>Soldout3<p class=tiny>Soldout4<noscript>Soldout5</noscript>
<p style="height: 0; overflow: hidden">Soldout11
<p class=shown hidden>Instock3 is here for all who want it.
<p class=row><span>Instock4</span><span>Instock5 is here for all who want it.</span>
<p>It costs £<span class=old>80</span>70 for as long as the tide is in.
<nav class=none><a href=/menu>Soldout6</a></nav></div>
<div role=tabpanel class=none><p>Instock6 is in the panel of another tab.</div>
<iframe srcdoc="<p>Instock7 is in a frame of this page.<p style=display:none>Soldout7"></iframe>
<iframe sandbox srcdoc="<title>Soldout8</title><p>Instock8 is in a frame without scripts."></iframe>
<iframe class=none srcdoc="<p>Soldout9"></iframe><iframe id=written></iframe><div id=closed></div>
<p style="margin-top: 2000px" class=unseen>Instock9 fades in when it is scrolled to.<p>{text_of(2)}</main>
<script>
written.contentDocument.write(`<body><script>setTimeout(() =>
  document.body.append('Instock10 is written by a script.'), 300)<\\/script>`);
written.contentDocument.close();
document.getElementById('closed').attachShadow({{mode: 'closed'}}).innerHTML =
  '<style>i {{display: none}}</style><p>Instock11 is in a closed root.<i>Soldout10</i>';
</script>"""


def test_the_export_has_what_is_shown_and_nothing_that_is_hidden(serve, render):
    _, job = crawl_pages(
        serve, render, {"/": reply(STYLED, type="text/html; charset=utf-8")}, select="stock=.stock"
    )
    text, markdown = exported_texts(job)["/"]
    for each in (text, markdown):
        assert set(re.findall(r"\w*(?:Instock|Soldout)\w*", each)) == {f"Instock{n}" for n in range(1, 12)}
    assert "~~80~~" in markdown
    assert {path: each.data for path, each in by_path(job).items()} == {
        "/": {"stock": "Instock1"},
        "/menu": None,
    }


def test_a_mirror_has_the_styles_that_scripts_made_and_keeps_inner_ones_inside(serve, render):
    source = """
    show('<p id=inserted>a<p id=adopted>b<p id=outside>c</p><div id=host><b id=slotted>d</b></div>');
    document.head.appendChild(document.createElement('style')).sheet
      .insertRule('#inserted {color: rgb(1, 0, 0)}');
    const sheetOf = (css) => { const sheet = new CSSStyleSheet(); sheet.replaceSync(css); return sheet };
    document.adoptedStyleSheets = [sheetOf('#adopted {color: rgb(2, 0, 0)} a::after {content: "</style>x"}')];
    const shadow = host.attachShadow({mode: 'open'});
    shadow.innerHTML = `<style>@media screen {p, u {color: rgb(3, 0, 0)}} :host {color: rgb(4, 0, 0)}
      ::slotted(b) {color: rgb(5, 0, 0)}</style><p id=inside>e</p><i id=component>f</i><slot></slot>`;
    shadow.adoptedStyleSheets = [sheetOf('i {color: rgb(6, 0, 0)}')];
    show('<iframe srcdoc="<style>body p {color: rgb(7, 0, 0)}</style><div><p id=framed>g"></iframe>')"""
    _, job = crawl_pages(serve, render, {"/": scripted(source.replace("</style>", "<\\/style>"))})
    job.export("mirror", format="mirror")
    names = ("outside", "inserted", "adopted", "inside", "host", "slotted", "component", "framed")
    with opened(next(Path("mirror").glob("*/index.html"))) as (tab, _):
        colors = [tab.evaluate(f"getComputedStyle({name}).color") for name in names]
        assert tab.inner_text("body").split() == ["a", "b", "c", "e", "fd", "g"]
    assert colors == [f"rgb({red}, 0, 0)" for red in range(8)]


def test_the_local_storage_of_a_state_file_is_used_and_kept_secret(serve, render):
    token = "tok3n-of-the-user-0123456789"
    source = """const {token} = JSON.parse(localStorage.user ?? '{}');
    fetch('/api', {headers: {authorization: `Bearer ${token}`}}).then((r) => r.text()).then(show)"""

    def route(hit):
        if hit.target != "/api":
            return scripted(source)
        return reply(f"ada {token}" if hit.headers["authorization"] == f"Bearer {token}" else "visitor")

    server = serve(route, hosts=2)
    item = {"name": "user", "value": json.dumps({"name": "ada", "token": token})}
    state = {"cookies": [], "origins": [{"origin": server.url, "localStorage": [item]}]}
    Path("state.json").write_text(json.dumps(state))
    seeds = (f"{server.url}/1", f"{server.urls[1]}/2", f"{server.url}/3")
    job = render(*seeds, cookies="state.json", select="root=#root", tabs=1)
    member = "ada REDACTED-token-0"
    assert root_texts(job) == {"/1": member, "/2": "visitor", "/3": member}
    assert holders_of(token.encode(), job) == []


def test_a_state_file_with_broken_origins_is_refused(render):
    Path("state.json").write_text('{"cookies": [], "origins": [{"localStorage": [{"name": "a"}]}]}')
    with pytest.raises(fastcrawl.UsageError, match="not as Playwright writes them"):
        render("http://127.0.0.1:9/", cookies="state.json")


def test_a_recrawl_sees_that_another_text_is_hidden(serve, render):
    def page(hidden):
        return reply(f"<style>#{hidden} {{display: none}}</style>{ARTICLE}<p id=a>In stock<p id=b>Sold out")

    server, _ = crawl_pages(serve, render, {"/": page("b")})
    server.routes["/"] = page("a")
    job = fastcrawl.recrawl(all=True)
    assert by_path(job)["/"].changed_at
    assert exported_texts(job)["/"][0].endswith("119.\n\nSold out")


def test_a_page_is_not_read_while_a_slow_browser_starts_its_navigation(serve, render, monkeypatch):
    from fastcrawl._render.tab import Tab

    on_request = Tab.on_request
    monkeypatch.setattr(
        Tab, "on_request", lambda *given: asyncio.get_running_loop().call_later(0.4, on_request, *given)
    )
    pages = {
        "/gate": behind_cookie(
            "ok=1",
            "show('gate'); setTimeout(() => { document.cookie = 'ok=1; path=/gate'; location.reload() }, 80)",
        ),
        "/move": scripted("show('old'); setTimeout(() => (location = '/new'), 80)"),
    }
    _, job = crawl_pages(serve, render, pages, {"/new": scripted("show('real')")}, select="root=#root")
    assert root_texts(job) == {"/gate": "real", "/move": None, "/new": "real"}
