"""Recognizes what sites send in place of a page: an empty shell for a script, or a form to log in."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from fastcrawl import _core
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._fetcher.parse.document import Document
from fastcrawl._model.reasons import Placeholder

_SHORT_FINGERPRINT_BYTES = 16

MAX_WORDS = 10
MAX_NOTICE_WORDS = 25

_ROOT_IDS = ("root", "app", "__next", "__nuxt", "___gatsby", "q-app")
_ROOTS = ", ".join([*(f"#{name}" for name in _ROOT_IDS), "app-root"])
"""The elements that known frameworks fill."""
_MAINS = "main, [role=main], #main, #content, #application, #main-app, #react-root, #svelte"
_SPINNERS = ", ".join(
    f"[{attribute}*={word} i]" for attribute in ("id", "class") for word in _core.SPINNER_WORDS
)
_NOT_SHOWN = "script, style, noscript, template, [hidden], [style*='display:none'], [style*='display: none']"
_NOT_TEXT = "img, picture, video, audio, iframe, object, embed, input, select, textarea"
"""A page that has one of these may be whole without any text."""

_EMPTY_ROOT = re.compile(
    rb"""<(?:div|main)\s[^<>]{0,200}?\bid=["']?(?:%b)["'\s>][^<]{0,200}</|<app-root[^<]{0,200}</"""
    % "|".join(_ROOT_IDS).encode()
)
_NOTICE = re.compile(
    r"^(?:loading|please wait)\W*$|(?:enable|turn on|requires?|needs?|without) javascript"
    r"|javascript (?:is |must be )?(?:required|disabled|enabled)",
    re.IGNORECASE,
)
_LOGIN_URL = re.compile(
    r"//(?:login|signin|sso|auth)\.|(?:[/=:]|%3A)(?:wp-|service|user)?(?:log[-_]?[io]n|sign[-_]?[io]n|sso|authorize)"
    r"(?:\.[a-z]{2,6})?(?:[/?&;]|$)",
    re.IGNORECASE,
)


def is_short(fingerprint: bytes) -> bool:
    """Whether a fingerprint is of a text of fewer than 60 words. It is then only a digest."""
    return len(fingerprint) == _SHORT_FINGERPRINT_BYTES


def looks_like_login(url: str) -> bool:
    return bool(_LOGIN_URL.search(url))


def placeholder_of_redirect(url: str, target: str) -> Placeholder | None:
    """Gives the kind of placeholder that a redirect from `url` leads to, judging by its target."""
    return Placeholder.LOGIN if _LOGIN_URL.search(target) and not _LOGIN_URL.search(url) else None


def placeholder_in(body: Body, fingerprint: bytes) -> Placeholder | None:
    """Gives the kind of placeholder that a page is. Only one that `may_be_placeholder` needs to be asked."""
    if not (document := body.document):
        return None
    has_script, may_have_spinner, has_password_field = _core.placeholder_signs(document.utf8, fingerprint)
    if (has_script or may_have_spinner) and _is_shell(body.page, document, has_script):
        return Placeholder.SHELL
    # At its own address, a form to log in is the page that was asked for.
    return Placeholder.LOGIN if has_password_field and not _LOGIN_URL.search(body.url) else None


def _is_shell(page: _core.Page, document: Document, has_script: bool) -> bool:
    """Whether a page with little main content is empty until a script fills it."""
    utf8 = document.utf8
    if has_script and b"assword" not in utf8 and _EMPTY_ROOT.search(utf8):
        return True
    if page.script_target or not (body := _shown_part(document)) or body.css_first("[type=password i]"):
        return False
    if not has_script:
        # An archive or a proxy may have removed the scripts.
        return body.css_first(_SPINNERS) is not None and (_has_empty_main(body) or _is_empty(body))
    if _has_empty_main(body) or any(map(_is_empty, body.css(_ROOTS))):
        return True
    if any(document.links()):
        return False
    is_bare = not body.css_first(f"{_NOT_TEXT}, form, h1, p, table") and len(_words(body)) <= MAX_WORDS
    return is_bare or _is_empty(body)


def _shown_part(document: Document) -> LexborNode | None:
    """Gives the body of a DOM of its own, without what a visitor does not see."""
    tree = LexborHTMLParser(document.utf8)
    for node in reversed(tree.body.css(_NOT_SHOWN) if tree.body else []):
        # A script may only reveal the body or the main content, which is there all the same.
        if node.tag != "body" and not (node.tag in ("div", "main") and len(_words(node)) > MAX_WORDS):
            node.decompose()
    return tree.body


def _has_empty_main(body: LexborNode) -> bool:
    """Whether the main element is empty, with only navigation around it. Otherwise it may be an anchor."""
    if not (main := body.css_first(_MAINS)) or not _is_empty(main):
        return False
    around = sum(len(_words(node)) for node in [main, *body.css("header, nav, footer")])
    return len(_words(body)) - around <= MAX_WORDS


def _is_empty(element: LexborNode) -> bool:
    """Whether it shows nothing but a spinner, or a notice such as "Loading" or "Please enable JavaScript"."""
    words = _words(element)
    if words and (len(words) > MAX_NOTICE_WORDS or not _NOTICE.search(" ".join(words))):
        return False
    in_spinners = element.css(f":is({_SPINNERS}):not(img) img")
    return len(element.css(_NOT_TEXT)) == len(in_spinners)


def _words(element: LexborNode) -> list[str]:
    return element.text(separator=" ").split()
