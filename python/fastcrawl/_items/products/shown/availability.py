"""Reads whether a product is in stock, from the words near its name and from its buy control."""

from fastcrawl._items.products.shown.hints import Hint
from fastcrawl._items.products.shown.layout import Layout
from fastcrawl._items.products.shown.words import anywhere
from fastcrawl._items.products.values import IN_STOCK, OUT_OF_STOCK

REACH = 70
MAX_STATEMENT_CHARS = 60
MAX_STATEMENT_PIECES = 3

# The first pattern that matches decides, since "not in stock" contains "in stock".
_PATTERNS = {
    "Discontinued": anywhere("discontinued, снят с производства, 販売終了, 生産終了"),
    OUT_OF_STOCK: anywhere(
        "out of stock, sold out, unavailable, not (?:currently )?(?:available|in stock)",
        "no longer available, no stock, ausverkauft, vergriffen",
        "nicht (?:mehr )?(?:verfügbar|lieferbar|vorrätig|auf lager), épuisé*, rupture, indisponible",
        "(?:non|plus) disponible, agotado, sin stock, sin existencias, no disponible, fuera de stock",
        "esgotado, indisponível, sem (?:stock|estoque), fora de estoque, esaurito, non disponibile",
        "uitverkocht, niet (?:op voorraad|leverbaar|beschikbaar), slutsåld, slut i lager",
        "(?:ej|inte) i lager, udsolgt, utsolgt, ikke på lager, loppuunmyyty, ei varastossa, niedostępny",
        "brak w magazynie, wyprzedan*, vyprodáno, není skladem, nedostupn*, elfogyott",
        "nincs (?:raktáron|készleten), stoc epuizat, indisponibil, tükendi, stokta yok, нет в наличии",
        "нет на складе, распродан*, немає в наявності, εξαντλήθηκε, hết hàng, stok habis, สินค้าหมด, אזל",
        "غير متوفر, ناموجود, 在庫切れ, 在庫なし, 売り切れ, 品切れ, 缺货, 无货, 售罄, 缺貨, 품절",
    ),
    "PreOrder": anywhere(
        "pre-?order, vorbestell*, précommande, preventa, pré-venda, preordin*, przedsprzedaż, предзаказ",
        "予約受付中, 预售",
    ),
    "BackOrder": anywhere("back-?order*, on back order, под заказ, sur commande"),
    IN_STOCK: anywhere(
        r"in stock, available$, available now, \d+ available, only \d+ left, low stock, ready to ship",
        "auf lager, lieferbar, vorrätig, verfügbar$, en stock, disponible$, hay existencias",
        "em (?:stock|estoque), disponível$, disponibile$, disponibilità immediata, op voorraad, i lager",
        "på lager, varastossa, dostępny$, w magazynie, skladem, skladom, raktáron, készleten, [iî]n stoc",
        "stokta, в наличии, в наявності, διαθέσιμο, còn hàng, במלאי, متوفر, 在庫あり, 有货, 现货, 現貨",
    ),
}
_NOT_A_STATEMENT = anywhere(
    "when, if, once, notify, alert, e-?mail, stores?, pickup, wenn, sobald, filiale*, magasin*"
)
_NOT_ABOUT_THE_PRODUCT = frozenset({Hint.HIDDEN, Hint.CHOICE, Hint.DIALOG})


def availability_of(text: str) -> str | None:
    """Gives schema.org's name for a phrase: "Nicht auf Lager" gives "OutOfStock"."""
    text = text.lower().strip(" .!")
    return next((name for name, pattern in _PATTERNS.items() if pattern.search(text)), None)


def find_availability(layout: Layout) -> str | None:
    """Gives the nearest statement. Without one, a product that can be put in the basket is in stock."""
    outline = layout.outline
    can_buy = any(not (found.is_disabled or layout.is_hidden(found.element)) for found in layout.controls[:1])
    for position in layout.around_name(REACH):
        text, element = outline.lowered[position], outline.parents[position]
        if len(text) > MAX_STATEMENT_CHARS or position == layout.position:
            continue
        availability = availability_of(text)
        if not availability or _NOT_A_STATEMENT.search(text) or layout.is_elsewhere(element):
            continue
        if layout.regions.hints(element) & _NOT_ABOUT_THE_PRODUCT:
            continue
        # Themes keep a "Sold out" badge on every page, and a style sheet hides it.
        if availability == IN_STOCK or not can_buy or _is_official(layout, position):
            return availability
    return IN_STOCK if can_buy else None


def _is_official(layout: Layout, position: int) -> bool:
    """Whether a statement is on the buy control, after a label, or in the element for the stock."""
    outline = layout.outline
    hints = outline.parents[position].close_hints(MAX_STATEMENT_PIECES)
    is_labelled = ":" in outline.texts[position] or outline.texts[position - 1].endswith(":")
    is_stock_line = Hint.STOCK in hints and Hint.BADGE not in hints
    return is_labelled or is_stock_line or position == layout.controls[0].position
