"""--scroll and --click give all that a visitor gets by scrolling and pressing, and change nothing."""

import json
import re

import pytest

from fastcrawl._render.mutations import only_reads
from support.applications import exported_texts, scripted
from support.server import by_path, reply

TOOLS = """
const row = (n, style = '') => `<p class=row style="height: 50px; margin: 0; ${style}">Row${n} has a few words
  on the tide, and <a href=/gone${location.pathname}/${n}>more</a>.</p>`;
const rows = (from, to, style = () => '') =>
  Array.from({length: to - from}, (_, n) => row(from + n, style(from + n))).join('');
const gap = '<div style="height: 2500px"></div>';
const whenSeen = (element, act) =>
  new IntersectionObserver((all) => all[0].isIntersecting && act()).observe(element);
let count = 0;
const more = async (options) => {
  await fetch('/part', options);
  list.insertAdjacentHTML('beforeend', rows(count, (count += 3)));
};
"""
VIRTUAL = """show('<div id=box style="height: 400px; overflow: auto">' +
  '<div id=list style="height: 3000px; position: relative">');
const draw = () => { const from = Math.floor(box.scrollTop / 50), to = Math.min(60, from + 9); %s };
(box.onscroll = draw)();"""
PLACED = "(n) => `position: absolute; top: ${n * 50}px`"


def rows_in(job):
    """The numbers of the rows in each page's text, which must be those of its Markdown and of its items."""
    found = {}
    records = by_path(job)
    for path, texts in exported_texts(job).items():
        items = json.dumps(records[path].data)
        text, markdown, selected = (list(map(int, re.findall(r"Row(\d+)", each))) for each in (*texts, items))
        assert text == markdown == selected, path
        found[path] = text
    return found


def crawl_pages(serve, render, sources, **options):
    pages = {path: scripted(TOOLS + source, "<!doctype html>") for path, source in sources.items()}
    server = serve(lambda hit: pages.get(hit.target) or reply("{}", type="application/json"))
    seeds = [server.url + path for path in pages]
    options |= {"each": ".row", "select": "text=:scope", "exclude": "/gone/", "per_domain": 8}
    return server, render(*seeds, autothrottle=False, **options)


def test_one_scroll_passes_every_part_of_a_page(serve, render):
    sources = {
        "/lazy": """show(`${row(0)}${gap}<div></div>${gap}<div></div>${gap}<div></div>`);
        root.querySelectorAll('div:not([style])').forEach((each, n) =>
          whenSeen(each, () => (each.innerHTML ||= row(n + 1) + gap)))""",
        "/fading": """show(`${row(0)}${gap}<div id=part style="opacity: 0">${row(1)}</div>${gap}
          <div style="opacity: 0">${row(9)}</div>`);
        new IntersectionObserver((all) => (part.style.opacity = +all[0].isIntersecting)).observe(part)""",
        "/redrawn": VIRTUAL % f"list.innerHTML = rows(from, to, {PLACED})",
        "/shifted": VIRTUAL
        % "list.innerHTML = `<div style='transform: translateY(${from * 50}px)'>${rows(from, to)}</div>`",
        "/reused": VIRTUAL
        % f"""list.innerHTML ||= rows(0, 9, {PLACED});
        for (let n = from; n < to; n++) {{
          const each = list.children[n % 9];
          each.style.top = `${{n * 50}}px`;
          each.firstChild.data = each.firstChild.data.replace(/\\d+/, n);
          each.children[0].href = `/gone/reused/${{n}}`;
        }}""",
    }
    _, job = crawl_pages(serve, render, sources, scroll=1)
    whole = list(range(60))
    expected = {
        "/lazy": [0, 1, 2, 3],
        "/fading": [0, 1],
        "/redrawn": whole,
        "/shifted": whole,
        "/reused": whole,
    }
    assert rows_in(job) == expected
    assert job.status().skipped["excluded"] == 4 + 3 + 3 * 60


def test_scroll_goes_on_until_nothing_more_comes_and_its_presses_change_nothing(serve, render):
    def button(label, act):
        markup = f"<div id=list></div><button id=go>{label}</button>"
        return f"show('{markup}'); more(); go.onclick = () => {{ {act} }}"

    post = "{method: 'POST', body: new URLSearchParams({page: count})}"
    sources = {
        "/footer": """show(`${gap}<div id=list></div><div id=mark></div>${gap}`);
        whenSeen(mark, () => count < 6 && more().then(() => list.insertAdjacentHTML('beforeend', gap)))""",
        "/button": button("Load more", "if (count > 15) go.remove(); more()"),
        "/posted": button("Show 3 more results", f"count < 9 && more({post})"),
        "/other": button("Buy more", "fetch('/bought')"),
        "/leaves": button("Load more", "location = '/posts/7/delete'"),
        "/acts": button(
            "Load more",
            "fetch('/posts/7/delete'); fetch('/logout'); fetch('/notes', {method: 'POST'});"
            "if (confirm('Sure?')) fetch('/confirmed')",
        ),
    }
    server, job = crawl_pages(serve, render, sources, scroll=20)
    counts = {"/footer": 6, "/button": 21, "/posted": 9, "/other": 3, "/leaves": 3, "/acts": 3}
    assert rows_in(job) == {path: list(range(count)) for path, count in counts.items()}
    assert set(server.pages) == {*sources, "/part"}
    assert [(each["kind"], each["example"]) for each in job.status().problems] == [
        ("partly_rendered", f"{server.url}/acts")
    ]


def test_click_presses_until_its_button_is_gone_or_brings_nothing(serve, render):
    start = "show('<div id=list></div><b class=go id=go>Weiter</b>');"
    sources = {
        "/removed": start + "go.onclick = () => more({method: 'POST'}).then(() => count > 20 && go.remove())",
        "/stays": start + "go.onclick = () => count < 6 && more()",
        "/paged": start + "(go.onclick = () => count < 9 && (list.innerHTML = rows(count, (count += 3))))()",
        "/toggle": start + "go.onclick = () => (list.innerHTML = list.innerHTML ? '' : rows(0, 3))",
    }
    _, job = crawl_pages(serve, render, sources, click=".go")
    counts = {"/removed": 21, "/stays": 6, "/paged": 9, "/toggle": 3}
    assert rows_in(job) == {path: list(range(count)) for path, count in counts.items()}


@pytest.mark.parametrize(
    ("request_line", "body", "reads"),
    [
        ("GET /api/posts?page=2&_wpnonce=1a2b3c4d5e", "", True),
        ("POST /admin-ajax.php", "action=load_more_posts&nonce=1a2b3c4d5e", True),
        ("POST /api/search", "", True),
        ("POST /graphql", "query=query Feed { posts }", True),
        ("POST /graphql", "query=mutation { like }", False),
        ("POST /api/wishlist", "item=7", False),
        ("POST /api/mark-seen", "page=2", False),
        ("POST /ajax.php", "action=archive_all&page=2", False),
        ("GET /cart?add-to-cart=7", "", False),
    ],
)
def test_which_requests_may_follow_a_press_of_our_own(request_line, body, reads):
    method, target = request_line.split()
    headers = {"content-type": "application/x-www-form-urlencoded"}
    assert only_reads(f"https://shop.example{target}", method, headers, body.encode()) is reads
