"""Finds the objects that a page's scripts hold, as JSON or as JavaScript literals. No script is run."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

MAX_JSON_ATTEMPTS = 8
"""For one script. After that many failures it is read as JavaScript."""
MAX_JAVASCRIPT_CHARS = 300_000
"""For one page, since JavaScript is read about thirty times more slowly than JSON."""

_DECODER = json.JSONDecoder(strict=False)
_JSON_START = re.compile(r'(?:\[\s*+)?\{\s*+"')
_UNDEFINED = re.compile(r"(?<=[:,\[])(?:undefined|NaN)(?=[,\]}])")
_TOKEN = re.compile(
    r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|//[^\n]*+|/\*(?:[^*]|\*(?!/))*+|[\w$.]++|[=!]==?|[{}\[\]:=,;]"""
)
_NUMBER = re.compile(r"[0-9]{0,18}\.[0-9]{1,18}|[0-9]{1,18}")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))")
_CONSTANTS = {"true": True, "false": False}
_NUXT_PARAMETERS = re.compile(r"\s*+window\.__NUXT__\s*+=\s*+\(function\(([\w$,]*+)\)")
_NUXT_CALL = re.compile(r"\}\)?\(")
_NUXT_ARGUMENT = re.compile(r'(?:"(?:[^"\\]|\\.)*+"?|[^,"])++')
_MAX_NUXT_CALLS = 20
_NUXT_WRAPPERS = ("Reactive", "ShallowReactive", "Ref", "ShallowRef")


class ScriptReader:
    """Reads the scripts of one page, and bounds the work for all of them together."""

    def __init__(self) -> None:
        self._javascript_chars_left = MAX_JAVASCRIPT_CHARS

    def values(self, script: str) -> Iterator[object]:
        """Gives the JSON values in a script, and then an object with what the code around them assigns."""
        if parameters := _NUXT_PARAMETERS.match(script):
            yield self.literals(script, _nuxt_variables(script, parameters[1].split(",")))
            return
        if "undefined" in script:
            script = _UNDEFINED.sub("null", script)
        code = []
        end_of_json = position = failures = 0
        while failures < MAX_JSON_ATTEMPTS and (start := _JSON_START.search(script, position)):
            try:
                value, position = _DECODER.raw_decode(script, start.start())
            except (ValueError, RecursionError):
                position = start.end()
                failures += 1
                continue
            yield value
            # Within a JavaScript literal, the value is needed in its place too.
            if not script[max(0, start.start() - 2) : start.start()].rstrip().endswith(":"):
                code.append(script[end_of_json : start.start()])
                end_of_json = position
        yield self.literals(" null ".join([*code, script[end_of_json:]]), {})

    def literals(self, code: str, variables: dict[str, object]) -> dict[str, Any]:
        """Reads JavaScript, or JSON that no parser accepts, into one object around all its values."""
        if len(code) > self._javascript_chars_left:
            return {}
        self._javascript_chars_left -= len(code)
        return _literals(code, variables)


def _literals(code: str, variables: dict[str, object]) -> dict[str, Any]:
    """Reads `name: value` and `name = value` within their brackets, and passes over all other code.

    A value without a name, such as an argument, is kept under a number.
    """
    root: dict[str, Any] = {}
    containers: list[Any] = [root]
    name = None
    previous = ""
    for token in _TOKEN.findall(code):
        if token in (":", "="):
            name = _unquoted(previous) if previous[:1] in ('"', "'") else previous.rpartition(".")[2]
        elif token in ("}", "]"):
            if len(containers) > 1:
                containers.pop()
            name = None
        elif token in (",", ";"):
            name = None
        elif token[0] == "/":
            continue
        elif token in ("{", "["):
            inner: Any = {} if token == "{" else []
            _add(containers[-1], name, inner)
            containers.append(inner)
            name = None
        elif (name or _is_kept_unnamed(token, containers[-1])) and (
            value := _scalar(token, variables)
        ) is not None:
            # Until here a name waits for its literal, as in `price: parseFloat("9.50")`.
            _add(containers[-1], name, value)
            name = None
        previous = token
    return root


def _is_kept_unnamed(token: str, container: object) -> bool:
    """Whether a value is a member of a list, or a string of JSON such as the argument of `JSON.parse`."""
    return isinstance(container, list) or '{\\"' in token or '{"' in token


def _add(container: list[object] | dict[str, object], name: str | None, value: object) -> None:
    if isinstance(container, list):
        container.append(value)
    else:
        container[name if name and name not in container else str(len(container))] = value


def _scalar(token: str, variables: dict[str, object]) -> object:
    if token[0] in "\"'":
        return _unquoted(token)
    if _NUMBER.fullmatch(token):
        return float(token) if "." in token else int(token)
    return variables.get(token, _CONSTANTS.get(token))


def _unquoted(token: str) -> str:
    if "\\" not in token:
        return token[1:-1]
    with contextlib.suppress(ValueError):
        return str(_DECODER.decode(token))
    return _ESCAPE.sub(lambda found: found[3] or chr(int(found[1] or found[2], 16)), token[1:-1])


def _nuxt_variables(script: str, parameters: list[str]) -> dict[str, object]:
    """Gives the arguments of the function that builds the state of Nuxt 2: `(function(a,b){…}(1,"x"))`."""
    for call in list(_NUXT_CALL.finditer(script))[-_MAX_NUXT_CALLS:]:
        arguments = _NUXT_ARGUMENT.findall(script[call.end() :].rstrip("); \n"))
        if len(arguments) == len(parameters):
            return {name: _scalar(each, {}) for name, each in zip(parameters, arguments, strict=True)}
    return {}


def nuxt_payload(script: str) -> object:
    """Gives the state of Nuxt 3, which is one list whose objects hold positions in it in place of values."""
    try:
        table = json.loads(script)
    except (ValueError, RecursionError):
        return None
    if not isinstance(table, list) or not table:
        return None

    def value_at(position: object) -> object:
        return table[position] if isinstance(position, int) and 0 <= position < len(table) else None

    for position, entry in enumerate(table):
        if isinstance(entry, list) and len(entry) == 2 and entry[0] in _NUXT_WRAPPERS:
            table[position] = {"value": entry[1]}
    for entry in table:
        if isinstance(entry, dict):
            entry.update({name: value_at(position) for name, position in entry.items()})
        elif isinstance(entry, list):
            entry[:] = map(value_at, entry)
    return table[0]
