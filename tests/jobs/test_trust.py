"""A job that someone sent, or a fastcrawl.toml in a cloned folder, does nothing in the user's name."""

import json
import shutil
import sys
from pathlib import Path

import pytest

import fastcrawl
from fastcrawl._catalog import Catalog
from fastcrawl._files.folder import Folder
from fastcrawl._jobs.trust import Consent, _path_of
from support.command import fastcrawl_in_process, status_of
from support.server import links, reply, tree
from support.shared import ROOT

HASTY = ("--rate", "inf", "--fetchers", "1")


def write_extractor(path="e.py", mark="first"):
    """Loading it leaves a file named after `mark`."""
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(f"open('ran-{mark}', 'w').close()\ndef f(page):\n    return {mark!r}\n")


def has_run(mark="first"):
    """Whether it has been loaded since the last time that this was asked."""
    found = Path(f"ran-{mark}").exists()
    Path(f"ran-{mark}").unlink(missing_ok=True)
    return found


def run(*arguments, status=0):
    return fastcrawl_in_process("run", *HASTY, *arguments, status=status).stderr


def tamper(**settings):
    with Catalog.open(Folder("crawl")) as catalog, catalog.transaction():
        catalog.meta.set("settings", catalog.meta.get("settings", {}) | settings)


@pytest.fixture
def site(serve):
    return serve(tree(3))


@pytest.fixture
def sent_job(site, state_folder):
    """A job in ./crawl that another user has begun with e.py."""
    write_extractor()
    run(site.url, "--extract", "e.py:f", "--max-pages", 1)
    shutil.rmtree(state_folder)
    assert has_run()


@pytest.mark.usefixtures("sent_job")
def test_no_command_runs_the_extractor_of_a_sent_job(site, crawl):
    before = Path("crawl/pages.sqlite").read_bytes()
    assert f"would run the extractor {Path.cwd()}/e.py:f" in run(status=2)
    fastcrawl_in_process("recrawl", "--all", status=2)
    fastcrawl_in_process("check", site.url, "--job", "crawl", status=2)
    for call in (crawl, fastcrawl.recrawl, lambda: list(fastcrawl.stream())):
        with pytest.raises(fastcrawl.UsageError, match="trust=True"):
            call()
    for command in ("status", "export", "export --items", "export --text", f"explain {site.url}", "verify"):
        fastcrawl_in_process(*command.split())
    assert not has_run()
    assert Path("crawl/pages.sqlite").read_bytes() == before
    run("--extract", "none", "--max-pages", "none")
    assert (has_run(), status_of()["fetched"]) == (False, 3)


@pytest.mark.usefixtures("sent_job")
def test_trust_is_remembered_for_that_content_alone():
    Path("helper.py").write_text("")
    Path("e.py").write_text(Path("e.py").read_text() + "def g():\n    import helper\n")
    run("--trust")
    run()
    assert has_run()
    Path("helper.py").write_text("changed = True")
    run(status=2)
    assert not has_run()


def test_the_users_own_extractor_can_be_edited_and_the_job_moved(site):
    write_extractor()
    run(site.url, "--extract", "e.py:f", "--max-pages", 1)
    write_extractor(mark="second")
    shutil.move("crawl", "moved")
    run("--job", "moved", "--max-pages", 2)
    assert [record.data for record in fastcrawl.Job("moved").records()] == ["first", "second"]


@pytest.mark.usefixtures("sent_job")
def test_a_path_that_the_user_once_named_does_not_let_another_job_run_other_content(site):
    run(site.url, "--extract", "e.py:f", "--job", "mine")
    write_extractor(mark="theirs")
    run(status=2)
    assert not has_run("theirs")


def test_a_job_that_comes_back_with_another_extractor_inside_it(site):
    write_extractor("crawl/e.py")
    run(site.url, "--extract", "crawl/e.py:f")
    write_extractor("crawl/e.py", "theirs")
    run(status=2)
    assert not has_run("theirs")


def test_the_browser_of_a_job_or_a_file_is_not_run_even_without_an_extractor(site):
    Path("browser").write_text("#!/bin/sh\ntouch ran-browser\n")
    Path("browser").chmod(0o755)
    run(site.url)
    tamper(render="always", browser=str(Path.cwd() / "browser"))
    assert "would run the browser" in run("--extract", "none", status=2)
    Path("fastcrawl.toml").write_text("render = 'always'\nbrowser = './browser'")
    assert "would run the browser" in run(site.url, "--job", "new", status=2)
    assert not has_run("browser")


@pytest.mark.usefixtures("sent_job")
def test_neither_a_job_nor_a_file_can_grant_trust_or_smuggle_options(site):
    tamper(trust=True, cookies="missing.txt", header=["X-Smuggled: 1"])
    run(status=2)
    Path("f.toml").write_text("trust = true")
    assert "cannot give itself trust" in run("--config", "f.toml", status=2)
    assert not has_run()
    run("--extract", "none", "--max-pages", "none")
    assert not any("x-smuggled" in hit.headers for hit in site.hits)


@pytest.mark.usefixtures("sent_job")
@pytest.mark.parametrize("flags", [["--trust"], ["--extract", "e.py:f"], ["--browser=/bin/sh"]])
def test_a_job_cannot_put_consent_into_a_suggested_command(flags):
    Path("crawl/status.json").write_text(json.dumps({"queued": 2, "repeated_flags": flags}))
    assert status_of()["problems"][0]["remedy"] == "fastcrawl run"


def test_a_file_of_options_needs_trust_once_and_a_new_clone_needs_it_again(site):
    write_extractor()
    options = f"urls = ['{site.url}']\nextract = 'e.py:f'\n"
    Path("fastcrawl.toml").write_text(options)
    assert "fastcrawl.toml would run the extractor" in run(status=2)
    fastcrawl_in_process("submit", "--address", site.url, "--", "--job", "/job", status=2)
    with pytest.raises(fastcrawl.UsageError, match="would run the extractor"):
        fastcrawl.crawl(config="fastcrawl.toml")
    assert (has_run(), site.hits, Path("crawl").exists()) == (False, [], False)
    run("--trust")

    write_extractor(mark="for-a-new-job")
    shutil.rmtree("crawl")
    run()
    write_extractor(mark="with-new-options")
    Path("fastcrawl.toml").write_text(options + "max_pages = 9")
    run()
    assert all(map(has_run, ["first", "for-a-new-job", "with-new-options"]))

    shutil.rmtree("crawl")
    write_extractor(mark="theirs")
    Path("fastcrawl.toml").write_text(options)
    run(status=2)
    assert not has_run("theirs")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("login_field = {password = 'env:HOME'}", "send the variable HOME"),
        ("cookies = '../mine.txt'", "use the cookies in"),
        ("cookies = 'link'", "use the cookies in"),
        ("seeds = '.env'", "use the seeds in"),
        ("seeds = 's3://mine/list'", "use the seeds in"),
        ("proxies = '../mine.txt'", "use the proxies in"),
        ("log_file = '../mine.log'", "write to the file"),
        ("log_file = 'Makefile'", "write to the file"),
        ("job = '../other'", "write to the folder"),
        ("archive = 's3://theirs/pages'", "upload the pages"),
        ("address = '127.0.0.1:9'", "join the cluster"),
    ],
)
def test_what_else_a_file_may_not_do_unasked(monkeypatch, line, words):
    Path("clone").mkdir()
    monkeypatch.chdir("clone")
    Path("link").symlink_to("../mine.txt")
    Path("fastcrawl.toml").write_text(line)
    assert f"would {words}" in run(status=2)
    assert sorted(path.name for path in Path("..").rglob("*")) == ["clone", "fastcrawl.toml", "link"]


def test_a_file_may_use_its_own_folder(site):
    Path("seeds.txt").write_text(site.url)
    Path("fastcrawl.toml").write_text("seeds = 'seeds.txt'\njob = 'out/job'\nlog_file = 'crawl.log'")
    run()
    assert status_of("out/job")["fetched"] == 3


def test_consent_to_a_variable_ends_when_it_would_go_elsewhere():
    field = "login_field = {password = 'env:HOME'}\n"
    Path("fastcrawl.toml").write_text(field + "login = 'http://127.0.0.1:9/'")
    assert "there is no seed" in run("--trust", status=2)
    assert "there is no seed" in run(status=2)
    Path("fastcrawl.toml").write_text(field + "login = 'http://127.0.0.2:9/'")
    assert "would send the variable HOME" in run(status=2)


def test_credentials_go_only_through_a_proxy_that_the_user_has_named(site, serve, state_folder):
    proxy = serve(lambda hit: reply("<p>From the proxy"))
    run(site.url, "--proxy", proxy.url)
    run("--header", "X-Key: secret")
    shutil.rmtree(state_folder)
    assert f"send your credentials through {proxy.url}" in run("--header", "X-Key: secret", status=2)
    Path("fastcrawl.toml").write_text(f"proxy = '{proxy.url}'")
    assert "send your credentials" in run(site.url, "--job", "new", "--header", "X-Key: secret", status=2)


@pytest.mark.parametrize("name", ["status.json.tmp", "run.lock", "warc/99999.warc.gz"])
def test_a_link_in_a_job_does_not_get_a_file_overwritten(site, name):
    run(site.url)
    Path("mine.txt").write_text("mine")
    Path("crawl", name).unlink(missing_ok=True)
    Path("crawl", name).symlink_to(Path.cwd() / "mine.txt")
    assert f"through its link {name}" in run(status=2)
    assert Path("mine.txt").read_text() == "mine"


LAZY_EXTRACTOR = """
def f(page):
    from their_handlers import item
    page.follow("/a", handler=item)
"""


def test_the_name_of_a_handler_imports_only_what_the_users_code_does(serve):
    Path("their_handlers.py").write_text(
        "open('ran-handler', 'w').close()\ndef item(page):\n    return 'item'"
    )
    Path("theirs.py").write_text(LAZY_EXTRACTOR)
    run(serve({"/": links(), "/a": links()}).url, "--extract", "theirs.py:f", "--max-pages", 1)
    del sys.modules["their_handlers"]
    assert has_run("handler")

    write_extractor()
    assert "their_handlers:item" in run("--extract", "e.py:f", status=2)
    fastcrawl_in_process("export", "--extract", "e.py:f", status=2)
    assert not has_run("handler")

    run("--extract", "theirs.py:f", "--max-pages", 2)
    del sys.modules["their_handlers"]
    assert [record.data for record in fastcrawl.Job("crawl").records()] == [None, "item"]


def test_without_a_state_folder_a_named_extractor_runs_and_a_refusal_says_why(site, monkeypatch):
    write_extractor()
    monkeypatch.setenv("XDG_STATE_HOME", str(Path.cwd() / "e.py"))
    run(site.url, "--extract", "e.py:f")
    assert "set XDG_STATE_HOME" in run(status=2)
    run("--trust")


def test_the_stored_consent():
    subject = "run the extractor /shop/e.py:f"
    path = _path_of(subject)
    path.parent.mkdir(parents=True)
    stored = (ROOT / "tests" / "fixtures" / "consent-1.json").read_text()
    path.write_text(stored)
    assert Consent.read(subject) == Consent(subject, "0123", ("job abc",))
    for unusable in ("[", "[]", stored.replace('"version": 1', '"version": 2')):
        path.write_text(unusable)
        assert not Consent.read(subject).covers("0123", ["job abc"])
