"""Whole crawls, of which an independent implementation verifies every request that the server got."""

import gzip
import shlex
import shutil
import zipfile
from io import BytesIO
from pathlib import Path

import pytest

import fastcrawl
from fastcrawl._catalog import Catalog
from fastcrawl._engine.submit import bundle
from fastcrawl._files.folder import Folder
from fastcrawl._jobs.features import JobView
from fastcrawl._signing.keys import PrivateKey
from support.browser import required_browser
from support.command import fastcrawl as command
from support.command import fastcrawl_in_process
from support.proxy import Proxy
from support.server import certified, in_turn, links, redirect, reply, tree
from support.signatures import AGENT, KEY_PEM, KEY_TEXT, verified_targets

FLAGS = ("--sign", "key.pem", "--signature-agent", AGENT)
FILE = b"x" * 2_100_000


def large_file(hit):
    """It breaks off halfway, and then gives the range that is asked for."""
    if "range" not in hit.headers:
        return [reply(FILE, type="text/plain", etag='"1"')[:1_000_000]]
    start = int(hit.headers["range"].removeprefix("bytes=").rstrip("-"))
    content_range = f"bytes {start}-{len(FILE) - 1}/{len(FILE)}"
    return reply(FILE[start:], 206, "text/plain", etag='"1"', content_range=content_range)


def stored_bytes(folder):
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    return b"".join(
        gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes() for path in files
    )


@pytest.mark.both_transports
def test_every_request_of_a_crawl_is_signed_and_the_job_has_no_signature(crawl, serve, signed):
    tls = certified("127.0.0.1", "::1")
    other = serve({"/far": reply("far")}, tls=tls, ipv6=True)
    routes = {
        "/robots.txt": redirect("/rules.txt"),
        "/rules.txt": reply("", type="text/plain"),
        "/": links("/moved", "/away", "/flaky", "/large.txt", "/ä?b=/c"),
        "/moved": redirect("/here"),
        "/away": redirect(f"{other.url}/far"),
        "/flaky": in_turn(reply(status=500), reply("at last")),
        "/large.txt": large_file,
    }
    site = serve(routes, tls=tls)
    seeds = [site.url, other.url, fastcrawl.Request(f"{site.url}/form", method="POST", body=b"a=1")]
    crawl(*seeds, ca_bundle="ca.pem", log_file="crawl/run.log", **signed)
    expected = [*routes, "/here", "/flaky", "/large.txt", "/%C3%A4?b=/c", "/form"]
    assert sorted(verified_targets(site)) == sorted(expected)
    assert sorted(verified_targets(other)) == ["/", "/far", "/robots.txt"]
    assert sum("range" in hit.headers for hit in site.hits) == 1
    stored = stored_bytes("crawl")
    assert b"at last" in stored
    signatures = [hit.headers["signature"].split(":")[1].encode() for hit in site.hits]
    for secret in (KEY_TEXT.encode(), PrivateKey.read("key.pem").seed, *signatures):
        assert secret not in stored


@pytest.mark.both_transports
def test_a_login_through_a_proxy_is_signed_for_the_site(crawl, serve, signed):
    form = '<form method="post"><input name="user"><input name="password" type="password"></form>'

    def login(hit):
        return reply(form) if hit.method == "GET" else redirect("/", set_cookie="session=a1b2c3d4e5")

    site = serve({"/login": login, "/": reply('<p class="me">Ada</p>')})
    url = f"http://bücher.test:{site.port}"
    fields = {"user": "ada", "password": "correct horse"}
    with Proxy() as proxy:
        crawl(url, proxy=proxy.url, login=f"{url}/login", login_field=fields, logged_in=".me", **signed)
    assert set(verified_targets(site)) == {"/robots.txt", "/login", "/"}
    assert {hit.method for hit in site.hits} == {"GET", "POST"}
    assert {hit.headers["host"] for hit in site.hits} == {f"xn--bcher-kva.test:{site.port}"}


def test_a_browsers_requests_are_signed_and_a_script_cannot_sign(crawl, serve, signed):
    required_browser()
    script = """
        const headers = {"signature": "a=:YQ==:", "Signature-Agent": '"https://other.test"'};
        fetch("/old", {headers}).then(answer => answer.text()).then(text => fetch(`/${text}`));
    """
    other = serve({"/app.js": reply(script, type="text/javascript")}, hosts=2)
    site = serve(
        {
            "/": reply(f'<script src="{other.urls[1]}/app.js"></script>'),
            "/old": redirect("/data"),
            "/data": reply("rendered", type="text/plain"),
        }
    )
    crawl(site.url, render="always", allow_address=other.urls[1].removeprefix("http://"), **signed)
    assert verified_targets(site) == ["/robots.txt", "/", "/old", "/data", "/rendered"]
    assert "/app.js" in verified_targets(other)
    assert {hit.headers["signature-agent"] for hit in site.hits} == {f'"{AGENT}"'}


def test_fetchers_in_other_processes_sign(crawl_on_ray, serve, signed):
    site = serve(tree(3))
    crawl_on_ray(site.url, fetchers=1, **signed)
    assert len(verified_targets(site)) == 4


def test_get_fetch_client_and_check_sign(serve, signed):
    site = serve(lambda hit: redirect("/") if hit.target == "/old" else reply("page"))
    fastcrawl.fetch(f"{site.url}/old", **signed)
    with fastcrawl.Client(transport="native", **signed) as client:
        client.fetch(f"{site.url}/client")
    fastcrawl_in_process("get", f"{site.url}/get", *FLAGS)
    fastcrawl_in_process("check", f"{site.url}/check", "--rate", "inf", *FLAGS)
    assert set(verified_targets(site)) >= {"/robots.txt", "/old", "/", "/client", "/get", "/check"}


def test_a_signed_fetch_obeys_the_robots_txt_that_an_unsigned_one_was_refused(serve, signed):
    rules = reply("User-agent: *\nDisallow: /", type="text/plain")
    site = serve(lambda hit: rules if "signature" in hit.headers else reply(status=403))
    assert fastcrawl.fetch(site.url).status == 403
    with pytest.raises(fastcrawl.FetchError, match="robots"):
        fastcrawl.fetch(site.url, **signed)


def test_a_spider_signs(serve, signed):
    site = serve({"/old": redirect("/"), "/": reply("page")})
    Path("one.py").write_text(
        "import scrapy\n"
        "class One(scrapy.Spider):\n"
        f"    name, start_urls = 'one', ['{site.url}/old']\n"
        "    def parse(self, response):\n"
        "        yield {'url': response.url}\n"
    )
    command("spider", "one.py", "--rate", "inf", *FLAGS, "--signature-agent-form", "dictionary")
    assert verified_targets(site, agent_component='"signature-agent";key="sig1"')[-2:] == ["/old", "/"]


def test_a_signed_job_goes_on_unsigned_only_on_request(serve, signed):
    site = serve(tree(4))
    done = fastcrawl_in_process("run", site.url, "--rate", "inf", "--max-pages", 1, *FLAGS)
    assert shlex.join(FLAGS) in done.stderr
    for arguments in (["run"], ["recrawl", "--all"]):
        assert "Give --sign and --signature-agent again" in fastcrawl_in_process(*arguments, status=2).stderr
    fastcrawl_in_process("run", "--max-pages", 4, *FLAGS)
    fastcrawl_in_process("recrawl", "--all", *FLAGS)
    assert verified_targets(site).count("/3") == 2
    fastcrawl_in_process("recrawl", "--all", "--sign", "none")
    assert "signature" not in site.hits[-1].headers
    fastcrawl_in_process("run")


def test_a_job_from_someone_else_suggests_no_key_of_yours(serve, signed, state_folder):
    def suggestion():
        with Catalog.reading(Folder("crawl")) as catalog:
            return JobView.of(catalog).commands.run()

    site = serve(tree(2))
    fastcrawl_in_process("run", site.url, "--max-pages", 1, *FLAGS)
    assert shlex.join(FLAGS) in suggestion()
    shutil.rmtree(state_folder)
    fastcrawl_in_process("run", site.url, "--max-pages", 1, "--job", "own", *FLAGS)
    assert "--sign" not in suggestion()


@pytest.mark.parametrize(
    ("line", "flags"), [('sign = "key.pem"', []), ("", ["--sign", "key.pem"])], ids=["key", "agent"]
)
def test_a_file_of_options_signs_only_with_consent(serve, signed, line, flags):
    site = serve(tree(1))
    Path("fastcrawl.toml").write_text(f'urls = ["{site.url}"]\nsignature_agent = "{AGENT}"\n{line}')
    refusal = fastcrawl_in_process("run", *flags, status=2).stderr
    assert f"would sign requests with the key {Path('key.pem').absolute()}, as {AGENT}" in refusal
    assert not site.hits
    fastcrawl_in_process("run", *flags, "--trust")
    assert verified_targets(site) == ["/robots.txt", "/"]
    fastcrawl_in_process("run", *flags)
    fastcrawl_in_process("run", "--sign", "none")


def test_a_files_proxy_sees_signatures_only_with_consent(signed):
    Path("fastcrawl.toml").write_text('proxy = "http://127.0.0.1:1"')
    refusal = fastcrawl_in_process("run", "http://127.0.0.1:2/", *FLAGS, status=2).stderr
    assert "through http://127.0.0.1:1" in refusal


def test_submit_ships_the_key_among_the_secrets_and_the_library_with_the_code(signed, monkeypatch):
    assert "cryptography/__init__.py" in dict(bundle._dependencies(signed)).values()
    monkeypatch.setattr(bundle, "_dependencies", lambda given: ())
    monkeypatch.setattr(bundle, "files_in", lambda *_: ())
    code, secrets = (zipfile.ZipFile(BytesIO(package)) for package in bundle.pack(signed))
    assert secrets.read("sign/key.pem").decode() == KEY_PEM
    assert not any(KEY_TEXT.encode() in code.read(name) for name in code.namelist())
    Path("key.pem").write_text("Something else that is private")
    with pytest.raises(fastcrawl.UsageError, match="no whole private key"):
        bundle.pack(signed)
