"""The modules and directives of Apache's manual. Regular expressions read the true values from its source."""

import html
import re
from pathlib import Path
from random import Random

from harness.learning.sites import Item, Tasks, crawl_folder

MANUAL = Path("/usr/share/doc/apache2-doc/manual")
_DIRECTIVE = re.compile(
    r'<h2 id="[^"]*"><span id="[^"]*">(.*?)</span>.*?<table class="directive">(.*?)</table>', re.S
)
_DIRECTIVE_FIELDS = ("Description", "Syntax", "Default", "Context", "Status", "Module")
_MODULE_FIELDS = ("Description", "Status", "Module Identifier", "Source File", "Compatibility")


def apache(job: Path, _: Random) -> Tasks:
    tasks: Tasks = {"modules": {}, "directives": {}}
    for file in sorted(MANUAL.glob("en/mod/*.html")):
        source, path = file.read_text("utf-8"), str(file.relative_to(MANUAL))
        if not (module := re.search(r'<table class="module">(.*?)</table>', source, re.S)):
            continue
        tasks["modules"][path] = [_fields(module[1], _MODULE_FIELDS)]
        sections = filter(None, map(_DIRECTIVE.match, source.split('<div class="directive-section">')))
        tasks["directives"][path] = [
            {"name": _text(section[1]), **_fields(section[2], _DIRECTIVE_FIELDS)} for section in sections
        ]
    return crawl_folder(job, MANUAL, tasks, "en/mod/")


def _fields(table: str, labels: tuple[str, ...]) -> Item:
    rows = re.findall(r"<th>(.*?)</th><td>(.*?)</td>", table, re.S)
    values = {_text(label).rstrip(":"): _text(value) for label, value in rows}
    return {label.lower().replace(" ", "_"): values.get(label) or None for label in labels}


def _text(markup: str) -> str:
    spaced = re.sub(r"</?(?:br|p|li)\b[^>]*>", " ", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", spaced)).split())
