"""Writes findings as text, JSON, CSV or JUnit XML, in bounded memory. Only the text leaves any out."""

import json
from collections.abc import Iterator
from typing import BinaryIO
from xml.sax.saxutils import escape, quoteattr

from fastcrawl._audit.checks.findings import Finding, Findings, Group, Severity
from fastcrawl._display.stderr import print_warning
from fastcrawl._export.tables import Table, write_csv
from fastcrawl._model.text import counted, one_line, valid_xml

FORMATS = ("text", "json", "csv", "junit")
EXAMPLES_SHOWN = 3
MAX_DETAIL_SHOWN = 200


def write_findings(findings: Findings, format: str, command: str, file: BinaryIO) -> None:
    """Writes one of `FORMATS`. `command` names the test suite of JUnit, as in "fastcrawl audit"."""
    if format == "csv":
        rows = (finding._asdict() for finding in findings)
        write_csv(Table(rows, dict.fromkeys(Finding._fields, str), None), file, print_warning)
        return
    if format == "junit":
        pieces: Iterator[str] = map(valid_xml, _as_junit(findings, command))
    elif format == "json":
        pieces = _as_json(findings)
    else:
        pieces = map(one_line, _as_text(findings))
    file.writelines(piece.encode(errors="replace") for piece in pieces)


def summary(findings: Findings) -> str:
    """The number of findings of each severity, as in "1 error, 12 warnings, 0 notices"."""
    totals = dict.fromkeys(Severity, 0)
    for group in findings.groups():
        totals[group.check.severity] += group.findings
    return ", ".join(counted(count, severity) for severity, count in totals.items())


def _as_text(findings: Findings) -> Iterator[str]:
    for group in findings.groups():
        check = group.check
        yield f"{check.severity}: {check.title} ({check.name}), {_extent(group)}"
        yield f"  {check.advice}"
        rest = group.findings
        for url, detail, pages in findings.examples(check, EXAMPLES_SHOWN):
            where = url if pages == 1 else f"{url} and {counted(pages - 1, 'other page')}"
            shown = detail if len(detail) <= MAX_DETAIL_SHOWN else f"{detail[:MAX_DETAIL_SHOWN]}…"
            yield f"    {where}: {shown}" if shown else f"    {where}"
            rest -= pages
        if rest:
            yield f"    and {rest:,} more"
        yield ""
    for what, remedy in findings.unchecked:
        yield f"Not checked: {what}. {remedy}"


def _extent(group: Group) -> str:
    pages = counted(group.pages, "page")
    return pages if group.findings == group.pages else f"{group.findings:,} on {pages}"


def _as_json(findings: Findings) -> Iterator[str]:
    """Writes a line for each finding, so that two saved audits can be compared as text."""
    yield "{\n"
    if findings.site:
        yield f'  "site": {json.dumps(findings.site)},\n'
    yield '  "findings": ['
    for number, finding in enumerate(findings):
        yield f"{',' if number else ''}\n    {json.dumps(finding._asdict())}"
    yield f'\n  ],\n  "unchecked": {json.dumps([each._asdict() for each in findings.unchecked])}\n}}\n'


def _as_junit(findings: Findings, command: str) -> Iterator[str]:
    """Writes a test for each check. It fails if it has found errors, as the command does."""
    found = {group.check.name: group for group in findings.groups()}
    failures = sum(group.check.severity is Severity.ERROR for group in found.values())
    skipped = len(findings.unchecked)
    yield (
        f'<testsuite name={quoteattr(command)} tests="{len(findings.checks) + skipped}" '
        f'failures="{failures}" errors="0" skipped="{skipped}" time="0">\n'
    )
    for check in findings.checks:
        yield f'<testcase classname="{check.severity}" name="{check.name}" time="0">'
        if group := found.get(check.name):
            yield from _junit_body(findings, group)
        yield "</testcase>\n"
    for what, remedy in findings.unchecked:
        yield f'<testcase classname="unchecked" name={quoteattr(what)} time="0">'
        yield f"<skipped message={quoteattr(remedy)}/></testcase>\n"
    yield "</testsuite>\n"


def _junit_body(findings: Findings, group: Group) -> Iterator[str]:
    check = group.check
    message = f"{check.title}, {_extent(group)}. {check.advice}"
    is_failure = check.severity is Severity.ERROR
    if is_failure:
        yield f'<failure type="{check.name}" message={quoteattr(message)}>'
    else:
        yield f"<system-out>{escape(message)}\n"
    for finding in findings.of(check):
        yield escape(one_line(f"{finding.url}: {finding.detail}" if finding.detail else finding.url))
    yield "</failure>" if is_failure else "</system-out>"
