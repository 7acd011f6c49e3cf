"""The signs and words for currencies, and the ISO 4217 code that each stands for in a country."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

_SIGNS_BY_CODE = {
    "AED": "د.إ درهم dhs", "AMD": "֏ դր", "ARS": "AR$", "AUD": "A$ AU$", "AZN": "₼ ман", "BDT": "৳ tk",
    "BGN": "лв лева", "BRL": "R$ reais", "BYN": "бел.руб б.р", "CAD": "C$ CA$ CAN$ CDN$ $CA",
    "CHF": "fr sfr franken", "CLP": "CL$", "CNY": "元 CN¥ rmb", "COP": "COL$", "CRC": "₡", "CZK": "kč",
    "DKK": "dkr", "DOP": "RD$", "DZD": "da دج",
    "EGP": "ج.م جنيه E£", "EUR": "€ euro euros eur евро ευρώ", "GBP": "£ ￡",
    "GEL": "₾", "GHS": "₵ GH₵", "HKD": "HK$", "HRK": "kn", "HUF": "ft", "IDR": "rp", "ILS": '₪ ש"ח ש״ח nis',
    "INR": "₹ rs ₨", "IRR": "﷼ ریال تومان", "JPY": "¥ ￥ 円 JP¥ yen", "KES": "ksh kshs", "KRW": "₩ ￦ 원",
    "KWD": "د.ك kd", "KZT": "₸ тг тенге", "MAD": "dh د.م", "MKD": "ден", "MNT": "₮", "MXN": "MX$ mex$",
    "MYR": "rm", "NGN": "₦", "NOK": "nkr", "NZD": "NZ$", "PEN": "s/", "PHP": "₱ php", "PLN": "zł zl",
    "PYG": "₲",
    "QAR": "ر.ق", "RON": "lei", "RSD": "дин din", "RUB": "₽ руб рублей рубля рубль р", "SAR": "ر.س ريال sr",
    "SEK": "kr kronor kroner", "SGD": "S$ SG$", "THB": "฿ บาท baht", "TRY": "₺ tl", "TWD": "NT$",
    "UAH": "₴ грн", "USD": "$ ＄ US$ $US U$S usd", "UZS": "сум", "VND": "₫ đ vnđ", "XOF": "cfa fcfa",
    "ZAR": "r",
}  # fmt: skip
_CODES_WITHOUT_SIGN = ("BAM", "BHD", "ISK", "JOD", "LKR", "MDL", "NPR", "OMR", "PKR", "TND", "TZS", "UYU")
CODES = frozenset((*_SIGNS_BY_CODE, *_CODES_WITHOUT_SIGN))
_CODE_BY_SIGN = {sign.lower(): code for code, signs in _SIGNS_BY_CODE.items() for sign in signs.split()}
SIGNS = frozenset(_CODE_BY_SIGN)
"""In lower case."""

_LOCAL_CODES = {
    "$": {
        "ar": "ARS", "au": "AUD", "ca": "CAD", "cl": "CLP", "co": "COP", "hk": "HKD", "mx": "MXN",
        "nz": "NZD", "sg": "SGD", "tw": "TWD", "uy": "UYU",
    },
    "kr": {"dk": "DKK", "is": "ISK", "no": "NOK"},
    "kroner": {"dk": "DKK", "no": "NOK"},
    "¥": {"cn": "CNY"},
    "￥": {"cn": "CNY"},
    "元": {"hk": "HKD", "tw": "TWD"},
    "rs": {"lk": "LKR", "np": "NPR", "pk": "PKR"},
    "₨": {"lk": "LKR", "np": "NPR", "pk": "PKR"},
    "lei": {"md": "MDL"},
    "руб": {"by": "BYN"},
    "р": {"by": "BYN"},
    "درهم": {"ma": "MAD"},
    "dhs": {"ma": "MAD"},
    "ريال": {"ir": "IRR", "om": "OMR", "qa": "QAR"},
}  # fmt: skip
_COUNTRY_BY_LANGUAGE = {"da": "dk", "is": "is", "nb": "no", "nn": "no", "no": "no", "ur": "pk", "zh": "cn"}
_GENERIC_DOMAINS = frozenset({"ai", "cc", "co", "io", "me", "tv"})
_COUNTRY_IN_PATH = re.compile(r"/(?:[a-z]{2}[-_]([a-z]{2})|(au|nz|sg|hk|mx|dk|no))(?:/|$)")


@dataclass(frozen=True)
class Locale:
    """The country that a page is for, which decides what "$" or "kr" means."""

    country: str = ""

    @classmethod
    def of(cls, url: str, lang: str | None = None) -> "Locale":
        """Takes the country from a path such as `/en-ca/`, else the domain, else a language tag."""
        parts = urlsplit(url.lower())
        if match := _COUNTRY_IN_PATH.match(parts.path):
            return cls(match[1] or match[2])
        host = parts.hostname or ""
        domain = host.rpartition(".")[2]
        if len(domain) == 2 and domain.isalpha() and (domain not in _GENERIC_DOMAINS or ".com." in host):
            return cls(domain)
        language, *subtags = re.split("[-_]", (lang or "").strip().lower())
        return cls(subtags[-1] if subtags else _COUNTRY_BY_LANGUAGE.get(language, ""))

    def currency(self, sign: str) -> str | None:
        """Gives the ISO code for a sign, a word or a code: "zł" gives "PLN"."""
        sign = sign.strip().rstrip(".").replace(" ", "")
        if sign[:3].upper() in CODES:
            return sign[:3].upper()
        sign = sign.lower()
        return _LOCAL_CODES.get(sign, {}).get(self.country) or _CODE_BY_SIGN.get(sign)


NO_LOCALE = Locale()
