"""Recognizes the parts of a record that do something, such as "Add to basket", and are no fields."""

import re

from fastcrawl._items.lists.outline import Node
from fastcrawl._items.products.shown.words import BUY

MAX_CONTROL_CHARS = 40

_ACTION_URL = re.compile(
    r"[?&](?:add[-_]?to[-_]?(?:cart|basket|wishlist|compare)|add|buy_?now)(?:=|&|$)"
    r"|[?&](?:action|act|do|route|controller)=(?:add|buy|cart|checkout/cart|edit|rollback|delete|vote)"
    r"|(?:^|/)(?:cart|basket|bag|warenkorb|panier|wishlist|compare|product_compare)(?:\.\w{3,4})?(?:\?|/(?:index/)?add\b)"
    r"|/add[-_]?to[-_]?(?:cart|basket|bag|wishlist)\b|(?:^|/)(?:vote|hide|login|sharer?)(?:\.php)?\?",
    re.IGNORECASE,
)
_ACTION_TEXT = re.compile(
    r"\W*(?:add to \w+(?: list)?|quick ?(?:view|shop|add|look|buy)|compare|wish ?list|share"
    r"|reply|quote|report|edit|save|like|hide|(?:leave|write|add) a (?:comment|review))\W*",
    re.IGNORECASE,
)
_MORE_TEXT = re.compile(
    r"\W*(?:(?:read|learn|see|view|show|find out|continue|keep) (?:more|reading|all|details?|now|post|product"
    r"|(?:the )?(?:full |rest|article|story)[\w ]*)|more(?: info\w*| details)?|details|view|read"
    r"|shop now|permalink|(?:select|choose) options?"
    r"|weiterlesen|mehr(?: erfahren| lesen)?|lire la suite|en savoir plus"
    r"|(?:leer|ver) más|leggi (?:tutto|di più)|lees meer|leia mais|czytaj (?:więcej|dalej)|подробнее"
    r"|читать далее|続きを読む|阅读全文|더보기)\W*",
    re.IGNORECASE,
)
_BUTTON_WORDS = frozenset({"btn", "button", "cta", "wishlist", "quickview", "compare", "addtocart", "share"})


def is_action_link(link: Node) -> bool:
    """Whether a link changes something, as one that fills a basket does."""
    if _ACTION_URL.search(link.href or "") or {"add", "cart"} <= link.words:
        return True
    return _says_buy(link)


def is_more_link(link: Node) -> bool:
    """Whether a link only invites the reader to the record's own page."""
    return "more" in link.words or "readmore" in link.words or _says(link, _MORE_TEXT)


def is_control(node: Node) -> bool:
    """Whether an element is a button, or a link that stands for one."""
    if node.tag == "a" and "more" in node.words:
        return True
    if node.chars > MAX_CONTROL_CHARS:
        return False
    if node.tag == "button" or not _BUTTON_WORDS.isdisjoint(node.words):
        return "price" not in node.words
    return (node.has_own_text or node.tag == "a") and (
        _says_buy(node) or _says(node, _ACTION_TEXT) or _says(node, _MORE_TEXT)
    )


def _says_buy(node: Node) -> bool:
    """Whether an element only says such as "Add to basket". "Buy a boat" may be a title."""
    text = node.text().lower() if 0 < node.chars <= MAX_CONTROL_CHARS else ""
    match = BUY.match(text)
    return bool(match and not any(map(str.isalnum, text[match.end() :])))


def _says(node: Node, words: re.Pattern[str]) -> bool:
    return 0 < node.chars <= MAX_CONTROL_CHARS and bool(words.fullmatch(node.text()))
