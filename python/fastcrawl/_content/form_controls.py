"""The state of a form's controls when nobody has touched them, as Chromium has it."""

import contextlib
import datetime
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping
from decimal import ROUND_HALF_UP, Context, Decimal

from selectolax.lexbor import LexborNode

from fastcrawl import _core

CHECKABLE = ("checkbox", "radio")
SUBMITTING = ("submit", "image")
BUTTONS = (*SUBMITTING, "button", "reset")
_WITH_DIRECTION = ("text", "search", "tel", "url", "email", "password", "hidden", "submit")
_SPACES = " \t\n\f\r"
_BLACK = "#000000"
_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,9})?(?<!\.)", re.ASCII)
_MONTH = r"(?P<year>\d{4,6})-(?P<month>\d\d)"
_DATE = rf"{_MONTH}-(?P<day>\d\d)"
_TIME = r"(?P<minutes>([01]\d|2[0-3]):[0-5]\d)(?P<seconds>:[0-5]\d(\.\d{1,3})?)?"
_DATE_FORMATS = {
    "date": _DATE,
    "month": _MONTH,
    "week": r"(?P<year>\d{4,6})-W(?P<week>\d\d)",
    "time": _TIME,
    "datetime-local": f"{_DATE}[T ]{_TIME}",
}
_INPUT_TYPES = (*_WITH_DIRECTION, *CHECKABLE, *BUTTONS, *_DATE_FORMATS, "number", "range", "color", "file")
_CALENDAR_CYCLE_YEARS = 400
_NUMBER_PRECISION = Context(prec=15, rounding=ROUND_HALF_UP)


def ancestors(node: LexborNode) -> Iterator[LexborNode]:
    while node.parent is not None and node.parent.is_element_node:
        node = node.parent
        yield node


def name_of(control: LexborNode) -> str:
    return control.attrs.get("name") or ""


def type_of(control: LexborNode) -> str:
    """The type of an input or a button, or else "select" or "textarea"."""
    declared = (control.attrs.get("type") or "").lower()
    if control.tag == "input":
        return declared if declared in _INPUT_TYPES else "text"
    if control.tag != "button":
        return control.tag or ""
    if declared in ("submit", "button", "reset"):
        return declared
    opens_select = control.parent is not None and control.parent.tag == "select"
    has_command = "commandfor" in control.attrs or "command" in control.attrs
    return "button" if opens_select or has_command else "submit"


def is_disabled(control: LexborNode) -> bool:
    """Whether it is disabled, or is in a disabled fieldset and not in that fieldset's first legend."""
    child = control
    for parent in ancestors(control):
        if parent.tag == "fieldset" and "disabled" in parent.attrs:
            legend = next((each for each in parent.iter() if each.tag == "legend"), None)
            if legend is None or legend.mem_id != child.mem_id:
                return True
        child = parent
    return "disabled" in control.attrs


def checked_value(control: LexborNode) -> str:
    return control.attrs["value"] or "" if "value" in control.attrs else "on"


def default_values(control: LexborNode) -> list[str]:
    """The values that a control sends if nobody touches it."""
    kind = type_of(control)
    if kind in CHECKABLE:
        return [checked_value(control)] if "checked" in control.attrs else []
    if kind == "select":
        return _selected(control)
    if kind == "textarea":
        return [control.text()]
    if kind == "submit" and control.tag == "input" and "value" not in control.attrs:
        return ["Submit"]
    return [_sanitized(kind, {name: value or "" for name, value in control.attributes.items()})]


def _selected(select: LexborNode) -> list[str]:
    options = list(_options(select))
    chosen = [(option, is_enabled) for option, is_enabled in options if "selected" in option.attrs]
    if "multiple" not in select.attrs:
        size = re.match(r"[ \t\n\f\r]*\+?0*([0-9]+)", select.attrs.get("size") or "")
        is_drop_down = not size or size[1] in ("0", "1")
        enabled = [each for each in options if each[1]]
        chosen = chosen[-1:] or (enabled[:1] if is_drop_down else [])
    return [_option_value(option) for option, is_enabled in chosen if is_enabled]


def _options(select: LexborNode) -> Iterator[tuple[LexborNode, bool]]:
    """Yields each option that a select offers, and whether it is enabled."""
    for option in select.css("option"):
        groups = []
        for parent in ancestors(option):
            if parent.tag == "optgroup":
                groups.append(parent)
            elif parent.tag in ("select", "datalist", "option"):
                if parent.mem_id == select.mem_id and len(groups) < 2:
                    yield option, not any("disabled" in each.attrs for each in (option, *groups))
                break


def _option_value(option: LexborNode) -> str:
    if "value" in option.attrs:
        return option.attrs["value"] or ""
    texts = _texts_in(option, outside="script")
    return re.sub(r"[ \t\n\f\r]+", " ", "".join(texts)).strip(" ")


def _texts_in(top: LexborNode, outside: str) -> Iterator[str]:
    """Yields the texts under a node, without those in the descendants that the selector `outside` matches."""
    left_out = {each.mem_id for each in top.css(outside)} - {top.mem_id}
    stack = [top]
    while stack:
        node = stack.pop()
        if node.is_text_node:
            yield node.text_content or ""
        elif node.mem_id not in left_out:
            stack += reversed(list(node.iter(include_text=True)))


def has_dirname(control: LexborNode) -> bool:
    """Whether the direction of the control's text is sent too, under the name that `dirname` gives."""
    has_text = control.tag == "textarea" or (control.tag == "input" and type_of(control) in _WITH_DIRECTION)
    return has_text and "dirname" in control.attrs


def direction(control: LexborNode, value: str) -> str:
    """Gives "ltr" or "rtl", in the letter case of the page's `dir` attribute."""
    for node in (control, *ancestors(control)):
        declared = node.attrs.get("dir") or ""
        if declared.lower() in ("ltr", "rtl"):
            return declared
        if declared.lower() == "auto":
            apart = "bdi, script, style, textarea, [dir=ltr i], [dir=rtl i], [dir=auto i]"
            return _direction_of(value if node is control else "".join(_texts_in(node, outside=apart)))
        if type_of(node) == "tel" and "dir" not in node.attrs:
            break
    return "ltr"


def _direction_of(text: str) -> str:
    """The direction of a text, which is that of its first letter."""
    classes = map(unicodedata.bidirectional, text)
    return "ltr" if next((each for each in classes if each in ("L", "R", "AL")), "L") == "L" else "rtl"


def _sanitized(kind: str, attributes: Mapping[str, str]) -> str:
    """The value of an input of the type `kind`, by the HTML standard's value sanitization."""
    value = attributes.get("value", "")
    if kind in ("hidden", "submit"):
        return value
    if kind == "file":
        return ""
    if kind == "number":
        return "" if _number(value) is None else value
    if kind == "range":
        return _range(attributes)
    if kind == "color":
        return _color(value)
    if kind in _DATE_FORMATS:
        return _date_or_time(kind, value)
    line = re.sub("[\r\n]", "", value)
    if kind == "email":
        return ",".join(map(_mail_address, line.split(",") if "multiple" in attributes else [line]))
    return line.strip(_SPACES) if kind == "url" else line


def _number(text: str, default: Decimal | None = None) -> Decimal | None:
    return Decimal(text) if _NUMBER.fullmatch(text) and math.isfinite(float(text)) else default


def _range(attributes: Mapping[str, str]) -> str:
    """The value, or else the middle of the range, moved to the nearest step within the range."""
    value, minimum, maximum, step = (
        _number(attributes.get(name, "")) for name in ("value", "min", "max", "step")
    )
    low = Decimal(0) if minimum is None else minimum
    high = max(low, Decimal(100) if maximum is None else maximum)
    number = min(max((low + high) / 2 if value is None else value, low), high)
    if attributes.get("step", "").lower() != "any":
        step = step if step and float(step) > 0 else Decimal(1)
        base = (value or Decimal(0)) if minimum is None else minimum
        nearest = base + ((number - base) / step).to_integral_value(ROUND_HALF_UP) * step
        steps = (nearest, nearest - step, nearest + step)
        number = next((each for each in steps if low <= each <= high), number)
    number = _NUMBER_PRECISION.normalize(number) if number else Decimal(0)
    return f"{number:f}" if -7 < number.adjusted() < 21 else f"{number:e}"


def _color(value: str) -> str:
    """Writes any CSS color in sRGB as `#rrggbb`."""
    from tinycss2.color4 import Color, parse_color

    # The parser raises for some functions with odd arguments, and cannot convert from every color space.
    with contextlib.suppress(ArithmeticError, NotImplementedError, RecursionError, ValueError):
        if isinstance(color := parse_color(value), Color):
            channels = (min(max(channel, 0), 1) for channel in color.to("srgb").coordinates)
            return "#" + bytes(int(channel * 255 + 0.5) for channel in channels).hex()
    return _BLACK


def _date_or_time(kind: str, value: str) -> str:
    match = re.fullmatch(_DATE_FORMATS[kind], value, re.ASCII)
    if not match or (kind != "time" and not _is_in_calendar(match.groupdict())):
        return ""
    if kind != "datetime-local":
        return value
    seconds = re.sub(r"(:00)?\.0+$|^:00$|(?<=\.\d)0+$|(?<=\.\d\d)0$", "", match["seconds"] or "")
    return f"{int(match['year']):04}-{match['month']}-{match['day']}T{match['minutes']}{seconds}"


def _is_in_calendar(parts: Mapping[str, str]) -> bool:
    # Python's years end at 9999, so this takes an earlier year that has the same calendar.
    year = int(parts["year"]) % _CALENDAR_CYCLE_YEARS + _CALENDAR_CYCLE_YEARS
    try:
        if "week" in parts:
            datetime.date.fromisocalendar(year, int(parts["week"]), 1)
        else:
            datetime.date(year, int(parts["month"]), int(parts.get("day", 1)))
    except ValueError:
        return False
    return int(parts["year"]) > 0


def _mail_address(text: str) -> str:
    """Trims a mail address, and writes a domain that is not in ASCII in Punycode."""
    address = text.strip(_SPACES)
    user, _, domain = address.partition("@")
    if user.isascii() and not domain.isascii() and re.fullmatch(r"[\w.-]+", domain):
        with contextlib.suppress(ValueError):
            return f"{user}@{_core.host_of(_core.resolve(f'http://{domain}/'))}"
    return address
