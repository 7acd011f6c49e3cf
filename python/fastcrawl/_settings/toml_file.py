"""Parses a TOML file of options, and refuses what TOML reads in another way than its writer meant."""

import re
from collections.abc import Iterator
from typing import Any

from fastcrawl._settings import overrides, text_files, values
from fastcrawl._settings.mistakes import CONTROL_CHARACTER
from fastcrawl._settings.options import OPTIONS
from fastcrawl.errors import UsageError

_MAY_BE_SECRET = re.compile("header|authorization|bearer|cookie|token|key|@|login|pass", re.IGNORECASE)
_TABLE = re.compile(r"\s*\[([^\[\]]+)\]\s*(?:#.*)?")
_BARE_KEY = re.compile(r"\s*([\w-]+)\s*=")
_LOOKS_LIKE_CSS = re.compile(r"[.#\[][a-zA-Z_]|(?:h[1-6]|a|p|b|dd|dt|div|li|span|td|title)(?:$|[\s.#\[:@>])")
_SINGLE_QUOTES = "a backslash is kept only between single quotes, as in 'a\\b'"


class TomlFile:
    def __init__(self, path: str) -> None:
        """Raises UsageError if the file cannot be read, or has one of the mistakes."""
        self._path = path
        try:
            with open(path, "rb") as file:
                self._lines = re.split("\r\n|\r|\n", "".join(text_files.decoded(file, path)))
        except OSError as error:
            raise UsageError(f"cannot read {path}: {error.strerror}.") from None
        text_files.check_is_text(self._lines[0], path)
        self.content = self._parse()
        self._check_texts()
        self._check_tables()

    def place_of(self, key: str) -> str:
        """The start of a message about a key at the top of the file."""
        return f"{self._path}, line {self._line_of(key)}: "

    def _line_of(self, key: str, text: str = "") -> int:
        """The line of a top-level key, or of a text in its value if that is written without escapes."""
        start = re.compile(rf"""[\s\["']*{re.escape(key)}["']?\s*[=.\]]""")
        numbered = list(enumerate(self._lines, 1))
        first = next((number for number, line in numbered if start.match(line)), 1)
        return next((number for number, line in numbered[first - 1 :] if text in line), first)

    def _parse(self) -> dict[str, Any]:
        import tomllib

        try:
            return tomllib.loads("\n".join(self._lines))
        except tomllib.TOMLDecodeError as error:
            place = re.search(r"at line (\d+)", str(error))
            number = int(place[1]) if place else len(self._lines)
            text = self._lines[number - 1]
            if text_files.has_undecoded(text.partition("#")[0]):
                raise text_files.encoding_error(self._path, number) from None
            # The line is shown as a repr, which reveals a no-break space, a curly quote or a lone backslash.
            shown = f" in {text[:120]!r}" if text and not _MAY_BE_SECRET.search(text) else ""
            hint = f"; {_SINGLE_QUOTES}" if "\\" in text else ""
            cause = str(error).replace("end of document", f"line {number}, the last")
            raise UsageError(f"{self._path} is not valid TOML: {cause}{shown}{hint}.") from None

    def _check_texts(self) -> None:
        has_undecoded = any(map(text_files.has_undecoded, self._lines))
        for key, value in self.content.items():
            option = OPTIONS.get(key.replace("-", "_"))
            is_one_line = option and option.read in (values.path, values.extractor, values.login_field)
            for text in _texts_in({key: value}):
                if has_undecoded and not text.isascii():
                    raise text_files.encoding_error(self._path, self._line_of(key, text))
                if is_one_line and CONTROL_CHARACTER.search(text):
                    line = self._line_of(key, "\\")
                    raise UsageError(
                        f"{self._path}, line {line}: {key} has a control character; {_SINGLE_QUOTES}."
                    )

    def _check_tables(self) -> None:
        """Refuses an option below a table's heading, which TOML takes for an entry of that table."""
        import tomllib

        heading, table = "", {}
        for number, line in enumerate(self._lines, 1):
            if match := _TABLE.fullmatch(line):
                try:
                    heading, table = match[1].strip(), _table_at(tomllib.loads(line), self.content)
                except (tomllib.TOMLDecodeError, KeyError, TypeError):
                    continue  # The line is a part of a string or of an array.
            elif (match := _BARE_KEY.match(line)) and _is_misplaced(match[1], table.get(match[1]), heading):
                raise UsageError(
                    f"{self._path}, line {number}: {match[1]} stands below [{heading}], so it is an entry of "
                    f'that table. Move the option above the first table, or write "{match[1]}" in quotes '
                    "if it is an entry."
                )


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _texts_in([*value, *value.values()])
    elif isinstance(value, list):
        for item in value:
            yield from _texts_in(item)


def _table_at(heading: dict[str, Any], content: dict[str, Any]) -> dict[str, Any]:
    """The table under a parsed heading, such as `{"a": {"b": {}}}` for `[a.b]`."""
    for key, rest in heading.items():
        return _table_at(rest, content[key])
    return content


def _is_misplaced(key: str, value: object, heading: str) -> bool:
    """Whether an entry of a table would be a valid option, and is likelier to be one."""
    kind = heading.rpartition(".")[2].replace("-", "_")
    option = OPTIONS.get(key.replace("-", "_").removeprefix("no_"))
    if not option or value is None or isinstance(value, dict):
        return False
    if kind not in ("select", "header", "headers", "login_field"):
        return heading.startswith("domains") and not overrides.is_for_domains(key)
    if kind.startswith("header") and key == "user-agent":
        return False
    if not isinstance(value, str):
        return True
    if kind == "select" and option.read is values.path and _LOOKS_LIKE_CSS.match(value):
        return False
    try:
        option.read(value)
    except ValueError:
        return False
    return True
