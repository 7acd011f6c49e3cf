"""Tells from two URLs how a link moves through a list."""

import enum
import re
from typing import NamedTuple
from urllib.parse import unquote, urlsplit


class Move(enum.Enum):
    """When several parts of a URL change, the one whose move is listed first decides."""

    NEXT = enum.auto()
    """A page number grows by one, or appears as 2."""
    SKIP = enum.auto()
    """A page number grows by more."""
    BACK = enum.auto()
    ONWARD = enum.auto()
    """An offset grows, a cursor changes, or a page number appears as 1, which is second if 0 is first."""
    FIRST = enum.auto()
    DATE = enum.auto()
    COUNT = enum.auto()
    """A number with no known name grows by one, or appears as 2."""
    OTHER = enum.auto()
    """Such a number grows by more, or a parameter with no known name changes."""
    UNRELATED = enum.auto()
    STAY = enum.auto()


class Step(NamedTuple):
    move: Move
    position: int | None = None
    """The page number or the offset in the link."""
    has_usual_name: bool = False
    """Whether the number is called `page` or the like, and not `p` or `reviews_page`."""
    is_same_list: bool = True
    """Whether the rest of the URL stays as it is."""


_MOVE_IN_OTHER_LIST = {Move.SKIP: Move.ONWARD, Move.COUNT: Move.UNRELATED, Move.OTHER: Move.UNRELATED}
_PAGE_WORDS = (
    "page|paged|pagina|pagine|pag|pg|seite|sida|side|sivu|strona|strana|stranka|stran|oldal|sayfa|halaman"
    "|trang|stranica|stranitsa|страница|صفحة|صفحه"
)
_USUAL_PAGE = re.compile(rf"(?:cur|current)?(?:{_PAGE_WORDS})(?:n|no|nr|num|number|index|idx)?")
_OTHER_PAGE = re.compile(r"p|pn|pno|pgn|pi|cp|pnum|str|[a-z]{0,40}(?:page|paging)(?:no|nr|num|number|index)?")
_NO_PAGE_NUMBER = re.compile(r"(?:per|on|by|home|max|total|last)page")
_PAGE_SIZE = re.compile(r"sz|size|pagesize|limit|count|ipp|pp|[a-z]{0,20}perpage")
_OFFSET = re.compile(
    r"[a-z]{0,40}(?:offset|start)(?:index|at|row|from|num|item|record)?|ofs|off|skip|st|from|first|begin|nao"
)
_CURSOR = re.compile(
    r"[a-z]{0,40}(?:cursor|after|before|from|continue|continuation|(?:page|next)token)(?:id|time)?"
    r"|next[a-z]{0,20}|(?:max|last|since|min)id|updatedmax|marker|until|older(?:than)?|bookmark"
)
_DATE_NAME = re.compile(r"[a-z]{0,40}(?:date|month|year|week)|day|m|ym|cal|calendar|mois|monat|jahr|mes")
_ITEM_NAME = re.compile(
    r"[a-z]{0,20}id|title|t|(?:show)?(?:topic|thread)|post|article|product|item"
    r"|image|img|photo|slide|chapter|episode|step|page|action"
)
_SESSION_NAME = re.compile(r"s|sid|qid|[a-z]{0,20}sess(?:ion)?(?:id)?|oscsid|zenid|utm[a-z]{0,20}|ref")
_YEAR = re.compile(r"(?:19|20)\d\d(?:[01]\d(?:[0-3]\d)?)?")
_PATH_TOKEN = re.compile(r"\d+|[^\W\d_]+")
_FILE_TOKENS = frozenset({"index", "default", "html", "htm", "shtml", "php", "asp", "aspx", "jsp"})
_NOT_LETTERS = re.compile(r"[\W\d_]+")
_SEPARATOR = re.compile("[&;]")
# A longer number is a time or an id. An unnamed page number is shorter still.
_MAX_DIGITS = 8
_MAX_UNNAMED_PAGE = 999
_MIN_TOKEN_CHARS = 16


class Address:
    """A URL, split into the words and numbers of its path, and its parameters."""

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        path = unquote(parts.path).lower().partition(";jsessionid=")[0]
        self.tokens = [token for token in _PATH_TOKEN.findall(path) if token not in _FILE_TOKENS]
        pairs = (unquote(pair).partition("=") for pair in _SEPARATOR.split(parts.query))
        self.parameters: dict[str, str] = {}
        for name, equals, value in pairs:
            if value:
                self.parameters[name] = value
            elif name and not equals:
                # A query such as `?2` or `?news/page/2` continues the path.
                self.tokens += _PATH_TOKEN.findall(name.lower())


def step_between(here: Address, there: Address) -> Step:
    """Compares the paths, and each parameter that differs."""
    path_step = _path_step(here.tokens, there.tokens)
    path_parameter = None if path_step.is_same_list else _parameter_with_path(here, there)
    if path_parameter:
        path_step = Step(Move.STAY)
    steps = [path_step]
    for name in {**here.parameters, **there.parameters}:
        old, new = here.parameters.get(name), there.parameters.get(name)
        # On a link to another path, `from` tells where the visitor came from.
        is_referrer = name == "from" and not path_step.is_same_list and not (new or "").isdecimal()
        if old != new and name != path_parameter and not is_referrer:
            steps.append(_parameter_step(_NOT_LETTERS.sub("", name.lower()), old, new))
    # A link may drop a parameter that only tracks the visitor. One that swaps it for another leads elsewhere.
    moves = {step.move for step in steps}
    is_swap = Move.UNRELATED in moves and not moves.isdisjoint((Move.COUNT, Move.OTHER))
    deciding = min(steps, key=lambda step: step.move.value)
    if all(step.is_same_list for step in steps) and not is_swap:
        return deciding
    # Without this page's place in the other list, it cannot be told how far the link goes.
    move = _MOVE_IN_OTHER_LIST.get(deciding.move, deciding.move)
    return deciding._replace(move=move, is_same_list=False)


def _parameter_with_path(here: Address, there: Address) -> str | None:
    """Gives the link's parameter that spells this page's path, as `?title=Ships` does for `/wiki/Ships`."""
    for name, value in there.parameters.items():
        tokens = _PATH_TOKEN.findall(value.lower())
        is_new = tokens and name not in here.parameters and not value.isdecimal()
        if is_new and here.tokens[-len(tokens) :] == tokens:
            return name
    return None


def _path_step(old: list[str], new: list[str]) -> Step:
    if old == new:
        return Step(Move.STAY)
    start = _common_length(old, new)
    end = _common_length(old[start:][::-1], new[start:][::-1])
    before = new[:start]
    name = before[-1] if before else ""
    match old[start : len(old) - end], new[start : len(new) - end]:
        case [was], [now] if was.isdecimal() and now.isdecimal():
            if not _is_position(name) and any(map(_YEAR.fullmatch, [*before[-2:], now])):
                return Step(Move.DATE)
            return _named_step(name, was, now) or _unnamed_step(name, was, now)
        case [first, last], [now, _] if all(map(_number, (first, last, now))) and int(now) == int(last) + 1:
            return Step(Move.ONWARD, int(now))  # From /1-10 to /11-20.
        case [], [now] if now.isdecimal():
            return _named_step(name, None, now) or _unnamed_step("", None, now)
        case [], [*words, name, now] if (
            len(words) <= 1 and now.isdecimal() and (now == "2" or _is_position(name))
        ):
            return _named_step(name, None, now) or _unnamed_step(name, None, now)
        case [*words, was], [] if was.isdecimal() and len(words) <= 1 and all(map(_is_position, words)):
            return Step(Move.FIRST)
    old_page, new_page = _page_in(old), _page_in(new)
    step = _page_step(old_page, new_page) if new_page not in (None, old_page) else Step(Move.UNRELATED)
    return step._replace(is_same_list=False)


def _common_length(one: list[str], other: list[str]) -> int:
    shorter = min(len(one), len(other))
    return next((at for at in range(shorter) if one[at] != other[at]), shorter)


def _page_in(tokens: list[str]) -> int | None:
    for at in reversed(range(1, len(tokens))):
        if _USUAL_PAGE.fullmatch(tokens[at - 1]) and _number(tokens[at]) is not None:
            return int(tokens[at])
    return None


def _parameter_step(name: str, old: str | None, new: str | None) -> Step:
    if _SESSION_NAME.fullmatch(name) and _number(new or "") is None:
        return Step(Move.STAY)
    if _PAGE_SIZE.fullmatch(name):
        return Step(Move.STAY)
    if step := _named_step(name, old, new):
        return step
    if new is None:
        return Step(Move.STAY if len(old or "") >= _MIN_TOKEN_CHARS else Move.UNRELATED)
    if _CURSOR.fullmatch(name):
        return Step(Move.ONWARD)
    if _DATE_NAME.fullmatch(name):
        return Step(Move.DATE)
    if old is None:
        step = _unnamed_step(name, None, new)
    else:
        # The value may be a path of its own, as in `?q=news/page/2` and `?board=18.20`.
        step = _path_step(_PATH_TOKEN.findall(f"{name} {old}"), _PATH_TOKEN.findall(f"{name} {new}"))
    may_be_cursor = _number(new) is None and not _ITEM_NAME.fullmatch(name)
    return Step(Move.OTHER) if step.move is Move.UNRELATED and may_be_cursor else step


def is_pager_name(name: str) -> bool:
    """Whether a parameter's name is one that sites use for a page number, an offset or a cursor."""
    name = _NOT_LETTERS.sub("", name.lower())
    return _is_position(name) or bool(_CURSOR.fullmatch(name))


def _is_page(name: str) -> bool:
    return bool(
        _USUAL_PAGE.fullmatch(name) or (_OTHER_PAGE.fullmatch(name) and not _NO_PAGE_NUMBER.search(name))
    )


def _is_position(name: str) -> bool:
    return _is_page(name) or bool(_OFFSET.fullmatch(name))


def _number(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) <= _MAX_DIGITS else None


def _named_step(name: str, old: str | None, new: str | None) -> Step | None:
    """Gives the step of a page number or an offset, or None if that is not what the name stands for."""
    if not _is_position(name):
        return None
    was, now = _number(old or ""), _number(new or "")
    if new is None:
        return None if was is None else Step(Move.STAY if was <= 1 else Move.FIRST)
    if now is None:
        # A word, as in `?page=about`, is no cursor.
        is_token = len(new) >= _MIN_TOKEN_CHARS and any(map(str.isdigit, new))
        return Step(Move.ONWARD) if not _is_page(name) or is_token else None
    if _is_page(name):
        return _page_step(was, now)._replace(has_usual_name=bool(_USUAL_PAGE.fullmatch(name)))
    if now > (was or 0):
        return Step(Move.ONWARD, now)
    return Step(Move.STAY if was is None else Move.BACK if now else Move.FIRST, now)


def _page_step(was: int | None, now: int | None) -> Step:
    if not now:
        return Step(Move.FIRST if was else Move.STAY, now)
    if was is None and now == 1:
        return Step(Move.ONWARD, now)
    distance = now - (1 if was is None else was)
    if distance > 0:
        return Step(Move.NEXT if distance == 1 else Move.SKIP, now)
    return Step(Move.FIRST if now == 1 else Move.BACK, now)


def _unnamed_step(name: str, old: str | None, new: str) -> Step:
    was, now = _number(old or "1"), _number(new)
    if _ITEM_NAME.fullmatch(name) or (old and (was is None or now is None or now < was)):
        return Step(Move.UNRELATED, is_same_list=False)
    if was is None or now is None:
        return Step(Move.UNRELATED)
    if now == was + 1:
        return Step(Move.COUNT, now) if now <= _MAX_UNNAMED_PAGE else Step(Move.UNRELATED)
    return Step(Move.OTHER, now) if now - was <= _MAX_UNNAMED_PAGE else Step(Move.UNRELATED)
