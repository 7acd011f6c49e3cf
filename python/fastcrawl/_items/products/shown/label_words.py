"""The labels of a product's codes and brand, in many languages and in lower case."""

import re
from enum import StrEnum, auto

from fastcrawl._items.products.shown.words import any_of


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
        "(?:ean|gtin|upc|isbn|jan)(?:[- ]?(?:1[0234]|8)(?![0-9]))?(?:[- ]?(?:code|nummer|nr|コード))?",
        "ean ?/ ?(?:upc|gtin), gtin ?/ ?ean, (?:code|código|codice|kod) ean, bar ?code, code[- ]barres?",
        "código de barras, штрих-?код",
    ),
    Label.SKU: (
        f"(?:item|product|article|stock|catalog(?:ue)?|order|web|ad|post|listing|prod|cat|art).? ?{_NUMBER}",
        f"(?:product |item )?sku(?: ?{_NUMBER})?, quick ?(?:code|find), our (?:ref|code), asin, internet #",
        "art(?:ikel)?.?[- ]?(?:nr|nummer|code)",
        "(?:bestell|best.|produkt|product|vare|varu)[- ]?(?:nr|nummer), productcode, produktcode",
        "produktkod, tuotenumero, tuotekoodi, réf(?:érence)?.? (?:produit|article)",
        "code (?:produit|article), n[°º] d['’]article, numéro d['’]article, ugs",
        "refer[eê]ncia (?:d[eo]l? )?produc?to",
        "c[oó]d(?:igo)?.? (?:d[eo]l? )?(?:produc?to|art[ií]culo|artigo), id (?:d[eo]l? )?produc?to",
        "n(?:úmero|[°º]|.º) de art[ií]culo, cod(?:ice)?.? (?:articolo|prodotto|art)",
        "(?:kod|numer|nr) (?:produktu|katalogowy|towaru), kód (?:produktu|zboží|tovaru)",
        "(?:katalogové|objednací) číslo, cikkszám, termékkód, cod produs, (?:ürün|stok) kodu, артикул, арт",
        "код (?:товара|товару|продукта|на продукта), κωδικός(?: προϊόντος)?, (?:produkta|preces) kods",
        "prekės kodas, tootekood, šifra(?: proizvoda| artikla)?, mã (?:sản phẩm|sp)",
        'kode produk, รหัสสินค้า, מק["״]ט, (?:رمز|رقم|كود) المنتج, کد (?:کالا|محصول)',
        "商品(?:コード|番号|管理番号), 品番",
        "(?:商品)?(?:货号|貨號), 商品(?:编号|編號|编码), 상품 ?(?:코드|번호)",
    ),
    Label.MODEL: (
        f"(?:model|style|(?:mfr.? |mfg.? |manufacturer )?part)(?: ?{_NUMBER})?, mpn, p/n, (?:mfr|mfg).? ?#",
        "modell(?:nummer)?, hersteller-?(?:nummer|nr), modèle, modelo, modello, модель, 型番, 型号, 모델명",
    ),
    Label.CODE: (
        f"ref(?:erence)?(?:.? {_NUMBER})?, réf(?:érence)?, refer[eê]ncia, referenz, referentie, riferimento",
        "rif, code, c[oó]digo, c[oó]d, codice, k[oó]d, код, id, item, art, indeks, symbol, varenr",
    ),
    Label.BRAND: (
        "brand(?: name)?, manufacturer, make, vendor, marke, hersteller, marque, fabricant, marca",
        "fabricante, produttore, merk, varumärke, mærke, merke, tuotemerkki, valmistaja, marka, producent",
        "značka, výrobce, márka, gyártó, producător, бренд, производитель, виробник, марка, ブランド",
        "メーカー, 品牌, 브랜드, 제조사",
    ),
}
LABEL = re.compile(
    r"[(\[]?(?:"
    + "|".join(f"(?P<{label}>{any_of(*lines)})" for label, lines in _WORDS.items())
    + r")(?P<mark>[ .:：#№=\]-]*+)"
)
"""The group that matches is named for the kind of label, and `mark` is the punctuation after it."""
