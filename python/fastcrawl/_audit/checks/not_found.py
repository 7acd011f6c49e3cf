"""Recognizes the title or the heading of a page that says that it does not exist."""

import re

MAX_ERROR_PAGE_WORDS = 150
"""A page with more text is taken for an article about such errors."""
_MAX_LENGTH = 200
_SEPARATOR = re.compile(r"[|:·•»!.,()]|\s[-–—]\s")
_NOT_FOUND = re.compile(
    r"""
    (?:error\ )?404(?:\ error|\ page)?
    | (?:(?:error\ )?404\ )?(?:(?:the|this|that)\ )?(?:(?:page|file|product|item|article|post)\ )?
      (?:you\ (?:requested|are\ looking\ for|were\ looking\ for)\ )?
      (?:(?:was\ )?not\ found|(?:can.?t|cannot|could\ not|couldn.t)\ be\ found|(?:does\ not|doesn.t)\ exist)
    | (?:we\ )?(?:can.?t|cannot|could\ not|couldn.t)\ find\ (?:the|this|that)\ page
    | seite\ (?:wurde\ )?nicht\ gefunden | page\ (?:non\ trouvée|introuvable) | página\ n(?:o|ão)\ encontrada
    | pagina\ (?:non\ trovata|niet\ gevonden) | nie\ znaleziono\ strony | страница\ не\ найдена
    | ページが見つかりません(?:でした)? | 页面不存在 | 页面未找到
    """,
    re.VERBOSE,
)


def says_not_found(text: str | None) -> bool:
    """Whether a whole part of the text says so: "Page not found | Shop" does, and "Peugeot 404" does not."""
    parts = _SEPARATOR.split((text or "")[:_MAX_LENGTH].lower())
    return any(_NOT_FOUND.fullmatch(part.strip()) for part in parts)
