"""Names a record's fields after their markup: an itemprop, a class, a label or a column's header."""

import re
from functools import lru_cache

from fastcrawl._items.lists.outline import MAX_NAMES_CHARS, Node, words_of

MAX_NAME_WORDS = 2
MAX_LABEL_CHARS = 40

TITLE, PRICE, DATE, UPDATED, RATING = "title", "price", "date", "updated", "rating"
AUTHOR, CATEGORY, TAGS, SUMMARY, TEXT, DETAILS = "author", "category", "tags", "summary", "text", "details"
USER_TITLE = "user_title"
_SYNONYMS = {
    PRICE: "price prices pricing money prix preis precio prezzo prijs cena preco",
    "comments": "comments",
    "reviews": "reviews",
    RATING: "rating ratings stars star",
    "availability": "availability stock instock outofstock soldout inventory",
    "sku": "sku",
    "brand": "brand vendor manufacturer",
    AUTHOR: "author authors byline username user poster creator userlink hnuser reviewer autor auteur",
    DATE: "date time timestamp published posted pubdate datetime age datum",
    UPDATED: "updated modified",
    CATEGORY: "category categories cat cats kicker",
    TAGS: "tags tag keywords",
    "badge": "badge badges ribbon sticker onsale eyebrow",
    "subtitle": "subtitle subheading subhead",
    USER_TITLE: "usertitle",
    SUMMARY: "summary excerpt description desc descr snippet abstract dek standfirst blurb searchresult",
    TITLE: "title headline heading subject topictitle threadtitle titleline productname",
}
"""The words for each common field. If an element's classes name several, the first of them here counts."""
_FIELD_OF_WORD = {word: name for name, words in _SYNONYMS.items() for word in words.split()}
COMMON_FIELDS = tuple(_SYNONYMS)
_FIELD_OF_PAIR: dict[tuple[str, ...], str | None] = {
    ("sub", "title"): "subtitle", ("user", "title"): USER_TITLE, ("product", "name"): TITLE,
    ("item", "name"): TITLE, ("review", "count"): "reviews", ("rating", "count"): "reviews",
    ("comment", "count"): "comments", ("read", "time"): "reading_time", ("reading", "time"): "reading_time",
    ("posted", "in"): CATEGORY, ("posted", "by"): AUTHOR, ("last", "post"): "last_post",
    ("user", "content"): None, ("price", "tag"): PRICE,
    ("join", "date"): "joined", ("end", "date"): "end_date", ("start", "date"): DATE,
}  # fmt: skip
_PROPERTIES = frozenset({
    "address", "area", "artist", "bathrooms", "baths", "bedrooms", "beds", "bytes", "capacity", "city",
    "code", "color", "colour", "comment", "company", "condition", "country", "cuisine", "deadline",
    "delivery", "department", "difficulty", "director", "discount", "distance", "domain", "duration",
    "edition", "email", "employer", "format", "genre", "height", "isbn", "issue", "journal", "language",
    "length", "level", "likes", "location", "material", "mileage", "model", "owner", "phone", "points",
    "position", "publisher", "quantity", "rank", "region", "replies", "role", "salary", "score", "seller",
    "shipping", "signature", "size", "sizes", "source", "status", "venue", "version", "views", "volume",
    "votes", "year",
})  # fmt: skip
"""A class that ends in one of these names a field, whatever other classes the element has."""
_FILLER_WORDS = frozenset({
    "action", "actions", "active", "alt", "and", "article", "base", "big", "black", "block", "blog", "blue",
    "body", "bold", "bottom", "box", "by", "caption", "card", "cell", "center", "changeslist", "clear",
    "clearfix", "col", "column", "columns", "component", "container", "content", "contents", "count",
    "current", "dark", "data", "default", "desktop", "detail", "details", "div", "el", "element", "ellipsis",
    "entry", "even", "external", "field", "figure", "first", "flex", "float", "fn", "foot", "footer", "full",
    "gray", "green", "grey", "grid", "group", "half", "head", "header", "highlight", "holder", "hover",
    "icon", "image", "img", "info", "information", "inline", "inner", "is", "item", "items", "js", "label",
    "large", "last", "layout", "lead", "left", "light", "line", "link", "links", "list", "listing", "loop",
    "main", "match", "media", "medium", "message", "meta", "metadata", "middle", "mini", "mobile", "module",
    "more", "muted", "mw", "name", "new", "news", "node", "normal", "nowrap", "num", "number", "odd", "of",
    "on", "only", "orange", "outer", "overlay", "photo", "picture", "pod", "post", "posts", "preview",
    "primary", "product", "products", "prose", "pull", "red", "regular", "result", "results", "right", "root",
    "row", "rte", "search", "searchmatch", "secondary", "section", "selected", "sep", "separate", "separator",
    "small", "smallfont", "smalltext", "span", "story", "stretched", "style", "styles", "subline", "subtext",
    "tablet", "teaser", "text", "the", "thumb", "thumbnail", "tile", "toggle", "tool", "tools", "top",
    "trigger", "truncate", "txt", "ui", "url", "value", "vcard", "view", "visible", "white", "widget",
    "woocommerce", "wp", "wrap", "wrapper", "yellow",
})  # fmt: skip
_RESERVED = frozenset({"url", "image", "currency", "regular_price"})
_PLAIN_LABELS = frozenset({"age", "time", "user", "stars", "cat", "poster", "tag", "money"})
"""In a label these are ordinary words, and seldom what they are in a class."""
_AUTHOR_LABELS = frozenset({"by", "written_by", "started_by"})

_UTILITY_CLASS = re.compile(
    r"(?:[mp][trblxyse]?|[whzdg]|min|max|col|row|text|font|bg|border|rounded|shadow|flex|grid|gap|space|items"
    r"|justify|align|self|order|overflow|object|leading|tracking|opacity|transition|duration|cursor|line|has"
    r"|whitespace|break|is|fa[srb]?|icon|glyphicon|css|sc|jsx|svelte|ng|tw|uk|fs|fw|lh|color|position|display"
    r"|elementor|u|margin|padding|size|weight|full|heading|typography)[-_]|Mui|.*[:\[/@]"
)
_HASH = re.compile(r"[-_]+(?=[a-zA-Z]*\d+[a-zA-Z]|[a-z]?[A-Z]{2}|[a-z]*[A-Z][a-z]?[A-Z])[a-zA-Z\d]{4,}$")
_WRITTEN_BY_HAND = re.compile(r"(?:[a-z]{3,}|[A-Z][a-z]{3,})(?:[-_][a-z]{2,}|[A-Z][a-z]{2,})*")
_VOWEL = re.compile("[aeiouy]")
_LABEL_WORD = re.compile(r"[^\s\x00-/:-@\[-`{-¿\u2000-\u2bff：]+")


def name_of(node: Node) -> str | None:
    """Gives the name that an element's own markup gives it, if it has one that means something."""
    if node.tag == "time":
        return UPDATED if "updated" in node.words and "published" not in node.words else DATE
    if name := _name_of_itemprop(node.get("itemprop")[:MAX_LABEL_CHARS]):
        return name
    if node.words:
        classes = f"{node.get('data-testid')} {node.get('class')}"[:MAX_NAMES_CHARS]
        return _name_of_classes(classes, node.is_wrapper)
    return AUTHOR if node.tag == "cite" else None


def name_of_label(text: str) -> str | None:
    """Names a field after a label or a column's header: "Last post:" gives last_post, and "Vendor" brand."""
    words = tuple(_LABEL_WORD.findall(text.lower())) if len(text) <= MAX_LABEL_CHARS else ()
    name = "_".join(words)
    if not name or name[0].isdigit():
        return None
    if name in _AUTHOR_LABELS:
        return AUTHOR
    if name in _PLAIN_LABELS:
        return name
    return _FIELD_OF_WORD.get(name) or _FIELD_OF_PAIR.get(words) or _unreserved(name)


def _unreserved(name: str) -> str:
    return f"{name}_text" if name in _RESERVED else name


@lru_cache(maxsize=1024)
def _name_of_itemprop(itemprop: str) -> str | None:
    words = words_of(itemprop.partition(" ")[0])
    if not words or words[-1] in ("name", "url", "image", "offers", "item", "text", "body", "element"):
        return None
    if words == ("job", "title"):
        return USER_TITLE
    if words[0] == "date":
        return UPDATED if "modified" in words else DATE
    return _common_field(words) or _unreserved("_".join(words))


@lru_cache(maxsize=4096)
def _name_of_classes(classes: str, is_wrapper: bool) -> str | None:
    names = [name for name in classes.split() if not _UTILITY_CLASS.match(name)]
    parts = [_own_words(name) for name in names]
    fields = [name for name in map(_common_field, parts) if name]
    if fields:
        return min(fields, key=lambda name: COMMON_FIELDS.index(name) if name in COMMON_FIELDS else -1)
    if is_wrapper:
        # The class of a wrapper is seldom the name of one value.
        return None
    meaningful = [[word for word in words if word not in _FILLER_WORDS] for words in parts]
    for words in meaningful:
        if words and words[-1] in _PROPERTIES:
            return words[-1]
    # Any other class counts only if it stands alone, since the classes of a design system come in numbers.
    if len(classes.split()) == len(names) == 1 and _WRITTEN_BY_HAND.fullmatch(names[0].rpartition("__")[2]):
        words = meaningful[0]
        if 0 < len(words) <= MAX_NAME_WORDS and all(map(_VOWEL.search, words)):
            return _unreserved("_".join(words))
    return None


def _own_words(name: str) -> tuple[str, ...]:
    """Drops a class's block, its modifier and its hash: "card__price--sale" gives price."""
    block, _, element = _HASH.sub("", name).partition("--")[0].rpartition("__")
    words = words_of(element)
    if _FILLER_WORDS.issuperset(words):
        return words_of(block) + words
    return words


def _common_field(words: tuple[str, ...]) -> str | None:
    """Reads a class from its end, so that "category-title" is a title and "author-link" an author."""
    for index in reversed(range(len(words))):
        word = words[index]
        if index and (words[index - 1], word) in _FIELD_OF_PAIR:
            return _FIELD_OF_PAIR[words[index - 1], word]
        if word in _FIELD_OF_WORD:
            return _FIELD_OF_WORD[word]
        if word not in _FILLER_WORDS:
            break
    return next((_FIELD_OF_WORD[word] for word in ("price", "username") if word in words), None)
