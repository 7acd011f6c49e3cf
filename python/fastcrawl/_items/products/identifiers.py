"""Finds the shop's identifier of a product that has no declared SKU, in its form and in its URL."""

import re
from urllib.parse import parse_qsl, unquote, urlsplit

from selectolax.lexbor import LexborHTMLParser

from fastcrawl._items.products import values
from fastcrawl._items.products.identity import MAX_URL_CHARS, Identity
from fastcrawl._items.products.state_object import plain_key

MAX_ELEMENTS = 500
MIN_DIGITS_IN_PATH = 5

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
_EXTENSION = re.compile(r"\.[a-z]{3,5}$")
_LETTER_BEFORE_NUMBER = re.compile(r"^(?:[a-z]|id|prod)(?=[0-9]+$)")


def marked_codes(tree: LexborHTMLParser, identity: Identity) -> tuple[str | None, str | None]:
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

    return own(_SKU_NAMES), own(_ID_NAMES)


def code_in_url(url: str) -> str | None:
    """Gives the identifier in a URL such as `/product.php?products_id=7` or `/red-kettle-p120345.html`."""
    parts = urlsplit(url[:MAX_URL_CHARS])
    parameters = {plain_key(name): value for name, value in parse_qsl(parts.query)}
    for name in (*_SKU_NAMES, *_ID_NAMES, "id"):
        if code := _code(parameters.get(name)):
            return code
    for segment in reversed(_EXTENSION.sub("", unquote(parts.path)).split("/")):
        tokens = re.split(r"[-_,.~+]", segment)
        for token in (tokens[-1], tokens[0]):
            if token.isascii() and token.isalnum() and sum(map(str.isdigit, token)) >= MIN_DIGITS_IN_PATH:
                return values.identifier(_LETTER_BEFORE_NUMBER.sub("", token))
    return None


def _code(value: str | None) -> str | None:
    code = values.identifier(value)
    return code if code and _CODE.fullmatch(code) and any(map(str.isdigit, code)) else None
