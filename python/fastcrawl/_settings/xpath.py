"""Checks the XPath of a selection, and compiles it so that it needs no table of namespaces."""

import functools
import itertools
import re
from collections.abc import Iterator

from cssselect import SelectorError
from lxml import etree
from parsel.csstranslator import GenericTranslator, HTMLTranslator

_FUNCTION_NAMESPACES = {"re": "http://exslt.org/regular-expressions", "set": "http://exslt.org/sets"}
"""parsel defines these. Importing it also defines the function `has-class`."""
_NAME = r"[^\W\d][\w.-]*"
_TOKEN = re.compile(
    rf"""(?P<name>{_NAME}(?::(?:{_NAME}|\*))?|\*)|"[^"]*"|'[^']*'|[\d.]+|::|//|[!<>]=|\S""",
)
_BEFORE_AN_OPERAND = frozenset(
    ("@", "::", "(", "[", ",", "/", "//", "|", "+", "-", "=", "!=", "<", "<=", ">", ">=")
)
_ENDS_IN_TEXT = re.compile(r"(@[\w:.*-]+|text\(\))\s*$")
_STEP = r"(?:@ |[\w-]+ :: )?[\w:.*-]+(?: \( \))?"
_PATH = re.compile(rf"(?://? )?{_STEP}(?: //? {_STEP})*")
"""It matches the tokens of one path, without its predicates and with spaces between them."""
_DOWNWARD_AXES = ("self", "child", "attribute", "descendant", "descendant-or-self")
_CSS_DESCENDANT = re.compile(r"""("[^"]*"|'[^']*')|/descendant(?:::|-or-self::\*/)""")
_COPIED_FROM_BROWSER = re.compile(
    r"""(?:/html|//\*\[@id=["'][^"']*["']\])(?:/(?:[\w:-]+|text\(\))(?:\[\d+\])?)*(?:/@[\w:-]+)?"""
)
_HTML_TRANSLATOR = HTMLTranslator()
_XML_TRANSLATOR = GenericTranslator()


@functools.lru_cache(maxsize=1024)
def from_css(css: str, *, is_xml: bool = False) -> str | None:
    """Translates CSS as Scrapy does, with `::text` and `::attr(x)`. Gives None if parsel cannot read it."""
    try:
        expression = (_XML_TRANSLATOR if is_xml else _HTML_TRANSLATOR).css_to_xpath(css)
    except SelectorError:
        return None
    # Here `//` means the same, and `split_at_descendants` knows it. Text in quotes stays as it is.
    return _CSS_DESCENDANT.sub(lambda match: match[1] or "//", expression)


def check(expression: str, *, must_give_elements: bool = False) -> None:
    """Raises ValueError if the expression is not valid XPath 1.0, with the reason."""
    empty, part = etree.Element("html"), expression
    try:
        etree.XPath(expression)
        if any(token[0] == "$" for token in _TOKEN.finditer(expression)):
            raise ValueError("it has a variable; write the value in its place")
        # libxml2 finds a wrong call only when it comes to it, which might be on any page.
        for part in _calls_and_predicates(expression):
            compiled(f"self::*[{part}]", False)(empty)
        result = compiled(expression, False)(empty)
    except (etree.XPathError, ValueError, TypeError, re.error) as error:
        reason = str(error).removeprefix("XPath error: ")
        if reason == "Unregistered function":
            reason = f"version 1.0 has no function {part.partition('(')[0].strip()}"
        raise ValueError(f"{expression!r} is not valid XPath: {reason[:1].lower()}{reason[1:]}") from None
    if must_give_elements and (not isinstance(result, list) or _ENDS_IN_TEXT.search(expression)):
        raise ValueError("must match elements; take their text and attributes with --select")


@functools.lru_cache(maxsize=1024)
def compiled(expression: str, is_xml: bool) -> etree.XPath:
    """Compiles an expression in which names match as the page spells them, whatever their namespace.

    So `//dc:creator` becomes `//*[name()='dc:creator']`, and in XML `//loc` becomes `//*[name()='loc']`.
    """
    parts, end = [], 0
    for token, is_attribute in _name_tests(expression):
        name = token[0]
        if name.endswith(":*"):
            test = f"*[starts-with(name(), '{name[:-1]}')]"
        elif ":" in name or (is_xml and not is_attribute and name != "*"):
            test = f"*[name()='{name}']"
        else:
            continue
        parts += [expression[end : token.start()], test]
        end = token.end()
    return etree.XPath("".join(parts) + expression[end:], namespaces=_FUNCTION_NAMESPACES)


def is_from_browser(expression: str) -> bool:
    """Whether the expression has the form that "Copy XPath" gives, such as `//*[@id="a"]/div[2]/p`."""
    return bool(_COPIED_FROM_BROWSER.fullmatch(expression))


@functools.lru_cache(maxsize=1024)
def is_absolute(expression: str) -> bool:
    """Whether the expression is one path from the root, and so gives the same within every element."""
    tokens = _outside_predicates(expression)
    return bool(_PATH.fullmatch(_spaced(tokens))) and tokens[0][0] in ("/", "//")


@functools.lru_cache(maxsize=1024)
def split_at_descendants(expression: str) -> tuple[str, ...]:
    """Splits a path before each `//` from which it only descends: `//ul//a` gives `//ul` and `.//a`."""
    tokens = _outside_predicates(expression)
    if not _PATH.fullmatch(_spaced(tokens)):
        return (expression,)
    parts, end = [], len(expression)
    for previous, token in reversed(list(itertools.pairwise(tokens))):
        if token[0] == ".." or (token[0] == "::" and previous[0] not in _DOWNWARD_AXES):
            break
        # The step before must name elements, since lxml cannot return the document itself.
        if token[0] == "//" and previous["name"]:
            parts.append("." + expression[token.start() : end])
            end = token.start()
    return (expression[:end], *reversed(parts))


def _outside_predicates(expression: str) -> list[re.Match[str]]:
    depth, tokens = 0, []
    for token in _TOKEN.finditer(expression):
        depth += {"[": 1, "]": -1}.get(token[0], 0)
        if not depth and token[0] != "]":
            tokens.append(token)
    return tokens


def _spaced(tokens: list[re.Match[str]]) -> str:
    return " ".join(token[0] for token in tokens)


def _name_tests(expression: str) -> Iterator[tuple[re.Match[str], bool]]:
    """Yields the tokens that name nodes, and whether those are attributes (XPath 1.0, section 3.7)."""
    tokens = list(_TOKEN.finditer(expression))
    texts = ["", "", *(token[0] for token in tokens), ""]
    expects_operand = True
    for index, token in enumerate(tokens):
        axis, previous, _, following = texts[index : index + 4]
        if not token["name"]:
            expects_operand = token[0] in _BEFORE_AN_OPERAND
            continue
        if expects_operand and following not in ("(", "::"):
            yield token, previous == "@" or (previous == "::" and axis in ("attribute", "namespace"))
        # A name where no operand can be is an operator, such as `div` or `and`.
        expects_operand = not expects_operand


def _calls_and_predicates(expression: str) -> Iterator[str]:
    """Yields the text of each call of a function and of each predicate, in a well-formed expression."""
    starts: list[int | None] = []
    previous = None
    for token in _TOKEN.finditer(expression):
        if token[0] == "[":
            starts.append(token.end())
        elif token[0] == "(":
            is_call = previous and previous["name"] and previous[0] not in ("and", "or", "div", "mod", "*")
            starts.append(previous.start() if previous and is_call else None)
        elif token[0] in ("]", ")") and starts and (start := starts.pop()) is not None:
            yield expression[start : token.start() if token[0] == "]" else token.end()]
        previous = token
