"""The words that shops put around a price and on a buy button, in many languages. All are in lower case."""

import re

LETTER = "a-zß-öø-ɏά-ώа-џ"
"""The letters of the scripts that put spaces between words."""


def any_of(*lines: str) -> str:
    """Makes a pattern for whole words. Each is a regex, but for a literal `.` and a `*` for any ending."""
    words = sorted((word.strip() for line in lines for word in line.split(",")), key=len, reverse=True)
    stems = "|".join(word.replace(".", r"\.").replace("*", f"[{LETTER}]*+") for word in words)
    return f"(?:{stems})(?:(?<![{LETTER}])|(?![{LETTER}]))"


def anywhere(*lines: str) -> re.Pattern[str]:
    return re.compile(f"(?<![{LETTER}]){any_of(*lines)}")


def at_start(*lines: str) -> re.Pattern[str]:
    return re.compile(rf"\W{{0,4}}{any_of(*lines)}")


PRICE = anywhere(
    "price, preis, prix, precio, preço, prezzo, prijs, pris, hinta, cena, цена, ціна, стоимость, ár, preț",
    "pret, fiyat*, τιμή, kaina, hind, cijena, harga, giá, ราคา, מחיר, السعر, قیمت, 価格, 价格, 價格, 售价",
    "售價, 판매가, 가격, cost, bid",
)
PRICE_LABEL = re.compile(rf"(?:\w{{1,10}} )?{PRICE.pattern}(?: ?\(.{{1,12}}\))? ?[:：]?")
FROM = at_start(
    "from, starting at, ab, à partir de, dès, desde, a partir de, da, vanaf, från, fra, alkaen, od, от"
)
CURRENT = anywhere(
    "now, sale, our, your, special, only, today, current, offer, deal, online, web, you pay, buy, jetzt, nur",
    "unser, sonderpreis, angebot*, aktuell*, maintenant, soldé, promo*, ahora, oferta, agora, por, ora",
    "offerta, speciale, nu, voor, nyt, teraz, nyní, сейчас, 販売価格, 特価, 现价, 促销价, 할인가",
)
NOW = anywhere("now, only, our price, sale price, jetzt, nur, maintenant, ahora, agora, nu")
"""These end what an earlier word began, as in "Save 20%, now"."""
FORMER_AFTER = at_start("rrp, msrp, uvp, mrp, list(?: price)?, retail(?: price| value)?, original price")
FORMER = anywhere(
    "was, rrp, r.r.p, msrp, srp, mrp, m.r.p, list price, ^list, old, previous*, original*, orig, before",
    "compare (?:at|to), comp.? value, reduced from, recommended, suggested, don['’]t pay, elsewhere",
    "market price, high street, value:? ?$, valued at, worth, uvp, statt, vorher, bisher, ehem*",
    "alter preis, unverbindlich*, ursprünglich*, listenpreis, avant, au lieu de, ancien, conseillé, barré",
    "prix public, initial, antes, anterior, pvpr, recomendado, prima, ^de:? ?$, listino, anziché, invece di",
    "precedente, consigliato, adviesprijs, van, før, förr, tidigare, ord, vejl, veil, ovh, ennen, przed",
    "poprzednia, katalogowa, najniższa, původn*, běžná, старая, было, eredeti, vechi, prp, eski",
    "lowest price, niedrigster, 定価, 希望小売価格, 参考価格, 原价, 原價, 市场价, 정가, 소비자가",
)
REGULAR = anywhere(
    "regular*, reg, retail, normal*, standard, usual*, regulär*, habituel, habitual, ordinarie, обычная",
    "通常価格",
)
SAVING = anywhere(
    "save, saving*, discount, rebate, sparen, ersparnis, gespart, rabatt*, économi*, economi*, remise",
    "réduction, ahorr*, descuento, desconto, poup*, risparmi*, sconto, bespaar*, korting, spar, spara",
    "säästä*, oszczędz*, ušetří*, sleva, скидк*, экономия, выгода, знижка, indirim, 割引, 节省, توفير",
)
SHIPPING = anywhere(
    "shipping, delivery, postage, p&p, freight, versand*, lieferung, livraison, frais de port, envío*",
    "envio*, frete, portes, spedizion*, verzend*, bezorg*, frakt, fragt, toimitus*, dostaw*, wysyłk*",
    "doprav*, доставк*, kargo, szállítás*, livrare, poštnin*, poštarin*, pošt[oa]vné, dostav*, pristatym*",
    "piegād*, μεταφορικ*, αποστολ*, ongkir, vận chuyển, ค่าจัดส่ง, משלוח, (?:ال)?شحن, 送料, 运费, 運費, 배송비",
)
FREE_OR_INCLUDED = anywhere(
    "free, incl*, inkl*, excl*, zzgl, plus, gratis, gratuit*, grátis, kostenlos*, versandkostenfrei, offerte",
    "darmow*, zdarma, бесплатн*, ücretsiz",
)
OTHER_BEFORE = anywhere(
    "coupon, voucher, cashback, gift card, credit, earn, spend, extra, orders, over, above, under, up to",
    "deposit, fee, subtotal, payments?, instal?lments?, monthly, per month, financ*, emi, warranty",
    "protection, insurance, estimate*, est, basket, cart, minimum, additional, bestellwert, pfand, raten",
    "monatlich*, gutschein, warenkorb, éco-?part*, eco-?part*, dont, panier, mensualit*, cuotas, pedidos",
    "members?, clubcard, with code, other sellers, с картой, по карте",
    "parcelas, acima, superior*, rata, ordini, boven, кредит, рассрочк*, taksit*",
)
UNIT_BEFORE = re.compile(
    r"unit price|grundpreis|= ?$"
    r"|\b(?:per|pro|au|al|por|za|за) (?:\d{1,4} ?)?(?:kg|kilo|g|l|lit\w{1,3}|ml|кг)\W{0,3}$"
)
OTHER_AFTER = at_start(
    "off, discount, savings?, cheaper, cashback, back, credit, coupon, voucher, gift, deposit, or more, fee",
    "shipping$, delivery$, postage$, monthly, a month, and up, in total, value, in savings",
    "rabatt, sparen, gespart, günstiger, versand$, versandkosten$, pfand, mtl, monatlich, im monat",
    "de remise, de réduction, d['’]éco*, d['’]achats?, offerts?, de descuento, de desconto, al mes, al mese",
    "di sconto, korting, sem juros, sin inter*, в месяц, 以上, 引き",
)
_PER = r"[ *(]{0,3}(?:/|per |pro |par |por |je |za |за |al |le |the )\s?(?:\d{1,4} ?)?"
PER_PERIOD = re.compile(
    _PER
    + any_of(
        "mo, mos, mth, month, wk, week, fortnight, yr, year, day, monat, mois, mes, mês, mese, maand, mnd",
        "md, mån*, kk, mies*, měs*, мес*, 月",
    )
)
PER_UNIT = re.compile(
    _PER
    + any_of("kg, kilo*, g, gr, gram*, l, lt, ltr, lit*, ml, cl, oz, fl, ounce, lb, count, serving, кг, л, г")
)
COUNT_BEFORE = re.compile(
    r"\d ?[x×] ?(?:de |of |di |sans frais )?$|\d (?:fois|fois de|for|für|items?(?:\(s\))?) ?-? ?$"
)
"""As in "3x", "2 for" and "2 items"."""
_TAX = (
    "(?:vat|tax|taxes|gst|mwst|ust|btw|iva|tva|moms|mva|alv|dph|kdv|áfa|ddv|pdv|pdv-a|pvm|pvn|ppn|podatku"
    "|impuestos?|impostos?|tasse|steuern?|ндс|ддс|пдв|налога|φπα|מע.?מ)"
)
_WITHOUT = (
    r"(?:ex|exc|excl|excluding|exclusive of|without|before|plus|\+"
    r"|exkl|ekskl|zzgl|ohne|sin|sem|s/|senza|hors|zonder|utan|uden|uten|ilman|bez|brez|be|без|fără|χωρίς"
    r"|ללא|לפני)"
)
_WITH = (
    r"(?:inc|incl|including|inclusive of|with|inkl|mit|con|com|c/|s|z|с|cu|sis|vč|sa|su|ar|med|met|με|כולל)"
)
BEFORE_TAX = re.compile(
    rf"(?<![{LETTER}])(?:{_WITHOUT}[. ]{{0,2}}(?:\d\d ?% ?)?{_TAX}|{_TAX} (?:excl|esclusa|no incl|hariç)"
    rf"|(?:ht|htva|netto|nettopreis)\b)|税抜|税別|不含税"
)
WITH_TAX = re.compile(
    rf"(?<![{LETTER}])(?:{_WITH}[. ]{{0,2}}(?:\d\d ?% ?)?(?:ges\. )?{_TAX}|{_TAX} (?:incl|dahil)"
    rf"|(?:ttc|brutto)\b)|税込|含税"
)
TAX_ALONE = re.compile(rf"{_TAX}(?: \(?\d\d ?%\)?)? ?:?")

BUY = at_start(
    "add (?:item |this )?to (?:my |your |shopping )?(?:cart|basket|bag|trolley|order|tote), buy (?:it )?now",
    "buy$, buy online, buy this, order now, order$, pre-?order(?: now)?$, purchase$, place bid, bid now",
    "in den (?:warenkorb|einkaufswagen|korb), zum warenkorb hinzufügen, (?:jetzt |sofort )?kaufen$",
    "(?:jetzt )?bestellen$, ajouter au panier, ajouter à mon panier, j['’]achète, acheter$, commander$",
    "(?:añadir|agregar) a(?:l| la| mi) (?:carr*|cesta|bolsa), comprar(?: ahora| agora| ya)?$",
    "adicionar (?:ao|à) (?:carrinho|cesto|sacola|saco), aggiungi al carrello, acquista(?: ora)?$",
    "compra(?: ora)?$, in (?:de |het |mijn )?winkel(?:wagen|mand)*, (?:toevoegen|voeg toe) aan winkel*",
    "lägg (?:till )?i (?:varukorg|kundvagn)*, köp$, læg i *, tilføj til kurv, køb$, legg i handle*, kjøp$",
    "lisää ostoskoriin, osta$, (?:dodaj )?do koszyka, kup teraz, (?:přidat |vložit |pridať )?do košík*",
    "koupit$, kúpiť$, kosárba, adaugă în coș, adauga in cos, sepete ekle, satın al, hemen al",
    "(?:добавить |положить )?в корзину, купить$, купить в, заказать$, купити$",
    "(?:додати )?(?:до|в|у) кошик*, купи$, добави в количката, (?:προσθήκη )?στο καλάθι",
    "dodaj u (?:košaricu|korpu), į krepšelį, (?:pievienot|ielikt) groz*, lisa (?:ostu)?korvi, thêm vào giỏ",
    "mua ngay, beli sekarang, tambah ke keranjang, หยิบใส่ตะกร้า, เพิ่มลงตะกร้า, הוס(?:ף|פה) לסל, [أا]ضف [إا]لى",
    "[إا]ضافة [إا]لى السلة, افزودن به سبد, (?:ショッピング)?カートに(?:入れる|追加)",
    "(?:買い物)?(?:かご|カゴ)に入れる, 購入する, 加入购物车, 立即购买, 加入購物車, 立即購買, 장바구니 ?담기",
    "(?:바로 ?)?구매하기",
)
