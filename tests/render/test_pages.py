"""What a browser makes of pages, and what the job keeps of it."""

import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import fastcrawl
from support.applications import application, script, scripted, text_of
from support.archive import assert_is_sound, stored
from support.command import fastcrawl_in_process
from support.forms import FORMS
from support.members import FIELDS, Members
from support.replay import replaying
from support.server import by_path, reply


def texts(job):
    return {
        "/" + each.url.split("/", 3)[3]: each.data
        for each in job.records(extract=lambda page: page.html.css_first("#root").text())
    }


@pytest.mark.parametrize(
    ("framework", "transport"), [("react", "native"), ("vue", "requests"), ("docsify", "requests")]
)
def test_an_application_comes_out_whole_as_markdown(serve, crawl, framework, transport):
    server = serve(application(framework, 7))
    job = crawl(server.url, render="auto", select="heading=h1")
    server.close()
    assert sorted(each.data["heading"] for each in job.records() if each.rendered) == [
        f"Chapter {n}" for n in range(7)
    ]
    assert job.export("pages/", markdown=True) == 7
    files = [path.read_text() for path in Path("pages").rglob("*.md")]
    assert sorted(text.split("\n\n")[-1].strip() for text in files) == sorted(map(text_of, range(7)))
    assert (server.targets.count(f"/{framework}.js"), job.status().complete) == (1, True)


def test_the_archive_has_the_response_the_sub_requests_and_the_dom(serve, render, browser):
    server = serve(application("react", 4))
    job = render(server.url, screenshots=True)
    server.close()
    assert_is_sound()
    assert fastcrawl_in_process("verify").stdout.startswith("Sound")
    records = [each for each in stored() if each.kind in ("response", "revisit", "resource")]
    pages = [f"/{number or ''}" for number in range(4)]
    expected = [prefix + page for prefix in ("", "/api", "urn:dom:", "urn:screenshot:") for page in pages]
    expected += ["/react.js", "/react-dom.js", "/react-app.js"]
    assert Counter(each.url.replace(server.url, "") for each in records) == Counter(expected)
    assert all(each.payload.startswith(b"\x89PNG") for each in records if "screenshot" in each.url)
    with replaying(job) as prefix, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_page()
        page.goto(f"{prefix}mp_/{server.url}/2")
        assert page.frames[-1].wait_for_selector("article p").inner_text() == text_of(2)


def test_a_page_is_read_once_it_is_ready(serve, render):
    def slow(hit):
        time.sleep(0.7)
        return reply("slow")

    pages = {
        "/timer": scripted("show('a'); setTimeout(() => setTimeout(() => show('b'), 300), 400)"),
        "/chain": scripted(
            "show('a'); fetch('/slow').then(() => import('/module.js')).then((m) => show(m.text))"
        ),
        "/worker": scripted("new Worker('/worker.js').onmessage = (event) => show(event.data)"),
        "/ticker": scripted(
            "show('<b></b>ticks'); setInterval(() => document.querySelector('b').replaceChildren(''), 20)"
        ),
        "/polling": scripted("show('polls'); setInterval(() => fetch('/poll'), 10)"),
        "/hanging": scripted(f"show('{text_of(1)}'); fetch('/never')"),
        "/shadow": scripted(
            "show('<p>light</p>'); root.attachShadow({mode: 'open'}).innerHTML = 'dark <slot></slot>'"
        ),
        "/cookie": scripted(
            "document.cookie = 'c=3'; fetch('/echo').then((r) => r.text())"
            ".then((t) => show(t + '|' + document.cookie))",
            set_cookie="a=1; HttpOnly\r\nset-cookie: b=2",
        ),
        "/charset": reply(
            "<div id=root></div><script>root.append('中文')</script>".encode("gbk"),
            type="text/html; charset=gbk",
        ),
    }
    others = {
        "/slow": slow,
        "/never": [60],
        "/module.js": script("export const text = 'module'"),
        "/worker.js": script("fetch('/slow').then((r) => r.text()).then(postMessage)"),
        "/echo": lambda hit: reply("; ".join(sorted(hit.headers["cookie"].split("; ")))),
    }
    server = serve(pages | others)
    job = render(
        *(server.url + path for path in pages), render_timeout=6, per_domain=8, tabs=3, autothrottle=False
    )
    assert texts(job) == {
        "/timer": "ab",
        "/chain": "amodule",
        "/worker": "slow",
        "/ticker": "ticks",
        "/polling": "polls",
        "/hanging": text_of(1),
        "/shadow": "dark light",
        "/cookie": "a=1; b=2; c=3|b=2; c=3",
        "/charset": "中文",
    }
    assert all(record.rendered and not record.error for record in job.records())


def test_wait_for(serve, render):
    late = scripted("show('early'); setTimeout(() => show('<p class=late>late'), 2100)")
    server = serve({"/late": late, "/never": scripted("show('other')")})
    records = by_path(
        render(f"{server.url}/late", f"{server.url}/never", wait_for=".late", render_timeout=4, select="p=p")
    )
    assert (records["/late"].data, records["/never"].error) == ({"p": "late"}, "render_timeout")


def test_scroll_loads_a_lazy_list_and_keeps_the_links_that_it_drops(serve, render):
    source = """let count = 0;
    const more = async () => {
      await fetch('/more' + count);
      document.querySelector('a')?.remove();
      show(`<div style="height: 2000px"><a href=/item${count}>x</a></div>`);
      history.replaceState(null, '', count ? '/page' + count : '/');
      count++;
    };
    more();
    onscroll = () => count < 5 && more();"""
    server = serve({"/": scripted(source)})
    assert sorted(by_path(render(server.url, scroll=2))) == ["/", "/item0", "/item1", "/item2"]
    assert len(by_path(render(server.url, scroll=100, job="all"))) == 6


def test_links_come_from_shadow_roots_and_from_frames_of_the_same_site(serve, render):
    other = serve({}, hosts=2)
    source = f"""show('<iframe src=/in/frame></iframe><iframe src={other.urls[1]}></iframe><p>');
    document.querySelector('p').attachShadow({{mode: 'open'}}).innerHTML = '<a href=/shadow>x</a>'"""
    frame = scripted("show('<a href=framed>x</a><a rel=nofollow href=no>x</a>')")
    job = render(serve({"/": scripted(source), "/in/frame": frame}).url, max_depth=1)
    assert (sorted(by_path(job)), other.hits) == (["/", "/in/frame", "/in/framed", "/shadow"], [])


def test_a_change_of_location_is_a_redirect(serve, render):
    pages = {
        "/assign": scripted("location = '/a'"),
        "/later": scripted("show('wait'); setTimeout(() => location.replace('/b'), 100)"),
        "/history": scripted("show('moved'); history.replaceState(null, '', '/c')"),
        "/tidy?x=1": scripted("show('tidy'); history.replaceState(null, '', '/tidy')"),
        "/reload": scripted("show('again'); location.reload()"),
        "/form": scripted("show('form<form method=post action=/order></form>'); document.forms[0].submit()"),
    }
    server = serve(pages)
    records = by_path(render(*(server.url + path for path in pages)))
    locations = [(records[path].location or "").removeprefix(server.url) for path in pages]
    assert (locations, records["/a"].depth) == (["/a", "/b", "", "", "", ""], 0)
    assert sorted(server.pages) == sorted([*pages, "/a", "/b", "/c"])


def test_images_are_loaded_only_if_they_are_wanted(serve, render):
    server = serve({"/": scripted("show('<img src=/a.png>text')")})
    render(server.url)
    assert server.pages == ["/"]
    assert "/a.png" in by_path(render(server.url, job="assets", assets=True))


def test_a_recrawl_sees_what_changes_behind_the_same_response(serve, render):
    shell = scripted("fetch('/text').then((r) => r.text()).then(show)", etag='"1"')
    server = serve(
        {
            "/": lambda hit: reply(status=304) if "if-none-match" in hit.headers else shell,
            "/text": reply("old"),
        }
    )
    render(server.url)
    server.routes["/text"] = reply("new")
    job = fastcrawl.recrawl(all=True)
    assert (texts(job), bool(by_path(job)["/"].changed_at)) == ({"/": "new"}, True)


def test_the_session_is_tested_after_rendering(serve, render):
    source = "fetch('/3').then((r) => r.text()).then(show)"
    server = serve(Members(pages=1, own={"/app": scripted(source)}))
    job = render(
        f"{server.url}/app",
        follow=False,
        login=f"{server.url}/login",
        login_field=FIELDS,
        logged_in="#logout",
    )
    assert [(record.rendered, record.error) for record in job.records()] == [(True, None)]


def test_get_and_fetch_render_too(serve):
    server = serve(application("vue", 3))
    done = fastcrawl_in_process("get", f"{server.url}/#/2", "--render", "auto", "--markdown")
    assert done.stdout == f"# Chapter 2\n\n{text_of(2)}\n"
    moved = serve({"/": scripted(f"location = '{server.url}/'")})
    page = fastcrawl.fetch(moved.url, render="always", rate="inf", allow_address=server.url)
    assert page.content.headline == "Chapter 0"


def test_one_domain_can_be_rendered_alone(serve, crawl):
    server = serve({"/": scripted("show('text')")}, hosts=2)
    job = crawl(*server.urls, domains={"127.0.0.2": {"render": "always"}})
    assert sorted((record.url[7:16], record.rendered) for record in job.records()) == [
        ("127.0.0.1", False),
        ("127.0.0.2", True),
    ]


def test_a_crawl_without_render_imports_no_playwright_and_suggests_it(serve):
    server = serve(application("react", 4))
    code = (
        "import sys, fastcrawl; from support.engine import in_this_process\n"
        f"with in_this_process(): job = fastcrawl.crawl({server.url!r})\n"
        "assert 'playwright' not in sys.modules; print(job.status().problems[0]['remedy'])"
    )
    remedy = subprocess.check_output(
        [sys.executable, "-c", f"import sys; sys.path = {sys.path!r}\n{code}"], text=True
    )
    assert remedy.endswith(" --render auto\n")
    fastcrawl_in_process(*remedy.split()[1:], "--rate", "inf", "--fetchers", "1")
    assert [record.rendered for record in fastcrawl.Job("crawl").records()] == [True] * 4


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"scroll": 2}, "--scroll needs --render"),
        ({"render": "auto", "browser": "missing"}, "is not a program"),
        ({"render": "auto", "browser": "/bin/true"}, "is no working Chromium"),
        ({"render": "auto", "screenshots": True, "bodies": False}, "leave out --no-bodies"),
        ({"render": "auto"}, "needs a browser. Get one with `.* -m playwright install"),
    ],
)
def test_what_cannot_work_is_refused_before_the_crawl_starts(crawl, monkeypatch, options, words):
    monkeypatch.setenv("PATH", ".")
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", ".")
    with pytest.raises(fastcrawl.UsageError, match=words):
        crawl("http://127.0.0.1:1/", **options)
    assert not Path("crawl").exists()


def test_a_real_browser_sends_the_forms_as_submit_does(serve, browser):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_page()
        for form in FORMS:
            server = serve(
                lambda hit, form=form: reply(
                    form.markup.encode(form.charset), type=f"text/html; charset={form.charset}"
                )
            )
            page.goto(f"{server.url}/dir/page?old=1")
            with page.expect_navigation():
                page.evaluate(
                    "document.querySelector('[type=submit], [type=image], button:not([type])').click()"
                )
            assert form.is_what_was_sent(server.hits[1]), (form.name, server.hits[1])
