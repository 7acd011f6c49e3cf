"""Chooses a page's headline, author and date among what its meta tags, its JSON-LD and its text say."""

import contextlib
import html
import itertools
import re
from collections.abc import Iterator
from datetime import date, datetime
from functools import cached_property
from urllib.parse import urlsplit

from fastcrawl import _core
from fastcrawl._content.structured import Entity, entities

MAX_FIELD_CHARS = 2000
MAX_VALUES = 50
"""Only so many values of one meta tag or field, and so many entities of one kind, are looked at."""
_PAGE_TYPES = ("Article", "Posting", "Report", "Recipe", "HowTo", "Question", "Episode")
"""An entity whose type ends so is what the page is about."""
_SITE_TYPES = ("Organization", "WebSite")
TITLE_SEPARATOR = re.compile(r"( +(?:[-|–—·•»›/~]|::) +|[|｜]|\s_\s)")
MIN_AGREEMENT = 0.34
"""A heading that shares fewer of its words with the page's titles is a slogan or the name of a section."""
MAX_NAME_WORDS = 5
MAX_NAME_CHARS = 200
_AUTHOR_METAS = (
    "citation_author",
    "author",
    "article:author",
    "dc.creator",
    "parsely-author",
    "sailthru.author",
)
_BY = (
    r"(?:(?:written|posted|published|authored|words|story|text|article|interview|started|created)\s+)?by\b"
    r"|authors?\b|thread starter|作者|记者"
)
_PREFIX = re.compile(rf"^(?:about the author|{_BY})\s*[:：]?\s*", re.IGNORECASE)
# The words for "by" in other languages are also names, so they count only in a byline.
_BYLINE = re.compile(rf"(?:^|[|•·–—\n\d] ?)(?:{_BY}|von|par|por)[:：\s]+(.+)", re.IGNORECASE | re.DOTALL)
_END_OF_NAMES = re.compile(
    r"\s*(?:[|•·/<\n]|\s[-–—]\s|\s(?:on|in|at|for|[Uu]pdated|[Pp]ublished)\b|,?\s+\w+\.? \d)"
)
_NOT_A_NAME = re.compile(
    r"https?:|www\.|@|:|\b\d{4}\b|^\d+[,\s]"
    r"|^(?:admin|administrator|author|authors|user|unknown|none|null|share|follow|about|name)$"
    r"|\b(?:posts?|more|read|view|comments?|min|bio|profile|reviewed|updated|published)\b",
    re.IGNORECASE,
)
_OTHER_PEOPLE = re.compile(r"comment|review|related|reply|avatar|bio |description")
MIN_YEAR, MAX_YEAR = 1900, 2100
_DATE_METAS = (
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


def tidy(text: str) -> str:
    """Puts a field on one line. Sites often escape their meta tags twice, so that is undone too."""
    text = text[:MAX_FIELD_CHARS]
    if ";" in text:
        text = html.unescape(text)
    return "".join(filter(str.isprintable, " ".join(text.split())))


class Sources:
    """One way to ask a page's meta tags and its JSON-LD about a field."""

    def __init__(self, reading: _core.Reading) -> None:
        self.reading = reading
        self._metas: dict[str, list[str]] = {}
        for name, content in reading.metas:
            self._metas.setdefault(name, []).append(content)
        self._entities = entities(reading.json_ld)
        self._by_id = {str(each["@id"]): each for each in self._entities if "@id" in each}
        self._about_page = self._of_type(_PAGE_TYPES) + self._of_type(("Page",))

    def metas(self, *names: str) -> Iterator[str]:
        """The contents of the meta tags with these names, in the order of the names."""
        return (tidy(content) for name in names for content in self._metas.get(name, [])[:MAX_VALUES])

    def json_ld(self, field: str) -> Iterator[list[str]]:
        """The values that each entity about the page has for a field. An object gives its name."""
        for entity in self._about_page:
            value = entity.get(field)
            names = map(self._name_of, value[:MAX_VALUES] if isinstance(value, list) else [value])
            if found := list(filter(None, names)):
                yield found

    @cached_property
    def site_names(self) -> list[str]:
        names = [
            *self.metas("og:site_name", "application-name"),
            *map(self._name_of, self._of_type(_SITE_TYPES)),
        ]
        return [name for name in names + next(self.json_ld("publisher"), []) if name]

    def _of_type(self, endings: tuple[str, ...]) -> list[Entity]:
        def types(entity: Entity) -> list[object]:
            value = entity.get("@type")
            return value if isinstance(value, list) else [value]

        found = [each for each in self._entities if any(str(name).endswith(endings) for name in types(each))]
        return found[:MAX_VALUES]

    def _name_of(self, value: object) -> str:
        if isinstance(value, dict):
            value = value.get("name") or self._by_id.get(str(value.get("@id")), {}).get("name")
        return tidy(value) if isinstance(value, str) else ""


def find_headline(sources: Sources, url: str | None) -> str | None:
    """Finds the page's own heading or title, without the name of its site."""
    reading = sources.reading
    site_names = {_letters(name) for name in [*sources.site_names, *_host_labels(url)]}
    declared = [*sources.metas("og:title"), tidy(reading.title), *next(sources.json_ld("headline"), [])]
    titles = [title for title in (_without_site(each, site_names) for each in declared) if title]
    heading = tidy(reading.heading or "")
    if heading and (not titles or _share_in(heading, " ".join(declared)) >= MIN_AGREEMENT):
        return heading
    return next(filter(None, titles + declared), None)


def _without_site(title: str, site_names: set[str]) -> str:
    """Removes the site's name from a title: "Tides | Harbour News" gives "Tides"."""
    parts = TITLE_SEPARATOR.split(title)

    def is_site(part: str) -> bool:
        letters = _letters(part)
        return any(len(name) > 2 and (name in letters or letters in name) for name in site_names)

    if len(parts) > 1 and is_site(parts[0]) and not is_site(parts[-1]):
        parts = parts[2:]
    elif len(parts) > 1 and (is_site(parts[-1]) or "|" in parts[-2] or len(parts[-1].split()) <= 3):
        parts = parts[:-2]
    return "" if _letters("".join(parts)) in site_names else "".join(parts).strip()


def _host_labels(url: str | None) -> list[str]:
    labels = (urlsplit(url or "").hostname or "").split(".")
    return [label for label in labels[:-1] if len(label) > 3]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


def _share_in(heading: str, title: str) -> float:
    """The share of the heading's letters that are in words which the title has too."""
    words = re.findall(r"\w+", heading.lower())
    title = title.lower()
    return sum(len(word) for word in words if word in title) / max(sum(map(len, words)), 1)


def find_author(sources: Sources) -> str | None:
    """Finds the authors, joined by commas. The site's own name counts only if a byline shows it."""
    site_names = {name.lower() for name in sources.site_names}
    declared = (
        [name for name in names if name.lower() not in site_names] for names in _declared_authors(sources)
    )
    for names in itertools.chain(declared, map(_names_in_byline, _bylines(sources.reading))):
        if people := dict.fromkeys(filter(None, map(_name_in, names[:MAX_VALUES]))):
            return ", ".join(people)
    return None


def _declared_authors(sources: Sources) -> Iterator[list[str]]:
    yield from sources.json_ld("author")
    for meta in _AUTHOR_METAS:
        yield list(sources.metas(meta))


def _bylines(reading: _core.Reading) -> Iterator[str]:
    """Yields the texts that may name the author, first those near the headline."""
    for text, _, _ in reading.nearby:
        if (match := _BYLINE.search(text)) and (match[1][0].isupper() or " " not in match[1].split("\n")[0]):
            yield match[1]
    for text, names, distance in reading.authors:
        if distance >= -5 and not _OTHER_PEOPLE.search(names):
            yield text


def _names_in_byline(text: str) -> list[str]:
    if match := _BYLINE.search(text):
        text = match[1]
    text = re.sub(r"\s*\n?(,|&|\band\b)\n\s*", r" \1 ", _PREFIX.sub("", text).strip())
    return re.split(r"\s*(?:&|\band\b)\s+", _END_OF_NAMES.split(text)[0].replace(" , ", ", "))


def _name_in(text: str) -> str | None:
    name = _PREFIX.sub("", tidy(text)).strip(" ,:|-")
    is_short = all(len(part.split()) <= MAX_NAME_WORDS for part in re.split(r",|&| and ", name))
    is_plausible = is_short and 1 < len(name) <= MAX_NAME_CHARS and any(map(str.isalpha, name))
    return name if is_plausible and not _NOT_A_NAME.search(name) else None


def writes_month_first(language_tag: str | None) -> bool:
    """Whether a page in this language means the first of February by 2/1/2020."""
    return (language_tag or "en").lower().replace("_", "-") in ("en", "en-us")


def find_published(sources: Sources, url: str | None, language_tag: str | None) -> str | None:
    is_month_first = writes_month_first(language_tag)
    dates = (parse_date(text, is_month_first=is_month_first) for text in _date_candidates(sources, url))
    return next(filter(None, dates), None)


def _date_candidates(sources: Sources, url: str | None) -> Iterator[str]:
    for values in sources.json_ld("datePublished"):
        yield from values
    yield from sources.metas(*_DATE_METAS)
    for values in sources.json_ld("dateCreated"):
        yield from values
    marked = [each for each in sources.reading.dates if not _OTHER_DATES.search(each[1])]
    yield from (text for text, _, distance in marked if -5 <= distance <= 25)
    yield from (text for text, _, _ in sources.reading.nearby if len(text) < 120)
    yield url or ""
    yield from (text for text, names, distance in marked if distance > 0 and "publish" in names)


def parse_date(text: str, *, is_month_first: bool = True) -> str | None:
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
    """Makes a date of the parts that were matched. Raises ValueError if there is no such day."""
    if "first" in found:
        day, month = int(found["first"]), int(found["second"])
        if month > 12 or (is_month_first and day <= 12):
            day, month = month, day
    else:
        day, month = int(found["day"]), _MONTH_NUMBERS.get(found["month"].lower()) or int(found["month"])
    if not MIN_YEAR <= int(found["year"]) <= MAX_YEAR:
        raise ValueError(found["year"])
    return date(int(found["year"]), month, day)
