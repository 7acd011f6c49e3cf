"""Writes what a check has found: as text, as JSON or as JUnit XML."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree

from fastcrawl._model.text import printable
from fastcrawl._output.export.links import Verdict
from fastcrawl._store.catalog.exports import Row

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass
class CheckResult:
    """What `check` has found.

    Each entry has its `target`, `status` and `error`, and the `sources` that link to it. A source has its
    `page`, and the `text` of the link.
    """

    links: int = 0
    """The number of links that were looked at."""
    broken: list[Row] = field(default_factory=list)
    unverified: list[Row] = field(default_factory=list)
    """The targets that could not be checked, as when a site turns crawlers away."""


def grouped(rows: list[Row], links: int) -> CheckResult:
    """Takes a row for each link that is not known to be good."""
    targets: dict[tuple[str, str], Row] = {}
    for row in sorted(rows, key=lambda row: (row["target"], row["source"])):
        entry: Row = {name: row[name] for name in ("target", "status", "error")} | {"sources": []}
        sources = targets.setdefault((row["verdict"], row["target"]), entry)["sources"]
        if (source := {"page": row["source"], "text": row["text"]}) not in sources[-20:]:
            sources.append(source)
    broken, unverified = (
        [entry for (verdict, _), entry in targets.items() if verdict == wanted]
        for wanted in (Verdict.BROKEN, Verdict.UNVERIFIED)
    )
    return CheckResult(links, broken, unverified)


def summary(result: CheckResult) -> str:
    broken, unverified = len(result.broken), len(result.unverified)
    return f"Links: {result.links:,}. Broken targets: {broken:,}. Could not be checked: {unverified:,}."


def as_text(result: CheckResult) -> str:
    lines = []
    for label, entries in (("Could not check", result.unverified), ("Broken", result.broken)):
        for entry in entries:
            lines.append(f"{label}: {entry['target']} ({outcome_of(entry)})")
            lines += (f"  {line}" for line in _sources(entry))
    return "".join(f"{printable(line).replace(chr(10), ' ')}\n" for line in lines)


def as_json(result: CheckResult) -> str:
    return json.dumps(vars(result), indent=2) + "\n"


def as_junit(result: CheckResult) -> str:
    """Each broken target is a failed test, and each that could not be checked a skipped one."""
    counts = {"failures": len(result.broken), "skipped": len(result.unverified)}
    counts["tests"] = 1 + sum(counts.values())
    suite = ElementTree.Element(
        "testsuite", {name: str(count) for name, count in counts.items()}, name="fastcrawl check"
    )
    ElementTree.SubElement(suite, "testcase", classname="links", name="the links were read")
    for tag, entries in (("failure", result.broken), ("skipped", result.unverified)):
        for entry in entries:
            case = ElementTree.SubElement(suite, "testcase", classname="links", name=entry["target"])
            ElementTree.SubElement(case, tag, message=outcome_of(entry)).text = "\n".join(_sources(entry))
    return _NOT_IN_XML.sub("\ufffd", ElementTree.tostring(suite, encoding="unicode")) + "\n"


def outcome_of(entry: Row) -> str:
    return ", ".join(str(part).replace("_", " ") for part in (entry["status"], entry["error"]) if part)


def _sources(entry: Row) -> Iterator[str]:
    return (
        f"on {each['page']}" + (f': "{each["text"]}"' if each["text"] else "") for each in entry["sources"]
    )


FORMATS = {"text": as_text, "json": as_json, "junit": as_junit}
