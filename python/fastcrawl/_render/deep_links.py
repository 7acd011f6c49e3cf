"""Tells an application's deep link from a missing page, where a server answers both with 404.

Static hosts serve an application's shell as their error page, and its script then builds the page.
"""

import re
from urllib.parse import unquote, urlsplit

from fastcrawl._content.visible_text import visible_text
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._render import policy

MAX_SHELL_WORDS = 30
MAX_NOTICE_WORDS = 60
_NOT_FOUND = re.compile(
    r"\b404\b|not (?:be )?found|(?:could ?n.t|could not|can.t|cannot|unable to) find|no such "
    r"|nothing (?:to see )?here|does(?:n.t| not) exist|no longer (?:exists|available)|no match"
    r"|page (?:is )?missing|unknown (?:page|route)"
    r"|nicht gefunden|introuvable|non trouv|no encontrad|não encontrad|non trovat|niet gevonden"
    r"|nie znaleziono|не найден|見つかりません|未找到|找不到|不存在|찾을 수 없",
    re.IGNORECASE,
)


def may_be_built(body: Body) -> bool:
    """Whether the body of a 404 has a script, and hardly any text of its own."""
    document = body.document
    if not document or not document.tree.body or not policy.scripts_of(document.utf8):
        return False
    text = visible_text(document.tree.body)
    return len(text.split()) <= MAX_SHELL_WORDS and not _NOT_FOUND.search(text)


def is_built(plain: Body, plain_text: str, rendered: Body, text: str) -> bool:
    """Whether the script has made a page, and not a notice that there is none.

    Each text is the main content of the body before it.
    """
    assert plain.document and rendered.document
    words = text.split()
    if not set(words) - set(plain_text.split()):
        return False
    heading = rendered.document.tree.css_first("h1")
    title = rendered.document.title if rendered.document.title != plain.document.title else None
    telling = [title, heading and visible_text(heading), text if len(words) <= MAX_NOTICE_WORDS else None]
    return not any(_NOT_FOUND.search(each) for each in telling if each)


def hands_on_path(url: str, target: str) -> bool:
    """Whether a redirect tells the application's start page which path was wanted, as in `/?/guide`."""
    wanted, parts = unquote(urlsplit(url).path).strip("/").rpartition("/")[2], urlsplit(target)
    is_error_page = _NOT_FOUND.search(parts.path.replace("-", " ")) or "error" in parts.path
    return bool(wanted) and wanted in unquote(parts.query) and parts.path.endswith("/") and not is_error_page
