"""Finds the modules and files that a script names, without running it.

A search finds the keywords, and a scan leaves out those within comments, strings, templates and regular
expressions. The scan ends at the last keyword, which in most modules is near the top.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

_JAVASCRIPT = re.compile(r"(?:text|application)/(?:x-)?(?:java|ecma|j)script")
_GAP = r"(?:\s|/\*[^*]*+\*++(?:[^/*][^*]*+\*++)*+/|//.*+)"
_STRING = r"""(?P<literal>"(?:[^"\\\n]|\\/)*+"|'(?:[^'\\\n]|\\/)*+'|`(?:[^`\\\n$]|\\/)*+`)"""
_BRACES = rf"""\{{(?:[\w$,]|{_GAP}|"[^"\n]*+"|'[^'\n]*+')*+\}}"""
_BINDINGS = rf"(?:{_BRACES}|[*,]|[\w$]++|{_GAP}++){{1,16}}?"
_CANDIDATE = re.compile(r"import(?![\w$.])|export\s*+[{*/]|new\s++URL\(\s*+[\"'`]")
_IN_NAME = re.compile(r"(?<=[\w$.#])(?<!\.\.\.)")

_TOKEN = re.compile(
    r"""//.*+|/\*(?s:.*?)(?:\*/|\Z)|"(?:[^"\\\n]|\\(?s:.))*+"?|'(?:[^'\\\n]|\\(?s:.))*+'?|[`/{}]"""
)
_TEMPLATE_TEXT = re.compile(r"(?:[^`\\$]|\\.|\$(?!\{))*+(`|\$\{)?", re.DOTALL)
_REGEX_REST = re.compile(r"(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*+\]?)*+/?")
_ENDS_OPERAND = re.compile(r"(?:[\w$)\]\"'`/.]|\+\+|--)\Z")
_ENDS_KEYWORD = re.compile(
    r"(?:(?<![\w$.])(?:await|case|default|delete|do|else|in|of|return|throw|typeof|void|yield)"
    r"|(?<![\w$.])(?:if|while|for)\s*\((?:[^()]|\([^()]*\))*\))\Z"
)
"""A slash after one of these begins a regular expression, though after other names or brackets it divides."""
_LOOKBEHIND = 120


class Use(Enum):
    """The way in which a script refers to another file."""

    STATIC_IMPORT = auto()
    """`import "x"` or `export … from "x"`. The script does not run without it."""
    DYNAMIC_IMPORT = auto()
    """`import("x")`."""
    FILE = auto()
    """`new URL("x.png", import.meta.url)`."""


_PATTERNS = {
    Use.STATIC_IMPORT: re.compile(rf"(?:import|(?:import|export){_BINDINGS}from){_GAP}*+(?!`){_STRING}"),
    Use.DYNAMIC_IMPORT: re.compile(rf"import{_GAP}*+\({_GAP}*+{_STRING}{_GAP}*+[,)]"),
    Use.FILE: re.compile(rf"new\s++URL\(\s*+{_STRING}(?<!/.)(?<!\..)\s*+,\s*+import\.meta\.url"),
}


class Reference(NamedTuple):
    """A place in a script that names another file."""

    use: Use
    specifier: str
    start: int
    end: int
    """`start` and `end` enclose the string literal, with its quotes."""


def is_javascript(media_type: str | None) -> bool:
    return bool(_JAVASCRIPT.fullmatch(media_type or ""))


def references_in(source: str) -> list[Reference]:
    """Finds the references whose specifiers are plain string literals, in their order."""
    found = []
    stretches = _code_stretches(source)
    start = end = 0
    for candidate in _CANDIDATE.finditer(source):
        position = candidate.start()
        if _IN_NAME.match(source, position):
            continue
        while end <= position:
            start, end = next(stretches)
        if start <= position and (reference := _reference_at(source, position)):
            found.append(reference)
    return found


def _reference_at(source: str, position: int) -> Reference | None:
    for use, pattern in _PATTERNS.items():
        match = pattern.match(source, position)
        if match and (specifier := match["literal"][1:-1].replace("\\/", "/")):
            return Reference(use, specifier, *match.span("literal"))
    return None


def _code_stretches(source: str) -> Iterator[tuple[int, int]]:
    """Yields the start and end of each stretch outside comments and literals. The last has no end."""
    # For each open brace, whether it is the ${ of a template.
    braces: list[bool] = []
    position = 0
    before = ""
    while token := _TOKEN.search(source, position):
        yield position, token.start()
        code = source[position : token.start()].rstrip()
        before = (before + code[-_LOOKBEHIND:])[-_LOOKBEHIND:]
        text, position = token[0], token.end()
        if text.startswith(("//", "/*")):
            continue
        if text == "{":
            braces.append(False)
        elif text == "`" or (text == "}" and braces and braces.pop()):
            rest = _TEMPLATE_TEXT.match(source, position)
            assert rest
            text, position = rest[1] or "`", rest.end()
            if text == "${":
                braces.append(True)
        elif text == "/":
            if _ENDS_OPERAND.search(before[-2:]) and not _ENDS_KEYWORD.search(before):
                # Like any other operator, a division is followed by an operand.
                text = "*"
            elif rest := _REGEX_REST.match(source, position):
                position = rest.end()
        before += text[-1]
    yield position, len(source) + 1
