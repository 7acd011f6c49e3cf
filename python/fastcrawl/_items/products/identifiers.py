"""Finds the shop's identifier of a product that has no declared SKU, in its form and in its URL."""

import re
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from selectolax.lexbor import LexborHTMLParser

from fastcrawl._items.products import values
from fastcrawl._items.products.identity import MAX_URL_CHARS, Identity, words
from fastcrawl._items.products.state_object import plain_key

MAX_ELEMENTS = 500
MIN_DIGITS_AT_AN_END = 5
MIN_DIGITS_IN_THE_MIDDLE = 7

_SKU_NAMES = ("sku", "productsku", "skuid", "productcode", "itemcode", "itemnumber", "artnr", "asin")
_ID_NAMES = (
    "productid", "productsid", "idproduct", "prodid", "itemid", "goodsid", "articleid", "pid", "addtocart",
    "product", "item",
)  # fmt: skip
_MARKED = (
    "input[type=hidden][value], button[name][value], [data-sku], [data-product-sku], [data-product_sku], "
    "[data-product-id], [data-productid], [data-product_id], [data-pid]"
)
_CODE = re.compile(r"[A-Za-z0-9][\w./-]*")
_AFTER_MARKER = re.compile(r"/(?:products?|products?_id|p|dp|item|sku|id)/([A-Z0-9][A-Z0-9_.-]{0,19})(?:/|$)")
_EXTENSION = re.compile(r"\.[a-z]{3,5}$")
_LETTER_BEFORE_NUMBER = re.compile(r"^(?:[a-z]|id|prod)(?=[0-9]+$)")


class MarkedCodes(NamedTuple):
    sku: str | None
    product_id: str | None


def marked_codes(tree: LexborHTMLParser, identity: Identity) -> MarkedCodes:
    """Gives the SKU and the database key that hidden fields and `data-*` attributes hold.

    Related products have such marks too, so a code counts if it is in the URL or is the only one of its name.
    """
    codes: dict[str, dict[str, None]] = {}
    for node in tree.css(_MARKED)[:MAX_ELEMENTS]:
        attributes = node.attributes
        for name, value in [(attributes.get("name") or "", attributes.get("value")), *attributes.items()]:
            key = plain_key(name)
            if key.removeprefix("data") in _SKU_NAMES + _ID_NAMES and (code := _code(value)):
                codes.setdefault(key, {})[code] = None

    def own(names: tuple[str, ...]) -> str | None:
        groups = [list(codes.get(prefix + name, ())) for name in names for prefix in ("", "data")]
        in_url = (code for group in groups for code in group if identity.is_in_url(code))
        return next(in_url, None) or next((group[0] for group in groups if len(group) == 1), None)

    return MarkedCodes(own(_SKU_NAMES), own(_ID_NAMES))


def code_in_url(url: str, name: str = "") -> str | None:
    """Gives the identifier in a URL such as `/product.php?products_id=7` or `/red-kettle-p120345.html`."""
    parts = urlsplit(url[:MAX_URL_CHARS])
    parameters = {plain_key(key): value for key, value in parse_qsl(parts.query)}
    for key in (*_SKU_NAMES, *_ID_NAMES, "id"):
        if code := _code(parameters.get(key)):
            return code
    path = _EXTENSION.sub("", unquote(parts.path))
    if (marked := _AFTER_MARKER.search(path)) and (code := _code(marked[1])):
        return code
    *folders, slug = path.rstrip("/").split("/")
    # A number in the product's name is a model or a size.
    in_name = words(name)
    tokens = [token for token in re.split("[-_,.~+]", slug) if token.lower() not in in_name or token == slug]
    places = [(token, MIN_DIGITS_AT_AN_END) for token in [*tokens[-1:], *tokens[:1], *folders[::-1][:2]]]
    places += [(token, MIN_DIGITS_IN_THE_MIDDLE) for token in tokens]
    for token, min_digits in places:
        if token.isascii() and token.isalnum() and sum(map(str.isdigit, token)) >= min_digits:
            return values.identifier(_LETTER_BEFORE_NUMBER.sub("", token))
    return None


def _code(value: str | None) -> str | None:
    code = values.identifier(value)
    return code if code and _CODE.fullmatch(code) and any(map(str.isdigit, code)) else None
