"""docs/usage.md against the code, and what `explain` says of usage."""

import json
import re

from fastcrawl._signals.mapping import MEANINGS
from fastcrawl.cli.main import main
from support.server import by_path, links, reply
from support.shared import ROOT

GUIDE = (ROOT / "docs" / "usage.md").read_text()


def explain(capsys, url):
    capsys.readouterr()
    assert main(["explain", "crawl", url]) == 0
    return capsys.readouterr().out


def test_the_guide_shows_the_mapping_as_it_is():
    def cell(words):
        return ", ".join(f"`{word}`" for word in words) or "none"

    rows = [
        f"| `{signal}` | {cell(row.labels)} | {cell(row.purposes)} | {'yes' if row.can_allow else 'no'} |\n"
        for signal, meanings in MEANINGS.items()
        for row in meanings
    ]
    assert f"--- |\n{''.join(rows)}\n" in GUIDE


def test_the_example_of_the_guide(serve, crawl, capsys):
    section = GUIDE.partition("## See what a site said")[2]
    robots, explained, usage = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)[:3]
    server = serve({"/robots.txt": reply(robots), "/": links()})
    job = crawl(server.url)
    assert by_path(job)["/"].usage == json.loads(usage)
    assert explained.replace("https://shop.example", server.url) in explain(capsys, server.url)


def test_explain_quotes_the_line_that_decided(serve, crawl, capsys):
    robots = "User-agent: *\nContent-Signal: search=yes, ai-input=yes\nAllow: /\n"
    robots += "User-agent: GPTBot\nDisallow: /closed"
    server = serve(
        {
            "/robots.txt": reply(robots),
            "/": links("/closed", "/noai"),
            "/noai": links("/open", head='<meta name="robots" content="noai">'),
            "/open": reply("Text", content_usage="ai-use=n", tdm_policy="/policy"),
        }
    )
    url = server.url
    crawl(url, purpose="ai-train")
    skipped = "Outcome  skipped as opted_out\nWhy      its site refuses the use that --purpose names\n"
    by_file = f"{url}/robots.txt, line 5: Disallow: /closed (User-agent: GPTBot)\n"
    by_page = 'a meta tag of the page: <meta name="robots" content="noai">\n'
    assert f"{skipped}         {by_file}" in explain(capsys, f"{url}/closed")
    assert f"{skipped}         {by_page}" in explain(capsys, f"{url}/noai")
    assert f"a link would be skipped: it is refused for ai-train by {by_file}" in explain(
        capsys, f"{url}/closed/unlinked"
    )
    assert explain(capsys, f"{url}/open").splitlines()[-6:] == [
        "Usage    ai-input refused by a header of the response: content-usage: ai-use=n",
        f"         search allowed by {url}/robots.txt, line 2: Content-Signal: search=yes, ai-input=yes",
        "         nothing decided by a header of the response: tdm-policy: /policy",
        f"Path     {url}/ (a seed)",
        f"         -> {url}/noai",
        f"         -> {url}/open",
    ]
