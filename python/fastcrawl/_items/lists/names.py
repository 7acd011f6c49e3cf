"""Names a record's fields after their markup: an itemprop, a class, a label or a column's header."""

import re
from functools import lru_cache

from fastcrawl._items.lists.outline import Node, words_of

MAX_NAME_WORDS = 3
MAX_LABEL_CHARS = 40

TITLE, PRICE, DATE, UPDATED, RATING, SUMMARY, TEXT = "title", "price", "date", "updated", "rating", "summary", "text"
_SYNONYMS = {
    PRICE: "price prices pricing money prix preis precio prezzo prijs cena preco",
    "comments": "comments",
    "reviews": "reviews",
    RATING: "rating ratings stars star",
    "availability": "availability stock instock outofstock soldout inventory",
    "sku": "sku",
    "brand": "brand vendor manufacturer",
    "author": "author authors byline username user poster creator userlink hnuser autor auteur",
    DATE: "date time timestamp published pubdate datetime age datum",
    UPDATED: "updated modified",
    "category": "category categories cat cats kicker",
    "tags": "tags tag keywords",
    "badge": "badge badges ribbon sticker onsale",
    "subtitle": "subtitle subheading subhead",
    SUMMARY: "summary excerpt description desc descr snippet abstract dek standfirst blurb intro searchresult",
    TEXT: "message postbody commtext",
    TITLE: "title headline heading subject topictitle titleline",
}
"""The words for each common field. If a class has words of two fields, its last word decides."""
_FIELD_OF_WORD = {word: name for name, words in _SYNONYMS.items() for word in words.split()}
KNOWN_FIELDS = frozenset(_SYNONYMS)
_PRIORITY = {name: index for index, name in enumerate(_SYNONYMS)}
_RESERVED = frozenset({"url", "image", "currency", "regular_price", "date_text"})

_FILLER_WORDS = frozenset("""
    item items product products card tile post posts entry article result results list listing grid row cell
    wrapper wrap container inner outer box block content contents body main meta metadata info details detail
    data text txt value label field link links url top bottom left right middle center header footer head foot
    section area group holder element component module widget node views view teaser preview caption media
    image img thumb thumbnail picture photo figure icon mw wp js is el ui the and of on by vcard fn first last
    odd even active current selected new small large big medium mini primary secondary default light dark bold
    muted inline clearfix clear pull float nowrap truncate ellipsis desktop mobile tablet only hover visible
    loop woocommerce changeslist search line comment pod layout style styles root base regular normal full
    half column columns col span div name count number num type external stretched overlay blog news story
""".split())  # fmt: skip
_UTILITY_CLASS = re.compile(
    r"(?:[mp][trblxyse]?|[whzdgulco]|min|max|col|row|text|font|bg|border|rounded|shadow|flex|grid|gap|space"
    r"|items|justify|align|self|order|overflow|object|leading|tracking|opacity|transition|duration|cursor|line"
    r"|whitespace|break|inset|aspect|is|fa[srb]?|icon|glyphicon|css|sc|jsx|svelte|ng|tw|uk|fs|fw|lh|color"
    r"|position|display|elementor|et|vc|fusion|chakra|mui|margin|padding|list|translate|scale|grow|shrink|ease"
    r"|pointer|select|decoration|ring|outline|animate|basis|place|divide|size|weight|heading|typography)[-_]"
    r"|(?:flex|relative|absolute|fixed|sticky|static|uppercase|lowercase|capitalize|underline|italic|border"
    r"|rounded|shadow|transition|transform|grow|shrink|prose|antialiased|rte|notranslate|typography|peer)$"
    r"|Mui|.*[:\[/@]"
)
_GENERATED_PART = re.compile(r"(?:^|[-_]+)(?=[a-zA-Z]*\d+[a-zA-Z]|[a-z]?[A-Z]{2}|[a-z]*[A-Z][a-z]?[A-Z])[a-zA-Z\d]{4,}$")
_VOWEL = re.compile("[aeiouy]")
_LABEL_WORD = re.compile(r"[^\W_]+")


def name_of(node: Node) -> str | None:
    """Gives the name that an element's own markup gives it, if it has one that means something."""
    attributes = node.attributes
    if node.tag == "time" and "updated" not in node.words:
        return DATE
    if node.tag == "cite" and not node.words:
        return "author"
    if itemprop := attributes.get("itemprop"):
        return _name_of_itemprop(itemprop[:MAX_LABEL_CHARS])
    if not node.words:
        return None
    return _name_of_classes(f"{node.get('data-testid')} {node.get('class')}"[:300])


def name_of_label(text: str) -> str | None:
    """Names a field after a label or a column's header: "Last post:" gives last_post, and "Age" gives date."""
    words = _LABEL_WORD.findall(text.lower()) if len(text) <= MAX_LABEL_CHARS else []
    if not words or words[0].isdigit():
        return None
    name = "_".join(words)
    if name in ("by", "posted_by", "written_by", "started_by"):
        return "author"
    if name in ("posted", "posted_on", "published_on"):
        return DATE
    # In a label, these are the plain words, and seldom what they are in a class.
    is_plain_word = name in ("age", "time", "user", "message", "stars", "cat")
    return _unreserved(name if is_plain_word else _FIELD_OF_WORD.get(name, name))


def _unreserved(name: str) -> str:
    return f"shown_{name}" if name in _RESERVED else name


@lru_cache(maxsize=1024)
def _name_of_itemprop(itemprop: str) -> str | None:
    words = words_of(itemprop.partition(" ")[0])
    if words in (("name",), ("url",), ("image",), ("offers",), ("item",)):
        return None
    if words in (("text",), ("article", "body"), ("comment", "text"), ("review", "body")):
        return TEXT
    if words[-1:] == ("count",):
        return "_".join(words)
    return _known_field(words) or _unreserved("_".join(words)) or None


@lru_cache(maxsize=4096)
def _name_of_classes(classes: str) -> str | None:
    names = [name for name in classes.split() if not _UTILITY_CLASS.match(name)]
    parts = [_own_words(name) for name in names]
    if known := [name for name in map(_known_field, parts) if name]:
        return min(known, key=_PRIORITY.__getitem__)
    for words in parts:
        if words[:1] == ("comment",) and words[-1] in ("content", "body", "text"):
            return TEXT
        meaningful = [word for word in words if word not in _FILLER_WORDS and len(word) > 2]
        if meaningful and len(meaningful) <= MAX_NAME_WORDS and all(map(_VOWEL.search, meaningful)):
            return _unreserved("_".join(meaningful))
    return None


def _own_words(name: str) -> tuple[str, ...]:
    """Drops a class's block, its modifier and its hash: "card__price--sale" gives price."""
    name = _GENERATED_PART.sub("", name).partition("--")[0]
    block, _, element = name.rpartition("__")
    words = words_of(element)
    return words if not _FILLER_WORDS.issuperset(words) or not _known_field(words_of(block)) else words_of(block)


def _known_field(words: tuple[str, ...]) -> str | None:
    if "sub" in words and "title" in words:
        return "subtitle"
    if ("read" in words or "reading" in words) and "time" in words:
        return None
    if words[-2:] in (("product", "name"), ("item", "name")) or words == ("productname",):
        return TITLE
    if words[-1:] == ("count",) and len(words) > 1 and words[-2] in ("review", "rating", "comment"):
        return "comments" if words[-2] == "comment" else "reviews"
    for word in reversed(words):
        if word in _FIELD_OF_WORD:
            return _FIELD_OF_WORD[word]
        if word not in _FILLER_WORDS:
            return PRICE if "price" in words else None
    return None
