"""Recognizes the parts of a record that do something, such as "Add to basket", and are therefore no fields."""

import re

from fastcrawl._items.lists.outline import Node

MAX_CONTROL_CHARS = 40

_ACTION_URL = re.compile(
    r"[?&](?:add[-_]?to[-_]?(?:cart|basket|wishlist|compare)|add|buy_?now)(?:=|&|$)"
    r"|[?&](?:action|act|do|route|controller)=(?:add|buy|cart|checkout/cart|edit|rollback|delete|vote)"
    r"|(?:^|/)(?:cart|basket|bag|warenkorb|panier|wishlist|compare|product_compare)(?:\.\w{3,4})?(?:\?|/(?:index/)?add\b)"
    r"|/add[-_]?to[-_]?(?:cart|basket|bag|wishlist)\b|(?:^|/)(?:vote|hide|login|sharer?)(?:\.php)?\?",
    re.IGNORECASE,
)
BUY_WORDS = (
    r"add to (?:shopping |my )?(?:cart|basket|bag|trolley)|buy (?:it )?now|in den (?:warenkorb|einkaufswagen)"
    r"|ajouter au panier|(?:añadir|agregar) a(?:l carrito| la cesta)|aggiungi al carrello|in winkel\w+"
    r"|(?:dodaj )?do koszyka|в корзину|adicionar ao carrinho|カートに\w+|加入购物车|장바구니"
)
_ACTION_TEXT = re.compile(
    rf"\W*(?:{BUY_WORDS}|add to \w+(?: list)?|buy|quick ?(?:view|shop|add|look|buy)|compare|wish ?list|share"
    r"|reply|quote|report|edit|save|like|hide|купить|comprar|kaufen|acheter)\W*",
    re.IGNORECASE,
)
_MORE_TEXT = re.compile(
    r"\W*(?:(?:read|learn|see|view|show|find out|continue|keep) (?:more|reading|all|details?|now|post|product"
    r"|(?:the )?(?:full |rest|article|story)[\w ]*)|more(?: info\w*| details)?|details|view|read|shop now|permalink"
    r"|(?:select|choose) options?|weiterlesen|mehr(?: erfahren| lesen)?|lire la suite|en savoir plus"
    r"|(?:leer|ver) más|leggi (?:tutto|di più)|lees meer|leia mais|czytaj (?:więcej|dalej)|подробнее"
    r"|читать далее|続きを読む|阅读全文|더보기)\W*",
    re.IGNORECASE,
)
_BUTTON_WORDS = frozenset({"btn", "button", "cta", "wishlist", "quickview", "compare", "addtocart", "share"})


def is_action_link(link: Node) -> bool:
    """Whether a link changes something, as one that fills a basket does."""
    if _ACTION_URL.search(link.href or "") or {"add", "cart"} <= link.words:
        return True
    return _says(link, _ACTION_TEXT)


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
    if node.href:
        return is_action_link(node) or is_more_link(node)
    return node.has_own_text and (_says(node, _ACTION_TEXT) or _says(node, _MORE_TEXT))


def _says(node: Node, words: re.Pattern[str]) -> bool:
    return 0 < node.chars <= MAX_CONTROL_CHARS and bool(words.fullmatch(node.text()))
