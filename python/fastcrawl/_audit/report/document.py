"""Fills the report's templates, with its scripts and styles inside and a policy that allows no others."""

import base64
import hashlib
import re
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from importlib import resources
from urllib.parse import urlencode

import jinja2
from markupsafe import Markup

from fastcrawl import __version__
from fastcrawl._audit.checks.findings import Findings
from fastcrawl._audit.facts.database import Facts
from fastcrawl._audit.report.blocks import blocks
from fastcrawl._audit.report.summary import crawl_of, overview_of
from fastcrawl._catalog import Catalog
from fastcrawl._display import formatting
from fastcrawl._model.text import counted, printable

# Each file may use what those before it define.
SCRIPTS = (
    *("data", "site", "elements", "csv", "table", "treemap"),
    *("pages", "findings", "page", "structure", "router"),
)
STYLES = ("base", "tables", "views")
_DIRECTION_CONTROL = re.compile("[\u202a-\u202e\u2066-\u2069]")


def pieces(catalog: Catalog, facts: Facts, findings: Findings) -> Iterator[str]:
    """Writes the report, piece by piece."""
    scripts = [_read(f"scripts/{name}.js") for name in SCRIPTS]
    styles = [_read(f"styles/{name}.css") for name in STYLES]
    has_several_sites = len(list(catalog.scope.root_urls(one_per_host=True, limit=2))) > 1
    groups = findings.groups()
    return _template().generate(
        scripts=scripts,
        styles=styles,
        policy=_policy(scripts, styles),
        site=_site_name(findings.site, has_several_sites),
        origin="" if has_several_sites else findings.site or "",
        version=__version__,
        now=time.time(),
        overview=overview_of(facts, findings, groups),
        crawl=crawl_of(catalog),
        blocks=blocks(facts, [group.check for group in groups]),
    )


def _read(name: str) -> Markup:
    return Markup(resources.files(__package__).joinpath(name).read_text("utf-8"))


def _policy(scripts: Sequence[str], styles: Sequence[str]) -> str:
    """The Content-Security-Policy. Trusted Types also keep our own scripts from turning text into markup."""
    return (
        f"default-src 'none'; script-src {_hashes(scripts)}; style-src {_hashes(styles)}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )


def _hashes(sources: Sequence[str]) -> str:
    digests = (hashlib.sha256(source.encode()).digest() for source in sources)
    return " ".join(f"'sha256-{base64.b64encode(digest).decode()}'" for digest in digests)


def _site_name(origin: str | None, has_several_sites: bool) -> str:
    if not origin:
        return "Crawl"
    host = origin.partition("://")[2]
    return f"{host} and others" if has_several_sites else host


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["view_address"] = _view_address
    environment.filters |= {
        "counted": counted,
        "duration": formatting.duration,
        "number": "{:,}".format,
        "short_url": _short_url,
        "time": _time,
    }
    return environment.get_template("report.html")


def _printable(value: object) -> object:
    """Replaces control characters in text, and those that change the direction of the text after them."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return _DIRECTION_CONTROL.sub("\ufffd", printable(value))
    return value


def _view_address(view: str, **parameters: str) -> str:
    return f"#{view}?{urlencode(parameters)}"


def _short_url(url: str, origin: str) -> str:
    return url.removeprefix(origin) if url.startswith(f"{origin}/") else url


def _time(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M:%S} UTC"
