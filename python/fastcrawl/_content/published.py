"""Chooses the date on which a page was published, and writes it in ISO 8601."""

import contextlib
import re
from collections.abc import Iterator
from datetime import date, datetime

from fastcrawl._content.sources import Sources

MIN_YEAR, MAX_YEAR = 1900, 2100
_METAS = (
    "article:published_time", "datepublished", "og:published_time", "og:article:published_time",
    "article:published", "citation_publication_date", "citation_date", "dc.date.issued", "dcterms.issued",
    "parsely-pub-date", "sailthru.date", "pubdate", "publishdate", "publish_date", "publish-date",
    "published_time", "dc.date", "dcterms.created", "date",
)  # fmt: skip
_MONTHS = (
    "jan january januar jänner januari janvier enero gennaio janeiro",
    "feb february februar februari février febrero febbraio fevereiro",
    "mar march märz maart mars marzo março",
    "apr april avril abril aprile",
    "may mai mei mayo maggio maio",
    "jun june juni juin junio giugno junho",
    "jul july juli juillet julio luglio julho",
    "aug august augustus août agosto",
    "sep sept september septembre septiembre settembre setembro",
    "oct october oktober octobre octubre ottobre outubro",
    "nov november novembre noviembre novembro",
    "dec december dezember décembre diciembre dicembre dezembro",
)
"""Each month in English, German, Dutch, French, Spanish, Italian and Portuguese."""
_MONTH_NUMBERS = {name: number for number, names in enumerate(_MONTHS, 1) for name in names.split()}
_MONTH = r"\b(?P<month>[^\W\d]{3,10})\.?"
_DAY, _YEAR = r"(?<!\d)(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?", r"(?P<year>\d{4})(?!\d)"
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        r"(?<!\d)(?P<year>\d{4})[-/.年] ?(?P<month>\d\d?)[-/.月] ?(?P<day>\d\d?)(?!\d)",
        rf"{_MONTH}\s+{_DAY},?\s+{_YEAR}",
        rf"{_DAY}[\s-]+(?:of |de )?{_MONTH},?[\s-]+(?:de )?{_YEAR}",
        rf"{_YEAR} {_MONTH} {_DAY}(?!\d)",
        rf"(?<![\d.])(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}",
        rf"(?<![\d/-])(?P<first>\d\d?)[/-](?P<second>\d\d?)[/-]{_YEAR}",
    )
]
_OTHER_DATES = re.compile(r"modif|updat|comment|related|event|review")


def find(sources: Sources, url: str | None, language_tag: str | None) -> str | None:
    is_month_first = (language_tag or "en").lower().replace("_", "-") in ("en", "en-us")
    dates = (parse(text, is_month_first=is_month_first) for text in _candidates(sources, url))
    return next(filter(None, dates), None)


def _candidates(sources: Sources, url: str | None) -> Iterator[str]:
    for values in sources.json_ld("datePublished"):
        yield from values
    yield from sources.metas(*_METAS)
    for values in sources.json_ld("dateCreated"):
        yield from values
    marked = [each for each in sources.reading.dates if not _OTHER_DATES.search(each[1])]
    yield from (text for text, _, distance in marked if -5 <= distance <= 25)
    yield from (text for text, _, _ in sources.reading.nearby if len(text) < 120)
    yield url or ""
    yield from (text for text, names, distance in marked if distance > 0 and "publish" in names)


def parse(text: str, *, is_month_first: bool = True) -> str | None:
    """Finds the first date in a text. The time and its zone are kept if the whole text is in ISO 8601."""
    if len(text) > len("2000-01-01"):
        with contextlib.suppress(ValueError):
            moment = datetime.fromisoformat(text).replace(microsecond=0)
            return moment.isoformat() if MIN_YEAR <= moment.year <= MAX_YEAR else None
    if not re.search(r"\d{4}", text):
        return None
    for match in sorted((match for form in _FORMS for match in form.finditer(text)), key=re.Match.start):
        with contextlib.suppress(ValueError):
            return _date_of(match.groupdict(), is_month_first).isoformat()
    return None


def _date_of(found: dict[str, str], is_month_first: bool) -> date:
    """Raises ValueError if there is no such day."""
    if "first" in found:
        day, month = int(found["first"]), int(found["second"])
        if month > 12 or (is_month_first and day <= 12):
            day, month = month, day
    else:
        day, month = int(found["day"]), _MONTH_NUMBERS.get(found["month"].lower()) or int(found["month"])
    if not MIN_YEAR <= int(found["year"]) <= MAX_YEAR:
        raise ValueError(found["year"])
    return date(int(found["year"]), month, day)
