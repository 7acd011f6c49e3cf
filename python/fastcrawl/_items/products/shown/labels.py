"""Reads the values that follow a label, such as "SKU: AB-12": the shop's code, the GTIN and the brand."""

import re
from collections.abc import Iterator
from enum import StrEnum, auto
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

from fastcrawl._items.products.shown.hints import Hint
from fastcrawl._items.products.shown.layout import Layout
from fastcrawl._items.products.shown.outline import Element
from fastcrawl._items.products.shown.words import any_of

MAX_LINE_CHARS = 160
MAX_LABELS = 200
UNLABELLED_REACH = 40
"""A value without a label counts only within this distance of the name."""
MIN_CODE_IN_URL_CHARS = 5


class Label(StrEnum):
    GTIN = auto()
    SKU = auto()
    MODEL = auto()
    """The maker's code."""
    CODE = auto()
    """A word such as "Ref." or "ID", which may also label other things than a product."""
    BRAND = auto()


_NUMBER = "(?:number|num|no|nr|n[°º]|code|id|ref|reference|#)"
_WORDS = {
    Label.GTIN: (
        "(?:ean|gtin|upc|isbn|jan)(?:[- ]?(?:1[0234]|8)(?![0-9]))?(?:[- ]?(?:code|nummer|nr|コード))?, ean ?/ ?(?:upc|gtin)",
        "gtin ?/ ?ean, (?:code|código|codice|kod) ean, bar ?code, code[- ]barres?, código de barras, штрих-?код",
    ),
    Label.SKU: (
        f"(?:product |item )?sku(?: ?{_NUMBER})?, (?:item|product|article|stock|catalog|catalogue|order|web|ad|post"
        f"|listing|prod|cat|art).? ?{_NUMBER}, quick ?(?:code|find), our (?:ref|code), asin, internet #",
        "art(?:ikel)?.?[- ]?(?:nr|nummer|code), (?:bestell|best.|produkt|product|vare|varu)[- ]?(?:nr|nummer)",
        "productcode, produktcode, produktkod, tuotenumero, tuotekoodi, réf(?:érence)?.? (?:produit|article)",
        "code (?:produit|article), n[°º] d['’]article, numéro d['’]article, ugs, refer[eê]ncia (?:d[eo]l? )?produc?to",
        "c[oó]d(?:igo)?.? (?:d[eo]l? )?(?:produc?to|art[ií]culo|artigo), id (?:d[eo]l? )?produc?to",
        "n(?:úmero|[°º]|.º) de art[ií]culo, cod(?:ice)?.? (?:articolo|prodotto|art), (?:kod|numer|nr) (?:produktu|katalogowy|towaru)",
        "kód (?:produktu|zboží|tovaru), (?:katalogové|objednací) číslo, cikkszám, termékkód, cod produs",
        "(?:ürün|stok) kodu, артикул, арт, код (?:товара|товару|продукта|на продукта), κωδικός(?: προϊόντος)?",
        "(?:produkta|preces) kods, prekės kodas, tootekood, šifra(?: proizvoda| artikla)?, mã (?:sản phẩm|sp)",
        'kode produk, รหัสสินค้า, מק["״]ט, (?:رمز|رقم|كود) المنتج, کد (?:کالا|محصول), 商品(?:コード|番号|管理番号), 品番',
        "(?:商品)?(?:货号|貨號), 商品(?:编号|編號|编码), 상품 ?(?:코드|번호)",
    ),
    Label.MODEL: (
        f"(?:model|style|(?:mfr.? |mfg.? |manufacturer )?part)(?: ?{_NUMBER})?, mpn, p/n, (?:mfr|mfg).? ?#",
        "modell(?:nummer)?, hersteller-?(?:nummer|nr), modèle, modelo, modello, модель, 型番, 型号, 모델명",
    ),
    Label.CODE: (
        f"ref(?:erence)?(?:.? {_NUMBER})?, réf(?:érence)?, refer[eê]ncia, referenz, referentie, riferimento, rif",
        "code, c[oó]digo, c[oó]d, codice, k[oó]d, код, id, item, art, indeks, symbol, varenr",
    ),
    Label.BRAND: (
        "brand(?: name)?, manufacturer, make, vendor, marke, hersteller, marque, fabricant, marca",
        "fabricante, produttore, merk, varumärke, mærke, merke, tuotemerkki, valmistaja, marka, producent",
        "značka, výrobce, márka, gyártó, producător, бренд, производитель, виробник, марка, ブランド, メーカー, 品牌",
        "브랜드, 제조사",
    ),
}
_LABEL = re.compile(
    r"[(\[]?(?:"
    + "|".join(f"(?P<{label}>{any_of(*lines)})" for label, lines in _WORDS.items())
    + r")(?P<mark>[ .:：#№=\]-]*+)"
)
_NEXT_FIELD = re.compile(r" [|•·/–-] |[,;] | (?=\()")
_CODE = re.compile(r"[A-Za-z0-9]++(?:[-_./+][A-Za-z0-9]++){0,9}")
_SPACED_CODE = re.compile(r"[A-Z0-9][A-Z0-9./-]{0,12}(?: [A-Z0-9][A-Z0-9./-]{0,12}){1,3}")
_MEASURE = re.compile(r"\d+[.,]\d\d?|\d+(?:mm|cm|kg|ml|g|x\d+)|n/?a|none|null|undefined", re.IGNORECASE)
_BRAND = re.compile(r"(?=.{0,5}[^\W\d])[^:]{2,40}")
_PUNCTUATION = frozenset({":", "：", "#", ".", "-", ".:", "#:"})
_MAX_CODE_CHARS = 40


class _Field(NamedTuple):
    label: Label
    value: str
    position: int
    is_marked: bool
    """Whether a colon or the markup separates the label from the value."""


class Labels:
    """The labelled values that belong to the page's own product."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        parents = layout.outline.parents
        fields = [
            field for field in islice(_fields(layout), MAX_LABELS) if not layout.is_elsewhere(parents[field.position])
        ]
        self._fields = sorted(fields, key=lambda field: layout.distance(field.position))

    def values(self, label: Label) -> list[str]:
        return [field.value for field in self._fields if field.label is label]

    def sku(self) -> str | None:
        """Gives the shop's code. Of several, it is one that the URL has too, or else the nearest."""
        url = _letters_and_digits(unquote(self._layout.url))

        def is_in_url(code: str) -> bool:
            return len(code) >= MIN_CODE_IN_URL_CHARS and _letters_and_digits(code) in url

        unlabelled = list(self._unlabelled_codes())
        named = [code for code, element in unlabelled if Hint.SKU in element.close_hints(2)]
        in_url = [code for code, _ in unlabelled if is_in_url(code) and sum(map(str.isdigit, code)) >= MIN_CODE_IN_URL_CHARS]
        for codes in (self.codes(Label.SKU), named, self.codes(Label.CODE), in_url):
            if codes:
                return next(filter(is_in_url, codes), codes[0])
        return None

    def codes(self, label: Label) -> list[str]:
        return [code for field in self._fields if field.label is label and (code := _code_of(field))]

    def brand(self) -> str | None:
        layout, outline = self._layout, self._layout.outline
        brands = [field.value for field in self._fields if field.label is Label.BRAND and field.is_marked]
        for position in layout.around_name(UNLABELLED_REACH // 4):
            element = outline.parents[position]
            if Hint.BRAND in element.close_hints(2) and not layout.is_elsewhere(element):
                if not _LABEL.match(outline.lowered[position]) and outline.lowered[position] != "by":
                    brands.append(outline.texts[position].removeprefix("by ").removeprefix("By "))
        return next((brand for brand in brands if _BRAND.fullmatch(brand)), None)

    def _unlabelled_codes(self) -> Iterator[tuple[str, Element]]:
        layout = self._layout
        labelled = {field.value for field in self._fields}
        for position in layout.around_name(UNLABELLED_REACH):
            text, element = layout.outline.texts[position].lstrip("# "), layout.outline.parents[position]
            if text not in labelled and _CODE.fullmatch(text) and _is_code(text) and not layout.is_elsewhere(element):
                yield text, element


def _fields(layout: Layout) -> Iterator[_Field]:
    texts = layout.outline.texts
    for position, lowered in enumerate(layout.outline.lowered):
        if len(lowered) > MAX_LINE_CHARS:
            continue
        starts = [0]
        if ":" in lowered or "#" in lowered:
            starts += [separator.end() for separator in _NEXT_FIELD.finditer(lowered)]
        for start in starts:
            if not (match := _LABEL.match(lowered, start)):
                continue
            label = next(label for label in Label if match[label])
            # A few letters change their length in lower case, so the value is counted from the end.
            if rest := len(lowered) - match.end():
                value = _NEXT_FIELD.split(texts[position][-rest:], maxsplit=1)[0]
                yield _Field(label, value, position, bool(match["mark"].strip(" -")) or "#" in match[label])
            elif value := _value_after(layout, position):
                yield _Field(label, value, position, is_marked=True)


def _value_after(layout: Layout, position: int) -> str | None:
    """Gives the value of a label that is a piece of text by itself: the next piece, or the cell below it."""
    outline = layout.outline
    cell = outline.parents[position]
    if cell.tag == "th" and cell.parent and not outline.inside(cell.parent, "td", 1):
        below = position + cell.parent.size
        is_aligned = below < len(outline.texts) and outline.parents[below].tag == "td"
        return outline.texts[below] if is_aligned else None
    if cell.tag in ("a", "option", "button") and not outline.texts[position].endswith(":"):
        return None
    following = (text for text in outline.texts[position + 1 : position + 3] if text not in _PUNCTUATION)
    return next(following, "").lstrip(":：# ")


def _code_of(field: _Field) -> str | None:
    value = field.value.rstrip(").]")
    match = _SPACED_CODE.fullmatch(value) or _CODE.match(value)
    if not match or (match.end() < len(value) and (value[match.end()].isalpha() or field.label is not Label.SKU)):
        return None
    code = match[0]
    if _is_code(code):
        return code
    is_whole = field.label is Label.SKU and field.is_marked and code == value and not _MEASURE.fullmatch(code)
    return code if is_whole and (code.isupper() or code.isdigit() or "-" in code) else None


def _is_code(text: str) -> bool:
    return 2 < len(text) <= _MAX_CODE_CHARS and any(map(str.isdigit, text)) and not _MEASURE.fullmatch(text)


def _letters_and_digits(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())
