"""`fastcrawl audit`: its formats, its exit status, and `--against`."""

import csv
import io
import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import pytest

import fastcrawl
from fastcrawl import UsageError
from fastcrawl._audit.checks.baseline import Baseline
from fastcrawl._audit.checks.run import CHECKS
from support.audited_site import Site, link
from support.command import fastcrawl_in_process as run
from support.shared import ROOT

TITLE = "=<b>&Twice\x1b"


def shop(serve, *, dead=("/dead",), title_length=80):
    site = Site(serve({}))
    for number in range(5):
        site.add(f"/{number}", h1="", body=link(*dead))
    site.add("/long", title="x" * title_length)
    site.add("/twin1", title=TITLE)
    site.add("/twin2", title=TITLE)
    return site.publish()


def findings_of(*arguments, status):
    return json.loads(run("audit", *arguments, "--format", "json", status=status).stdout)["findings"]


def test_every_format_has_the_same_findings(serve, crawl):
    site = shop(serve)
    job = crawl(site.url)
    findings = findings_of(status=3)
    assert findings == [finding._asdict() for finding in job.audit().findings]
    assert len(findings) == 13

    done = run("audit", status=3)
    assert done.stderr.endswith("Found: 5 errors, 7 warnings, 1 notice.\n")
    assert done.stdout.replace(site.url, "").splitlines()[:10] == [
        "error: Broken links (link_broken), 5 pages",
        "  Correct or remove the link, or redirect its target to a page that exists.",
        "    /0 and 4 other pages: /dead (404)",
        "",
        "warning: Pages without an h1 (h1_missing), 5 pages",
        "  Put the page's main heading in an h1.",
        *("    /0", "    /1", "    /2", "    and 2 more"),
    ]
    assert "\x1b" not in done.stdout

    table = run("audit", "--format", "csv", status=3).stdout.removeprefix("\ufeff")
    rows = list(csv.DictReader(io.StringIO(table)))
    assert [(row["check"], row["url"]) for row in rows] == [(each["check"], each["url"]) for each in findings]
    assert not any(cell.startswith("=") for row in rows for cell in row.values())

    suite = ElementTree.fromstring(run("audit", "--format", "junit", status=3).stdout)
    assert (int(suite.get("tests")), suite.get("failures")) == (len(suite), "1")
    assert len(suite.find("testcase[@name='link_broken']/failure").text.splitlines()) == 5
    assert f"{site.url}/4" in suite.find("testcase[@name='h1_missing']/system-out").text

    kept = findings_of("--ignore", "link_broken,h1_missing", "--ignore", "title_duplicate", status=0)
    assert [each["check"] for each in kept] == ["title_too_long"]
    assert not job.audit(ignore="link_broken").has_errors
    assert "did you mean orphan?" in run("audit", "--ignore", "orphans", status=2).stderr


def test_against_reports_what_is_new_on_another_host(serve, crawl):
    crawl(shop(serve).url, job="old")
    crawl(shop(serve, title_length=90).url, job="same")
    worse = shop(serve, dead=("/dead", "/also-dead"))
    job = crawl(worse.url, job="worse")
    saved = run("audit", "old", "--format", "json", status=3).stdout
    Path("old.json").write_text(saved)
    # PowerShell's > writes UTF-16, and jq may have kept only the findings.
    Path("bare.json").write_text(json.dumps({"findings": json.loads(saved)["findings"]}), "utf-16")
    for old in ("old", "old.json", "bare.json"):
        assert findings_of("same", "--against", old, status=0) == []
        new = findings_of("worse", "--against", old, status=3)
        assert [each["target"] for each in new] == [f"{worse.url}/also-dead"] * 5
    assert job.audit(against="worse").findings == []
    with closing(sqlite3.connect("worse/audit.sqlite")) as db:
        assert db.execute("SELECT count(*) FROM findings").fetchone() == (18,)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("error: Broken links", "Expecting value"),
        ('{"broken": []}', 'no list of "findings"'),
        ('{"findings": [{"check": "orphan"}]}', "finding 1 lacks"),
        ("[" * 100_000, "recursion"),
        (None, "cannot read"),
    ],
    ids=["text", "other", "part", "deep", "missing"],
)
def test_a_file_that_is_no_saved_audit_is_refused(text, cause):
    if text:
        Path("old.json").write_text(text)
    with Baseline() as baseline, pytest.raises(UsageError, match=cause):
        baseline.add_file(Path("old.json"))


def test_the_example_of_the_guide(serve, crawl, capsys):
    site = shop(serve)
    crawl(site.url, job="site")
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/audit.md").read_text(), re.DOTALL)
    exec(code, {"fastcrawl": fastcrawl})
    assert capsys.readouterr().out.startswith(f"error link_broken {site.url}/0 {site.url}/dead (404)\n")


def test_the_checks_can_be_listed_without_a_job():
    lines = run("audit", "--list-checks").stdout.splitlines()
    assert [line.split()[:2] for line in lines] == [[check.name, check.severity] for check in CHECKS]
