"""Finds the URL in what a person has typed, which may also hold a note, or a second URL."""

import re
from urllib.parse import quote

from fastcrawl._settings.values import ENCODE_PASSWORD, hiding_userinfo

_BARE_ADDRESS = re.compile(
    r"(?://)?(?:localhost|\d{1,3}(?:\.\d{1,3}){3}|\[[\da-f:.]+\]|(?:[\w-]+\.)+(?:[^\W\d_]{2,}|xn--[\w-]+)\.?)"
    r"(?::\d+)?(?:[/?#].*)?",
    re.IGNORECASE,
)
_EXTENSION = r"\.(?:html?|php|aspx?|pdf|jpe?g|png|gif|svg|txt|csv|xlsx?|docx?|pptx?|xml)"
_FILE_NAME = re.compile(rf"[^/]*(?:{_EXTENSION}|\.js|\.css)", re.IGNORECASE)
_COMPLETE = re.compile(rf"(?:\w+://)?[^/?#]*(?:/|/[^?]*(?:/|{_EXTENSION}))?", re.IGNORECASE)
_SECOND_URL = re.compile(r"""[\s,;|，；、]["'<(]*https?://""", re.IGNORECASE)
_QUOTED = re.compile(r"""(?:"([^"]*)"|'([^']*)'|<([^>]*)>|“([^”]*)”)([\s,;|].*)?""", re.DOTALL)
_GAP = re.compile(r"[,;|]?\s+|(?<=/)[,;|](?=[^\W\d][^/=]*$)")
_HOST_AND_NOTE = re.compile(r"((?:\w+://)?[^/?#@\s,;|]+)([,;|])([^@]*)")
_MAY_HAVE_MORE = re.compile(r"""[\s,;|，；、"'<“]""")
# A URL's host ends at the first /, ? or #, so one of those in a password makes a part of the login the host.
# A space would do the same, by passing for the start of a note.
_CUT_PASSWORD = re.compile(
    r"""\s*\w+://[^/?#:\s]*:(?:
        [^/?#\s]*[?#\s][^/=]*
      | [^/?#]*@(?!localhost\b)[\w-]+/(?:[^=]*[^/=])?
    )@[\w\[]""",
    re.VERBOSE,
)


def is_address(text: str) -> bool:
    """Whether the text begins as an http(s) URL, or is a host with no scheme that is not a file name."""
    return text[:8].lower().startswith(("http://", "https://")) or bool(
        _BARE_ADDRESS.fullmatch(text) and not is_file_name(text)
    )


def begins_with_address(text: str) -> bool:
    return is_address(unquoted(re.split(r"[\s,;|]", text, maxsplit=1)[0]))


def is_file_name(text: str) -> bool:
    return bool(_FILE_NAME.fullmatch(text))


def looks_complete(address: str) -> bool:
    """Whether an address ends with its host, with a slash or with a file's extension."""
    return bool(_COMPLETE.fullmatch(address))


def unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1].strip() if text[:1] + text[-1:] in ('""', "''", "<>", "“”") else text


def url_in(line: str) -> str:
    """The address in a line or a cell, without quotes or a note. Text with no address is given back.

    Raises ValueError, with a whole sentence, if it is not clear which address is meant.
    """
    if "@" in line:
        _check_password(line.lstrip("\"'<“"))
    if not _MAY_HAVE_MORE.search(line):
        return line
    whole = re.split(r"\s#", line)[0].strip().rstrip(",; \t")
    if whole.count('"') == 1:
        whole = whole.strip('"')  # A spreadsheet has quoted a cell of several lines.
    text, rest = _without_quotes(whole)
    address, gap, note = _split(text)
    if not is_address(address):
        return unquoted(whole)
    if _has_second_url(whole) or begins_with_address(note or rest):
        raise ValueError(f"{_shown(whole)} holds more than one URL; give each a line of its own")
    may_be_in_path = gap in (",", ";", "|") and " " not in note and address.count("/") > 3
    if not gap or "\t" in gap or (looks_complete(address) and not may_be_in_path):
        return address
    if looks_complete(text) and "\t" not in text:
        return text  # The spaces are in a path, as in /Annual Report.pdf.
    if gap.startswith("  "):
        return address
    raise ValueError(
        f"the URL in {_shown(text)} may end at the {gap[-1]!r}; put a space and # before a note, "
        f"or write {quote(gap[-1])} for it if the URL goes on"
    )


def check_is_one_url(value: str) -> None:
    """Raises ValueError if the value of an option has more in it than one URL. It may have spaces."""
    _check_password(value)
    text = value.strip()
    if _has_second_url(text):
        raise ValueError(
            f"{_shown(text)} holds more than one URL; give them one by one, "
            'which in a file or in Python is a list such as ["A", "B"]'
        )
    address, gap, note = _split(text)
    if gap and is_address(address) and (looks_complete(address) or "\t" in gap or note.startswith("#")):
        raise ValueError(f"{_shown(text)} has more after the URL; remove that, or percent-encode it")


def _without_quotes(text: str) -> tuple[str, str]:
    """Gives what stands in quotes at the start, or else all of the text, and what follows that."""
    if not (quoted := _QUOTED.fullmatch(text)):
        return text, ""
    *alternatives, rest = quoted.groups("")
    return "".join(alternatives).strip(), rest.lstrip(" \t,;|")


def _split(text: str) -> tuple[str, str, str]:
    """Gives the first word, the gap after it, and the rest."""
    if host := _HOST_AND_NOTE.fullmatch(text):
        return host[1], host[2], host[3].strip()
    if gap := _GAP.search(text):
        return text[: gap.start()], gap[0], text[gap.end() :]
    return text, "", ""


def _has_second_url(text: str) -> bool:
    """Whether another URL follows the first. A list in a query, as in `?u=http://a,http://b`, is not one."""
    second = _SECOND_URL.search(text, 1)
    return second is not None and (text[: second.start()].count("://") < 2 or len(text.split()) > 1)


def _check_password(text: str) -> None:
    if _CUT_PASSWORD.match(text):
        raise ValueError(f"{_shown(text)} has a password that cannot be read; {ENCODE_PASSWORD}")


def _shown(text: str) -> str:
    return repr(hiding_userinfo(text)[:100])
