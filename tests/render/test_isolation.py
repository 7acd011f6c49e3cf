"""A rendered page gets nothing but cookies from another page, and nothing that is for another domain."""

import json
import threading

import pytest

from fastcrawl._render.tab import Tab
from support.applications import script, scripted
from support.server import by_path, certified, reply

# `state` gives all that an earlier page may have left, and `leave` leaves something in each of those places.
STATE = """
const state = async () => ({
  local: Object.keys(localStorage),
  session: Object.keys(sessionStorage),
  databases: (await indexedDB.databases()).map((each) => each.name),
  caches: await caches.keys(),
  files: await Array.fromAsync((await navigator.storage.getDirectory()).keys()),
  buckets: await navigator.storageBuckets.keys(),
  name: window.name,
  history: [history.length, history.state, navigation.canGoBack, document.referrer],
});
const leave = async () => {
  const write = () => {
    localStorage.a = sessionStorage.a = window.name = 'left';
  };
  write();
  for (const event of ['pagehide', 'unload', 'visibilitychange']) addEventListener(event, write);
  await new Promise((resolve) => (indexedDB.open('left').onsuccess = resolve));
  await (await caches.open('left')).put('/left', new Response('left'));
  await (await navigator.storage.getDirectory()).getFileHandle('left', {create: true});
  await navigator.storageBuckets.open('left');
};
const report = (found) => show(`<p id=found>${JSON.stringify(found)}</p>`);
"""
NOTHING = {
    **{name: [] for name in ("local", "session", "databases", "caches", "files", "buckets")},
    "name": "",
    "history": [2, None, False, ""],
}
READS = {"select": "found=#found", "wait_for": "#found"}


def page(source, markup="", **headers):
    return scripted(f"{STATE} (async () => {{ {source} }})()", markup, **headers)


def found_in(job):
    return [json.loads(record.data["found"]) for record in job.records()]


@pytest.fixture
def tabs_opened(monkeypatch):
    opened, open_tab = [], Tab.open
    monkeypatch.setattr(Tab, "open", lambda *arguments: opened.append(1) or open_tab(*arguments))
    return opened


def test_each_page_in_a_tab_starts_from_the_same_state(serve, render, tabs_opened):
    source = "const found = await state(); await leave(); history.pushState('left', ''); report(found)"
    server = serve(lambda hit: page(source), hosts=2)
    seeds = [f"{url}/{number}" for number in range(3) for url in server.urls]
    assert found_in(render(*seeds, tabs=1, **READS)) == [NOTHING] * 6
    assert len(tabs_opened) == 1


@pytest.mark.parametrize("afterwards", ["", "frame.remove();"], ids=["kept", "removed"])
def test_so_does_each_frame_of_another_origin(serve, render, afterwards):
    framed = serve(
        lambda hit: page("const found = await state(); await leave(); top.postMessage(found, '*')")
    )
    source = f"onmessage = (event) => {{ {afterwards} report(event.data) }}"
    server = serve(lambda hit: page(source, f"<iframe id=frame src={framed.url}></iframe>"))
    job = render(
        *(f"{server.url}/{number}" for number in range(3)), tabs=1, allow_address=framed.url, **READS
    )
    assert found_in(job) == [NOTHING | {"history": [2, None, False, f"{server.url}/"]}] * 3


def test_pages_in_two_tabs_at_once_share_nothing(serve, render):
    has_written, has_read = threading.Event(), threading.Event()

    def wait_for(event):
        assert event.wait(20)
        return reply()

    routes = {
        "/writer": page("await leave(); await fetch('/written'); await fetch('/until-read'); report(null)"),
        "/reader": page(
            "await fetch('/until-written'); const a = await state(); await fetch('/read'); report(a)"
        ),
        "/written": lambda hit: has_written.set() or reply(),
        "/read": lambda hit: has_read.set() or reply(),
        "/until-written": lambda hit: wait_for(has_written),
        "/until-read": lambda hit: wait_for(has_read),
    }
    server = serve(routes)
    job = render(f"{server.url}/writer", f"{server.url}/reader", per_domain=4, autothrottle=False, **READS)
    assert json.loads(by_path(job)["/reader"].data["found"]) == NOTHING


@pytest.mark.parametrize(
    ("accepts", "expected"), [(True, ["theme=dark", "theme=changed"]), (False, ["", ""])]
)
def test_a_page_gets_the_cookies_that_the_server_and_earlier_scripts_have_set(
    serve, render, accepts, expected
):
    source = "report(document.cookie); document.cookie = 'theme=changed'"
    server = serve(lambda hit: page(source, set_cookie="theme=dark" if hit.target == "/robots.txt" else None))
    job = render(f"{server.url}/1", f"{server.url}/2", tabs=1, accept_cookies=accepts, **READS)
    assert found_in(job) == expected


def test_a_page_of_another_domain_gets_no_cookie_and_no_header_of_a_domain(serve, render, names):
    names.update({"own.test": ["127.0.0.1"], "other.test": ["127.0.0.1"]})

    def route(hit):
        if hit.target == "/":
            source = "document.cookie = 'script=hush; SameSite=None; Secure'; await fetch('/set');"
            markup = f"<script src=/who.js></script><a href={other}/other></a>"
            return page(f"{source} await fetch('/as-own'); report(who)", markup)
        if hit.target == "/other":
            source = (
                f"await fetch('{own}/as-other', {{credentials: 'include', mode: 'no-cors'}}); report(who)"
            )
            return page(source, f"<script src={own}/who.js></script>")
        if hit.target == "/who.js":
            who = "member" if "x-key" in hit.headers else "visitor"
            return script(f"const who = '{who}'", cache_control="max-age=600")
        return reply(set_cookie="server=hush; SameSite=None; Secure" if hit.target == "/set" else None)

    server = serve(route, tls=certified("own.test", "other.test"))
    own, other = (server.url.replace("127.0.0.1", name) for name in ("own.test", "other.test"))
    domains = {"own.test": {"headers": {"X-Key": "hush"}}}
    job = render(own, scope="any", tabs=1, domains=domains, ca_bundle="ca.pem", **READS)
    secrets = {
        hit.target: sorted(name for name, value in hit.headers.items() if "hush" in value)
        for hit in server.hits
    }
    assert (secrets["/as-own"], secrets["/as-other"]) == (["cookie", "x-key"], [])
    assert found_in(job) == ["member", "visitor"]
