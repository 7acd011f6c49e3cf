"""What an element's tag, class, id and style say about its content."""

import re
from enum import StrEnum, auto
from functools import lru_cache

from fastcrawl._content.visible_text import HIDDEN_ATTRIBUTE


class Hint(StrEnum):
    PRICE = auto()
    CURRENT = auto()
    FORMER = auto()
    REGULAR = auto()
    """The former price if a lower one is beside it, and otherwise the only one."""
    STRUCK = auto()
    OTHER_AMOUNT = auto()
    """A saving, an instalment, a shipping cost or the price of a unit."""
    BEFORE_TAX = auto()
    LARGE = auto()
    BOLD = auto()
    SMALL = auto()
    HIDDEN = auto()
    PRODUCT = auto()
    NAME = auto()
    BUY = auto()
    OTHER_PRODUCTS = auto()
    BASKET = auto()
    NAVIGATION = auto()
    HEADER = auto()
    SIDEBAR = auto()
    DIALOG = auto()
    PROSE = auto()
    CHOICE = auto()
    LOGO = auto()
    SKU = auto()
    BRAND = auto()
    STOCK = auto()
    BADGE = auto()
    GALLERY = auto()
    RATING = auto()


Hints = frozenset[Hint]
NO_HINTS: Hints = frozenset()
MAX_ATTRIBUTE_CHARS = 400
LARGE_PIXELS = 18
SMALL_PIXELS = 12

_WORDS = {
    Hint.PRICE: "price prices pricing prc preis prix precio preco prezzo prijs pris cena cost amount money "
    "fiyat hinta pret tsena harga valor",
    Hint.CURRENT: "current now sale sales special final new our your actual offer selling reduced discounted "
    "promo deal pay active main primary neu aktuell nuevo atual por best",
    Hint.FORMER: "old was compare rrp msrp uvp mrp previous prev before original orig former crossed cross "
    "strike striked strikethrough strikeout struck slashed barre barrato streich antes anterior tachado "
    "vecchio ancien oud stara eski market suggested nonsale",
    Hint.REGULAR: "regular list retail standard normal base full initial",
    Hint.OTHER_AMOUNT: "save saving savings saved yousave economy economie ersparnis shipping delivery "
    "postage freight versand livraison envio frete installment installments instalment monthly month finance "
    "financing credit klarna afterpay affirm sezzle clearpay emi parcela parcelas parcelado parcelamento "
    "cuotas rata raty unit ppu grundpreis eco ecotax deposit pfand points reward rewards loyalty bonus "
    "cashback coupon voucher warranty protection insurance fee tier member subscription diff difference",
    Hint.BEFORE_TAX: "ex exc excl excluding exvat net netto ht without notax",
    Hint.LARGE: "large big huge xl xxl 2xl 3xl 4xl h1 h2 h3",
    Hint.BOLD: "bold semibold strong",
    Hint.SMALL: "small xs tiny muted note",
    Hint.PRODUCT: "product pdp prod produkt produit producto produto prodotto goods buybox",
    Hint.NAME: "name title heading titel titre titulo nombre nome",
    Hint.BUY: "addtocart addtobasket addtobag addcart add2cart atc buy buynow buybox purchase tobasket",
    Hint.OTHER_PRODUCTS: "related upsell upsells crosssell crosssells xsell recommend recommended "
    "recommendation recommendations recs reco similar recently recent viewed also accessories accessory "
    "bestseller bestsellers popular suggestions together complementary carousel slider swiper slick owl "
    "sponsored teaser tile bundle addon addons alternatives specials whatsnew",
    Hint.BASKET: "minicart minibasket minibag subtotal blockcart",
    Hint.NAVIGATION: "nav navbar navigation menu megamenu breadcrumb breadcrumbs footer topbar masthead "
    "announcement newsletter cookie cookies filter filters facet facets refinement refinements usp usps",
    Hint.HEADER: "header",
    Hint.SIDEBAR: "sidebar aside",
    Hint.DIALOG: "modal popup dialog drawer tooltip overlay popover flyout",
    Hint.PROSE: "description desc review reviews comment comments faq question answer",
    Hint.CHOICE: "option options swatch swatches",
    Hint.LOGO: "logo icon sprite avatar",
    Hint.SKU: "sku artnr artno articul artikul artikelnummer ordernumber reference productcode itemcode "
    "itemnumber itemno articlenumber productnumber partnumber stockcode",
    Hint.BRAND: "brand vendor manufacturer marke marque marca hersteller",
    Hint.STOCK: "stock instock outofstock availability inventory",
    Hint.BADGE: "badge",
    Hint.GALLERY: "gallery zoom photo photos media lightbox fancybox fotorama bigpic",
    Hint.RATING: "rating ratings stars star",
}
_HINT_BY_WORD = {word: hint for hint, words in _WORDS.items() for word in words.split()}
_HINT_BY_TAG = {
    "del": Hint.STRUCK, "s": Hint.STRUCK, "strike": Hint.STRUCK, "ins": Hint.CURRENT, "b": Hint.BOLD,
    "strong": Hint.BOLD, "big": Hint.LARGE, "h1": Hint.LARGE, "h2": Hint.LARGE, "h3": Hint.LARGE,
    "small": Hint.SMALL, "nav": Hint.NAVIGATION, "footer": Hint.NAVIGATION, "aside": Hint.SIDEBAR,
    "header": Hint.HEADER, "dialog": Hint.DIALOG, "select": Hint.CHOICE, "label": Hint.CHOICE,
}  # fmt: skip
_NAMING_ATTRIBUTES = ("class", "id", "data-testid", "data-test", "data-test-id", "data-qa", "data-price-type")
_HIDING_CLASSES = frozenset({"hidden", "hide", "d-none", "is-hidden", "u-hidden", "ng-hide", "no-display"})

_BASKET_WORDS = frozenset({"cart", "basket", "bag", "warenkorb", "panier", "carrito"})
_BASKET_PARTS = frozenset(
    {"header", "top", "side", "drawer", "dropdown", "summary", "total", "item", "items", "widget", "preview"}
)
"""The form with the buy button is often called "cart" too, so the basket is known by a second word."""
_COMPONENTS = frozenset({"product", "price", "card", "panel", "box", "col", "row"})
"""The header, footer or menu of one of these is not the site's."""

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\dxl")
_PHRASE = re.compile(
    r"add(?:to|2)?(?:cart|basket|bag)|mini(?:cart|basket|bag)|(?:cross|up)sell|"
    r"(?:product|item|stock)code|(?:product|item|article|part)number|art(?:nr|no)|nonsale"
)
_COMPOUND = re.compile(r"(price|preis|prix|products?)")
_STATE_CLASS = re.compile(r"(?:has|no|not|with|js-has)[-_]|.*(?:[:\[]|--(?:has|no|show|with)-)")
_SHOWN_ON_WIDE_SCREENS = re.compile(r"\b(?:sm|md|lg|xl)[:-](?:block|flex|inline|grid|table)")
_HIDING_STYLE = re.compile(r"display: ?none|visibility: ?hidden")
_FONT_SIZE = re.compile(r"font-size: ?(\d{1,3}(?:\.\d{1,4})?)(px|pt|r?em|%)")
_PIXELS = {"px": 1, "pt": 4 / 3, "em": 16, "rem": 16, "%": 0.16}
_LARGE_FONT_SIZES = frozenset({"4", "5", "6", "7", "+1", "+2", "+3", "+4"})


def hints_of(tag: str, attributes: dict[str, str | None]) -> Hints:
    hints = _hints_of_tag(tag)
    for attribute in _NAMING_ATTRIBUTES:
        if names := attributes.get(attribute):
            hints |= _hints_of_names(names[:MAX_ATTRIBUTE_CHARS])
    if style := attributes.get("style"):
        hints |= _hints_of_style(style[:MAX_ATTRIBUTE_CHARS].lower())
    if "hidden" in attributes or HIDDEN_ATTRIBUTE in attributes:
        hints |= {Hint.HIDDEN}
    if tag == "font" and attributes.get("size") in _LARGE_FONT_SIZES:
        hints |= {Hint.LARGE}
    return hints


@lru_cache(maxsize=256)
def _hints_of_tag(tag: str) -> Hints:
    if "-" in tag:
        return _hints_of_name(tag)
    return frozenset({_HINT_BY_TAG[tag]}) if tag in _HINT_BY_TAG else NO_HINTS


@lru_cache(maxsize=4096)
def _hints_of_names(names: str) -> Hints:
    hints = NO_HINTS.union(*map(_hints_of_name, names.split()))
    if Hint.HIDDEN in hints and _SHOWN_ON_WIDE_SCREENS.search(names):
        return hints - {Hint.HIDDEN}
    return hints


@lru_cache(maxsize=4096)
def _hints_of_name(name: str) -> Hints:
    """Reads one class, such as `product-price--old`, `oldPrice` or `oldprice`."""
    if name in _HIDING_CLASSES:
        return frozenset({Hint.HIDDEN})
    if _STATE_CLASS.match(name):
        return NO_HINTS
    words = _COMPOUND.sub(r" \1 ", " ".join(_WORD.findall(name)).lower()).split()
    if not name.islower():
        # In a generated name such as `sc-kHtExl`, short words appear by chance.
        words = [word for word in words if len(word) > 2 or word == "to"]
    joined = "".join(words)
    hints = {_HINT_BY_WORD[word] for word in words + _PHRASE.findall(joined) if word in _HINT_BY_WORD}
    if "linethrough" in joined:
        hints.add(Hint.STRUCK)
    if not _BASKET_WORDS.isdisjoint(words) and not _BASKET_PARTS.isdisjoint(words) and Hint.BUY not in hints:
        hints.add(Hint.BASKET)
    if not _COMPONENTS.isdisjoint(words):
        hints -= {Hint.NAVIGATION, Hint.HEADER}
    return frozenset(hints)


def _hints_of_style(style: str) -> Hints:
    hints = set()
    if "line-through" in style:
        hints.add(Hint.STRUCK)
    if "bold" in style:
        hints.add(Hint.BOLD)
    if _HIDING_STYLE.search(style):
        hints.add(Hint.HIDDEN)
    if size := _FONT_SIZE.search(style):
        pixels = float(size[1]) * _PIXELS[size[2]]
        if pixels >= LARGE_PIXELS:
            hints.add(Hint.LARGE)
        elif pixels <= SMALL_PIXELS:
            hints.add(Hint.SMALL)
    return frozenset(hints)
