"""Status 402, by which a site asks a crawler to pay. fastcrawl names it, and never pays or makes an offer."""

from fastcrawl._model.http import HttpResponse
from fastcrawl._model.text import printable

PAYMENT_STATUS = 402
PAYMENT_REQUIRED = "payment_required"
"""The error of such a record."""
ASKS_FOR_PAYMENT = "the site asks for payment"
MAX_PRICE_CHARACTERS = 80


def payment_cause(response: HttpResponse) -> str:
    """Says that the site asks for payment. Its price is quoted as text, and is never read as a number."""
    price = printable(" ".join((response.header("crawler-price") or "").split()))
    if len(price) > MAX_PRICE_CHARACTERS:
        price = price[:MAX_PRICE_CHARACTERS] + "..."
    return ASKS_FOR_PAYMENT + (f" (crawler-price: {price})" if price else "")
